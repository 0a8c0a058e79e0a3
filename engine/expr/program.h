/* A graph made ready to run, and the kernels that run it. */
#ifndef RILLE_EXPR_PROGRAM_H
#define RILLE_EXPR_PROGRAM_H

#include "expr/graph.h"

/* A live node. It holds no value and has no padding, so a program's steps are its cache key. */
typedef struct {
    uint8_t kind, dtype;
    uint8_t arity;
    uint8_t loops; /* in a stage, a bit for each loop that it depends on */
    uint16_t slot; /* an input's place in the layout; a constant's or a table's first word */
    uint16_t operands[3];
} rille_step;

/* A table takes these words. */
enum { RILLE_TABLE_DATA, RILLE_TABLE_LENGTH, RILLE_TABLE_FAULT, RILLE_TABLE_WORDS };

typedef struct {
    int step_count, input_count, output_count, word_count;
    uint32_t copied_inputs; /* a bit for each that is owned */
    bool has_tables;
    uint16_t outputs[RILLE_GRAPH_MAX_ARRAYS];    /* steps */
    rille_array *inputs[RILLE_GRAPH_MAX_ARRAYS]; /* in the program's context */
    rille_array *tables[RILLE_GRAPH_MAX_ARRAYS]; /* owned; by their place in the graph */
    rille_array *fault;                          /* set by a look-up outside its table */
    uint64_t words[RILLE_GRAPH_MAX_CONSTANTS];   /* constants and tables: the kernel's arguments */
    rille_step steps[RILLE_GRAPH_MAX_NODES];
} rille_program;

/* Fills an uninitialised program, which must be cleared afterwards even if this fails. It can run
 * while the graph lives. */
RILLE_PRIVATE rille_status rille_program_build(rille_program *program, const rille_graph *graph,
                                               rille_context *context, int count,
                                               const rille_node *nodes, rille_error *err);
RILLE_PRIVATE void rille_program_clear(rille_program *program);
#define RILLE_LOCAL_PROGRAM __attribute__((cleanup(rille_program_clear))) rille_program
/* After a run: fails if a look-up missed. It waits for the device only if there are look-ups. */
rille_status rille_program_check(const rille_program *program, rille_error *err);

/* Where the inputs, and then the outputs, lie for each of `count` elements taken in row-major
 * order. Axes that run on from each other in every operand are merged. */
typedef struct {
    int rank, operand_count;
    int64_t count;
    int64_t length[RILLE_MAX_RANK];
    int64_t stride[RILLE_GRAPH_MAX_ARRAYS][RILLE_MAX_RANK];
    char *data[RILLE_GRAPH_MAX_ARRAYS];
} rille_layout;

/* Takes the axes of `shape` in the given order, or in their own if that is NULL. */
void rille_layout_build(rille_layout *layout, rille_shape shape, const int *order,
                        const rille_program *program, rille_array *const *outputs);
/* An array's stride along an axis of a shape that it broadcasts to. */
int64_t rille_broadcast_stride(const rille_array *array, rille_shape shape, int axis);

/* One pass of a reduction of the program's only output. The elements form [kept][reduced], or
 * [reduced][kept] by columns. Each run of chunk_length along `reduced` gives one result, so the
 * results form [kept][chunks] or [chunks][kept]. */
typedef struct {
    int operation;
    rille_dtype result_dtype;
    bool by_columns;
    int64_t kept, reduced, chunk_length, chunks;
    uint64_t identity[2];
    void *results;
} rille_fold;

typedef struct {
    rille_status (*map)(rille_context *context, const rille_program *program,
                        const rille_layout *layout, rille_error *err);
    rille_status (*fold)(rille_context *context, const rille_program *program,
                         const rille_layout *layout, const rille_fold *fold, rille_error *err);
    /* NULL on the CPU. */
    rille_status (*launch_source)(rille_context *context, const rille_kernel_call *call,
                                  rille_error *err);
} rille_expr_kernels;

extern const rille_expr_kernels rille_expr_cpu;

#endif
