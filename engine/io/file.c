/* Opening, reading and writing files, with messages for what the system refuses. */
#include "io/file.h"
#include "core/portable.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Deflate stops at 1032 to 1. */
enum { UNDOUBTED_BYTES = 256 << 20, MOST_EXPANSION = 4096 };

rille_status rille_file_failure(rille_error *err) {
    const rille_status status = errno == ENOMEM ? RILLE_ENOMEM : RILLE_EIO;
    return RILLE_FAIL(err, status, "%s", strerror(errno));
}

static rille_status check_regular(const struct stat *facts, rille_error *err) {
    if (S_ISREG(facts->st_mode)) return RILLE_OK;
    return RILLE_FAIL(err, RILLE_EIO, "it is a %s, not a file",
                      S_ISDIR(facts->st_mode) ? "folder" : "pipe or a device");
}

rille_status rille_file_size(const char *path, int64_t *bytes, rille_error *err) {
    struct stat facts;
    if (stat(path, &facts) != 0 || access(path, R_OK) != 0) return rille_file_failure(err);
    *bytes = facts.st_size;
    return check_regular(&facts, err);
}

rille_status rille_file_open(const char *path, FILE **file, int64_t *bytes, rille_error *err) {
    RILLE_TRY(rille_file_size(path, bytes, err));
    *file = fopen(path, "rbe");
    return *file ? RILLE_OK : rille_file_failure(err);
}

rille_status rille_file_flush(FILE *file, rille_error *err) {
    return fflush(file) == 0 && !ferror(file) ? RILLE_OK : rille_file_failure(err);
}

rille_status rille_file_read(FILE *file, void *to, int64_t bytes, rille_error *err) {
    for (int64_t done = 0, count; done < bytes; done += count) {
        count = rille_smaller(RILLE_FILE_PIECE, bytes - done);
        if ((int64_t)fread((char *)to + done, 1, count, file) != count)
            return ferror(file) ? rille_file_failure(err) : RILLE_INVALID(err, "it is truncated");
        RILLE_TRY(rille_progress_report(NULL, "reading", done + count, bytes, err));
    }
    return RILLE_OK;
}

rille_status rille_file_write(FILE *file, const void *from, int64_t bytes, rille_error *err) {
    for (int64_t done = 0, count; done < bytes; done += count) {
        count = rille_smaller(RILLE_FILE_PIECE, bytes - done);
        if ((int64_t)fwrite((const char *)from + done, 1, count, file) != count)
            return rille_file_failure(err);
        RILLE_TRY(rille_progress_report(NULL, "writing", done + count, bytes, err));
    }
    return RILLE_OK;
}

void rille_file_close(FILE **file) {
    if (*file) fclose(*file);
}

rille_status rille_file_open_gzip(const char *path, gzFile *file, int64_t *bytes,
                                  rille_error *err) {
    RILLE_TRY(rille_file_size(path, bytes, err));
    *file = gzopen(path, "rbe");
    return *file ? RILLE_OK : rille_file_failure(err);
}

/* A stream that is cut off reads like one that ends, and only gzerror tells them apart. */
rille_status rille_file_inflate(gzFile file, void *to, int64_t room, int64_t *count,
                                rille_error *err) {
    int fault;
    *count = gzread(file, to, (unsigned)room);
    gzerror(file, &fault);
    if (fault == Z_OK) return RILLE_OK;
    if (fault == Z_ERRNO || fault == Z_MEM_ERROR) return rille_file_failure(err);
    return RILLE_INVALID(err, "the gzip stream is %s",
                         fault == Z_BUF_ERROR ? "cut off" : "damaged");
}

void rille_file_close_gzip(gzFile *file) {
    if (*file) gzclose(*file);
}

int rille_file_peek(const char *path, char *to, int room) {
    __attribute__((cleanup(rille_file_close_gzip))) gzFile file = gzopen(path, "rbe");
    return file ? (int)rille_larger(0, gzread(file, to, room)) : 0;
}

rille_status rille_allowance_take(rille_allowance *allowance, double bytes, rille_error *err) {
    allowance->claimed += bytes;
    if (allowance->claimed <= fmax(UNDOUBTED_BYTES, MOST_EXPANSION * (double)allowance->stored))
        return RILLE_OK;
    return RILLE_INVALID(err,
                         "it claims %s of data, but the file has only %s; beyond %s, data are at "
                         "most %d times their file, so save true data without compression",
                         rille_bytes_phrase((int64_t)fmin(allowance->claimed, 0x1p62)).text,
                         rille_bytes_phrase(allowance->stored).text,
                         rille_bytes_phrase(UNDOUBTED_BYTES).text, MOST_EXPANSION);
}

void rille_descriptor_close(const int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
}

rille_status rille_descriptor_write(int descriptor, const void *from, int64_t bytes, int64_t offset,
                                    rille_error *err) {
    for (int64_t done = 0, count; done < bytes; done += rille_larger(0, count)) {
        count = pwrite(descriptor, (const char *)from + done, bytes - done, offset + done);
        if (count < 0 && errno != EINTR) return rille_file_failure(err);
    }
    return RILLE_OK;
}

static sigset_t signals_of_writes(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    sigaddset(&set, SIGPIPE);
    return set;
}

sigset_t rille_write_signals_hold(void) {
    const sigset_t held = signals_of_writes();
    sigset_t previous;
    pthread_sigmask(SIG_BLOCK, &held, &previous);
    return previous;
}

/* Both signals go to the thread that wrote, so those that wait here are this thread's own. */
void rille_write_signals_drop(const sigset_t *previous) {
    const sigset_t held = signals_of_writes();
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0) continue;
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

locale_t rille_locale_enter(void) { return uselocale(newlocale(LC_ALL_MASK, "C", NULL)); }

void rille_locale_leave(const locale_t *previous) { freelocale(uselocale(*previous)); }
