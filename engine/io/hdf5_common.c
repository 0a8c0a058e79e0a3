/* HDF5's errors, types and transfers, as the reader and the writer both need them. */
#include "io/hdf5_common.h"
#include <string.h>

/* A file that could not be closed, as on a full disk, keeps a stale identifier, on which the
 * library's handler at exit crashes. */
void rille_hdf5_start(void) {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *cause, void *err) {
    static const char system_cause[] = "error message = '";
    if (depth > 0 || !cause->desc) return 0;
    const char *text = strstr(cause->desc, system_cause);
    text = text ? text + strlen(system_cause) : cause->desc;
    rille_error_set(err, "HDF5: %.*s", (int)strcspn(text, text == cause->desc ? "\n" : "'"), text);
    return 0;
}

rille_status rille_hdf5_check(int64_t result, rille_error *err) {
    if (result >= 0) return RILLE_OK;
    rille_error_set(err, "HDF5 failed");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, err);
    return RILLE_EIO;
}

static herr_t refuse_link(RILLE_UNUSED const char *file, RILLE_UNUSED const char *group,
                          RILLE_UNUSED const char *other_file, RILLE_UNUSED const char *object,
                          RILLE_UNUSED unsigned *flags, RILLE_UNUSED hid_t access, void *was_met) {
    *(bool *)was_met = true;
    return -1;
}

rille_status rille_hdf5_find(hid_t file, const char *path, hid_t *object, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    bool leaves_file = false;
    RILLE_TRY(rille_hdf5_check(H5Pset_elink_cb(access, refuse_link, &leaves_file), err));
    *object = H5Oopen(file, path, access);
    if (!leaves_file) return RILLE_OK;
    return RILLE_INVALID(err, "'%.200s' is a link into another file; name that file itself", path);
}

hid_t rille_hdf5_undated(hid_t class) {
    const hid_t settings = H5Pcreate(class);
    H5Pset_obj_track_times(settings, false);
    return settings;
}

void rille_hdf5_chunk_shape(hid_t dataset, hsize_t *lengths) {
    RILLE_HDF5_CLOSED const hid_t settings = H5Dget_create_plist(dataset);
    memset(lengths, 0, H5S_MAX_RANK * sizeof *lengths);
    if (H5Pget_layout(settings) == H5D_CHUNKED) H5Pget_chunk(settings, H5S_MAX_RANK, lengths);
}

static rille_status transfer_part(hid_t dataset, hid_t type, hid_t memory, hid_t space,
                                  char *elements, bool writes, rille_error *err) {
    return rille_hdf5_check(writes ? H5Dwrite(dataset, type, memory, space, H5P_DEFAULT, elements)
                                   : H5Dread(dataset, type, memory, space, H5P_DEFAULT, elements),
                            err);
}

/* Slabs are cut from the first axis that is longer than 1, between chunks, so that each is
 * contiguous in memory and no chunk is unpacked twice. */
rille_status rille_hdf5_transfer(hid_t dataset, hid_t type, void *elements, bool writes,
                                 rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t space = H5Dget_space(dataset);
    hsize_t lengths[H5S_MAX_RANK], chunk[H5S_MAX_RANK], start[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    const int64_t count = H5Sget_simple_extent_npoints(space),
                  bytes = count * (int64_t)H5Tget_size(type);
    RILLE_TRY(rille_interrupt_check(NULL, err));
    if (rank < 1 || count < 2 || bytes <= RILLE_FILE_PIECE)
        return transfer_part(dataset, type, H5S_ALL, H5S_ALL, elements, writes, err);
    int axis = 0;
    while (lengths[axis] == 1) axis++;
    rille_hdf5_chunk_shape(dataset, chunk);
    const int64_t total = (int64_t)lengths[axis], stride = bytes / total,
                  least = rille_larger(1, (int64_t)chunk[axis]),
                  step = rille_parts(rille_parts(RILLE_FILE_PIECE, stride), least) * least;
    for (int64_t done = 0; done < total; done += step) {
        start[axis] = done;
        lengths[axis] = rille_smaller(step, total - done);
        RILLE_HDF5_CLOSED const hid_t memory = H5Screate_simple(rank, lengths, NULL);
        RILLE_TRY(rille_hdf5_check(memory, err));
        RILLE_TRY(rille_hdf5_check(
            H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, lengths, NULL), err));
        RILLE_TRY(transfer_part(dataset, type, memory, space, (char *)elements + done * stride,
                                writes, err));
        RILLE_TRY(rille_progress_report(NULL, writes ? "writing" : "reading",
                                        done + (int64_t)lengths[axis], total, err));
    }
    return RILLE_OK;
}

hid_t rille_hdf5_type(rille_dtype dtype, const char *real, const char *imaginary) {
    const hid_t plain[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8, H5T_NATIVE_INT32,
                           H5T_NATIVE_INT64, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    const hid_t part = plain[rille_dtype_part(dtype)];
    if (dtype == RILLE_BOOL) {
        const hid_t type = H5Tenum_create(part);
        H5Tenum_insert(type, "FALSE", &(int8_t){0});
        H5Tenum_insert(type, "TRUE", &(int8_t){1});
        return type;
    }
    if (rille_dtype_kind(dtype) != RILLE_KIND_COMPLEX) return H5Tcopy(part);
    const hid_t type = H5Tcreate(H5T_COMPOUND, rille_dtype_size(dtype));
    H5Tinsert(type, real, 0, part);
    H5Tinsert(type, imaginary, H5Tget_size(part), part);
    return type;
}
