/* What a dataset passes on to one that is written in its place: its attributes, its chunks, and the
 * lengths to which it may grow.
 *
 * An attribute that says how the stored values are *encoded*, such as scale_factor, is not passed
 * on. Nothing tells whether the new values are encoded in the same way. */
#ifndef RILLE_IO_HDF5_SUCCESSION_H
#define RILLE_IO_HDF5_SUCCESSION_H

#include "io/hdf5_common.h"

/* Fails if a dataset of that name has an attribute of encoding that is not among `given`. */
rille_status rille_hdf5_check_encoding(hid_t file, const char *name, const rille_bundle *given,
                                       rille_error *err);
/* Deletes the dataset of that name, and creates its successor, which the caller closes. */
rille_status rille_hdf5_succeed(hid_t file, const char *name, hid_t type, hid_t space,
                                hid_t linking, hid_t *dataset, rille_error *err);

#endif
