/* Writing HDF5 datasets and attributes. */
#include "expr/copy.h"
#include "io/hdf5_common.h"
#include <string.h>
#include <unistd.h>

static hid_t type_of(const rille_item *item) {
    if (item->array) return rille_hdf5_type(item->array->dtype, "r", "i");
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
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
    H5Pset_create_intermediate_group(linking, true);
    H5Pset_char_encoding(linking, H5T_CSET_UTF8);
    return linking;
}

static rille_status write_dataset(hid_t file, const char *name, hid_t type, hid_t space,
                                  const void *elements, rille_error *err) {
    RILLE_HDF5_CLOSED const hid_t linking = create_linking(),
                                  old = H5Dopen2(file, name, H5P_DEFAULT);
    if (old >= 0) H5Ldelete(file, name, H5P_DEFAULT);
    RILLE_HDF5_CLOSED const hid_t id =
        H5Dcreate2(file, name, type, space, linking, H5P_DEFAULT, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(id, err));
    return rille_hdf5_check(H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements), err);
}

static rille_status write_attribute(hid_t file, const char *full_name, hid_t type, hid_t space,
                                    const void *elements, rille_error *err) {
    const char *mark = strstr(full_name, RILLE_ATTRIBUTE_MARK);
    char path[1024];
    if (!mark) return RILLE_INVALID(err, "an attribute's name lacks its owner");
    snprintf(path, sizeof path, "%.*s", (int)(mark - full_name), full_name);
    RILLE_HDF5_CLOSED const hid_t linking = create_linking(),
                                  found = H5Oopen(file, path, H5P_DEFAULT),
                                  made = found < 0 ? H5Gcreate2(file, path, linking, H5P_DEFAULT,
                                                                H5P_DEFAULT)
                                                   : H5I_INVALID_HID;
    const hid_t owner = found < 0 ? made : found;
    if (owner < 0) return RILLE_INVALID(err, "there is no '%.200s' to hold the attribute", path);
    H5Adelete(owner, mark + 1);
    RILLE_HDF5_CLOSED const hid_t id =
        H5Acreate2(owner, mark + 1, type, space, H5P_DEFAULT, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(id, err));
    return rille_hdf5_check(H5Awrite(id, type, elements), err);
}

typedef rille_status (*writer)(hid_t, const char *, hid_t, hid_t, const void *, rille_error *);

static rille_status write_items(hid_t file, const rille_bundle *bundle, writer write,
                                rille_error *err) {
    for (int64_t k = 0; k < bundle->count; k++) {
        const rille_item *item = &bundle->items[k];
        const char *mark = strstr(item->name, RILLE_ATTRIBUTE_MARK);
        RILLE_OWNED rille_array *host = NULL;
        RILLE_HDF5_CLOSED const hid_t type = type_of(item), space = space_of(item);
        if (item->array) RILLE_TRY(rille_array_fetch(item->array, item->array->dtype, &host, err));
        RILLE_TRY(rille_error_about(
            mark ? mark + 1 : item->name,
            write(file, item->name, type, space, host ? (void *)host->data : item->texts, err),
            err));
    }
    return RILLE_OK;
}

static rille_status copy_file(const char *from, const char *to, rille_error *err) {
    RILLE_CLOSED FILE *source = NULL, *target = NULL;
    char block[1 << 16];
    int64_t bytes;
    RILLE_TRY(rille_file_open(from, &source, &bytes, err));
    if (!(target = fopen(to, "wbxe"))) return rille_file_failure(err);
    for (size_t count; (count = fread(block, 1, sizeof block, source)) > 0;)
        fwrite(block, 1, count, target);
    return ferror(source) ? rille_file_failure(err) : rille_file_flush(target, err);
}

typedef struct {
    const rille_bundle *datasets, *attributes;
    const char *kept; /* a file to start from, or NULL */
} content;

static rille_status write_file(const char *path, const void *user, rille_error *err) {
    const content *given = user;
    rille_hdf5_start();
    if (given->kept) RILLE_TRY(copy_file(given->kept, path, err));
    RILLE_HDF5_CLOSED const hid_t file =
        given->kept ? H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT)
                    : H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    RILLE_TRY(rille_hdf5_check(file, err));
    RILLE_TRY(write_items(file, given->datasets, write_dataset, err));
    RILLE_TRY(write_items(file, given->attributes, write_attribute, err));
    return rille_hdf5_check(H5Fflush(file, H5F_SCOPE_GLOBAL), err);
}

rille_status rille_hdf5_write(const char *path, const rille_bundle *datasets,
                              const rille_bundle *attributes, bool keep, rille_error *err) {
    const content given = {datasets, attributes, keep && access(path, F_OK) == 0 ? path : NULL};
    return rille_error_about(path, rille_file_replace(path, write_file, &given, err), err);
}
