#include "io/hdf5_common.h"
#include <string.h>

void rille_hdf5_start(void) { H5Eset_auto2(H5E_DEFAULT, NULL, NULL); }

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *cause, void *err) {
    if (depth == 0)
        rille_error_set(err, "HDF5: %.*s", (int)strcspn(cause->desc, "\n"), cause->desc);
    return 0;
}

rille_status rille_hdf5_check(int64_t result, rille_error *err) {
    if (result >= 0) return RILLE_OK;
    rille_error_set(err, "HDF5 failed");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, err);
    return RILLE_EIO;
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
    if (rille_dtype_kind(dtype) != RILLE_COMPLEX) return H5Tcopy(part);
    const hid_t type = H5Tcreate(H5T_COMPOUND, rille_dtype_size(dtype));
    H5Tinsert(type, real, 0, part);
    H5Tinsert(type, imaginary, H5Tget_size(part), part);
    return type;
}
