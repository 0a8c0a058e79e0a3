/* Digests, by which a store knows functions, arrays and files again. They are xxHash's XXH3, which
 * guards against chance but not against forgery. Stores hold them, so they must never change. */
#ifndef RILLE_SWEEP_DIGEST_H
#define RILLE_SWEEP_DIGEST_H

#include "rille/array.h"
#include "sweep/packet.h"

/* 128 bits, in hexadecimal. */
typedef struct {
    char text[33];
} rille_digest;

RILLE_PRIVATE rille_digest rille_digest_bytes(rille_span bytes);
/* Of the elements in row-major order, on whatever device and with whatever strides. */
RILLE_PRIVATE rille_status rille_digest_array(const rille_array *array, rille_digest *digest,
                                              rille_error *err);

/* The next two take a file, or a folder with all that it holds. What is missing or cannot be read
 * has a digest too, and a pipe or a device is never opened. */

RILLE_PRIVATE rille_status rille_digest_file(const char *path, rille_digest *digest,
                                             rille_error *err);
/* A *stamp* covers only sizes, inodes and times, and so is quick. It is empty while the last change
 * is so recent that another could come in the same tick of the file system's clock. `written` is
 * when its content last changed, in seconds since 1970, or 0 if nothing has the name. */
RILLE_PRIVATE rille_status rille_stamp_file(const char *path, rille_digest *stamp, double *written,
                                            rille_error *err);
/* A time that every later change of a file reaches and no earlier one does. It waits for the clock
 * of files to tick, which takes a few milliseconds. */
RILLE_PRIVATE double rille_next_file_time(void);

#endif
