// CUB's device-wide scan is not used, because its floating-point sums change from run to run.
#include "core/stream_cuda.cuh"
#include "numeric/scan.h"

#include <cub/warp/warp_scan.cuh>

constexpr int warp = 32;

// One warp to a chunk. The count of threads is a multiple of a warp, so all its lanes arrive.
template <typename Number>
static rille_status scan_typed(rille_array *rows, rille_array *totals, rille_error *err) {
    Number *values = reinterpret_cast<Number *>(rows->data),
           *sums = reinterpret_cast<Number *>(totals->data);
    const int64_t length = rows->shape.length[1], chunks = totals->shape.length[1];
    return rille_cuda_for_each(
        rows->context, "cumsum", totals->size * warp, err, [=] __device__(int64_t thread) {
            const int64_t task = thread / warp, begin = task % chunks * RILLE_SCAN_CHUNK;
            const int64_t end = rille_smaller(begin + RILLE_SCAN_CHUNK, length);
            const int lane = int(thread % warp);
            Number *row = values + task / chunks * length, before = 0;
            for (int64_t first = begin; first < end; first += warp) {
                typename cub::WarpScan<Number>::TempStorage unused;
                Number sum, total;
                cub::WarpScan<Number>(unused).InclusiveSum(
                    first + lane < end ? row[first + lane] : 0, sum, total);
                if (first + lane < end) row[first + lane] = sum + before;
                before += total;
            }
            if (lane == 0) sums[task] = before;
        });
}

template <typename Number>
static rille_status carry_typed(rille_array *rows, const rille_array *totals, rille_error *err) {
    Number *values = reinterpret_cast<Number *>(rows->data);
    const Number *sums = reinterpret_cast<const Number *>(totals->data);
    const int64_t length = rows->shape.length[1], chunks = totals->shape.length[1];
    return rille_cuda_for_each(rows->context, "cumsum", rows->size, err, [=] __device__(int64_t i) {
        const int64_t chunk = i % length / RILLE_SCAN_CHUNK;
        if (chunk > 0) values[i] += sums[i / length * chunks + chunk - 1];
    });
}

static rille_status scan_chunks(rille_array *rows, rille_array *totals, rille_error *err) {
    return rows->dtype == RILLE_INT64 ? scan_typed<unsigned long long>(rows, totals, err)
                                      : scan_typed<double>(rows, totals, err);
}

static rille_status carry(rille_array *rows, const rille_array *totals, rille_error *err) {
    return rows->dtype == RILLE_INT64 ? carry_typed<unsigned long long>(rows, totals, err)
                                      : carry_typed<double>(rows, totals, err);
}

static rille_status compact(const rille_array *counts, rille_array *positions, rille_error *err) {
    const int64_t *running = reinterpret_cast<const int64_t *>(counts->data);
    int64_t *found = reinterpret_cast<int64_t *>(positions->data);
    return rille_cuda_for_each(
        counts->context, "nonzero", counts->size, err,
        [=] __device__(int64_t i) { rille_compact_element(running, i, found); });
}

RILLE_CUDA_KERNELS(scan) = {scan_chunks, carry, compact};
