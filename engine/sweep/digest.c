/* Digests of bytes, arrays and files. */
#include "sweep/digest.h"
#include "expr/copy.h"
#include "io/file.h"
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY /* for the size of a state */
#include <xxhash.h>

enum { PIECE = 4 << 20 /* bytes */, DEEPEST_FOLDER = 16 };
enum { NAP = 200 /* microseconds */, MOST_NAPS = 100 };

/* In seconds. Times without a fraction come from a file system that keeps none. */
static const double fine_tick = 0.05, coarse_tick = 2.05;

static rille_digest spell(XXH128_hash_t hash) {
    rille_digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return digest;
}

rille_digest rille_digest_bytes(rille_span bytes) {
    return spell(XXH3_128bits(bytes.bytes, bytes.size));
}

/* A piece at a time, so that no array is copied whole. NOLINTNEXTLINE(misc-no-recursion) */
static rille_status add_elements(XXH3_state_t *state, const rille_array *array, rille_error *err) {
    RILLE_TRY(rille_interrupt_check(NULL, err));
    if (rille_array_bytes(array) <= PIECE) {
        RILLE_OWNED rille_array *host = NULL;
        RILLE_TRY(rille_array_fetch(array, array->dtype, &host, err));
        XXH3_128bits_update(state, host->data, rille_array_bytes(host));
        return RILLE_OK;
    }
    int axis = 0;
    while (array->shape.length[axis] == 1) axis++;
    const int64_t length = array->shape.length[axis],
                  step = rille_larger(1, PIECE / (rille_array_bytes(array) / length));
    for (int64_t first = 0; first < length; first += step) {
        RILLE_OWNED rille_array *part = NULL;
        RILLE_TRY(rille_array_slice(array, axis, first, rille_smaller(step, length - first), 1,
                                    &part, err));
        RILLE_TRY(add_elements(state, part, err));
    }
    return RILLE_OK;
}

rille_status rille_digest_array(const rille_array *array, rille_digest *digest, rille_error *err) {
    XXH3_state_t state = {0};
    XXH3_128bits_reset(&state);
    if (array->size > 0) RILLE_TRY(add_elements(&state, array, err));
    *digest = spell(XXH3_128bits_digest(&state));
    return RILLE_OK;
}

typedef struct {
    XXH3_state_t state;
    char *buffer;   /* for a file's content; NULL for a stamp */
    double written; /* the latest time at which content changed */
    double settled; /* the time after which another change would show in a stamp */
} walk;

static void add_text(walk *self, const char *text) {
    XXH3_128bits_update(&self->state, text, strlen(text) + 1);
}

static double seconds_of(struct timespec time) {
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void add_stamp(walk *self, const struct stat *facts) {
    const int64_t fields[] = {facts->st_size,        (int64_t)facts->st_ino,
                              facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec,
                              facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec};
    const double changed = seconds_of(facts->st_ctim);
    XXH3_128bits_update(&self->state, fields, sizeof fields);
    self->written = fmax(self->written, seconds_of(facts->st_mtim));
    self->settled =
        fmax(self->settled, changed + (facts->st_ctim.tv_nsec ? fine_tick : coarse_tick));
}

static rille_status add_content(walk *self, const char *path, rille_error *err) {
    RILLE_DESCRIPTOR const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t count = -1;
    while (file >= 0 && (count = read(file, self->buffer, PIECE)) > 0) {
        XXH3_128bits_update(&self->state, self->buffer, count);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    add_text(self, count < 0 ? "unreadable" : "end");
    return RILLE_OK;
}

/* casacore rewrites a table's lock file whenever the table is read. */
static int is_member(const struct dirent *entry) {
    const char *name = entry->d_name;
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, "table.lock") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static rille_status add_path(walk *self, const char *path, int depth, rille_error *err);

/* NOLINTNEXTLINE(misc-no-recursion) */
static rille_status add_members(walk *self, const char *folder, int depth, rille_error *err) {
    RILLE_SCRATCH struct dirent **members = NULL;
    const int count = scandir(folder, &members, is_member, by_name);
    rille_status status = RILLE_OK;
    char path[PATH_MAX];
    for (int k = 0; k < count; free(members[k++])) {
        snprintf(path, sizeof path, "%s/%s", folder, members[k]->d_name);
        add_text(self, members[k]->d_name);
        if (status == RILLE_OK) status = add_path(self, path, depth + 1, err);
    }
    add_text(self, "/");
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static rille_status add_path(walk *self, const char *path, int depth, rille_error *err) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        add_text(self, "missing");
    } else if (S_ISDIR(facts.st_mode) && depth < DEEPEST_FOLDER) {
        return add_members(self, path, depth, err);
    } else if (!S_ISREG(facts.st_mode)) {
        add_text(self, "no file");
    } else if (self->buffer) {
        return add_content(self, path, err);
    } else {
        add_stamp(self, &facts);
    }
    return RILLE_OK;
}

rille_status rille_digest_file(const char *path, rille_digest *digest, rille_error *err) {
    RILLE_SCRATCH char *buffer = NULL;
    RILLE_TRY(rille_host_allocate_raw(PIECE, &buffer, err));
    walk self = {.buffer = buffer};
    XXH3_128bits_reset(&self.state);
    RILLE_TRY(add_path(&self, path, 0, err));
    *digest = spell(XXH3_128bits_digest(&self.state));
    return RILLE_OK;
}

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return seconds_of(now);
}

double rille_next_file_time(void) {
    const double now = read_clock(CLOCK_REALTIME);
    for (int naps = 0; naps < MOST_NAPS && read_clock(CLOCK_REALTIME_COARSE) < now; naps++)
        usleep(NAP);
    return now;
}

rille_status rille_stamp_file(const char *path, rille_digest *stamp, double *written,
                              rille_error *err) {
    const double now = read_clock(CLOCK_REALTIME);
    walk self = {0};
    XXH3_128bits_reset(&self.state);
    RILLE_TRY(add_path(&self, path, 0, err));
    *stamp = now > self.settled ? spell(XXH3_128bits_digest(&self.state)) : (rille_digest){""};
    *written = self.written;
    return RILLE_OK;
}
