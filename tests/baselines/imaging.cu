// The baseline for snapshot imaging: the method of the PaCER imager in its fastest, batched form.
// Samples and their conjugates go to the nearest cell by atomic additions, and one
// complex-to-complex cuFFT plan transforms the whole batch. Data stay on the device; plans and
// buffers are reused.
//
// Give "snapshot.eda2" or "snapshot.mwa". It checks its images, and prints "name pacer seconds" for
// one image: the median of five passes over the batch.
//
// Antenna k of n stands at the angle 2.399963229728653 k and the radius core sqrt(q) + arm q^3,
// with q = (k + 0.5) / n. Baseline i < j is p_i - p_j, fixed in time. Image m is of channel m
// mod 8. The samples are uniform in [-1, 1), and one in 1024 is NaN, so each image has its own
// normalisation.
#include "harness.cuh"
#include <cmath>
#include <cstdint>
#include <cstring>
#include <cufft.h>

constexpr double light_speed = 299792458.0;
constexpr int channels = 8, threads = 256;

struct workload {
    const char *name;
    int antennas, size, images;
    double cell, first_frequency, channel_step, core, arm;

    size_t pixels() const { return size_t(size) * size; }

    double2 position(int k) const {
        const double q = (k + 0.5) / antennas, angle = 2.399963229728653 * k;
        const double radius = core * sqrt(q) + arm * q * q * q;
        return make_double2(radius * cos(angle), radius * sin(angle));
    }

    std::vector<float2> baselines() const {
        std::vector<float2> uv;
        for (int i = 0; i < antennas; i++)
            for (int j = i + 1; j < antennas; j++)
                uv.push_back(
                    make_float2(position(i).x - position(j).x, position(i).y - position(j).y));
        return uv;
    }

    __host__ __device__ double cells_per_metre(int image) const {
        return (first_frequency + channel_step * (image % channels)) / light_speed / cell;
    }
};

static const workload workloads[] = {
    {"snapshot.eda2", 256, 180, 4096, 0.4127, 159.375e6, 0.03e6, 17.5, 0},
    {"snapshot.mwa", 128, 1024, 512, 3.2, 150e6, 0.16e6, 50, 1500}};

static __host__ __device__ uint64_t splitmix(uint64_t z) {
    z = (z + 1) * 0x9E3779B97F4A7C15ULL;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    return z ^ (z >> 31);
}

static __host__ __device__ float2 sample(uint64_t index) {
    const uint64_t bits = splitmix(index);
    if ((bits & 1023) == 0) return make_float2(NAN, NAN);
    return make_float2((bits >> 40) / 8388608.f - 1, ((bits >> 16) & 0xFFFFFF) / 8388608.f - 1);
}

static __global__ void fill_samples(float2 *samples, size_t count) {
    const size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < count) samples[i] = sample(i);
}

// One thread a sample; blockIdx.y is the image.
static __global__ void grid_nearest(workload load, int baselines, const float2 *uv,
                                    const float2 *samples, float2 *grids, int *counts) {
    const int baseline = blockIdx.x * blockDim.x + threadIdx.x, size = load.size;
    const size_t at = size_t(blockIdx.y) * baselines + baseline;
    bool good = baseline < baselines && !isnan(samples[at].x) && !isnan(samples[at].y);
    if (good) {
        const double scale = load.cells_per_metre(blockIdx.y);
        const int u = int(round(uv[baseline].x * scale)), v = int(round(uv[baseline].y * scale));
        good = 2 * abs(u) < size && 2 * abs(v) < size;
        for (int sign = 1; good && sign >= -1; sign -= 2) {
            const int x = sign * u, y = sign * v;
            const int place = (y < 0 ? y + size : y) * size + (x < 0 ? x + size : x);
            float2 *cell = grids + size_t(blockIdx.y) * size * size + place;
            atomicAdd(&cell->x, samples[at].x);
            atomicAdd(&cell->y, sign * samples[at].y);
        }
    }
    const int total = __syncthreads_count(good);
    if (threadIdx.x == 0 && total) atomicAdd(counts + blockIdx.y, 2 * total);
}

static __global__ void shift_and_scale(int size, const float2 *grids, const int *counts,
                                       float *images) {
    const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= size * size) return;
    const size_t base = size_t(blockIdx.y) * size * size;
    const int x = (pixel % size + size - size / 2) % size,
              y = (pixel / size + size - size / 2) % size;
    images[base + pixel] = grids[base + y * size + x].x / counts[blockIdx.y];
}

static double exact_pixel(const workload &load, const std::vector<float2> &uv, int image,
                          int pixel) {
    const int x = pixel % load.size - load.size / 2, y = pixel / load.size - load.size / 2;
    const double scale = load.cells_per_metre(image);
    double sum = 0, good = 0;
    for (size_t baseline = 0; baseline < uv.size(); baseline++) {
        const float2 value = sample(image * uv.size() + baseline);
        if (std::isnan(value.x)) continue;
        const long steps = lround(uv[baseline].x * scale) * x + lround(uv[baseline].y * scale) * y;
        const double angle = 2 * M_PI * double(steps % load.size) / load.size;
        sum += value.x * cos(angle) - value.y * sin(angle);
        good++;
    }
    return sum / good;
}

// The relative L2 error of one image on the device, over 200 scattered pixels.
static double image_error(const workload &load, const float *images, int image) {
    const std::vector<float2> uv = load.baselines();
    const auto pixels = download<float>(images + image * load.pixels(), load.pixels());
    require_finite(pixels);
    double wrong = 0, whole = 0;
    for (int trial = 0; trial < 200; trial++) {
        const int pixel = splitmix(977 * image + trial) % load.pixels();
        const double exact = exact_pixel(load, uv, image, pixel);
        wrong += (pixels[pixel] - exact) * (pixels[pixel] - exact);
        whole += exact * exact;
    }
    return sqrt(wrong / whole);
}

template <typename Element>
struct on_device {
    Element *data;
    explicit on_device(size_t count) { CHECK(cudaMalloc(&data, count * sizeof(Element))); }
    ~on_device() { cudaFree(data); }
};

static unsigned blocks_for(size_t count) { return unsigned((count + threads - 1) / threads); }

static void run(const workload &load) {
    const std::vector<float2> host_uv = load.baselines();
    const size_t baselines = host_uv.size(), pixels = load.pixels(), batch = load.images;
    const on_device<float2> uv(baselines), samples(batch * baselines), grids(batch * pixels);
    const on_device<float> images(batch * pixels);
    const on_device<int> counts(batch);
    CHECK(cudaMemcpy(uv.data, host_uv.data(), baselines * sizeof(float2), cudaMemcpyHostToDevice));
    fill_samples<<<blocks_for(batch * baselines), threads>>>(samples.data, batch * baselines);
    cufftHandle plan;
    int lengths[] = {load.size, load.size};
    CHECK(cufftPlanMany(&plan, 2, lengths, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, load.images));
    const double seconds = median_seconds([&] {
        CHECK(cudaMemsetAsync(counts.data, 0, batch * sizeof(int)));
        CHECK(cudaMemsetAsync(grids.data, 0, batch * pixels * sizeof(float2)));
        grid_nearest<<<dim3(blocks_for(baselines), load.images), threads>>>(
            load, int(baselines), uv.data, samples.data, grids.data, counts.data);
        CHECK(cufftExecC2C(plan, grids.data, grids.data, CUFFT_INVERSE));
        shift_and_scale<<<dim3(blocks_for(pixels), load.images), threads>>>(
            load.size, grids.data, counts.data, images.data);
    });
    CHECK(cufftDestroy(plan));
    for (const int image : {0, load.images / 2 + 3, load.images - 1})
        require_within(load.name, image_error(load, images.data, image), 1e-5);
    printf("%s pacer %.6g\n", load.name, seconds / load.images);
}

int main(int count, char **names) {
    for (int k = 1; k < count; k++)
        for (const workload &load : workloads)
            if (strcmp(names[k], load.name) == 0) run(load);
}
