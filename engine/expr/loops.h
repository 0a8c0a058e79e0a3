/* The CPU's inner loops: one for each operation and type. */
#ifndef RILLE_EXPR_LOOPS_H
#define RILLE_EXPR_LOOPS_H

#include "expr/operation.h"

/* `out` may be an operand itself, but may not overlap one otherwise. */
typedef void (*rille_loop)(int count, void *out, const void *a, const void *b, const void *c);

/* The loops of float64 that only stages use. */
enum {
    RILLE_SUM_LOOP,
    RILLE_DIFFERENCE_LOOP,
    RILLE_PRODUCT_LOOP,
    RILLE_PRODUCT_PLUS_LOOP,  /* a b + c */
    RILLE_PRODUCT_MINUS_LOOP, /* a b - c */
    RILLE_MINUS_PRODUCT_LOOP, /* c - a b */
    RILLE_RECIPROCAL_LOOP,    /* 1 / b */
    RILLE_ROUGH_TANH_LOOP,
    RILLE_ROUGH_COSH_LOOP,
    RILLE_STAGE_LOOPS
};

typedef struct {
    const rille_loop *operations[RILLE_DTYPE_COUNT]; /* [operands' type][operation] */
    const rille_loop *casts[RILLE_DTYPE_COUNT];      /* [from][to] */
    const rille_loop *stage;
} rille_loops;

/* loops_cpu.c is compiled once for each instruction set. */
extern const rille_loops rille_loops_baseline, rille_loops_avx2, rille_loops_avx512;

#endif
