/* Saving a whole file. It is written as a draft, and then reaches its destination in one of three
 * ways: it takes the name, which is atomic; it is copied into the old file, where that has a second
 * name or an owner that a new file could not have; or it is poured into a pipe or a device. */
#include "core/portable.h"
#include "io/draft.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_LINKS = 40, BLOCK_BYTES = 1 << 16, PAUSE_MILLISECONDS = 50 };

typedef struct {
    char path[PATH_MAX];   /* after every symbolic link */
    char folder[PATH_MAX]; /* that holds it */
    int descriptor;        /* of this process, for a name such as /dev/stdout; else -1 */
    bool exists;
    struct stat facts; /* if it exists */
} destination;

static void find_folder(destination *to) {
    const char *slash = strrchr(to->path, '/');
    snprintf(to->folder, sizeof to->folder, "%.*s", slash ? (int)(slash + 1 - to->path) : 2,
             slash ? to->path : "./");
}

static bool lists_own_descriptors(const char *folder) {
    char real[PATH_MAX], own[PATH_MAX];
    return realpath(folder, real) && realpath("/proc/self/fd", own) && strcmp(real, own) == 0;
}

/* Link by link, since realpath fails on one whose target is yet to be made. */
static rille_status follow_links(destination *to, rille_error *err) {
    char target[PATH_MAX];
    for (int count = 0; count < MOST_LINKS; count++) {
        find_folder(to);
        const int length = (int)readlink(to->path, target, sizeof target);
        if (length < 0) return RILLE_OK;
        if (lists_own_descriptors(to->folder)) {
            to->descriptor = (int)strtol(basename(to->path), NULL, 10);
            return RILLE_OK;
        }
        if (snprintf(to->path, sizeof to->path, "%s%.*s", *target == '/' ? "" : to->folder, length,
                     target) >= (int)sizeof to->path)
            break;
    }
    return RILLE_FAIL(err, RILLE_EIO, "its links lead too far");
}

static rille_status find_destination(const char *path, destination *to, rille_error *err) {
    to->descriptor = -1;
    to->exists = stat(path, &to->facts) == 0;
    if (!to->exists && (errno != ENOENT || !*path)) return rille_file_failure(err);
    if (to->exists && S_ISDIR(to->facts.st_mode))
        return RILLE_FAIL(err, RILLE_EIO, "it is a folder, not a file");
    snprintf(to->path, sizeof to->path, "%s", path);
    RILLE_TRY(follow_links(to, err));
    if (to->exists && to->descriptor < 0 && access(path, W_OK) != 0) return rille_file_failure(err);
    return RILLE_OK;
}

static bool is_stream(const destination *to) {
    return to->descriptor >= 0 || (to->exists && !S_ISREG(to->facts.st_mode));
}

/* ---- Pipes and devices. No call blocks for long, so that Ctrl-C ends a wait for the reader. */

static rille_status open_stream(const destination *to, int *stream, rille_error *err) {
    if (to->descriptor >= 0) {
        /* Opened anew, a redirected output would lose its place and what was printed before. */
        fflush(NULL);
        *stream = fcntl(to->descriptor, F_DUPFD_CLOEXEC, 0);
        return *stream < 0 ? rille_file_failure(err) : RILLE_OK;
    }
    while ((*stream = open(to->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0) {
        if (errno != ENXIO || !S_ISFIFO(to->facts.st_mode)) return rille_file_failure(err);
        RILLE_TRY(rille_progress_report(NULL, "waiting for the pipe's reader", 0, 1, err));
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    return rille_progress_report(NULL, "waiting for the pipe's reader", 1, 1, err);
}

static rille_status pour(const char *draft, const destination *to, rille_error *err) {
    RILLE_CLOSED FILE *source = NULL;
    RILLE_DESCRIPTOR int stream = -1;
    char block[PIPE_BUF]; /* what a pipe that is ready takes at once */
    int64_t bytes;
    RILLE_TRY(rille_file_open(draft, &source, &bytes, err));
    unlink(draft); /* so that a kill during the wait leaves no data */
    RILLE_TRY(open_stream(to, &stream, err));
    for (int64_t count; (count = (int64_t)fread(block, 1, sizeof block, source)) > 0;)
        for (int64_t done = 0; done < count;) {
            RILLE_TRY(rille_interrupt_check(NULL, err));
            if (poll(&(struct pollfd){stream, POLLOUT}, 1, PAUSE_MILLISECONDS) <= 0) continue;
            const int64_t taken = write(stream, block + done, count - done);
            if (taken < 0 && errno != EAGAIN && errno != EINTR) return rille_file_failure(err);
            done += rille_larger(0, taken);
        }
    return ferror(source) ? rille_file_failure(err) : RILLE_OK;
}

/* ---- Files. */

/* Room is taken before a byte changes, and the copy cannot be interrupted. */
static rille_status copy_into(const char *draft, const destination *to, rille_error *err) {
    RILLE_CLOSED FILE *source = NULL;
    char block[BLOCK_BYTES];
    int64_t bytes, done = 0;
    RILLE_TRY(rille_file_open(draft, &source, &bytes, err));
    RILLE_DESCRIPTOR const int file = open(to->path, O_RDWR | O_CLOEXEC);
    if (file < 0) return rille_file_failure(err);
    const int cause = bytes > 0 ? posix_fallocate(file, 0, bytes) : 0;
    if (cause != 0) {
        if (ftruncate(file, to->facts.st_size) == 0) errno = cause;
        return rille_file_failure(err);
    }
    for (int64_t count; (count = (int64_t)fread(block, 1, sizeof block, source)) > 0; done += count)
        RILLE_TRY(rille_descriptor_write(file, block, count, done, err));
    if (ferror(source) || ftruncate(file, bytes) != 0 || fsync(file) != 0)
        return rille_file_failure(err);
    return RILLE_OK;
}

/* The access control list is one of them. Some are the system's, and cannot be set. */
static void copy_extended_attributes(const char *from, int file) {
    char names[4096], value[XATTR_SIZE_MAX];
    const ssize_t length = listxattr(from, names, sizeof names);
    fremovexattr(file, "system.posix_acl_access"); /* the one that the folder gave */
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        const ssize_t size = getxattr(from, names + at, value, sizeof value);
        if (size >= 0) fsetxattr(file, names + at, value, size, 0);
    }
}

/* Gives the draft the old file's owner, group and permissions, or false if it cannot have them. */
static bool inherit(int file, const destination *to) {
    struct stat own;
    if (fstat(file, &own) != 0) return false;
    if ((own.st_uid != to->facts.st_uid || own.st_gid != to->facts.st_gid) &&
        fchown(file, to->facts.st_uid, to->facts.st_gid) != 0)
        return false;
    copy_extended_attributes(to->path, file);
    fchmod(file, to->facts.st_mode & ACCESSPERMS);
    return true;
}

/* Without the sync, a crash soon after the rename could leave an empty file under the old name. */
static rille_status take_name(const rille_draft *draft, const destination *to, bool *is_taken,
                              rille_error *err) {
    RILLE_DESCRIPTOR const int file = open(draft->path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fsync(file) != 0) return rille_file_failure(err);
    if (to->exists && !inherit(file, to)) return copy_into(draft->path, to, err);
    if (!to->exists) fchmod(file, draft->usual_mode);
    if (is_taken) { /* link never replaces, but some file systems lack it */
        if (link(draft->path, to->path) == 0) return RILLE_OK;
        if ((*is_taken = errno == EEXIST)) return RILLE_OK;
    }
    if (rename(draft->path, to->path) == 0) return RILLE_OK;
    const bool is_mounted = to->exists && (errno == EBUSY || errno == EXDEV); /* into a container */
    return is_mounted ? copy_into(draft->path, to, err) : rille_file_failure(err);
}

static rille_status pack(const char *from, const char *to, rille_error *err) {
    RILLE_CLOSED FILE *source = NULL;
    char block[BLOCK_BYTES];
    int64_t bytes;
    RILLE_TRY(rille_file_open(from, &source, &bytes, err));
    gzFile packed = gzopen(to, "wbe");
    if (!packed) return rille_file_failure(err);
    rille_status status = RILLE_OK;
    for (size_t count; status == RILLE_OK && (count = fread(block, 1, sizeof block, source)) > 0;)
        status = gzwrite(packed, block, (unsigned)count) > 0
                     ? rille_progress_report(NULL, "packing", ftello(source), bytes, err)
                     : rille_file_failure(err);
    const bool is_whole = gzclose(packed) == Z_OK && !ferror(source);
    return status != RILLE_OK || is_whole ? status : rille_file_failure(err);
}

static rille_status write_packed(const char *folder, const char *path, rille_file_writer write,
                                 const void *content, rille_error *err) {
    RILLE_LOCAL_DRAFT(plain);
    RILLE_TRY(rille_draft_begin(folder, &plain, err));
    RILLE_TRY(write(plain.path, content, err));
    return pack(plain.path, path, err);
}

static bool names_gzip(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".gz") == 0;
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

/* `is_taken` is NULL if an old file is to be replaced. */
static rille_status save(const char *path, rille_file_writer write, const void *content,
                         bool *is_taken, rille_error *err) {
    RILLE_WRITES_MAY_FAIL;
    RILLE_LOCAL_DRAFT(draft);
    destination to;
    RILLE_TRY(find_destination(path, &to, err));
    if (is_taken && (*is_taken = to.exists && !is_stream(&to))) return RILLE_OK;
    const bool is_beside = !is_stream(&to) && (!to.exists || access(to.folder, W_OK) == 0);
    const char *folder = is_beside ? to.folder : temporary_folder();
    RILLE_TRY(rille_draft_begin(folder, &draft, err));
    RILLE_TRY(names_gzip(path) ? write_packed(folder, draft.path, write, content, err)
                               : write(draft.path, content, err));
    if (is_stream(&to)) return pour(draft.path, &to, err);
    if (!is_beside || (to.exists && to.facts.st_nlink > 1)) return copy_into(draft.path, &to, err);
    return take_name(&draft, &to, is_taken, err);
}

rille_status rille_file_replace(const char *path, rille_file_writer write, const void *content,
                                rille_error *err) {
    return save(path, write, content, NULL, err);
}

rille_status rille_file_create(const char *path, rille_file_writer write, const void *content,
                               bool *is_taken, rille_error *err) {
    *is_taken = false;
    return save(path, write, content, is_taken, err);
}
