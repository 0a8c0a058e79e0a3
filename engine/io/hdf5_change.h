/* A change to an HDF5 file that is made whole or not at all, without a copy of the file.
 *
 * The library writes through a driver of ours. What goes beyond the file's old end reaches the disk
 * at once, where no reader looks. What would overwrite old bytes waits in memory as a *patch*,
 * until the library has closed the file and all else is on the disk. To undo the change is to cut
 * the file back. The library is never told that a write failed, since it cannot close a file after
 * that. */
#ifndef RILLE_IO_HDF5_CHANGE_H
#define RILLE_IO_HDF5_CHANGE_H

#include "io/hdf5_common.h"

typedef rille_status (*rille_hdf5_editor)(hid_t file, const void *content, rille_error *err);

/* Has `edit` work on the file, which is open for reading and writing and which nobody else is
 * using. An empty one is first made an HDF5 file. */
rille_status rille_hdf5_change(int descriptor, rille_hdf5_editor edit, const void *content,
                               rille_error *err);

#endif
