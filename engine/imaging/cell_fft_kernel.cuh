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
INLINE bool share_place(rille_cell a, rille_cell b) {
    return a.u == b.u && row_of(a) % ROWS == row_of(b) % ROWS;
}

// Cells that fold onto one place are neighbours in the list, and the first one's thread adds them.
INLINE void place_cells(const rille_cell *cells, const complex *values, int count, int residue,
                        complex *spectrum) {
    for (int k = threadIdx.x; k < count; k += THREADS) {
        const rille_cell cell = cells[k];
        if (cell.u == RILLE_CELL_OUTSIDE ||
            (residues > 1 && k > 0 && share_place(cells[k - 1], cell)))
            continue;
        complex sum = values[k];
        if constexpr (residues > 1) {
            sum = sum * root(row_of(cell) * residue % NY, NY);
            for (int next = k + 1; next < count && share_place(cells[next], cell); next++)
                sum = sum + values[next] * root(row_of(cells[next]) * residue % NY, NY);
        }
        spectrum[row_of(cell) % ROWS * pitch + padded(cell.u)] = sum;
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
    complex *down = spectrum + ROWS * pitch, *across = down + count_twiddles(ROWS),
            *roots = across + count_twiddles(width);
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
