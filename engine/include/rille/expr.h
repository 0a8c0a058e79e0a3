/* The expression engine: element-wise arithmetic, copies, reductions and derivatives.
 * Work is queued on the context of the arrays involved; every `out` is a new reference. */
#ifndef RILLE_EXPR_H
#define RILLE_EXPR_H

#include "rille/array.h"

/* Limits of one graph. The last two keep a kernel's arguments within CUDA's 4 KiB. */
#define RILLE_GRAPH_MAX_NODES 4096
#define RILLE_GRAPH_MAX_ARRAYS 24     /* inputs and results together */
#define RILLE_GRAPH_MAX_CONSTANTS 256 /* a complex128 counts twice */

/* Operations are numbered from 0 and named as in NumPy: "add", "exp", "where". */
RILLE_API int rille_operation_count(void);
RILLE_API int rille_operation_find(const char *name); /* -1 if there is none */
RILLE_API const char *rille_operation_name(int operation);
RILLE_API int rille_operation_arity(int operation);

/* An array, or a number if `array` is NULL. A number takes the type of the arrays that it meets,
 * but a real one makes integers float64. */
typedef struct {
    const rille_array *array;
    rille_scalar number;
} rille_operand;

/* One operation, at once, with broadcasting. Numbers alone give an array of rank 0 on the CPU. */
RILLE_API rille_status rille_array_apply(int operation, const rille_operand *operands,
                                         rille_array **out, rille_error *err);

/* Graphs. Building a node cannot fail visibly: the graph keeps its first failure, later nodes are
 * RILLE_NO_NODE, and rille_graph_status or evaluation reports it. */
typedef struct rille_graph rille_graph;
typedef int rille_node;
#define RILLE_NO_NODE (-1)

/* Drop it with rille_graph_destroy, which accepts NULL. */
RILLE_API rille_status rille_graph_create(rille_graph **out, rille_error *err);
RILLE_API void rille_graph_destroy(rille_graph *graph);
/* Reports the first failure since the last call, and lets building go on. */
RILLE_API rille_status rille_graph_status(rille_graph *graph, rille_error *err);

/* The graph keeps a reference to an array. A number becomes a kernel argument. */
RILLE_API rille_node rille_graph_operand(rille_graph *graph, rille_operand operand);
RILLE_API rille_node rille_graph_apply(rille_graph *graph, int operation,
                                       const rille_node *operands);
RILLE_API rille_node rille_graph_cast(rille_graph *graph, rille_node value, rille_dtype dtype);
/* table[position] for a table of rank 1. Evaluation fails if a position is outside the table. */
RILLE_API rille_node rille_graph_lookup(rille_graph *graph, const rille_array *table,
                                        rille_node position);
/* The same value under a new identity, to differentiate by. */
RILLE_API rille_node rille_graph_variable(rille_graph *graph, rille_node value);
/* Whether `value` is computed from `source`. */
RILLE_API bool rille_graph_depends(rille_graph *graph, rille_node value, rille_node source);
/* d value / d variable, element by element, with the type and shape of `value`. */
RILLE_API rille_node rille_graph_derivative(rille_graph *graph, rille_node value,
                                            rille_node variable);

RILLE_API rille_dtype rille_graph_dtype(const rille_graph *graph, rille_node node);
RILLE_API rille_shape rille_graph_shape(const rille_graph *graph, rille_node node);
/* Bit k is set if the node depends on the k-th distinct array given to the graph. */
RILLE_API uint32_t rille_graph_dependencies(const rille_graph *graph, rille_node node);

/* Computes `count` nodes; those of one shape share one kernel. Where out[k] is NULL it receives a
 * new array. Otherwise the value is broadcast and converted into it, and it may overlap inputs. */
RILLE_API rille_status rille_graph_evaluate(rille_graph *graph, int count, const rille_node *nodes,
                                            rille_array **out, rille_error *err);

/* Copies. Converting a real to an integer truncates and saturates, and NaN gives 0. Converting a
 * complex type to a real one is refused. */
RILLE_API rille_status rille_array_assign(rille_array *target, rille_operand source,
                                          rille_error *err);
RILLE_API rille_status rille_array_full(rille_context *context, rille_dtype dtype,
                                        rille_shape shape, rille_scalar value, rille_array **out,
                                        rille_error *err);
/* first, first + step, ... as float64 (int64 if both are integers), converted to dtype. */
RILLE_API rille_status rille_array_sequence(rille_context *context, rille_dtype dtype,
                                            int64_t count, rille_scalar first, rille_scalar step,
                                            rille_array **out, rille_error *err);
/* Always a new contiguous array. */
RILLE_API rille_status rille_array_copy(const rille_array *array, rille_dtype dtype,
                                        rille_array **out, rille_error *err);
/* The array itself if it is in that context already, else a contiguous copy there. */
RILLE_API rille_status rille_array_to(const rille_array *array, rille_context *context,
                                      rille_array **out, rille_error *err);
/* Writes the elements in row-major order, waiting for the device. */
RILLE_API rille_status rille_array_to_host(const rille_array *array, void *elements,
                                           rille_error *err);
/* A view where the strides allow one, else a copy. One length may be -1, for "the rest". */
RILLE_API rille_status rille_array_reshape(const rille_array *array, rille_shape shape,
                                           rille_array **out, rille_error *err);
RILLE_API rille_status rille_array_concatenate(int count, const rille_array *const *arrays,
                                               int axis, rille_array **out, rille_error *err);

typedef enum {
    RILLE_REDUCE_SUM,
    RILLE_REDUCE_PRODUCT,
    RILLE_REDUCE_MIN,
    RILLE_REDUCE_MAX,
    RILLE_REDUCE_ANY,
    RILLE_REDUCE_ALL,
    RILLE_REDUCE_MEAN,
    RILLE_REDUCE_VARIANCE,
    RILLE_REDUCE_DEVIATION,
    RILLE_REDUCE_ARGMIN, /* row-major position within the reduced axes; the first of equals */
    RILLE_REDUCE_ARGMAX
} rille_reduction;

typedef struct {
    uint32_t axes;  /* bit k reduces axis k */
    bool keep_axes; /* leave them in the result, with length 1 */
    bool skip_nan;
    double ddof; /* a variance divides by the count less this */
} rille_reduce_opts;
RILLE_API rille_reduce_opts rille_reduce_defaults(void); /* all axes; the rest false or 0 */

/* Sums are formed in 64 bits, in an order that the thread count does not change. */
RILLE_API rille_status rille_array_reduce(const rille_array *array, rille_reduction reduction,
                                          const rille_reduce_opts *opts, rille_array **out,
                                          rille_error *err);

/* A user's own CUDA kernel. */
typedef struct {
    const char *source, *name; /* of an extern "C" __global__ function */
    int64_t grid[3], block[3], shared_bytes;
    void **arguments; /* a pointer to each one's value, of the type that the kernel declares */
} rille_kernel_call;

/* Compiles it if it is new, and queues it on the context's stream. */
RILLE_API rille_status rille_kernel_launch(rille_context *context, const rille_kernel_call *call,
                                           rille_error *err);

#endif
