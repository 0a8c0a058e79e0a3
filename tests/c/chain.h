/* The system -x[i-1] + 2 x[i] - x[i+1] = 2 for i = 1 to CHAIN, with x = 0 beyond both ends. Its
 * solution is x[i] = i (CHAIN + 1 - i). */
#ifndef TESTS_CHAIN_H
#define TESTS_CHAIN_H

#include "expect.h"
#include "rille/expr.h"
#include "rille/solver.h"

enum { CHAIN = 60, CHAIN_ENTRIES = 3 * CHAIN - 2 };

static inline rille_sparse *chain_matrix(rille_context *context) {
    int32_t starts[CHAIN + 1] = {0}, columns[CHAIN_ENTRIES], count = 0;
    double values[CHAIN_ENTRIES];
    for (int row = 0; row < CHAIN; starts[++row] = count)
        for (int column = row - (row > 0); column <= row + (row < CHAIN - 1); column++) {
            columns[count] = column;
            values[count++] = column == row ? 2 : -1;
        }
    const rille_shape entries = {1, {CHAIN_ENTRIES}};
    rille_array *parts[] = {upload(context, RILLE_INT32, (rille_shape){1, {CHAIN + 1}}, starts),
                            upload(context, RILLE_INT32, entries, columns),
                            upload(context, RILLE_FLOAT64, entries, values)};
    rille_sparse *matrix;
    MUST(rille_sparse_create(parts[0], parts[1], parts[2], CHAIN, 0, &matrix, &err));
    for (int k = 0; k < 3; k++) rille_array_release(parts[k]);
    return matrix;
}

static inline rille_array *chain_right_side(rille_context *context) {
    rille_array *b;
    MUST(rille_array_full(context, RILLE_FLOAT64, (rille_shape){1, {CHAIN}}, rille_scalar_real(2),
                          &b, &err));
    return b;
}

static inline void expect_chain_solved(const rille_array *x) {
    for (int i = 1; i <= CHAIN; i++) EXPECT(fabs(element(x, i - 1) - i * (CHAIN + 1 - i)) <= 1e-4);
}

#endif
