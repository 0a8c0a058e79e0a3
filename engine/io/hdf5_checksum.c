/* Checksums on the datasets that Rille writes, by which any reader notices damage. */
#include "io/hdf5_common.h"

/* A reader of a small part must check its whole chunk, and keeps 1 MiB of chunks by default. */
enum { CHUNK_BYTES = 256 << 10, MOST_COMPACT_BYTES = 32 << 10 };

/* The first axes are cut first, and evenly, so that a chunk is contiguous and the last is nearly
 * full. */
static void set_chunks(hid_t settings, int64_t element_bytes, int rank, hsize_t *lengths) {
    int64_t room = rille_larger(1, CHUNK_BYTES / element_bytes);
    for (int axis = rank - 1; axis >= 0; axis--) {
        const int64_t length = (int64_t)lengths[axis];
        lengths[axis] = rille_parts(length, rille_parts(length, room));
        room = rille_larger(1, room / length);
    }
    H5Pset_chunk(settings, rank, lengths);
}

/* Text of any length lies in a heap, outside the dataset, and HDF5 refuses to filter its addresses.
 */
static bool has_heap(hid_t type) { /* NOLINT(misc-no-recursion) */
    const H5T_class_t class = H5Tget_class(type);
    bool found = class == H5T_STRING && H5Tis_variable_str(type) > 0;
    const int parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class == H5T_ARRAY;
    for (int k = 0; k < parts && !found; k++) {
        RILLE_HDF5_CLOSED const hid_t part =
            class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, k);
        found = has_heap(part);
    }
    return found;
}

void rille_hdf5_add_checksum(hid_t settings, hid_t type, hid_t space) {
    hsize_t lengths[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    const int64_t element_bytes = (int64_t)H5Tget_size(type);
    if (has_heap(type) || H5Sget_simple_extent_npoints(space) < 1) return;
    if (rank == 0) {
        if (element_bytes <= MOST_COMPACT_BYTES) H5Pset_layout(settings, H5D_COMPACT);
        return;
    }
    if (H5Pget_layout(settings) != H5D_CHUNKED) set_chunks(settings, element_bytes, rank, lengths);
    H5Pset_fletcher32(settings);
}
