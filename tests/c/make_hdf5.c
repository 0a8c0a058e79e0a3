/* make_hdf5 FILE KIND NAME [LENGTH]: adds something that Rille never writes to an HDF5 file.
 *   unwritten, chunked, text    a dataset of that length, with nothing stored
 *   external, virtual           a link to the root of "other.h5", or a view of its "data" */
#include <hdf5.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static herr_t add_dataset(hid_t file, const char *kind, const char *name, hsize_t length) {
    const hid_t space = H5Screate_simple(1, &length, NULL), linking = H5Pcreate(H5P_LINK_CREATE),
                settings = H5Pcreate(H5P_DATASET_CREATE);
    const bool is_text = strcmp(kind, "text") == 0;
    const hid_t type = H5Tcopy(is_text ? H5T_C_S1 : H5T_NATIVE_DOUBLE);
    H5Pset_create_intermediate_group(linking, true);
    if (is_text) H5Tset_size(type, H5T_VARIABLE);
    if (strcmp(kind, "chunked") == 0) H5Pset_chunk(settings, 1, (hsize_t[]){1});
    if (strcmp(kind, "virtual") == 0) H5Pset_virtual(settings, space, "other.h5", "data", space);
    return H5Dclose(H5Dcreate2(file, name, type, space, linking, settings, H5P_DEFAULT));
}

int main(int count, char **words) {
    if (count < 4) return 2;
    const hid_t file = access(words[1], F_OK) == 0
                           ? H5Fopen(words[1], H5F_ACC_RDWR, H5P_DEFAULT)
                           : H5Fcreate(words[1], H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    const herr_t result =
        strcmp(words[2], "external") == 0
            ? H5Lcreate_external("other.h5", "/", file, words[3], H5P_DEFAULT, H5P_DEFAULT)
            : add_dataset(file, words[2], words[3], count > 4 ? strtoull(words[4], NULL, 10) : 1);
    return result < 0 || H5Fclose(file) < 0;
}
