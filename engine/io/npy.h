/* The .npy format on open streams, for .npy files and the members of .npz archives. */
#ifndef RILLE_IO_NPY_H
#define RILLE_IO_NPY_H

#include "io/file.h"
#include "rille/io.h"

/* From a stream of so many bytes, to the CPU. */
rille_status rille_npy_read_stream(FILE *file, int64_t bytes, rille_array **out, rille_error *err);
rille_status rille_npy_write_stream(FILE *file, const rille_array *array, rille_error *err);

#endif
