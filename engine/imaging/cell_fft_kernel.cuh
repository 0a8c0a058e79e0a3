// From a snapshot's waves to its pixels, with no uv grid in device memory; see cell.h. For NVRTC,
// after defining REAL, NY, NX, ROWS, THREADS, BLOCKS and MOST_RADIX.
//
// The ROWS rows whose y has one residue modulo NY / ROWS need only a wave's row modulo ROWS, so a
// block holds their spectrum in shared memory. A thread transforms a whole column in registers;
// those beyond the last occupied one are left out. Then two real rows share one complex transform.
#pragma once

#include "imaging/cell.h"
#include "imaging/small_fft.cuh"

constexpr int residues = NY / ROWS, pairs = (ROWS + 1) / 2, last = last_radix(NX);

// A gap after each group of the last stage keeps its reads in different banks.
constexpr __device__ unsigned padded(unsigned column) {
    return column + (last % 2 == 0 ? column / last : 0);
}
constexpr int pitch = padded(NX) + 1;

// A column lies where the pairs of rows will need it and its mirror.
INLINE unsigned place_of_wave(unsigned row, unsigned u) {
    return row / 2 * pitch + padded(row % 2 ? NX - u : u);
}

// The phase that moves a wave by `shift` rows.
INLINE complex shift_of(unsigned row, unsigned shift) {
    if constexpr (sizeof(REAL) == 8) return root(row * shift % NY, NY);
    const float angle = (int((row * shift + NY / 2) % NY) - NY / 2) * float(2 * RILLE_PI / NY);
    return {__cosf(angle), __sinf(angle)};
}

INLINE complex read_only(const complex *address) {
    const auto value = __ldg(reinterpret_cast<const RILLE_JOIN(REAL, 2, ) *>(address));
    return {value.x, value.y};
}

// Each run belongs to one thread, so the order of its sum never varies.
INLINE void fold_waves(const rille_wave *waves, const complex *values, int slots, unsigned shift,
                       complex *spectrum) {
    constexpr int together = 6; // loads in flight
    complex sum = {0, 0};
    waves += threadIdx.x, values += threadIdx.x;
    asm("" : "+l"(waves), "+l"(values)); // or they would be worked out again for each load
    for (int left = unsigned(slots) / THREADS; left > 0; left -= together) {
        rille_wave wave[together];
        complex value[together] = {};
        UNROLLED
        for (int k = 0; k < together; k++) {
            wave[k] = 0;
            if (k < left)
                wave[k] = __ldg(waves + k * THREADS), value[k] = read_only(values + k * THREADS);
        }
        UNROLLED
        for (int k = 0; k < together; k++) {
            const unsigned row = rille_wave_row(wave[k]);
            unsigned place = place_of_wave(row % ROWS, rille_wave_u(wave[k]));
            sum = add_product(sum, value[k], shift_of(row, shift));
            const bool ends_run = wave[k] & RILLE_WAVE_ENDS_RUN;
            asm volatile("" : "+r"(place));
            if (ends_run) spectrum[place] = sum;
            sum = {ends_run ? 0 : sum.re, ends_run ? 0 : sum.im};
        }
        waves += together * THREADS, values += together * THREADS;
    }
}

// Rows a and b become a + i b, of which the mirror is conj(a) + i conj(b).
INLINE void transform_column(complex *spectrum, int u, REAL scale) {
    complex *low = spectrum + padded(u), *high = spectrum + padded(NX - u), a[ROWS + 1];
    UNROLLED
    for (int row = 0; row < ROWS; row++) a[row] = (row % 2 ? high : low)[row / 2 * pitch];
    transform<ROWS>(a);
    a[ROWS] = {0, 0};
    if constexpr (NX % 2 == 0) {
        if (u % 2) scale = -scale;
    } else {
        const complex turn = root(u * (NX - NX / 2) % NX, NX);
        UNROLLED
        for (int row = 0; row < ROWS; row++) a[row] = a[row] * turn;
    }
    UNROLLED
    for (int pair = 0; pair < pairs; pair++) {
        const complex one = scale * a[2 * pair], other = a[2 * pair + 1];
        const complex mirror = conjugate(one - scale * times_i(other));
        complex own = one + scale * times_i(other);
        if (u == 0) own = own + mirror;
        low[pair * pitch] = own, high[pair * pitch] = mirror;
    }
}

// All but the last stage.
template <int length>
INLINE void transform_rows(complex *spectrum, const complex *twiddles) {
    if constexpr (length > last) {
        constexpr unsigned radix = radix_of(length), rest = length / radix, each_row = NX / radix;
#pragma unroll 1
        for (unsigned k = threadIdx.x; k < pairs * each_row; k += THREADS) {
            const unsigned own = k % each_row, column = own / rest * length + own % rest;
            butterfly<radix, rest, padded(rest)>(spectrum + k / each_row * pitch + padded(column),
                                                 twiddles + own % rest);
        }
        if constexpr (each_row == 32 && rest == 32 && last == 32)
            __syncwarp(); // a pair of rows stays with one warp
        else
            __syncthreads();
        transform_rows<rest>(spectrum, twiddles + length);
    }
}

// Neighbouring threads take neighbouring pixels.
INLINE void write_rows(const complex *spectrum, REAL *first_row) {
    constexpr unsigned each_row = NX / last;
#pragma unroll 1
    for (unsigned k = threadIdx.x; k < pairs * each_row; k += THREADS) {
        const unsigned pair = k / each_row, x = k % each_row;
        const complex *group = spectrum + pair * pitch + padded(place_of<NX>(x));
        REAL *pixels = first_row + 2 * pair * residues * NX + x;
        complex a[last];
        UNROLLED
        for (int p = 0; p < last; p++) a[p] = group[p];
        transform<last>(a);
        UNROLLED
        for (int p = 0; p < last; p++) {
            __stcs(&pixels[p * each_row], a[p].re);
            if (ROWS % 2 == 0 || pair < pairs - 1)
                __stcs(&pixels[residues * NX + p * each_row], a[p].im);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    transform_waves(const __grid_constant__ rille_cell_fft_job job) {
    extern __shared__ complex spectrum[];
    complex *twiddles = spectrum + pairs * pitch;
    const rille_wave_span span = job.spans[blockIdx.y];
    const complex *values = static_cast<const complex *>(job.values) + blockIdx.y * job.most_slots;
    REAL *image = static_cast<REAL *>(job.images) + int64_t(blockIdx.y) * NY * NX;
    __builtin_assume(threadIdx.x < THREADS);
    make_twiddles<NX>(twiddles);
    UNROLLED
    for (int k = 0; k < pairs * pitch; k += THREADS)
        if (k + THREADS <= pairs * pitch || k + threadIdx.x < pairs * pitch)
            spectrum[k + threadIdx.x] = {0, 0};
    __syncthreads();
    fold_waves(job.waves + span.first_wave, values, span.slots, blockIdx.x + NY - NY / 2, spectrum);
    __syncthreads();
#pragma unroll 1
    for (int u = threadIdx.x; u < span.columns; u += THREADS)
        transform_column(spectrum, u, REAL(span.scale));
    __syncthreads();
    transform_rows<NX>(spectrum, twiddles);
    write_rows(spectrum, image + blockIdx.x * NX);
}
