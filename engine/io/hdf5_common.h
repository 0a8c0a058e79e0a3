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

/* hdf5_checksum.c */

/* Adds HDF5's Fletcher checksum to a new dataset's settings, with chunks if they have none. A
 * single value cannot have chunks, and goes into the dataset's header, which has a checksum of its
 * own. */
void rille_hdf5_add_checksum(hid_t settings, hid_t type, hid_t space);

/* hdf5_succession.c */

/* Fails if a dataset of that name has an attribute of encoding that is not among `given`. */
rille_status rille_hdf5_check_encoding(hid_t file, const char *name, const rille_bundle *given,
                                       rille_error *err);
/* Deletes the dataset of that name, and creates its successor, which the caller closes. */
rille_status rille_hdf5_succeed(hid_t file, const char *name, hid_t type, hid_t space,
                                hid_t linking, hid_t *dataset, rille_error *err);

/* hdf5_change.c */

typedef rille_status (*rille_hdf5_editor)(hid_t file, const void *content, rille_error *err);

/* Has `edit` work on the file, which is open for reading and writing and which nobody else is
 * using. An empty one is first made an HDF5 file. */
rille_status rille_hdf5_change(int descriptor, rille_hdf5_editor edit, const void *content,
                               rille_error *err);

#endif
