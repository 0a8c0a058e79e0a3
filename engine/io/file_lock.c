/* Waiting for the lock on a file. A holder that is writing will soon be done, and is waited for.
 * One that leaves the file unchanged is most likely a notebook, which may keep it open for days. */
#include "core/threads.h"
#include "io/file.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAUSE_MILLISECONDS = 10, IDLE_SECONDS = 5, MOST_SECONDS = 60 };

static const char waiting[] = "waiting for another program's lock";

static bool is_unchanged(const struct stat *before, const struct stat *now) {
    return before->st_ino == now->st_ino && before->st_size == now->st_size &&
           before->st_mtim.tv_sec == now->st_mtim.tv_sec;
}

/* Leaves *descriptor alone if the lock is held, or if its last holder has replaced the file. A file
 * system without locks is used without them. */
static rille_status try_to_lock(const char *path, bool writes, struct stat *facts, int *descriptor,
                                rille_error *err) {
    struct stat opened;
    RILLE_DESCRIPTOR int file = open(path, (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (file < 0) return rille_file_failure(err);
    const bool is_held =
        flock(file, (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fstat(file, &opened) != 0 || stat(path, facts) != 0) return rille_file_failure(err);
    if (is_held || opened.st_ino != facts->st_ino) return RILLE_OK;
    *descriptor = rille_descriptor_give(&file);
    return RILLE_OK;
}

rille_status rille_file_lock(const char *path, bool writes, int *descriptor, rille_error *err) {
    struct stat before = {0}, now = {0};
    const double began = rille_clock();
    double last_change = began;
    *descriptor = -1;
    RILLE_TRY(rille_file_size(path, &(int64_t){0}, err));
    for (bool has_waited = false;; has_waited = true, before = now) {
        RILLE_TRY(try_to_lock(path, writes, &now, descriptor, err));
        if (*descriptor >= 0)
            return has_waited ? rille_progress_report(NULL, waiting, 1, 1, err) : RILLE_OK;
        if (!is_unchanged(&before, &now)) last_change = rille_clock();
        if (rille_clock() > last_change + IDLE_SECONDS || rille_clock() > began + MOST_SECONDS)
            return RILLE_FAIL(err, RILLE_EIO,
                              "another program has it open and locked; close it there first");
        RILLE_TRY(rille_progress_report(NULL, waiting, 0, 1, err));
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
}
