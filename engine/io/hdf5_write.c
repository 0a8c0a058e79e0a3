/* Writing HDF5 datasets and attributes. */
#include "expr/copy.h"
#include "io/draft.h"
#include "io/hdf5_common.h"
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* With room for a null after the longest text: DP3 takes the last byte for one. */
static int64_t width_of(const rille_item *item) {
    int64_t width = item->text_width;
    for (int64_t k = 0; width > 0 && k < item->text_count; k++)
        width = rille_larger(width, (int64_t)strlen(item->texts[k]) + 1);
    return width;
}

static hid_t type_of(const rille_item *item) {
    if (item->as_uint16) return H5Tcopy(H5T_NATIVE_UINT16);
    if (item->array) return rille_hdf5_type(item->array->dtype, "r", "i");
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, item->text_width ? (size_t)width_of(item) : H5T_VARIABLE);
    H5Tset_strpad(type, H5T_STR_NULLTERM);
    H5Tset_cset(type, item->text_width ? H5T_CSET_ASCII : H5T_CSET_UTF8);
    return type;
}

/* The elements on the host, as type_of describes them. */
static rille_status pack(const rille_item *item, rille_array **out, rille_error *err) {
    if (item->array) return rille_array_fetch(item->array, item->array->dtype, out, err);
    const int64_t width = item->text_width ? width_of(item) : (int64_t)sizeof(char *);
    RILLE_TRY(rille_array_create_host(RILLE_UINT8, RILLE_SHAPE(item->text_count, width), out, err));
    for (int64_t k = 0; k < item->text_count; k++)
        if (item->text_width)
            strncpy((*out)->data + k * width, item->texts[k], width);
        else
            memcpy((*out)->data + k * width, &item->texts[k], width);
    return RILLE_OK;
}

/* Replaces integers on the host by their bytes as uint16. */
static rille_status narrow(rille_array **host, rille_error *err) {
    RILLE_OWNED rille_array *bytes = NULL;
    RILLE_TRY(rille_array_create_host(RILLE_UINT8, RILLE_SHAPE((*host)->size, 2), &bytes, err));
    for (int64_t k = 0; k < (*host)->size; k++) {
        const rille_scalar value =
            rille_scalar_load((*host)->dtype, (*host)->data + k * rille_dtype_size((*host)->dtype));
        if (value.kind != RILLE_KIND_INTEGER || value.integer < 0 || value.integer > UINT16_MAX)
            return RILLE_INVALID(err, "%g does not fit in uint16", value.re);
        ((uint16_t *)bytes->data)[k] = (uint16_t)value.integer;
    }
    rille_array_replace(host, rille_array_retain(bytes));
    return RILLE_OK;
}

static hid_t space_of(const rille_item *item) {
    const rille_shape shape =
        item->array ? item->array->shape : (rille_shape){!item->one_text, {item->text_count}};
    hsize_t lengths[RILLE_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) lengths[axis] = shape.length[axis];
    return shape.rank ? H5Screate_simple(shape.rank, lengths, NULL) : H5Screate(H5S_SCALAR);
}

static hid_t create_linking(void) {
    const hid_t linking = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(linking, H5T_CSET_UTF8);
    return linking;
}

/* H5I_BADID if nothing has the name. The object is closed again, since the room of one that is
 * deleted while open cannot be used for its successor. */
static rille_status find_kind(hid_t file, const char *name, H5I_type_t *kind, rille_error *err) {
    RILLE_HDF5_CLOSED hid_t object = H5I_INVALID_HID;
    RILLE_TRY(rille_hdf5_find(file, name, &object, err));
    *kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    return RILLE_OK;
}

/* Those that are missing along a path, up to its last slash. What goes wrong shows afterwards. */
static rille_status make_groups(hid_t file, const char *path, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t linking = create_linking(),
                                  settings = rille_hdf5_undated(H5P_GROUP_CREATE);
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        RILLE_SCRATCH char *name = NULL;
        RILLE_HDF5_CLOSED hid_t group = H5I_INVALID_HID;
        RILLE_TRY(rille_name_print(&name, err, "%.*s", (int)(slash - path), path));
        RILLE_TRY(rille_hdf5_find(file, name, &group, err));
        if (group < 0) group = H5Gcreate2(file, name, linking, settings, H5P_DEFAULT);
    }
    return RILLE_OK;
}

static rille_status write_dataset(hid_t file, const char *name, hid_t type, hid_t space,
                                  const void *elements, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t linking = create_linking();
    H5I_type_t old;
    RILLE_TRY(find_kind(file, name, &old, err));
    if (old == H5I_GROUP) return RILLE_INVALID(err, "a group has that name; choose another");
    RILLE_HDF5_CLOSED hid_t id = H5I_INVALID_HID;
    if (old == H5I_DATASET) {
        RILLE_TRY(rille_hdf5_succeed(file, name, type, space, linking, &id, err));
    } else {
        RILLE_HDF5_CLOSED const hid_t settings = rille_hdf5_undated(H5P_DATASET_CREATE);
        RILLE_TRY(make_groups(file, name, err));
        rille_hdf5_add_checksum(settings, type, space);
        id = H5Dcreate2(file, name, type, space, linking, settings, H5P_DEFAULT);
    }
    RILLE_TRY(rille_hdf5_check(id, err));
    return rille_hdf5_transfer(id, type, (void *)elements, true, err);
}

static rille_status write_attribute(hid_t file, const char *full_name, hid_t type, hid_t space,
                                    const void *elements, rille_error *err) {
    const char *mark = strstr(full_name, RILLE_HDF5_ATTRIBUTE_MARK);
    if (!mark) return RILLE_INVALID(err, "an attribute's name lacks its owner");
    RILLE_SCRATCH char *path = NULL;
    RILLE_HDF5_CLOSED hid_t owner = H5I_INVALID_HID;
    RILLE_TRY(rille_name_print(&path, err, "%.*s/", (int)(mark - full_name), full_name));
    RILLE_TRY(make_groups(file, path, err));
    path[mark - full_name] = '\0';
    RILLE_TRY(rille_hdf5_find(file, path, &owner, err));
    if (owner < 0) return RILLE_INVALID(err, "there is no '%.200s' to hold the attribute", path);
    H5Adelete(owner, mark + 1);
    RILLE_HDF5_CLOSED const hid_t id =
        H5Acreate2(owner, mark + 1, type, space, H5P_DEFAULT, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(id, err));
    return rille_hdf5_check(H5Awrite(id, type, elements), err);
}

static hid_t cell_type_of(const rille_item *column) {
    RILLE_HDF5_CLOSED const hid_t type = type_of(column), space = space_of(column);
    hsize_t lengths[RILLE_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    return rank > 1 ? H5Tarray_create2(type, rank - 1, lengths + 1) : H5Tcopy(type);
}

static int folder_length(const rille_item *item) {
    const char *slash = strrchr(item->name, '/');
    return slash ? (int)(slash - item->name) : 0;
}

/* Each column's own name follows the slash at `mark`. */
static rille_status write_records(hid_t file, const rille_bundle *columns, int mark,
                                  rille_error *err) {
    RILLE_OWNED rille_array *records = NULL;
    RILLE_HDF5_CLOSED const hid_t type = H5Tcreate(H5T_COMPOUND, 1);
    int64_t rows, size = 0;
    RILLE_TRY(rille_bundle_rows(columns, &rows, err));
    for (int64_t k = 0; k < columns->count; k++) {
        RILLE_HDF5_CLOSED const hid_t cell = cell_type_of(&columns->items[k]);
        H5Tset_size(type, size + H5Tget_size(cell));
        RILLE_TRY(
            rille_hdf5_check(H5Tinsert(type, columns->items[k].name + mark + 1, size, cell), err));
        size += (int64_t)H5Tget_size(cell);
    }
    RILLE_TRY(rille_array_create_host(RILLE_UINT8, RILLE_SHAPE(rows, size), &records, err));
    for (int k = 0; k < columns->count && rows > 0; k++) {
        RILLE_OWNED rille_array *cells = NULL;
        RILLE_TRY(pack(&columns->items[k], &cells, err));
        const int64_t width = rille_array_bytes(cells) / rows,
                      offset = (int64_t)H5Tget_member_offset(type, k);
        for (int64_t row = 0; row < rows; row++)
            memcpy(records->data + row * size + offset, cells->data + row * width, width);
    }
    RILLE_SCRATCH char *path = NULL;
    RILLE_TRY(rille_name_print(&path, err, "%.*s", mark, columns->items[0].name));
    RILLE_HDF5_CLOSED const hid_t space = H5Screate_simple(1, (hsize_t[]){rows}, NULL);
    return write_dataset(file, path, type, space, records->data, err);
}

typedef rille_status (*writer)(hid_t, const char *, hid_t, hid_t, const void *, rille_error *);

static rille_status write_item(hid_t file, const rille_item *item, writer write, rille_error *err) {
    const char *mark = strstr(item->name, RILLE_HDF5_ATTRIBUTE_MARK);
    RILLE_OWNED rille_array *host = NULL;
    RILLE_HDF5_CLOSED const hid_t type = type_of(item), space = space_of(item);
    RILLE_TRY(pack(item, &host, err));
    if (item->as_uint16) RILLE_TRY(narrow(&host, err));
    return rille_error_about(mark ? mark + 1 : item->name,
                             write(file, item->name, type, space, host->data, err), err);
}

static rille_status write_datasets(hid_t file, const rille_bundle *bundle, rille_error *err) {
    for (int64_t k = 0, count; k < bundle->count; k += count) {
        rille_item *first = &bundle->items[k];
        for (count = 1; first->is_column && k + count < bundle->count && first[count].is_column &&
                        strncmp(first->name, first[count].name, folder_length(first) + 1) == 0;)
            count++;
        RILLE_TRY(first->is_column ? write_records(file, &(rille_bundle){first, count},
                                                   folder_length(first), err)
                                   : write_item(file, first, write_dataset, err));
    }
    return RILLE_OK;
}

typedef struct {
    const rille_bundle *datasets, *attributes;
    const char *group; /* that all of them lie in, and that they fill alone; or NULL */
    bool *is_taken;    /* set if that group is there; NULL if it is then to be replaced */
} content;

static rille_status write_content(hid_t file, const void *user, rille_error *err) {
    const content *given = user;
    H5I_type_t old = H5I_BADID;
    if (given->group) RILLE_TRY(find_kind(file, given->group, &old, err));
    if (old != H5I_BADID && given->is_taken) {
        *given->is_taken = true;
        return RILLE_OK;
    }
    if (old != H5I_BADID)
        RILLE_TRY(rille_hdf5_check(H5Ldelete(file, given->group, H5P_DEFAULT), err));
    for (int64_t k = 0; k < given->datasets->count; k++) {
        const rille_item *item = &given->datasets->items[k];
        if (!item->overwrites && !item->is_column)
            RILLE_TRY(rille_hdf5_check_encoding(file, item->name, given->attributes, err));
    }
    RILLE_TRY(write_datasets(file, given->datasets, err));
    for (int64_t k = 0; k < given->attributes->count; k++)
        RILLE_TRY(write_item(file, &given->attributes->items[k], write_attribute, err));
    return RILLE_OK;
}

static rille_status write_file(const char *path, const void *given, rille_error *err) {
    RILLE_DESCRIPTOR const int file = open(path, O_RDWR | O_CLOEXEC);
    return file < 0 ? rille_file_failure(err) : rille_hdf5_change(file, write_content, given, err);
}

static bool is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

/* Readers go on with the old file. But what a writer went on to add to it would be lost. */
static rille_status replace_file(const char *path, const content *given, rille_error *err) {
    RILLE_DESCRIPTOR int lock = -1;
    if (is_file(path)) RILLE_TRY(rille_file_lock(path, false, &lock, err));
    return rille_file_replace(path, write_file, given, err);
}

static rille_status add_to_file(const char *path, const content *given, rille_error *err) {
    RILLE_DESCRIPTOR int file = -1;
    struct stat facts;
    char real[PATH_MAX];
    bool is_there;
    RILLE_TRY(rille_file_create(path, write_file, given, &is_there, err));
    if (!is_there) return RILLE_OK;
    RILLE_TRY(rille_file_lock(path, true, &file, err));
    if (fstat(file, &facts) != 0) return rille_file_failure(err);
    if (facts.st_size == 0) return rille_file_replace(path, write_file, given, err);
    if (realpath(path, real)) rille_draft_clear_abandoned(dirname(real));
    return rille_hdf5_change(file, write_content, given, err);
}

rille_status rille_hdf5_write(const char *path, const rille_bundle *datasets,
                              const rille_bundle *attributes, bool keep, rille_error *err) {
    const content given = {datasets, attributes};
    return rille_error_about(path, (keep ? add_to_file : replace_file)(path, &given, err), err);
}

rille_status rille_hdf5_write_group(const char *path, const char *group,
                                    const rille_bundle *datasets, const rille_bundle *attributes,
                                    bool *is_taken, rille_error *err) {
    const content given = {datasets, attributes, group, is_taken};
    if (is_taken) *is_taken = false;
    return rille_error_about(path, add_to_file(path, &given, err), err);
}
