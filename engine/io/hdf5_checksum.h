/* Checksums on the datasets that Rille writes, by which any reader notices damage. */
#ifndef RILLE_IO_HDF5_CHECKSUM_H
#define RILLE_IO_HDF5_CHECKSUM_H

#include "io/hdf5_common.h"

/* Adds HDF5's Fletcher checksum to a new dataset's settings, with chunks if they have none. A
 * single value cannot have chunks, and goes into the dataset's header, which has a checksum of its
 * own. */
void rille_hdf5_add_checksum(hid_t settings, hid_t type, hid_t space);

#endif
