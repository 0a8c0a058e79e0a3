// Spreading on a GPU (Romein 2012). A block takes a run of sorted samples. Each thread owns the
// cells of one residue in u and v, sums them in registers, and goes to memory when its cell moves.
#pragma once

#include "core/tasks_cuda.cuh"
#include "imaging/gridder_tasks.h"

template <typename Real>
struct typed;

#define TYPED_AS(Real, Complex)                                                                    \
    template <>                                                                                    \
    struct typed<Real> {                                                                           \
        using complex = Complex;                                                                   \
        static constexpr int lanes = RILLE_LANES_##Real;                                           \
        static constexpr auto tap = rille_tap_##Real;                                              \
        static constexpr auto spread_value = rille_spread_value_##Real;                            \
        static constexpr auto gather = rille_gather_##Real;                                        \
        static constexpr auto screen = rille_screen_##Real;                                        \
    };
TYPED_AS(float, rille_complex64)
TYPED_AS(double, rille_complex128)

constexpr int samples_per_block = 256;

// Along u and v, the entries are by residue.
template <typename Real>
struct alignas(16) staged_sample {
    struct alignas(2 * sizeof(Real)) tap {
        Real weight;
        int32_t cell;
    };
    typename typed<Real>::complex along_w[typed<Real>::lanes];
    tap along_u[typed<Real>::lanes], along_v[typed<Real>::lanes];
    int32_t plane;
};

template <typename Real>
static __device__ void stage_axis(const rille_window *window, int32_t first, int32_t cells,
                                  double place, typename staged_sample<Real>::tap *taps) {
    int residue = first % window->support;
#pragma unroll
    for (int k = 0; k < typed<Real>::lanes; k++) {
        if (k >= window->support) break;
        taps[residue] = {typed<Real>::tap(window, k, Real(place)),
                         first + k - (first + k < cells ? 0 : cells)};
        residue = residue + 1 < window->support ? residue + 1 : 0;
    }
}

template <typename Real>
static __device__ void stage_sample(const rille_visit_job *job, int64_t sample,
                                    staged_sample<Real> *staged) {
    const rille_geometry *g = &job->geometry;
    const rille_footprint at = rille_locate(g, sample);
    const auto value = typed<Real>::spread_value(job, sample, &at);
    stage_axis<Real>(&g->window, at.u, g->nu, at.place_u, staged->along_u);
    stage_axis<Real>(&g->window, at.v, g->nv, at.place_v, staged->along_v);
#pragma unroll
    for (int k = 0; k < typed<Real>::lanes; k++) {
        const Real tap = g->depth > 1 ? typed<Real>::tap(&g->window, k, Real(at.place_w)) : k == 0;
        staged->along_w[k] = {tap * value.re, tap * value.im};
    }
    staged->plane = int32_t(at.plane - job->first_plane);
}

static __device__ void add_to(rille_complex128 *cell, rille_complex128 sum) {
    atomicAdd(&cell->re, sum.re), atomicAdd(&cell->im, sum.im);
}

// Hopper adds both parts at once, for which CUDA has a function from release 12.1.
static __device__ void add_to(rille_complex64 *cell, rille_complex64 sum) {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    atomicAdd(reinterpret_cast<float2 *>(cell), make_float2(sum.re, sum.im));
#else
    atomicAdd(&cell->re, sum.re), atomicAdd(&cell->im, sum.im);
#endif
}

template <typename Real>
struct owned_cell {
    using complex = typename typed<Real>::complex;
    complex sums[typed<Real>::lanes] = {};
    int32_t u = -1, v = 0, plane = 0;

    __device__ void flush(const rille_visit_job *job) {
        const rille_geometry *g = &job->geometry;
        const int64_t stride = int64_t(g->nv) * g->nu;
        complex *cell =
            static_cast<complex *>(job->planes) + plane * stride + int64_t(v) * g->nu + u;
        const int first = -plane,
                  end = u < 0 ? first : min(g->depth, int(job->plane_count) - plane);
#pragma unroll
        for (int k = 0; k < typed<Real>::lanes; k++, cell += stride) {
            if (k >= first && k < end) add_to(cell, sums[k]);
            sums[k] = {0, 0};
        }
    }

    __device__ void add(const rille_visit_job *job, const staged_sample<Real> &sample) {
        const auto across = sample.along_u[threadIdx.x], up = sample.along_v[threadIdx.y];
        if (across.cell != u || up.cell != v || sample.plane != plane) {
            flush(job);
            u = across.cell, v = up.cell, plane = sample.plane;
        }
        const Real weight = across.weight * up.weight;
#pragma unroll
        for (int k = 0; k < typed<Real>::lanes; k++) {
            sums[k].re += weight * sample.along_w[k].re;
            sums[k].im += weight * sample.along_w[k].im;
        }
    }
};

// The block is lanes by lanes.
template <typename Real>
static __global__ void __launch_bounds__(typed<Real>::lanes *typed<Real>::lanes)
    spread_kernel(const __grid_constant__ rille_visit_job job) {
    constexpr int together = 256 / sizeof(Real);
    __shared__ staged_sample<Real> staged[together];
    const int thread = threadIdx.y * typed<Real>::lanes + threadIdx.x;
    const int64_t begin = int64_t(blockIdx.x) * samples_per_block,
                  end = min(begin + samples_per_block, job.count);
    const bool owns = max(threadIdx.x, threadIdx.y) < job.geometry.window.support;
    owned_cell<Real> own;
    for (int64_t first = begin; first < end; first += together) {
        const int count = int(min(int64_t(together), end - first));
        __syncthreads();
        if (thread < count) stage_sample(&job, job.order[first + thread], &staged[thread]);
        __syncthreads();
        for (int k = 0; k < count && owns; k++) own.add(&job, staged[k]);
    }
    own.flush(&job);
}
