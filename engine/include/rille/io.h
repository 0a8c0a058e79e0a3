/* Arrays in files. A path is only ever a path, and a failed write leaves the old file whole. */
#ifndef RILLE_IO_H
#define RILLE_IO_H

#include "rille/array.h"

/* Readers widen types that arrays lack: float16 to float32, and integers to int32 or int64. */

RILLE_API rille_status rille_npy_read(const char *path, rille_context *context, rille_array **out,
                                      rille_error *err);
RILLE_API rille_status rille_npy_write(const char *path, const rille_array *array,
                                       rille_error *err);

typedef struct {
    char *key;
    char *text; /* NULL where the card holds `value` */
    rille_scalar value;
} rille_card;

/* Starts zeroed; drop its content with rille_header_clear. COMMENT and HISTORY may repeat. */
typedef struct {
    rille_card *cards;
    int64_t count, capacity;
} rille_header;

/* Copies the key and the text. */
RILLE_API rille_status rille_header_add(rille_header *header, const char *key, const char *text,
                                        rille_scalar value, rille_error *err);
RILLE_API void rille_header_clear(rille_header *header);

#define RILLE_FIRST_IMAGE (-1)

/* Reads the image in an HDU. Scaled integers, and those with a BLANK, become float64 with NaN for
 * blanks. Its cards are added to `header` unless that is NULL. */
RILLE_API rille_status rille_fits_read(const char *path, int hdu, rille_context *context,
                                       rille_array **out, rille_header *header, rille_error *err);
/* Cards that describe another image's storage (BITPIX, BSCALE and the like) are left out. */
RILLE_API rille_status rille_fits_write(const char *path, const rille_array *array,
                                        const rille_header *header, rille_error *err);

#endif
