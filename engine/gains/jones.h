/* 2x2 complex matrices. */
#ifndef RILLE_GAINS_JONES_H
#define RILLE_GAINS_JONES_H

#include "core/complex.h"

enum { RILLE_CORRELATIONS = 4 }; /* XX XY YX YY, or RR RL LR LL */

typedef struct {
    rille_complex128 at[RILLE_CORRELATIONS];
} rille_jones;

/* A sample as it is stored, which a GPU moves in two accesses. */
typedef struct {
    alignas(16) rille_complex64 at[RILLE_CORRELATIONS];
} rille_correlations;

/* From a scalar, a diagonal or all four entries. */
RILLE_ELEMENT rille_jones rille_jones_load(const rille_complex128 *entries, int count) {
    rille_jones g = {{entries[0], {0}, {0}, entries[count - 1]}};
    if (count == RILLE_CORRELATIONS) g.at[1] = entries[1], g.at[2] = entries[2];
    return g;
}

RILLE_ELEMENT rille_jones rille_jones_widen(rille_correlations a) {
    const rille_jones wide = {{rille_c_widen(a.at[0]), rille_c_widen(a.at[1]),
                               rille_c_widen(a.at[2]), rille_c_widen(a.at[3])}};
    return wide;
}

RILLE_ELEMENT rille_jones rille_jones_adjoint(rille_jones a) {
    const rille_jones adjoint = {{rille_z_conjugate(a.at[0]), rille_z_conjugate(a.at[2]),
                                  rille_z_conjugate(a.at[1]), rille_z_conjugate(a.at[3])}};
    return adjoint;
}

RILLE_ELEMENT rille_jones rille_jones_multiply(rille_jones a, rille_jones b) {
    rille_jones product;
    for (int k = 0; k < RILLE_CORRELATIONS; k++)
        product.at[k] = rille_z_add(rille_z_multiply(a.at[k & 2], b.at[k & 1]),
                                    rille_z_multiply(a.at[k | 1], b.at[k | 2]));
    return product;
}

/* a + factor b */
RILLE_ELEMENT rille_jones rille_jones_add(rille_jones a, double factor, rille_jones b) {
    for (int k = 0; k < RILLE_CORRELATIONS; k++)
        a.at[k] = rille_z_add(a.at[k], rille_z_scale(b.at[k], factor));
    return a;
}

/* How much a row magnifies the variance of noise. */
RILLE_ELEMENT double rille_row_power(rille_jones a, int row) {
    return rille_z_power(a.at[row ? 2 : 0]) + rille_z_power(a.at[row ? 3 : 1]);
}

RILLE_ELEMENT rille_complex128 rille_jones_determinant(rille_jones a) {
    return rille_z_subtract(rille_z_multiply(a.at[0], a.at[3]), rille_z_multiply(a.at[1], a.at[2]));
}

/* NaN where the determinant is no more than rounding. */
RILLE_ELEMENT rille_jones rille_jones_invert(rille_jones a) {
    const rille_complex128 diagonal = rille_z_multiply(a.at[0], a.at[3]),
                           determinant = rille_jones_determinant(a);
    const double size = rille_z_power(determinant);
    const rille_complex128 over = rille_z_scale(rille_z_conjugate(determinant),
                                                size > 1e-28 * rille_z_power(diagonal) ? 1 / size
                                                                                       : NAN),
                           minus = rille_z_scale(over, -1);
    const rille_jones inverse = {{rille_z_multiply(a.at[3], over), rille_z_multiply(a.at[1], minus),
                                  rille_z_multiply(a.at[2], minus),
                                  rille_z_multiply(a.at[0], over)}};
    return inverse;
}

RILLE_ELEMENT bool rille_jones_is_finite(rille_jones a) {
    return rille_z_is_finite(a.at[0]) && rille_z_is_finite(a.at[1]) && rille_z_is_finite(a.at[2]) &&
           rille_z_is_finite(a.at[3]);
}

/* p m q^H. Diagonal gains leave the correlations apart, so that a NaN in one stays there. */
RILLE_ELEMENT rille_jones rille_jones_corrupt(rille_jones p, rille_jones m, rille_jones q,
                                              bool is_full) {
    if (is_full) return rille_jones_multiply(rille_jones_multiply(p, m), rille_jones_adjoint(q));
    for (int k = 0; k < RILLE_CORRELATIONS; k++)
        m.at[k] =
            rille_z_correlate(rille_z_multiply(p.at[k & 2 ? 3 : 0], m.at[k]), q.at[k & 1 ? 3 : 0]);
    return m;
}

#endif
