#include "numeric/scan.h"

enum { WORTH_THREADS = 1 << 16 };

typedef struct {
    int64_t begin, end;
} range;

static range chunk_range(const rille_array *rows, const rille_array *totals, int64_t task) {
    const int64_t length = rows->shape.length[1], chunks = totals->shape.length[1];
    const int64_t row = task / chunks * length, first = task % chunks * RILLE_SCAN_CHUNK;
    return (range){row + first, row + rille_smaller(first + RILLE_SCAN_CHUNK, length)};
}

/* Integers are added as unsigned, so that they wrap. */
#define BY_TYPE(rows, body)                                                                        \
    if ((rows)->dtype == RILLE_INT64) {                                                            \
        typedef uint64_t number;                                                                   \
        body                                                                                       \
    } else {                                                                                       \
        typedef double number;                                                                     \
        body                                                                                       \
    }

static rille_status scan_chunks(rille_array *rows, rille_array *totals,
                                RILLE_UNUSED rille_error *err) {
#pragma omp parallel for if (rows->size > WORTH_THREADS)
    for (int64_t task = 0; task < totals->size; task++) {
        const range chunk = chunk_range(rows, totals, task);
        BY_TYPE(rows, {
            number *values = (number *)rows->data;
            for (int64_t i = chunk.begin + 1; i < chunk.end; i++) values[i] += values[i - 1];
            ((number *)totals->data)[task] = values[chunk.end - 1];
        })
    }
    return RILLE_OK;
}

static rille_status carry(rille_array *rows, const rille_array *totals,
                          RILLE_UNUSED rille_error *err) {
#pragma omp parallel for if (rows->size > WORTH_THREADS)
    for (int64_t task = 0; task < totals->size; task++) {
        if (task % totals->shape.length[1] == 0) continue;
        const range chunk = chunk_range(rows, totals, task);
        BY_TYPE(rows, {
            const number before = ((const number *)totals->data)[task - 1];
            for (int64_t i = chunk.begin; i < chunk.end; i++) ((number *)rows->data)[i] += before;
        })
    }
    return RILLE_OK;
}

static rille_status compact(const rille_array *counts, rille_array *positions,
                            RILLE_UNUSED rille_error *err) {
#pragma omp parallel for if (counts->size > WORTH_THREADS)
    for (int64_t i = 0; i < counts->size; i++)
        rille_compact_element((const int64_t *)counts->data, i, (int64_t *)positions->data);
    return RILLE_OK;
}

const rille_scan_kernels rille_scan_cpu = {scan_chunks, carry, compact};
