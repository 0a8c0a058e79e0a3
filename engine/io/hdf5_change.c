/* A change to an HDF5 file that is made whole or not at all, without a copy of the file.
 *
 * The library writes through a driver of ours. What goes beyond the file's old end reaches the disk
 * at once, where no reader looks. What would overwrite old bytes waits in memory as a *patch*,
 * until the library has closed the file and all else is on the disk. To undo the change is to cut
 * the file back. The library is never told that a write failed, since it cannot close a file after
 * that. */
#include "io/hdf5_common.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#if H5_VERSION_GE(1, 13, 2)
#include <H5FDdevelop.h>
#endif

typedef struct {
    int64_t offset, size;
    char *bytes;
} patch;

typedef struct {
    int descriptor;
    int64_t old_size;
    int64_t size;      /* as the library believes it to be */
    int64_t allocated; /* the end of the addresses that the library has given out */
    patch *patches;    /* in the order of their writing */
    int64_t count, capacity;
    rille_status status; /* of the first write that failed */
    rille_error cause;
} change;

/* ---- The driver. */

typedef struct {
    H5FD_t base;
    change *state;
} handle;

static change *state_of(const H5FD_t *file) { return ((const handle *)file)->state; }

static H5FD_t *open_handle(RILLE_UNUSED const char *name, RILLE_UNUSED unsigned flags,
                           hid_t settings, RILLE_UNUSED haddr_t most) {
    handle *file = calloc(1, sizeof *file);
    if (file) file->state = *(change *const *)H5Pget_driver_info(settings);
    return (H5FD_t *)file;
}

static herr_t close_handle(H5FD_t *file) {
    free(file);
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, RILLE_UNUSED H5FD_mem_t kind) {
    return state_of(file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, RILLE_UNUSED H5FD_mem_t kind, haddr_t end) {
    state_of(file)->allocated = (int64_t)end;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, RILLE_UNUSED H5FD_mem_t kind) {
    return state_of(file)->size;
}

static herr_t fit_size(H5FD_t *file, RILLE_UNUSED hid_t transfer, RILLE_UNUSED hbool_t closes) {
    state_of(file)->size = state_of(file)->allocated;
    return 0;
}

static herr_t read_bytes(H5FD_t *file, RILLE_UNUSED H5FD_mem_t kind, RILLE_UNUSED hid_t transfer,
                         haddr_t address, size_t size, void *to) {
    const change *state = state_of(file);
    const int64_t start = (int64_t)address, end = start + (int64_t)size;
    memset(to, 0, size); /* which is what lies beyond the end */
    for (int64_t at = start, count = 1; at < end && count > 0; at += count)
        if ((count = pread(state->descriptor, (char *)to + (at - start), end - at, at)) < 0)
            return -1;
    for (int64_t k = 0; k < state->count; k++) {
        const patch *held = &state->patches[k];
        const int64_t from = rille_larger(start, held->offset),
                      until = rille_smaller(end, held->offset + held->size);
        if (from < until)
            memcpy((char *)to + (from - start), held->bytes + (from - held->offset), until - from);
    }
    return 0;
}

static rille_status hold(change *state, int64_t offset, int64_t size, const char *bytes,
                         rille_error *err) {
    patch held = {offset, size};
    RILLE_TRY(
        rille_host_reserve(state->count + 1, sizeof held, &state->patches, &state->capacity, err));
    RILLE_TRY(rille_host_allocate_raw(size, &held.bytes, err));
    memcpy(held.bytes, bytes, size);
    state->patches[state->count++] = held;
    return RILLE_OK;
}

static rille_status store(change *state, int64_t offset, int64_t size, const char *bytes) {
    const int64_t old = rille_smaller(size, rille_larger(0, state->old_size - offset));
    if (old > 0) RILLE_TRY(hold(state, offset, old, bytes, &state->cause));
    return rille_descriptor_write(state->descriptor, bytes + old, size - old, offset + old,
                                  &state->cause);
}

/* After a failure the library's own records are still kept, since it may read them back. */
static herr_t write_bytes(H5FD_t *file, H5FD_mem_t kind, RILLE_UNUSED hid_t transfer,
                          haddr_t address, size_t size, const void *bytes) {
    change *state = state_of(file);
    state->size = rille_larger(state->size, (int64_t)(address + size));
    if (state->status == RILLE_OK)
        state->status = store(state, (int64_t)address, (int64_t)size, bytes);
    if (state->status != RILLE_OK && kind != H5FD_MEM_DRAW)
        hold(state, (int64_t)address, (int64_t)size, bytes, NULL);
    return 0;
}

static const H5FD_class_t driver_class = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED, /* the first number that is not the library's own */
#endif
    .name = "rille",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(change *),
    .open = open_handle,
    .close = close_handle,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = fit_size,
    .fl_map = H5FD_FLMAP_DICHOTOMY};

/* ---- The change. */

/* The layout of HDF5 1.8 is the first with checksums, and with attributes of over 64 KiB. */
static rille_status run_editor(change *state, rille_hdf5_editor edit, const void *content,
                               rille_error *err) {
    rille_hdf5_start();
    RILLE_HDF5_CLOSED const hid_t driver = H5FDregister(&driver_class);
    RILLE_HDF5_CLOSED const hid_t settings = H5Pcreate(H5P_FILE_ACCESS);
    RILLE_TRY(rille_hdf5_check(H5Pset_driver(settings, driver, (const void *)&state), err));
    RILLE_TRY(
        rille_hdf5_check(H5Pset_libver_bounds(settings, H5F_LIBVER_V18, H5F_LIBVER_LATEST), err));
    RILLE_HDF5_CLOSED const hid_t creation = rille_hdf5_undated(H5P_FILE_CREATE);
    const hid_t file = state->old_size > 0 ? H5Fopen("rille", H5F_ACC_RDWR, settings)
                                           : H5Fcreate("rille", H5F_ACC_TRUNC, creation, settings);
    RILLE_TRY(rille_hdf5_check(file, err));
    const rille_status status = edit(file, content, err);
    const herr_t result = H5Fclose(file);
    return status == RILLE_OK ? rille_hdf5_check(result, err) : status;
}

/* Writing the old bytes again changes nothing, but shows now whether the disk takes the patches. */
static rille_status rehearse(const change *state, rille_error *err) {
    char block[1 << 16];
    for (const patch *held = state->patches; held < state->patches + state->count; held++)
        for (int64_t at = held->offset, end = at + held->size, count; at < end; at += count) {
            count = pread(state->descriptor, block, rille_smaller(sizeof block, end - at), at);
            if (count <= 0) return rille_file_failure(err);
            RILLE_TRY(rille_descriptor_write(state->descriptor, block, count, at, err));
        }
    return RILLE_OK;
}

/* The patches make sense only together. So they are stored through a mapping whose pages are made
 * ready first, which leaves a kill some microseconds and no system call to fall between them. */
static bool store_at_once(const change *state) {
    const patch *const end = state->patches + state->count;
    const int64_t page = sysconf(_SC_PAGESIZE);
    char *map =
        mmap(NULL, state->old_size, PROT_READ | PROT_WRITE, MAP_SHARED, state->descriptor, 0);
    if (map == MAP_FAILED) return false;
    for (const patch *held = state->patches; held < end; held++)
        for (int64_t at = held->offset / page * page; at < held->offset + held->size; at += page)
            ((volatile char *)map)[at] = ((volatile char *)map)[at];
    for (const patch *held = state->patches; held < end; held++)
        memcpy(map + held->offset, held->bytes, held->size);
    munmap(map, state->old_size);
    return true;
}

/* All that can fail for want of room, and that cutting the file back undoes. */
static rille_status prepare(const change *state, rille_error *err) {
    if (state->size > state->old_size && ftruncate(state->descriptor, state->size) != 0)
        return rille_file_failure(err);
    if (state->count > 0) RILLE_TRY(rehearse(state, err));
    if (state->old_size > 0 && fdatasync(state->descriptor) != 0) return rille_file_failure(err);
    return RILLE_OK;
}

static rille_status commit(const change *state, rille_error *err) {
    const bool is_stored = state->count == 0 || store_at_once(state);
    for (int64_t k = 0; !is_stored && k < state->count; k++) {
        const patch *held = &state->patches[k];
        RILLE_TRY(
            rille_descriptor_write(state->descriptor, held->bytes, held->size, held->offset, err));
    }
    if (state->old_size > 0 && fdatasync(state->descriptor) != 0) return rille_file_failure(err);
    return ftruncate(state->descriptor, state->size) == 0 ? RILLE_OK : rille_file_failure(err);
}

static void release(change *state) {
    for (int64_t k = 0; k < state->count; k++) free(state->patches[k].bytes);
    free(state->patches);
}

rille_status rille_hdf5_change(int descriptor, rille_hdf5_editor edit, const void *content,
                               rille_error *err) {
    RILLE_WRITES_MAY_FAIL;
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) return rille_file_failure(err);
    __attribute__((cleanup(release))) change state = {descriptor, facts.st_size, facts.st_size};
    rille_status status = run_editor(&state, edit, content, err);
    if (state.status != RILLE_OK) status = RILLE_FAIL(err, state.status, "%s", state.cause.message);
    if (status == RILLE_OK) status = prepare(&state, err);
    if (status == RILLE_OK) return commit(&state, err);
    /* Should even this fail, the bytes after the old end are merely unused. */
    if (ftruncate(descriptor, state.old_size) == 0)
        futimens(descriptor, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, facts.st_mtim});
    return status;
}
