/* Opening files, and replacing them safely. Messages leave the path to the caller. */
#ifndef RILLE_IO_FILE_H
#define RILLE_IO_FILE_H

#include "core/error.h"
#include <locale.h>
#include <signal.h>
#include <stdio.h>

/* How many bytes pass between two looks for an interrupt. */
enum { RILLE_FILE_PIECE = 16 << 20 };

/* The status and the message for errno. */
rille_status rille_file_failure(rille_error *err);
/* Refuses what is missing or is no regular file. */
rille_status rille_file_size(const char *path, int64_t *bytes, rille_error *err);
rille_status rille_file_open(const char *path, FILE **file, int64_t *bytes, rille_error *err);

/* These two go piece by piece, and report progress. */
rille_status rille_file_read(FILE *file, void *to, int64_t bytes, rille_error *err);
rille_status rille_file_write(FILE *file, const void *from, int64_t bytes, rille_error *err);
/* Reports any write to the file that has failed. */
rille_status rille_file_flush(FILE *file, rille_error *err);

void rille_file_close(FILE **file);
#define RILLE_CLOSED __attribute__((cleanup(rille_file_close)))

/* zlib's gzFile, which reads a plain file too. *bytes is its size as it is stored. */
struct gzFile_s;
rille_status rille_file_open_gzip(const char *path, struct gzFile_s **file, int64_t *bytes,
                                  rille_error *err);
/* Fills a room of less than 2 GiB, unless the file ends first. */
rille_status rille_file_inflate(struct gzFile_s *file, void *to, int64_t room, int64_t *count,
                                rille_error *err);
void rille_file_close_gzip(struct gzFile_s **file);
/* Reads as many of the first bytes, unpacked, as it can, and gives their count. */
RILLE_PRIVATE int rille_file_peek(const char *path, char *to, int room);

/* Data that are compressed, shared or left unwritten may outgrow their file, but only so far. */
typedef struct {
    int64_t stored; /* the file's bytes */
    double claimed; /* so far */
} rille_allowance;
enum { RILLE_TEXT_OVERHEAD = 32 }; /* what a text costs beyond its bytes */
/* Ask before allocating. */
rille_status rille_allowance_take(rille_allowance *allowance, double bytes, rille_error *err);

void rille_descriptor_close(const int *descriptor); /* unless it is negative */
#define RILLE_DESCRIPTOR __attribute__((cleanup(rille_descriptor_close)))
/* Takes a descriptor out of a variable that would close it. */
static inline int rille_descriptor_give(int *descriptor) {
    const int given = *descriptor;
    *descriptor = -1;
    return given;
}
/* Writes all the bytes at an offset. */
rille_status rille_descriptor_write(int descriptor, const void *from, int64_t bytes, int64_t offset,
                                    rille_error *err);

/* Until the end of the scope, a write of this thread past the limit on a file's size, or into a
 * pipe without a reader, fails. Otherwise a signal would end the process. */
sigset_t rille_write_signals_hold(void);
void rille_write_signals_drop(const sigset_t *previous);
#define RILLE_WRITES_MAY_FAIL                                                                      \
    __attribute__((cleanup(rille_write_signals_drop), unused)) const sigset_t outer_signals =      \
        rille_write_signals_hold()

/* Fills the file at `path`, which is there already, empty and private. */
typedef rille_status (*rille_file_writer)(const char *path, const void *content, rille_error *err);
/* Has `write` fill a draft, which then takes the place of `path`; after a failure that is as it
 * was. Links, pipes and devices are written through, and an old file keeps its owner and
 * permissions. For a name that ends in .gz, the draft is packed with gzip. */
rille_status rille_file_replace(const char *path, rille_file_writer write, const void *content,
                                rille_error *err);
/* The same, but a file that is there, or that appears meanwhile, stays and sets *is_taken. */
rille_status rille_file_create(const char *path, rille_file_writer write, const void *content,
                               bool *is_taken, rille_error *err);

/* Opens a file and takes flock's lock on it, as HDF5 does: alone for writing, or else shared. It
 * waits for a holder that is at work, and fails on one that merely keeps the file open. */
rille_status rille_file_lock(const char *path, bool writes, int *descriptor, rille_error *err);

/* Until the end of the scope, this thread reads and writes numbers with a decimal point. */
locale_t rille_locale_enter(void);
void rille_locale_leave(const locale_t *previous);
#define RILLE_C_LOCALE                                                                             \
    __attribute__((cleanup(rille_locale_leave), unused)) const locale_t outer_locale =             \
        rille_locale_enter()

#endif
