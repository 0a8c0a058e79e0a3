/* What a dataset passes on to one that is written in its place: its attributes, its chunks, and the
 * lengths to which it may grow.
 *
 * An attribute that says how the stored values are *encoded*, such as scale_factor, is not passed
 * on. Nothing tells whether the new values are encoded in the same way. */
#include "io/hdf5_common.h"
#include <string.h>

/* Of the CF conventions and netCDF, of MATLAB, and the links of dimension scales, which would lead
 * to the deleted dataset. */
static const char *const of_encoding[] = {
    "scale_factor",  "add_offset",   "_FillValue",        "missing_value", "valid_range",
    "valid_min",     "valid_max",    "_Unsigned",         "BSCALE",        "BZERO",
    "BLANK",         "MATLAB_class", "MATLAB_int_decode", "MATLAB_empty",  "DIMENSION_LIST",
    "REFERENCE_LIST"};

static bool is_given(const char *owner, const char *attribute, const rille_bundle *given) {
    const size_t length = strlen(owner);
    for (int64_t k = 0; k < given->count; k++) {
        const char *name = given->items[k].name + strspn(given->items[k].name, "/");
        if (strncmp(name, owner, length) == 0 && name[length] == *RILLE_HDF5_ATTRIBUTE_MARK &&
            strcmp(name + length + 1, attribute) == 0)
            return true;
    }
    return false;
}

rille_status rille_hdf5_check_encoding(hid_t file, const char *name, const rille_bundle *given,
                                       rille_error *err) {
    RILLE_HDF5_CLOSED hid_t old = H5I_INVALID_HID;
    RILLE_TRY(rille_hdf5_find(file, name, &old, err));
    if (old < 0 || H5Iget_type(old) != H5I_DATASET) return RILLE_OK;
    for (int k = 0; k < RILLE_COUNT_OF(of_encoding); k++)
        if (H5Aexists(old, of_encoding[k]) > 0 &&
            !is_given(name + strspn(name, "/"), of_encoding[k], given))
            return RILLE_INVALID(
                err,
                "%.80s has the attribute %s, which may not suit the new values; "
                "give it again in 'attributes', or give overwrite = true to drop it",
                name, of_encoding[k]);
    return RILLE_OK;
}

static rille_status copy_attribute(hid_t from, const char *name, hid_t to, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t old = H5Aopen(from, name, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(old, err));
    RILLE_HDF5_CLOSED const hid_t type = H5Aget_type(old), space = H5Aget_space(old);
    RILLE_SCRATCH char *values = NULL;
    const int64_t count = H5Sget_simple_extent_npoints(space);
    RILLE_TRY(rille_hdf5_check(type < 0 ? type : count, err));
    RILLE_TRY(rille_host_allocate(count + 1, (int64_t)H5Tget_size(type), &values, err));
    RILLE_HDF5_CLOSED const hid_t copy =
        H5Acreate2(to, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(copy, err));
    if (count == 0) return RILLE_OK;
    RILLE_TRY(rille_hdf5_check(H5Aread(old, type, values), err));
    const rille_status status = rille_hdf5_check(H5Awrite(copy, type, values), err);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    return status;
}

typedef struct {
    hid_t file;
    hid_t *to; /* if it is negative, a group without a name is made for the first attribute */
    rille_status status;
    rille_error *err;
} copying;

static herr_t visit_attribute(hid_t from, const char *name, RILLE_UNUSED const H5A_info_t *facts,
                              void *user) {
    copying *state = user;
    for (int k = 0; k < RILLE_COUNT_OF(of_encoding); k++)
        if (strcmp(name, of_encoding[k]) == 0) return 0;
    if (*state->to < 0) *state->to = H5Gcreate_anon(state->file, H5P_DEFAULT, H5P_DEFAULT);
    state->status =
        rille_error_about(name, copy_attribute(from, name, *state->to, state->err), state->err);
    return state->status != RILLE_OK;
}

static rille_status copy_attributes(hid_t from, copying state) {
    const herr_t result =
        H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute, &state);
    RILLE_TRY(state.status);
    return rille_hdf5_check(result, state.err);
}

/* Of the filters, only those are kept that lose nothing and suit any type. */
static void copy_filters(hid_t from, hid_t to) {
    for (int k = 0; k < H5Pget_nfilters(from); k++) {
        unsigned level = 1;
        const H5Z_filter_t filter =
            H5Pget_filter2(from, k, NULL, &(size_t){1}, &level, 0, NULL, NULL);
        if (filter == H5Z_FILTER_SHUFFLE) H5Pset_shuffle(to);
        if (filter == H5Z_FILTER_DEFLATE) H5Pset_deflate(to, level);
    }
}

/* An axis that could grow still can. A dataset with another number of axes takes nothing over. */
static void copy_layout(hid_t old, hid_t space, hid_t settings) {
    RILLE_HDF5_CLOSED const hid_t old_space = H5Dget_space(old),
                                  old_settings = H5Dget_create_plist(old);
    hsize_t lengths[H5S_MAX_RANK], old_lengths[H5S_MAX_RANK], most[H5S_MAX_RANK],
        chunk[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    rille_hdf5_chunk_shape(old, chunk);
    if (rank < 1 || H5Sget_simple_extent_dims(old_space, old_lengths, most) != rank) return;
    for (int axis = 0; axis < rank; axis++) {
        if (most[axis] == old_lengths[axis] || most[axis] < lengths[axis])
            most[axis] = lengths[axis];
        if (chunk[axis] > most[axis]) chunk[axis] = most[axis];
        if (chunk[axis] == 0) return;
    }
    H5Sset_extent_simple(space, rank, lengths, most);
    H5Pset_chunk(settings, rank, chunk);
    copy_filters(old_settings, settings);
}

/* The old dataset is closed before it is deleted, so that its successor can use its room. */
static rille_status take_over(hid_t file, const char *name, hid_t space, hid_t settings,
                              hid_t *holder, rille_error *err) {
    RILLE_HDF5_CLOSED hid_t old = H5I_INVALID_HID;
    RILLE_TRY(rille_hdf5_find(file, name, &old, err));
    copy_layout(old, space, settings);
    return copy_attributes(old, (copying){file, holder, RILLE_OK, err});
}

rille_status rille_hdf5_succeed(hid_t file, const char *name, hid_t type, hid_t space,
                                hid_t linking, hid_t *dataset, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t own_space = H5Scopy(space),
                                  settings = rille_hdf5_undated(H5P_DATASET_CREATE);
    RILLE_HDF5_CLOSED hid_t holder = H5I_INVALID_HID;
    RILLE_TRY(take_over(file, name, own_space, settings, &holder, err));
    rille_hdf5_add_checksum(settings, type, own_space);
    RILLE_TRY(rille_hdf5_check(H5Ldelete(file, name, H5P_DEFAULT), err));
    *dataset = H5Dcreate2(file, name, type, own_space, linking, settings, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(*dataset, err));
    return holder < 0 ? RILLE_OK : copy_attributes(holder, (copying){file, dataset, RILLE_OK, err});
}
