/* Reading HDF5 datasets and their attributes. */
#include "io/hdf5_common.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What the library keeps for each chunk of a read. */
enum { CHUNK_OVERHEAD = 4096 };

/* A dataset or an attribute. */
typedef struct {
    hid_t id, type, space;
    const char *name;
    rille_allowance *allowance;
    rille_shape shape;
    int64_t size;
    const char *column; /* the member of its records that is meant, or NULL */
    hid_t column_type;
    char parts[2][32]; /* the names of a complex type's members */
} stored;

/* The rank and lengths of a type that is itself an array; else 0. */
static int inner_shape(hid_t type, hsize_t *lengths) {
    return H5Tget_class(type) == H5T_ARRAY ? H5Tget_array_dims2(type, lengths) : 0;
}

static rille_status read_raw(const stored *source, hid_t type, void *to, rille_error *err) {
    if (source->size == 0) return RILLE_OK;
    if (H5Iget_type(source->id) == H5I_ATTR)
        return rille_hdf5_check(H5Aread(source->id, type, to), err);
    if (!source->column) return rille_hdf5_transfer(source->id, type, to, false, err);
    hsize_t lengths[H5S_MAX_RANK];
    const int rank = inner_shape(source->column_type, lengths);
    RILLE_HDF5_CLOSED const hid_t cell =
                                      rank ? H5Tarray_create2(type, rank, lengths) : H5Tcopy(type),
                                  record = H5Tcreate(H5T_COMPOUND, H5Tget_size(cell));
    RILLE_TRY(rille_hdf5_check(H5Tinsert(record, source->column, 0, cell), err));
    return rille_hdf5_transfer(source->id, record, to, false, err);
}

/* Writers call the parts r and i, real and imag, or Real and Imaginary. */
static bool find_parts(stored *source) {
    static const char *const names[2][3] = {{"r", "re", "real"}, {"i", "imag", "imaginary"}};
    for (int member = 0; member < 2 && H5Tget_nmembers(source->type) == 2; member++) {
        char *name = H5Tget_member_name(source->type, member);
        for (int k = 0; k < 6 && name && H5Tget_member_class(source->type, member) == H5T_FLOAT;
             k++)
            if (strcasecmp(name, names[k / 3][k % 3]) == 0 ||
                (k == 3 && strcasecmp(name, "im") == 0))
                snprintf(source->parts[k / 3], sizeof source->parts[0], "%s", name);
        H5free_memory(name);
    }
    return *source->parts[0] && *source->parts[1];
}

/* False for types that no array holds. */
static bool choose_dtype(stored *source, rille_dtype *dtype) {
    const size_t size = H5Tget_size(source->type);
    switch (H5Tget_class(source->type)) {
    case H5T_INTEGER: {
        const bool is_unsigned = H5Tget_sign(source->type) == H5T_SGN_NONE;
        *dtype = is_unsigned && size == 1  ? RILLE_UINT8
                 : size + is_unsigned <= 4 ? RILLE_INT32
                                           : RILLE_INT64;
        return size <= 8;
    }
    case H5T_FLOAT: *dtype = size <= 4 ? RILLE_FLOAT32 : RILLE_FLOAT64; return true;
    case H5T_ENUM:
        *dtype = H5Tget_nmembers(source->type) == 2 &&
                         H5Tget_member_index(source->type, "TRUE") >= 0 &&
                         H5Tget_member_index(source->type, "FALSE") >= 0
                     ? RILLE_BOOL
                     : RILLE_INT64;
        return true;
    case H5T_COMPOUND:
        *dtype = size <= 8 ? RILLE_COMPLEX64 : RILLE_COMPLEX128;
        return find_parts(source);
    default: return false;
    }
}

/* HDF5 would clip a uint64 that does not fit, so it is read as it is and then checked. */
static rille_status read_numbers(const stored *source, rille_dtype dtype, rille_bundle *into,
                                 rille_error *err) {
    const bool is_uint64 = dtype == RILLE_INT64 && H5Tget_size(source->type) == 8 &&
                           H5Tget_sign(source->type) == H5T_SGN_NONE;
    RILLE_HDF5_CLOSED const hid_t type =
        is_uint64 ? H5Tcopy(H5T_NATIVE_UINT64)
                  : rille_hdf5_type(dtype, source->parts[0], source->parts[1]);
    rille_array *array;
    RILLE_TRY(rille_allowance_take(source->allowance,
                                   (double)source->size * rille_dtype_size(dtype), err));
    RILLE_TRY(rille_bundle_add_array(into, source->name, dtype, source->shape, &array, err));
    RILLE_TRY(read_raw(source, type, array->data, err));
    for (int64_t k = 0; dtype == RILLE_BOOL && k < array->size; k++)
        array->data[k] = (char)(array->data[k] != 0);
    for (int64_t k = 0; is_uint64 && k < array->size; k++)
        if (((int64_t *)array->data)[k] < 0)
            return rille_item_omit(&into->items[into->count - 1], RILLE_BEYOND_INT64, err);
    return RILLE_OK;
}

static rille_status read_texts(const stored *source, rille_bundle *into, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t type = H5Tcopy(source->type);
    RILLE_SCRATCH char *buffer = NULL;
    rille_item *item;
    const bool varying = H5Tis_variable_str(type) > 0;
    const int64_t width = varying ? (int64_t)sizeof(char *) : (int64_t)H5Tget_size(type) + 1;
    if (!varying && H5Tset_size(type, width) >= 0) H5Tset_strpad(type, H5T_STR_NULLTERM);
    RILLE_TRY(rille_allowance_take(
        source->allowance, (double)source->size * (double)(width + RILLE_TEXT_OVERHEAD), err));
    RILLE_TRY(rille_host_allocate(source->size, width, &buffer, err));
    RILLE_TRY(rille_bundle_add(into, source->name, NULL, source->size, &item, err));
    item->one_text = source->shape.rank == 0;
    RILLE_HDF5_CLOSED const hid_t list = H5Screate_simple(1, (hsize_t[]){source->size}, NULL);
    rille_status status = read_raw(source, type, buffer, err);
    for (int64_t k = 0; k < source->size && status == RILLE_OK; k++) {
        const char *text = varying ? ((char **)buffer)[k] : buffer + k * width;
        status = rille_item_set_text(item, k, text ? text : "", err);
    }
    if (varying) H5Dvlen_reclaim(type, list, H5P_DEFAULT, buffer);
    return status;
}

static rille_status read_stored(stored source, rille_bundle *into, rille_error *err);

static rille_status read_column(const stored *source, int member, const char *column,
                                rille_bundle *into, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t type = H5Tget_member_type(source->type, member);
    RILLE_SCRATCH char *name = NULL;
    RILLE_TRY(rille_hdf5_check(column ? type : -1, err));
    RILLE_TRY(rille_name_print(&name, err, "%s/%s", source->name, column));
    const hid_t cell = H5Tget_class(type) == H5T_ARRAY ? H5Tget_super(type) : H5Tcopy(type);
    return read_stored((stored){source->id, cell, H5Scopy(source->space), name, source->allowance,
                                .column = column, type},
                       into, err);
}

static rille_status read_columns(const stored *source, rille_bundle *into, rille_error *err) {
    rille_status status = RILLE_OK;
    for (int member = 0; member < H5Tget_nmembers(source->type) && status == RILLE_OK; member++) {
        char *column = H5Tget_member_name(source->type, member);
        status = read_column(source, member, column, into, err);
        H5free_memory(column);
    }
    return status;
}

/* It closes the type and the space. Attributes that no array holds are mostly the library's own
 * references, and are left out without a reason. */
static rille_status read_stored(stored source, rille_bundle *into, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t type = source.type, space = source.space;
    hsize_t lengths[2 * H5S_MAX_RANK];
    rille_dtype dtype;
    RILLE_TRY(rille_hdf5_check(type < 0 ? type : space, err));
    const bool is_attribute = H5Iget_type(source.id) == H5I_ATTR;
    if (H5Tget_class(type) == H5T_COMPOUND && !is_attribute && !source.column &&
        !find_parts(&source))
        return read_columns(&source, into, err);
    source.shape.rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    RILLE_TRY(rille_hdf5_check(source.shape.rank, err));
    if (source.column)
        source.shape.rank += inner_shape(source.column_type, lengths + source.shape.rank);
    if (!rille_bundle_wants(into, source.name)) {
        const bool is_flattened = H5Tget_class(type) == H5T_STRING && source.shape.rank > 1;
        return rille_bundle_omit(into, source.name,
                                 is_flattened ? "it is text of several axes" : "", err);
    }
    for (int axis = 0; axis < source.shape.rank && axis < RILLE_MAX_RANK; axis++)
        source.shape.length[axis] = (int64_t)lengths[axis];
    if (H5Sget_simple_extent_type(space) == H5S_NULL) source.shape = RILLE_SHAPE(0);
    if (source.shape.rank > RILLE_MAX_RANK)
        return rille_bundle_omit(into, source.name, "it has more axes than an array can", err);
    RILLE_TRY(rille_shape_size(source.shape, &source.size, err));
    if (H5Tget_class(type) == H5T_STRING) return read_texts(&source, into, err);
    if (choose_dtype(&source, &dtype)) return read_numbers(&source, dtype, into, err);
    const char *reason = "it holds nested records, references, bit fields or ragged rows";
    return rille_bundle_omit(into, source.name, is_attribute ? "" : reason, err);
}

/* Why the dataset's values cannot be reached, or "". */
static rille_phrase find_obstacle(hid_t dataset) {
    RILLE_HDF5_CLOSED const hid_t settings = H5Dget_create_plist(dataset);
    rille_phrase obstacle = {""};
    if (H5Pget_external_count(settings) > 0 || H5Pget_layout(settings) == H5D_VIRTUAL)
        return (rille_phrase){"its data lie in other files, which are not opened"};
    for (int k = 0; k < H5Pget_nfilters(settings); k++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(settings, k, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            snprintf(obstacle.text, sizeof obstacle.text,
                     "it needs the filter '%s' (%d); put its plug-in on HDF5_PLUGIN_PATH, or save "
                     "with gzip",
                     name, filter);
    }
    return obstacle;
}

/* A chunk is unpacked whole, even where it is larger than its dataset. */
static rille_status claim_chunks(hid_t dataset, rille_allowance allowance, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    hsize_t lengths[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    double count = 1, bytes = (double)H5Tget_size(type);
    rille_hdf5_chunk_shape(dataset, chunk);
    for (int axis = 0; axis < rank && chunk[axis] > 0; axis++) {
        count *= ceil((double)lengths[axis] / (double)chunk[axis]);
        bytes *= (double)chunk[axis];
    }
    return rille_allowance_take(&allowance, fmax(count * CHUNK_OVERHEAD, count > 0 ? bytes : 0),
                                err);
}

typedef struct {
    const char *inside; /* the path in the file from which the visit starts */
    char owner[1024];   /* the path of the object that is being read */
    rille_bundle *datasets, *attributes;
    rille_status status; /* which the library's callbacks cannot return */
    rille_error *err;
    rille_allowance allowance;
} visitor;

static rille_status read_attribute(hid_t owner, const char *name, visitor *state) {
    RILLE_HDF5_CLOSED const hid_t id = H5Aopen(owner, name, H5P_DEFAULT);
    RILLE_SCRATCH char *full = NULL;
    RILLE_TRY(rille_hdf5_check(id, state->err));
    RILLE_TRY(rille_name_print(&full, state->err, "%s" RILLE_HDF5_ATTRIBUTE_MARK "%s", state->owner,
                               name));
    return read_stored((stored){id, H5Aget_type(id), H5Aget_space(id), full, &state->allowance},
                       state->attributes, state->err);
}

static herr_t visit_attribute(hid_t owner, const char *name, RILLE_UNUSED const H5A_info_t *facts,
                              void *user) {
    visitor *state = user;
    state->status = rille_error_about(name, read_attribute(owner, name, state), state->err);
    return state->status != RILLE_OK;
}

static rille_status read_dataset(hid_t id, visitor *state) {
    const char *name = state->owner + 1;
    if (rille_bundle_wants(state->datasets, name)) {
        const rille_phrase obstacle = find_obstacle(id);
        if (*obstacle.text)
            return rille_bundle_omit(state->datasets, name, obstacle.text, state->err);
        RILLE_TRY(claim_chunks(id, state->allowance, state->err));
    }
    return read_stored((stored){id, H5Dget_type(id), H5Dget_space(id), name, &state->allowance},
                       state->datasets, state->err);
}

/* What has no values of its own is listed too, so that a save can tell what it would destroy. */
static rille_status read_object(hid_t start, const char *name, H5L_type_t link, visitor *state) {
    if (link != H5L_TYPE_HARD) {
        const char *reason = link == H5L_TYPE_SOFT ? "" : "it is a link into another file";
        return rille_bundle_omit(state->datasets, state->owner + 1, reason, state->err);
    }
    RILLE_HDF5_CLOSED const hid_t id = H5Oopen(start, name, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(id, state->err));
    RILLE_TRY(H5Iget_type(id) == H5I_DATASET
                  ? read_dataset(id, state)
                  : rille_bundle_omit(state->datasets, state->owner + 1, "", state->err));
    const herr_t result = H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute, state);
    RILLE_TRY(state->status);
    return rille_hdf5_check(result, state->err);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *user) {
    visitor *state = user;
    const int length = snprintf(state->owner, sizeof state->owner, "/%s%s%s", state->inside,
                                *state->inside && link ? "/" : "", link ? name : "");
    state->status = length < (int)sizeof state->owner
                        ? read_object(group, name, link ? link->type : H5L_TYPE_HARD, state)
                        : RILLE_INVALID(state->err, "the path is too long");
    return rille_error_about(state->owner, state->status, state->err) != RILLE_OK;
}

/* The library would take the same lock, but fail at once where a writer is about to finish. */
static rille_status open_file(const char *path, hid_t *file, int64_t *bytes, rille_error *err) {
    RILLE_DESCRIPTOR int lock = -1;
    const char *locking = getenv("HDF5_USE_FILE_LOCKING");
    rille_hdf5_start();
    if (!locking || strcmp(locking, "FALSE") != 0)
        RILLE_TRY(rille_file_lock(path, false, &lock, err));
    RILLE_TRY(rille_file_size(path, bytes, err));
    *file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    return rille_hdf5_check(*file, err);
}

static rille_status read_file(const char *path, const char *inside, visitor *state) {
    RILLE_HDF5_CLOSED hid_t file = H5I_INVALID_HID;
    RILLE_TRY(open_file(path, &file, &state->allowance.stored, state->err));
    RILLE_HDF5_CLOSED hid_t start = H5I_INVALID_HID;
    RILLE_TRY(rille_hdf5_find(file, inside, &start, state->err));
    if (start < 0)
        return RILLE_INVALID(state->err,
                             "it has no '%.200s'; load it without the option 'dataset' to see all",
                             inside);
    herr_t result = visit_link(start, ".", NULL, state);
    if (result == 0 && H5Iget_type(start) == H5I_GROUP)
        result = H5Lvisit(start, H5_INDEX_NAME, H5_ITER_INC, visit_link, state);
    RILLE_TRY(state->status);
    return rille_hdf5_check(result, state->err);
}

rille_status rille_hdf5_read(const char *path, const char *inside, rille_bundle *datasets,
                             rille_bundle *attributes, rille_error *err) {
    visitor state = {inside + strspn(inside, "/"), "", datasets, attributes, RILLE_OK, err};
    return rille_error_about(path, read_file(path, inside, &state), err);
}

static rille_status look_for(const char *path, const char *inside, bool *has, rille_error *err) {
    *has = false;
    if (access(path, F_OK) != 0) return RILLE_OK;
    RILLE_HDF5_CLOSED hid_t file = H5I_INVALID_HID;
    RILLE_TRY(open_file(path, &file, &(int64_t){0}, err));
    RILLE_HDF5_CLOSED hid_t object = H5I_INVALID_HID;
    RILLE_TRY(rille_hdf5_find(file, inside, &object, err));
    *has = object >= 0;
    return RILLE_OK;
}

rille_status rille_hdf5_has(const char *path, const char *inside, bool *has, rille_error *err) {
    return rille_error_about(path, look_for(path, inside, has, err), err);
}
