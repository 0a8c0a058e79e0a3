/* The .npy format in parts, for .npy files and the members of .npz archives. */
#ifndef RILLE_IO_NPY_H
#define RILLE_IO_NPY_H

#include "io/file.h"
#include "rille/io.h"

/* From a stream of so many bytes, to the CPU. A failure sets *is_foreign if the content is sound,
 * but of a kind that no array holds. Unless `text` is NULL, a lone text goes there in place of an
 * array; release it with free, after a failure too. */
rille_status rille_npy_read_stream(FILE *file, int64_t bytes, rille_array **out, char **text,
                                   bool *is_foreign, rille_error *err);

enum { RILLE_NPY_HEADER = 512 };
/* Fills `header` with what stands before an array's elements, and gives its length. */
int rille_npy_describe(const rille_array *array, char header[RILLE_NPY_HEADER]);
/* Likewise for a lone text, whose characters in UTF-32 are the elements of *characters. */
rille_status rille_npy_describe_text(const char *text, char header[RILLE_NPY_HEADER], int *length,
                                     rille_array **characters, rille_error *err);

#endif
