/* Small dense matrices, row-major. With a constant size they stay in registers. */
#ifndef RILLE_SPARSE_BLOCK_H
#define RILLE_SPARSE_BLOCK_H

#include "sparse/storage.h"

#define RILLE_BLOCK_ROOM (RILLE_SPARSE_MAX_BLOCK * RILLE_SPARSE_MAX_BLOCK)

/* Runs the statement for the entry e in each row i and column j. */
#define RILLE_EACH_ENTRY(size, ...)                                                                \
    RILLE_UNROLL                                                                                   \
    for (int i = 0; i < (size); i++) {                                                             \
        RILLE_UNROLL                                                                               \
        for (int j = 0; j < (size); j++) {                                                         \
            const int e = i * (size) + j;                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }

RILLE_SIZED void rille_block_load(int size, const void *numbers, bool single, int64_t first,
                                  int64_t step, double *block) {
    RILLE_EACH_ENTRY(size, block[e] = rille_load(numbers, single, first + e * step));
}

RILLE_SIZED void rille_block_store(int size, void *numbers, bool single, int64_t first,
                                   int64_t step, const double *block) {
    RILLE_EACH_ENTRY(size, rille_store(numbers, single, first + e * step, block[e]));
}

/* product = a b */
RILLE_SIZED void rille_block_multiply(int size, const double *a, const double *b, double *product) {
    RILLE_EACH_ENTRY(size, {
        double sum = 0;
        RILLE_UNROLL
        for (int k = 0; k < size; k++) sum += a[i * size + k] * b[k * size + j];
        product[e] = sum;
    });
}

/* rest -= a b */
RILLE_SIZED void rille_block_subtract_product(int size, const double *a, const double *b,
                                              double *rest) {
    RILLE_EACH_ENTRY(size, {
        RILLE_UNROLL
        for (int k = 0; k < size; k++) rest[e] -= a[i * size + k] * b[k * size + j];
    });
}

RILLE_SIZED void rille_block_swap_rows(int size, bool wanted, int first, int second, double *a) {
    RILLE_UNROLL
    for (int k = 0; k < size; k++) {
        const double upper = a[first * size + k], lower = a[second * size + k];
        a[first * size + k] = wanted ? lower : upper;
        a[second * size + k] = wanted ? upper : lower;
    }
}

/* Gauss-Jordan with row pivoting, which destroys `a`. The multipliers are true quotients, so that
 * equal rows cancel exactly. */
RILLE_SIZED void rille_block_clear_column(int size, int column, double *a, double *inverse) {
    RILLE_UNROLL
    for (int row = column + 1; row < size; row++) {
        const bool is_larger = fabs(a[row * size + column]) > fabs(a[column * size + column]);
        rille_block_swap_rows(size, is_larger, column, row, a);
        rille_block_swap_rows(size, is_larger, column, row, inverse);
    }
    RILLE_UNROLL
    for (int row = 0; row < size; row++) {
        if (row == column) continue;
        const double multiplier = a[row * size + column] / a[column * size + column];
        RILLE_UNROLL
        for (int k = 0; k < size; k++) {
            if (k > column) a[row * size + k] -= multiplier * a[column * size + k];
            inverse[row * size + k] -= multiplier * inverse[column * size + k];
        }
    }
}

RILLE_SIZED bool rille_can_hold(bool single, double value) {
    return fabs(value) <= (single ? 3.4e38 : 1.79e308);
}

/* Destroys `a`. If it is singular, or its inverse would not be finite in the type that will hold
 * it, the result is false and the inverse is zero. */
RILLE_SIZED bool rille_block_invert(int size, bool single, double *a, double *inverse) {
    bool is_finite = true;
    RILLE_EACH_ENTRY(size, inverse[e] = i == j);
    RILLE_UNROLL
    for (int column = 0; column < size; column++)
        rille_block_clear_column(size, column, a, inverse);
    RILLE_UNROLL
    for (int row = 0; row < size; row++) {
        const double scale = 1 / a[row * size + row];
        is_finite &= scale != 0;
        RILLE_UNROLL
        for (int k = 0; k < size; k++) {
            inverse[row * size + k] *= scale;
            is_finite &= rille_can_hold(single, inverse[row * size + k]);
        }
    }
    RILLE_EACH_ENTRY(size, inverse[e] = is_finite ? inverse[e] : 0);
    return is_finite;
}

#endif
