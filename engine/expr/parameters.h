/* How the items of a batch get their parameters. Each has two words: an address and a stride, or 0
 * and a value that all items share. */
#ifndef RILLE_EXPR_PARAMETERS_H
#define RILLE_EXPR_PARAMETERS_H

#include "core/portable.h"

#ifndef __CUDACC_RTC__
#include <string.h>
#define RILLE_STAGE_WORDS 440 /* a generated kernel declares only those that it has */
#define RILLE_ROLLED          /* comes before a loop that a GPU's compiler must not unroll */
#else
#define RILLE_ROLLED _Pragma("unroll 1")
#endif

RILLE_ELEMENT int64_t rille_bits_of(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

RILLE_ELEMENT double rille_from_bits(int64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

RILLE_ELEMENT double rille_parameter(const uint64_t *words, int64_t item) {
    const double *values;
    memcpy(&values, words, sizeof values);
    return values ? values[item * (int64_t)words[1]] : rille_from_bits((int64_t)words[1]);
}

#endif
