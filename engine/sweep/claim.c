/* Locking a store, and marking the points that are being computed. */
#include "sweep/claim.h"
#include "io/file.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A killed process may hold its lock for a moment more, while it gives back its memory. */
enum { NAP = 20000 /* microseconds */, MOST_NAPS = 100 };

static rille_status failure(const rille_claim *claim, rille_error *err) {
    return rille_error_about(claim->path, rille_file_failure(err), err);
}

/* The last holder may have removed the file between our opening and our locking. */
static bool is_current(const rille_claim *claim) {
    struct stat held, named;
    return fstat(claim->file, &held) == 0 && stat(claim->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

/* The lock belongs to the open file, so it keeps out a second sweep of this process too. */
static rille_status try_to_take(rille_claim *claim, rille_error *err) {
    claim->file = open(claim->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (claim->file < 0) return failure(claim, err);
    const bool is_locked = fcntl(claim->file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
    if (is_locked && is_current(claim)) return RILLE_OK;
    const rille_status status =
        is_locked || errno == EAGAIN || errno == EACCES ? RILLE_OK : failure(claim, err);
    close(claim->file);
    claim->file = -1;
    return status;
}

rille_status rille_claim_take(const char *store, rille_claim *claim, rille_error *err) {
    snprintf(claim->path, sizeof claim->path, "%s-running", store);
    for (int naps = 0; naps < MOST_NAPS; naps++) {
        RILLE_TRY(try_to_take(claim, err));
        if (claim->file >= 0) return RILLE_OK;
        RILLE_TRY(rille_interrupt_check(NULL, err));
        usleep(NAP);
    }
    return RILLE_FAIL(err, RILLE_EIO,
                      "%s: another sweep is writing it; wait for that, or use another store",
                      store);
}

rille_status rille_claim_mark(const rille_claim *claim, int slot, rille_mark mark,
                              rille_error *err) {
    if (claim->file < 0) return RILLE_OK;
    errno = ENOSPC; /* for a short write */
    if (pwrite(claim->file, &mark, sizeof mark, slot * (off_t)sizeof mark) == sizeof mark)
        return RILLE_OK;
    return failure(claim, err);
}

/* Finds the first mark from *slot on, and steps past it. */
static bool next_mark(const rille_claim *claim, off_t *slot, rille_mark *mark) {
    while (pread(claim->file, mark, sizeof *mark, (*slot)++ * (off_t)sizeof *mark) == sizeof *mark)
        if (mark->sweep != 0) return true;
    return false;
}

rille_status rille_claim_list(const rille_claim *claim, rille_packet *marks, rille_error *err) {
    rille_mark mark;
    for (off_t slot = 0; next_mark(claim, &slot, &mark);) {
        RILLE_TRY(
            rille_packet_put(marks, (rille_packed_value){RILLE_PACKED_INTEGER, {mark.sweep}}, err));
        RILLE_TRY(
            rille_packet_put(marks, (rille_packed_value){RILLE_PACKED_INTEGER, {mark.seed}}, err));
    }
    return RILLE_OK;
}

/* At worst, an innocent point is run last. */
void rille_claim_clear(const rille_claim *claim) { (void)!ftruncate(claim->file, 0); }

void rille_claim_release(rille_claim *claim) {
    if (claim->file < 0) return;
    if (!next_mark(claim, &(off_t){0}, &(rille_mark){0})) unlink(claim->path);
    close(claim->file);
    claim->file = -1;
}
