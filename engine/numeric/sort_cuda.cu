// All rows are sorted together by key, and then stably by row, which suits any length of row.
#include "core/stream_cuda.cuh"
#include "numeric/sort.h"
#include <cub/device/device_radix_sort.cuh>

struct sort_buffers {
    cub::DoubleBuffer<uint64_t> keys;
    cub::DoubleBuffer<int64_t> offsets;
};

static rille_status sort_pairs(rille_context *context, sort_buffers &buffers, int64_t count,
                               int bits, rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    size_t bytes = 0;
    const auto sort = [&](void *workspace) {
        return rille_cuda_check(cuda,
                                cub::DeviceRadixSort::SortPairs(workspace, bytes, buffers.keys,
                                                                buffers.offsets, count, 0, bits,
                                                                cuda->stream),
                                "sort", err);
    };
    RILLE_OWNED rille_array *workspace = nullptr;
    RILLE_TRY(sort(nullptr));
    RILLE_TRY(rille_cuda_workspace(context, bytes, &workspace, err));
    return sort(workspace->data);
}

static rille_status key_by_value(const rille_array *rows, uint64_t *keys, int64_t *offsets,
                                 rille_error *err) {
    const rille_dtype dtype = rows->dtype;
    const void *data = rows->data;
    return rille_cuda_for_each(rows->context, "sort", rows->size, err, [=] __device__(int64_t i) {
        keys[i] = rille_sort_key(dtype, data, i);
        offsets[i] = i;
    });
}

static rille_status key_by_row(const rille_array *rows, uint64_t *keys, const int64_t *offsets,
                               rille_error *err) {
    const int64_t length = rows->shape.length[1];
    return rille_cuda_for_each(rows->context, "sort", rows->size, err,
                               [=] __device__(int64_t i) { keys[i] = offsets[i] / length; });
}

static rille_status order(const rille_array *rows, rille_array *offsets, rille_error *err) {
    rille_context *context = rows->context;
    const int64_t count = rows->size, row_count = rows->shape.length[0];
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(rille_cuda_workspace(context, 3 * count * sizeof(uint64_t), &memory, err));
    uint64_t *words = reinterpret_cast<uint64_t *>(memory->data);
    int64_t *result = reinterpret_cast<int64_t *>(offsets->data);
    sort_buffers buffers{{words, words + count},
                         {result, reinterpret_cast<int64_t *>(words + 2 * count)}};
    RILLE_TRY(key_by_value(rows, buffers.keys.Current(), buffers.offsets.Current(), err));
    RILLE_TRY(sort_pairs(context, buffers, count, 8 * rille_dtype_size(rows->dtype), err));
    if (row_count > 1) {
        RILLE_TRY(key_by_row(rows, buffers.keys.Current(), buffers.offsets.Current(), err));
        RILLE_TRY(sort_pairs(context, buffers, count, 64 - __builtin_clzll(row_count - 1), err));
    }
    if (buffers.offsets.Current() == result) return RILLE_OK;
    const rille_cuda *cuda = rille_cuda_of(context);
    return rille_cuda_check(cuda,
                            cudaMemcpyAsync(result, buffers.offsets.Current(),
                                            count * sizeof *result, cudaMemcpyDeviceToDevice,
                                            cuda->stream),
                            "sort", err);
}

RILLE_CUDA_KERNELS(sort) = {order};
