/* The CPU's inner loops: one for each operation and type. */
#ifndef RILLE_EXPR_LOOPS_H
#define RILLE_EXPR_LOOPS_H

#include "expr/operation.h"

/* `out` may be an operand itself, but may not overlap one otherwise. */
typedef void (*rille_loop)(int count, void *out, const void *a, const void *b, const void *c);

typedef struct {
    const rille_loop *operations[RILLE_DTYPE_COUNT]; /* [operands' type][operation] */
    const rille_loop *casts[RILLE_DTYPE_COUNT];      /* [from][to] */
} rille_loops;

/* loops_cpu.c is compiled once for each instruction set. */
extern const rille_loops rille_loops_baseline, rille_loops_avx2;

#endif
