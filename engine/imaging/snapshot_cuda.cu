// Listing the waves of snapshots on a GPU.
#include "core/stream_cuda.cuh"
#include "imaging/cell_fft_cuda.cuh"

// The channels of a row lie side by side. So neighbouring threads take the same cell of
// neighbouring images, and in a band their reads fall into the same memory sectors.
constexpr int images_per_block = RILLE_BAND, cells_per_part = 128;

// Sums over threadIdx.y, in a fixed order. The 8 keeps each total in other banks.
static __device__ void add_up(const rille_snapshot_totals &own, rille_snapshot_totals *sum) {
    __shared__ double terms[RILLE_TOTALS][rille_block_threads + 8];
    for (int k = 0; k < RILLE_TOTALS; k++)
        terms[k][threadIdx.y * blockDim.x + threadIdx.x] = own.of[k];
    __syncthreads();
    if (!sum || threadIdx.y >= RILLE_TOTALS) return;
    double total = 0;
#pragma unroll 8
    for (unsigned y = 0; y < blockDim.y; y++)
        total += terms[threadIdx.y][y * blockDim.x + threadIdx.x];
    sum->of[threadIdx.y] = total;
}

// Keeps the compiler from working an address out again for each use.
template <typename T>
static __device__ const T *worked_out(const T *address) {
    asm("" : "+l"(address));
    return address;
}

struct stored_sample {
    float2 value = {NAN, NAN};
    float weight = 1;
    bool is_flagged = false;

    __device__ bool counts() const {
        return (fabsf(value.x) < INFINITY) & (fabsf(value.y) < INFINITY) & !is_flagged &
               (weight > 0) & (weight < INFINITY);
    }
};

// The samples of an image's first product. They are found by twice their place, as in an entry.
template <bool is_bare>
struct product_reader {
    const float2 *data;
    const float *weight;
    const uint8_t *flag;
    uint32_t stride;

    __device__ product_reader(const rille_snapshot_job &job, int64_t first_sample) {
        const rille_sample_source &source = job.source;
        const int64_t origin = first_sample * source.product_count + source.first;
        data = worked_out(static_cast<const float2 *>(source.data) + origin);
        weight = worked_out(source.weight ? static_cast<const float *>(source.weight) + origin
                                          : nullptr);
        flag = worked_out(source.flag ? source.flag + origin : nullptr);
        stride = uint32_t(job.spacing) * source.product_count;
    }

    __device__ stored_sample read(uint32_t twice, int product) const {
        const char *row = reinterpret_cast<const char *>(data) + uint64_t(twice) * (4 * stride);
        const int64_t at = int64_t(uint64_t(twice / 2) * stride) + product;
        return {__ldg(reinterpret_cast<const float2 *>(row) + product),
                !is_bare && weight ? __ldg(weight + at) : 1, !is_bare && flag && __ldg(flag + at)};
    }
};

// rille_snapshot_sum_cell would be bound by its instructions. This takes a third as many, and has
// the loads of several samples in flight.
template <rille_source_kind kind, int together>
static __device__ rille_cell_sum sum_cell(const rille_snapshot_job &job,
                                          const rille_snapshot_image &image, int cell) {
    constexpr bool is_pair = kind == RILLE_TWO_PRODUCTS;
    const product_reader<kind == RILLE_BARE_PRODUCT> reader(job, image.first_sample);
    const uint32_t first = rille_cell_start(&image, cell), *entries = image.entries + first;
    double re = 0, im = 0, total = 0;
    uint32_t counted = 0;
    for (int left = image.cells[cell].end - first; left > 0;
         left -= together, entries += together) {
        uint32_t entry[together];
        stored_sample a[together], b[together];
#pragma unroll
        for (int k = 0; k < together; k++) entry[k] = k < left ? entries[k] : 0;
#pragma unroll
        for (int k = 0; k < together; k++) {
            if (k >= left || entry[k] & image.absent_bit) continue;
            a[k] = reader.read(entry[k] & job.place_bits, 0);
            if (is_pair)
                b[k] = reader.read(entry[k] & job.place_bits, job.source.second - job.source.first);
        }
#pragma unroll
        for (int k = 0; k < together; k++) {
            const auto mirrored = [&](float x) {
                return __uint_as_float(__float_as_uint(x) + (entry[k] << 31));
            };
            const double weight = is_pair ? fminf(a[k].weight, b[k].weight) : a[k].weight;
            double x = a[k].value.x, y = mirrored(a[k].value.y);
            if (is_pair) x += b[k].value.x, y += mirrored(b[k].value.y);
            if (a[k].counts() & (!is_pair || b[k].counts()))
                re += weight * x, im += weight * y, total += weight, counted++;
        }
    }
    return {re, im,
            kind == RILLE_BARE_PRODUCT ? counted
            : is_pair                  ? 2 * total
                                       : total,
            double(counted)};
}

// A block takes one part of its images' cells. Parts are interleaved, since later cells are fuller.
template <rille_source_kind kind, int together, int blocks>
static __global__ void __launch_bounds__(rille_block_threads, blocks)
    list_cells(const __grid_constant__ rille_snapshot_job job) {
    const int64_t number = blockIdx.y * blockDim.x + threadIdx.x;
    const bool exists = number < job.image_count;
    rille_snapshot_totals totals = {};
    if (exists) {
        const rille_snapshot_image image = rille_snapshot_find(&job, number);
        const int count = int(image.table->cell_count);
        for (int cell = blockIdx.x * blockDim.y + threadIdx.y; cell < count;
             cell += gridDim.x * blockDim.y)
            rille_snapshot_list_cell(&job, &image, cell,
                                     kind == RILLE_ANY_SOURCE
                                         ? rille_snapshot_sum_cell(&job, &image, cell)
                                         : sum_cell<kind, together>(job, image, cell),
                                     1, &totals);
    }
    add_up(totals, exists ? &job.totals[number * job.parts + blockIdx.x] : nullptr);
}

// One block an image.
static __global__ void __launch_bounds__(rille_block_threads)
    finish_lists(const __grid_constant__ rille_snapshot_job job) {
    __shared__ rille_snapshot_totals totals;
    rille_snapshot_totals own = {};
    for (int64_t part = threadIdx.y; part < job.parts; part += blockDim.y)
        for (int k = 0; k < RILLE_TOTALS; k++)
            own.of[k] += job.totals[blockIdx.x * job.parts + part].of[k];
    const rille_snapshot_image image = rille_snapshot_find(&job, blockIdx.x);
    add_up(own, &totals);
    __syncthreads();
    if (threadIdx.y == 0) rille_snapshot_finish(&job, &image, &totals);
    if (rille_snapshot_is_extreme(&totals))
        rille_snapshot_list_again(&job, &image, threadIdx.y, blockDim.y, totals);
}

// Where channels share a table, the samples are many to a cell and come straight from memory.
static auto choose_kernel(const rille_snapshot_job *job) {
    switch (rille_source_kind_of(&job->source)) {
    case RILLE_BARE_PRODUCT:
        return job->band > 1 ? list_cells<RILLE_BARE_PRODUCT, RILLE_CELL_SIZE_STEP, 3>
                             : list_cells<RILLE_BARE_PRODUCT, 4, 4>;
    case RILLE_ONE_PRODUCT: return list_cells<RILLE_ONE_PRODUCT, 4, 3>;
    case RILLE_TWO_PRODUCTS: return list_cells<RILLE_TWO_PRODUCTS, 4, 3>;
    default: return list_cells<RILLE_ANY_SOURCE, 1, 4>;
    }
}

static rille_status list_values(rille_context *context, const rille_snapshot_job *job,
                                rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    RILLE_TRY(rille_cuda_select(cuda, err));
    const dim3 block = job->image_count > 1
                           ? dim3(images_per_block, rille_block_threads / images_per_block)
                           : dim3(1, cells_per_part);
    const dim3 grid(unsigned(job->parts), unsigned(rille_parts(job->image_count, block.x)));
    choose_kernel(job)<<<grid, block, 0, cuda->stream>>>(*job);
    finish_lists<<<unsigned(job->image_count), dim3(1, 32), 0, cuda->stream>>>(*job);
    return rille_cuda_launched(cuda, "gridding", err);
}

static rille_status fill_planes(rille_context *context, const rille_snapshot_job *given,
                                rille_error *err) {
    const rille_snapshot_job job = *given;
    const int64_t slots = rille_larger(1, job.lists.most_slots);
    return rille_cuda_for_each(
        context, "gridding", job.image_count * slots, err,
        [=] __device__(int64_t k) { rille_snapshot_spread(&job, k / slots, k % slots); });
}

constexpr int fewest_images = 64; // fewer would not repay compiling the FFT

RILLE_CUDA_KERNELS(snapshot) = {cells_per_part, fewest_images,       list_values,
                                fill_planes,    rille_cell_fft_plan, rille_cell_fft_run};
