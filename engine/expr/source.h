/* CUDA source from programs. No text of the user's enters it: only names from operations.def. */
#ifndef RILLE_EXPR_SOURCE_H
#define RILLE_EXPR_SOURCE_H

#include "expr/stage.h"
#include <stdio.h>

/* Writes a device function for the caller to wrap in a kernel of its own:
 *     void NAME(const uint64_t *words, <each input by value>, <a pointer to each output>)
 * It needs "expr/device_support.cuh" before it. */
RILLE_PRIVATE void rille_source_function(FILE *source, const rille_program *program,
                                         const char *name);

const char *rille_source_type(int dtype);
/* One step's value, from those of the others, which are named v0, v1 and so on. */
void rille_source_value(FILE *source, const rille_step *steps, const rille_step *step);

/* The source of a stage and then `ending`; release it with free. It defines the type `real`, and
 * `struct stage` with run(level, words, item), which gives its doubts, and output(k). `struct
 * spread` has the values that are spread, and stage::copy(to, from) moves those. */
rille_status rille_source_stage(const rille_stage *stage, const char *ending, char **out,
                                rille_error *err);

/* All that shapes a map or fold kernel besides its program. No padding: it is part of a cache key.
 */
typedef struct {
    uint8_t rank;
    uint8_t group;  /* elements that a thread takes at a time */
    uint8_t packed; /* whether each group is one aligned access in every operand */
    uint8_t folds, operation, result_dtype, by_columns;
    uint8_t lane_bits; /* 2 to this power threads share a chunk of a fold */
} rille_kernel_form;

/* The whole source of a kernel named "kernel". Release it with free. */
RILLE_PRIVATE rille_status rille_source_kernel(const rille_program *program, rille_kernel_form form,
                                               char **out, rille_error *err);

#endif
