/* The CPU's block interpreter. It runs a program over a few hundred elements at a time, one vector
 * loop a step, so that intermediate values never leave the first-level cache. */
#ifndef RILLE_EXPR_INTERPRETER_H
#define RILLE_EXPR_INTERPRETER_H

#include "expr/loops.h"
#include "expr/program.h"

enum { RILLE_BLOCK_LENGTH = 512 };

typedef struct {
    rille_loop loop;
    int home; /* the register that holds its value */
} rille_planned_step;

/* Shared by all threads. */
typedef struct {
    const rille_program *program;
    const rille_layout *layout;

    const rille_loops *loops;
    rille_planned_step *steps;
    int block_length, register_count;
    size_t register_bytes, thread_bytes;
    char *memory;
    bool prefetches;
    int share;                                 /* elements to ask for at each step */
    int streamed_size[RILLE_GRAPH_MAX_ARRAYS]; /* of each operand that is asked for; else 0 */
} rille_interpreter;

/* One thread's part. */
typedef struct {
    const rille_interpreter *interpreter;
    const char **values; /* of each step, in the current block */
    char *registers;
    char *spare; /* one more register, the caller's */
} rille_worker;

/* Close it afterwards even if this fails. */
rille_status rille_interpreter_open(rille_interpreter *interpreter, const rille_program *program,
                                    const rille_layout *layout, int threads, rille_error *err);
void rille_interpreter_close(rille_interpreter *interpreter);

rille_worker rille_worker_start(const rille_interpreter *interpreter, int thread);
/* Computes `count` <= block_length elements from `first` on, and stores any outputs that the layout
 * has. Returns the first output's values, which last until the next block. */
const void *rille_worker_run(rille_worker *worker, int64_t first, int count);

/* Those with the widest vectors that this processor has. */
const rille_loops *rille_best_loops(void);
/* The best loop for one of the steps; NULL for a leaf or a look-up. */
rille_loop rille_loop_of(const rille_step *steps, const rille_step *step);

/* Copies `count` elements of `size` bytes between places with any strides, given in elements. */
void rille_copy_strided(int size, int64_t count, void *to, int64_t to_stride, const void *from,
                        int64_t from_stride);

#endif
