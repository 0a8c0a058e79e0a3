// From a snapshot's occupied cells to its pixels, with no uv grid in device memory. For NVRTC,
// after defining REAL, NY, NX, ROWS, THREADS, BLOCKS and MOST_RADIX.
//
// A block makes the ROWS rows whose y has one residue modulo NY / ROWS. Those need only v modulo
// ROWS, so their spectrum fits in shared memory. If NX is even, two pixels share a complex number.
#pragma once

#include "imaging/cell.h"
#include "imaging/small_fft.cuh"

constexpr bool is_packed = NX % 2 == 0;
constexpr int width = is_packed ? NX / 2 : NX, residues = NY / ROWS, last = last_radix(width);

// A gap after each group of the last stage keeps its reads in different banks.
constexpr __device__ int padded(int column) { return column + (last % 2 == 0 ? column / last : 0); }
constexpr int pitch = padded(width);

INLINE int row_of(rille_cell cell) { return cell.v > 0 ? NY - cell.v : -cell.v; }

// In the spectrum; negative for a cell that has none.
INLINE int place_of_cell(rille_cell cell) {
    if (cell.u == RILLE_CELL_OUTSIDE) return -1;
    return int(unsigned(row_of(cell)) % ROWS) * pitch + padded(cell.u);
}

// The phase that moves a cell's wave to this block's rows.
INLINE complex shift_of(rille_cell cell, int residue) {
    const int turns = unsigned(row_of(cell) * residue) % NY;
    if constexpr (sizeof(REAL) == 8) return root(turns, NY);
    const float angle = (2 * turns > NY ? turns - NY : turns) * float(2 * RILLE_PI / NY);
    return {__cosf(angle), __sinf(angle)};
}

// Where a warp's share of the cells begins. Cells of one place are neighbours, and go to one warp.
INLINE int first_of_warp(const rille_cell *cells, int count, int warp) {
    int first = int(int64_t(count) * warp / (THREADS / 32));
    for (const int place = first > 0 ? place_of_cell(cells[first - 1]) : -1; place >= 0;
         first += 32) {
        const int own = first + threadIdx.x % 32;
        const unsigned others =
            __ballot_sync(~0U, own >= count || place_of_cell(cells[own]) != place);
        if (others) return first + __ffs(others) - 1;
    }
    return first;
}

// The first lane of each run of one place adds the run's sum, so the order never varies.
INLINE void add_runs(complex *spectrum, int place, complex value) {
    const int lane = threadIdx.x % 32;
    const bool is_first = __shfl_up_sync(~0U, place, 1) != place || lane == 0 || place < 0;
    const unsigned later = __ballot_sync(~0U, is_first) >> lane >> 1;
    const int length = later ? __ffs(later) : 32 - lane;
    for (int apart = 1; __any_sync(~0U, apart < length); apart *= 2) {
        const complex other = {__shfl_down_sync(~0U, value.re, apart),
                               __shfl_down_sync(~0U, value.im, apart)};
        if (apart < length) value = value + other;
    }
    if (is_first && place >= 0) spectrum[place] = spectrum[place] + value;
    __syncwarp();
}

INLINE void place_cells(const rille_cell *cells, const complex *values, int count, int residue,
                        complex *spectrum) {
    constexpr int together = 4; // loads in flight
    const int warp = threadIdx.x / 32, end = first_of_warp(cells, count, warp + 1);
    for (int first = first_of_warp(cells, count, warp); first < end; first += 32 * together) {
        rille_cell own[together];
        complex value[together];
        each<0, together>([&](auto k) {
            const int at = first + 32 * k.value + threadIdx.x % 32;
            own[k.value] = at < end ? cells[at] : rille_cell{0, RILLE_CELL_OUTSIDE, 0};
            value[k.value] = at < end ? values[at] : complex{0, 0};
        });
        each<0, together>([&](auto k) {
            const int place = place_of_cell(own[k.value]);
            if constexpr (residues > 1)
                add_runs(spectrum, place, value[k.value] * shift_of(own[k.value], residue));
            else if (place >= 0)
                spectrum[place] = value[k.value];
        });
    }
}

template <int length>
INLINE void transform_columns(complex *spectrum, const complex *twiddles) {
    constexpr int radix = radix_of(length), rest = length / radix, columns = (NX + 1) / 2;
    for (int k = threadIdx.x; k < ROWS / radix * columns; k += THREADS) {
        const int line = k / columns, row = line / rest * length + line % rest;
        butterfly<radix, rest, rest * pitch>(spectrum + row * pitch + padded(k % columns),
                                             twiddles + line % rest);
    }
    __syncthreads();
    if constexpr (rest > 1) transform_columns<rest>(spectrum, twiddles + length);
}

// Turns each row's half spectrum into the spectrum of its pixels in pairs.
INLINE void pack_rows(complex *spectrum, const complex *roots) {
    constexpr int pairs = width / 2 + 1;
    for (int k = threadIdx.x; k < ROWS * pairs; k += THREADS) {
        const int u = k % pairs;
        complex *row = spectrum + k / pairs * pitch;
        complex &low = row[padded(u)], &high = row[padded(u ? width - u : 0)];
        const complex a = low, b = conjugate(high), even = a + b,
                      odd = times_i(roots[u] * (u ? a - b : even));
        high = conjugate(even - odd);
        low = even + odd;
    }
    __syncthreads();
}

// All but the last stage.
template <int length>
INLINE void transform_rows(complex *spectrum, const complex *twiddles) {
    if constexpr (length > last) {
        constexpr int radix = radix_of(length), rest = length / radix, each_row = width / radix;
        for (int k = threadIdx.x; k < ROWS * each_row; k += THREADS) {
            const int own = k % each_row, column = own / rest * length + own % rest;
            butterfly<radix, rest, padded(rest)>(spectrum + k / each_row * pitch + padded(column),
                                                 twiddles + own % rest);
        }
        __syncthreads();
        transform_rows<rest>(spectrum, twiddles + length);
    }
}

// Neighbouring threads take neighbouring pixels.
INLINE void write_rows(const complex *spectrum, int residue, REAL *image) {
    constexpr int each_row = width / last;
    for (int k = threadIdx.x; k < ROWS * each_row; k += THREADS) {
        const int row = k / each_row, x = k % each_row;
        const complex *group = spectrum + row * pitch + padded(place_of<width>(x));
        REAL *pixels = image + (output_of<ROWS>(row) * residues + residue) * NX;
        complex a[last];
        each<0, last>([&](auto p) { a[p.value] = group[p.value]; });
        transform<last>(a);
        each<0, last>([&](auto p) {
            if constexpr (is_packed)
                reinterpret_cast<complex *>(pixels)[x + p.value * each_row] = a[p.value];
            else
                pixels[x + p.value * each_row] = 2 * a[p.value].re;
        });
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    kernel(const __grid_constant__ rille_cell_fft_job job) {
    extern __shared__ complex spectrum[];
    complex *down = spectrum + ROWS * pitch, *across = down + twiddle_count<ROWS>,
            *roots = across + twiddle_count<width>;
    const rille_cell_span span = job.spans[blockIdx.y];
    for (int k = threadIdx.x; k < ROWS * pitch; k += THREADS)
        spectrum[k] = {span.count < 0 ? REAL(NAN) : 0, 0};
    make_twiddles<ROWS>(down);
    make_twiddles<width>(across);
    for (int k = threadIdx.x; is_packed && k <= width / 2; k += THREADS) roots[k] = root(k, NX);
    __syncthreads();
    place_cells(job.cells + span.first,
                static_cast<const complex *>(job.values) + blockIdx.y * job.most_cells,
                int(span.count), blockIdx.x, spectrum);
    __syncthreads();
    transform_columns<ROWS>(spectrum, down);
    if constexpr (is_packed) pack_rows(spectrum, roots);
    transform_rows<width>(spectrum, across);
    write_rows(spectrum, blockIdx.x,
               static_cast<REAL *>(job.images) + int64_t(blockIdx.y) * NY * NX);
}
