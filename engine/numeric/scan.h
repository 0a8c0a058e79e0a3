/* Running sums and compaction. */
#ifndef RILLE_NUMERIC_SCAN_H
#define RILLE_NUMERIC_SCAN_H

#include "core/array.h"

/* Rows are summed in chunks of a fixed length, so that rounding does not depend on scheduling. */
enum { RILLE_SCAN_CHUNK = 4096 };

/* `rows` is [row][length] and `totals` is [row][chunk]; both are int64 or both are float64. */
typedef struct {
    /* Turns each chunk into its own running sum, and stores its total. */
    rille_status (*scan_chunks)(rille_array *rows, rille_array *totals, rille_error *err);
    /* Adds totals[row][chunk - 1] to each chunk but the first. */
    rille_status (*carry)(rille_array *rows, const rille_array *totals, rille_error *err);
    /* Lists the positions at which a running count goes up. */
    rille_status (*compact)(const rille_array *counts, rille_array *positions, rille_error *err);
} rille_scan_kernels;

/* In place, along the last axis of a contiguous array of int64 or float64. */
RILLE_PRIVATE rille_status rille_scan(rille_array *array, rille_error *err);

RILLE_ELEMENT void rille_compact_element(const int64_t *counts, int64_t i, int64_t *positions) {
    if (counts[i] > (i > 0 ? counts[i - 1] : 0)) positions[counts[i] - 1] = i;
}

#ifndef __cplusplus
extern const rille_scan_kernels rille_scan_cpu;
#endif

#endif
