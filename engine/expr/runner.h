/* Running a stage on the CPU, one level at a time. A step writes a register of `lanes` values. */
#ifndef RILLE_EXPR_RUNNER_H
#define RILLE_EXPR_RUNNER_H

#include "expr/loops.h"
#include "expr/stage.h"

enum { RILLE_REGISTER_ALIGNMENT = 64 }; /* in bytes, of its start and its end */

typedef struct {
    rille_loop loop; /* NULL for a leaf or a look-up */
    int32_t out, in[3];
    rille_step step;
} rille_instruction;

typedef struct {
    int32_t from, to, size;
} rille_spreading;

/* Shared by all threads, each of which has `bytes` of memory for the registers. Starts zeroed. */
typedef struct {
    int lanes, spread_count;
    rille_instruction *instructions;
    int level_start[RILLE_LOOP_SETS + 1];
    rille_spreading *spreadings;
    int32_t outputs[RILLE_STAGE_OUTPUTS];
    int32_t coordinate_bytes; /* between their registers, which come first */
    int64_t bytes;
} rille_runner;
void rille_runner_clear(rille_runner *runner);

/* runner_plan.c */
rille_status rille_runner_plan(rille_runner *runner, const rille_stage *stage, int lanes,
                               rille_error *err);

/* runner.c. Memory for registers; free *block. With aligned_alloc, glibc would split the block, not
 * reuse it, and so fault in new pages at every call. */
rille_status rille_runner_memory(int64_t bytes, void **block, char **memory, rille_error *err);
void rille_runner_run(const rille_runner *runner, int level, char *memory, const uint64_t *words,
                      int64_t item, int lanes);
/* Gives all lanes of the other levels what one lane of the level across has. */
void rille_runner_spread(const rille_runner *runner, char *memory, int from, int lanes);

#endif
