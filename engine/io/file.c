#include "io/file.h"
#include "io/replay.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

rille_status rille_file_failure(rille_error *err) {
    return RILLE_FAIL(err, RILLE_EIO, "%s", strerror(errno));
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

rille_status rille_file_read_text(const char *path, int64_t most_bytes, char **text,
                                  rille_error *err) {
    RILLE_CLOSED FILE *file = NULL;
    int64_t bytes;
    RILLE_TRY(rille_file_open(path, &file, &bytes, err));
    if (bytes > most_bytes)
        return RILLE_INVALID(err, "such a file has at most %s",
                             rille_bytes_phrase(most_bytes).text);
    RILLE_TRY(rille_host_allocate(bytes + 2, 1, text, err));
    if ((int64_t)fread(*text, 1, bytes, file) != bytes) return rille_file_failure(err);
    if ((int64_t)strlen(*text) != bytes)
        return RILLE_INVALID(err, "it is binary or UTF-16; save it as UTF-8 text");
    if (strncmp(*text, "\xEF\xBB\xBF", 3) == 0) memmove(*text, *text + 3, bytes - 1);
    return RILLE_OK;
}

void rille_file_close(FILE **file) {
    if (*file) fclose(*file);
}

/* Without the sync, a crash soon after the rename could leave an empty file under the old name. */
static rille_status commit(const char *temporary, const char *path, const struct stat *old,
                           rille_error *err) {
    RILLE_CLOSED FILE *file = fopen(temporary, "rbe");
    if (!file || fsync(fileno(file)) != 0) return rille_file_failure(err);
    if (old) fchmod(fileno(file), old->st_mode & 0777);
    return rename(temporary, path) == 0 ? RILLE_OK : rille_file_failure(err);
}

rille_status rille_file_replace(const char *path, rille_file_writer write, const void *content,
                                rille_error *err) {
    if (rille_replay_spares(path)) return RILLE_OK;
    struct stat old;
    char target[PATH_MAX], temporary[PATH_MAX + 32];
    const bool exists = realpath(path, target) && stat(target, &old) == 0;
    if (exists) {
        path = target; /* a link keeps pointing at the file */
        RILLE_TRY(check_regular(&old, err));
        if (access(path, W_OK) != 0) return rille_file_failure(err);
    }
    unsigned long long unique;
    if (getentropy(&unique, sizeof unique) != 0) return rille_file_failure(err);
    const char *slash = strrchr(path, '/');
    const int folder_length = slash ? (int)(slash + 1 - path) : 0;
    snprintf(temporary, sizeof temporary, "%.*s.", folder_length, path);
    if (access(temporary, W_OK) != 0) return rille_file_failure(err);
    snprintf(temporary, sizeof temporary, "%.*s.rille-%llx", folder_length, path, unique);
    rille_status status = write(temporary, content, err);
    if (status == RILLE_OK) status = commit(temporary, path, exists ? &old : NULL, err);
    if (status != RILLE_OK) unlink(temporary);
    return status;
}

locale_t rille_locale_enter(void) { return uselocale(newlocale(LC_ALL_MASK, "C", NULL)); }

void rille_locale_leave(const locale_t *previous) { freelocale(uselocale(*previous)); }
