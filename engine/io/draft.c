#include "io/draft.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE_MODE = S_IRUSR | S_IWUSR, MOST_ATTEMPTS = 1000 };

static void name_nest(const char *folder, char *nest, size_t size) {
    snprintf(nest, size, "%s/.rille-%u", folder, (unsigned)geteuid());
}

/* In a folder that others may write to, one of them could have taken the name first. */
static bool is_foreign(const char *nest) {
    struct stat facts;
    return lstat(nest, &facts) == 0 &&
           (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid() || facts.st_mode & S_IWOTH);
}

/* A library may add temporary files of its own, whose names start as the draft's does. */
static void clear_entry(int nest, const char *name) {
    char id[NAME_MAX + 1];
    snprintf(id, sizeof id, "%.*s", (int)strcspn(name, "."), name);
    if (!*id) return;
    RILLE_DESCRIPTOR const int lock = openat(nest, id, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (lock < 0 ? errno == ENOENT : flock(lock, LOCK_EX | LOCK_NB) == 0) unlinkat(nest, name, 0);
}

static void clear_nest(const char *nest) {
    DIR *entries = is_foreign(nest) ? NULL : opendir(nest);
    if (!entries) return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        clear_entry(dirfd(entries), entry->d_name);
    closedir(entries);
    rmdir(nest); /* which fails while another save has a draft in it */
}

void rille_draft_clear_abandoned(const char *folder) {
    char nest[PATH_MAX + 32];
    name_nest(folder, nest, sizeof nest);
    clear_nest(nest);
}

/* Leaves lock_path empty if another save, clearing up, removed the nest or the lock's file just as
 * it was made. Where the file system has no locks, nobody can take one, and so nothing is cleared.
 */
static rille_status try_to_lock(rille_draft *draft, rille_error *err) {
    char path[sizeof draft->lock_path];
    unsigned long long id;
    struct stat facts;
    if (getentropy(&id, sizeof id) != 0) return rille_file_failure(err);
    if (mkdir(draft->nest, S_IRWXU) != 0 && errno != EEXIST) return rille_file_failure(err);
    snprintf(path, sizeof path, "%s%c%llx", draft->nest, is_foreign(draft->nest) ? '-' : '/', id);
    RILLE_DESCRIPTOR int lock = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (lock < 0) return errno == ENOENT ? RILLE_OK : rille_file_failure(err);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return RILLE_OK;
    if (stat(path, &facts) != 0) return RILLE_OK;
    fchmod(lock, PRIVATE_MODE);
    draft->usual_mode = facts.st_mode & ACCESSPERMS;
    draft->lock = rille_descriptor_give(&lock);
    memcpy(draft->lock_path, path, sizeof path);
    return RILLE_OK;
}

rille_status rille_draft_begin(const char *folder, rille_draft *draft, rille_error *err) {
    name_nest(folder, draft->nest, sizeof draft->nest);
    clear_nest(draft->nest); /* first, since they may be what fills the disk */
    for (int attempt = 0; attempt < MOST_ATTEMPTS && !*draft->lock_path; attempt++)
        RILLE_TRY(try_to_lock(draft, err));
    if (!*draft->lock_path)
        return RILLE_FAIL(err, RILLE_EIO, "no temporary file can be made there");
    snprintf(draft->path, sizeof draft->path, "%s.draft", draft->lock_path);
    RILLE_DESCRIPTOR const int file =
        open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
    return file < 0 ? rille_file_failure(err) : RILLE_OK;
}

void rille_draft_end(rille_draft *draft) {
    if (*draft->path) unlink(draft->path);
    if (*draft->lock_path) {
        close(draft->lock); /* first, or NFS would keep the file under another name */
        unlink(draft->lock_path);
    }
    if (*draft->nest && !is_foreign(draft->nest)) rmdir(draft->nest);
}
