/* What the HDF5 reader and writer share. Types are as h5py has them. */
#ifndef RILLE_IO_HDF5_COMMON_H
#define RILLE_IO_HDF5_COMMON_H

#include "io/bundle.h"
#include "io/file.h"
#include <hdf5.h>

/* Marks an identifier of any kind that is closed when it leaves scope. */
static inline void rille_hdf5_close(const hid_t *id) {
    if (*id >= 0) H5Idec_ref(*id);
}
#define RILLE_HDF5_CLOSED __attribute__((cleanup(rille_hdf5_close)))

/* Stops the library from printing its failures. Call it before any other. */
void rille_hdf5_start(void);
/* A negative result fails, with the innermost cause that the library gives. Its next call forgets
 * that, even one that closes something. */
rille_status rille_hdf5_check(int64_t result, rille_error *err);
/* Opens an object, or sets a negative identifier if there is none. Fails rather than follow a link
 * into another file. */
rille_status rille_hdf5_find(hid_t file, const char *path, hid_t *object, rille_error *err);
/* H5S_MAX_RANK lengths, which are 0 for a dataset without chunks. */
void rille_hdf5_chunk_shape(hid_t dataset, hsize_t *lengths);
/* Reads or writes a whole dataset, and reports progress. */
rille_status rille_hdf5_transfer(hid_t dataset, hid_t type, void *elements, bool writes,
                                 rille_error *err);
/* A new identifier for a type in memory. The names are those of a complex one's members. */
hid_t rille_hdf5_type(rille_dtype dtype, const char *real, const char *imaginary);

/* Settings for a new file, group or dataset that records no times, so that equal content gives
 * equal bytes. The caller closes them. */
hid_t rille_hdf5_undated(hid_t class);

#endif
