/* Opening files, and replacing them safely. Messages leave the path to the caller. */
#ifndef RILLE_IO_FILE_H
#define RILLE_IO_FILE_H

#include "core/error.h"
#include <locale.h>
#include <stdio.h>

/* The status and the message for errno. */
rille_status rille_file_failure(rille_error *err);
/* Refuses what is missing or is no regular file. */
rille_status rille_file_size(const char *path, int64_t *bytes, rille_error *err);
rille_status rille_file_open(const char *path, FILE **file, int64_t *bytes, rille_error *err);

/* Reports any write to the file that has failed. */
rille_status rille_file_flush(FILE *file, rille_error *err);
/* The whole of a text file without any byte-order mark, and two zero bytes. Release it with free.
 */
rille_status rille_file_read_text(const char *path, int64_t most_bytes, char **text,
                                  rille_error *err);

void rille_file_close(FILE **file);
#define RILLE_CLOSED __attribute__((cleanup(rille_file_close)))

/* Has `write` make a file under a temporary name, which then takes the place of `path`. */
typedef rille_status (*rille_file_writer)(const char *path, const void *content, rille_error *err);
rille_status rille_file_replace(const char *path, rille_file_writer write, const void *content,
                                rille_error *err);

/* Until the end of the scope, this thread reads and writes numbers with a decimal point. */
locale_t rille_locale_enter(void);
void rille_locale_leave(const locale_t *previous);
#define RILLE_C_LOCALE                                                                             \
    __attribute__((cleanup(rille_locale_leave), unused)) const locale_t outer_locale =             \
        rille_locale_enter()

#endif
