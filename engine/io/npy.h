/* The .npy format in parts, for .npy files and the members of .npz archives. */
#ifndef RILLE_IO_NPY_H
#define RILLE_IO_NPY_H

#include "io/file.h"
#include "rille/io.h"

/* From a stream of so many bytes, to the CPU. A failure sets *is_foreign if the content is sound,
 * but of a kind that no array holds. */
rille_status rille_npy_read_stream(FILE *file, int64_t bytes, rille_array **out, bool *is_foreign,
                                   rille_error *err);

enum { RILLE_NPY_HEADER = 512 };
/* Fills `header` with what stands before an array's elements, and gives its length. */
int rille_npy_describe(const rille_array *array, char header[RILLE_NPY_HEADER]);

#endif
