/* The plan of a reduction depends on shapes and strides alone, and so does its rounding. */
#include "expr/fold.h"
#include "expr/program.h"
#include <stdlib.h>

enum {
    SHORT_ROW = 32, /* fewer elements than this leave vector lanes and warps idle */
    LEAST_ROW_CHUNK = 4096,
    MOST_ROW_CHUNK = 65536,
    ROW_TASKS = 4096, /* enough blocks to fill a GPU, yet few enough for one more pass */
    LEAST_COLUMN_CHUNK = 64,
    COLUMN_TASKS = 1 << 19 /* likewise, in threads */
};

int64_t rille_reduced_count(rille_shape shape, uint32_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1) count *= shape.length[axis];
    return count;
}

rille_status rille_reduced_axes(rille_shape shape, uint32_t *axes, rille_error *err) {
    if (*axes == UINT32_MAX) *axes = (1U << shape.rank) - 1;
    return *axes ? rille_shape_check_axis(shape, 31 - __builtin_clz(*axes), err) : RILLE_OK;
}

rille_shape rille_reduced_shape(rille_shape shape, uint32_t axes, bool keep_axes) {
    rille_shape result = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        const bool reduced = axes >> axis & 1;
        if (!reduced || keep_axes) result.length[result.rank++] = reduced ? 1 : shape.length[axis];
    }
    return result;
}

/* How far the inputs move in memory along the last of these axes. */
static int64_t spacing(const rille_program *program, rille_shape shape, uint32_t axes) {
    int axis = shape.rank - 1;
    while (axis >= 0 && !(axes >> axis & 1 && shape.length[axis] > 1)) axis--;
    int64_t total = 0;
    for (int k = 0; axis >= 0 && k < program->input_count; k++)
        if (program->inputs[k]->block)
            total += llabs(rille_broadcast_stride(program->inputs[k], shape, axis));
    return total;
}

static void plan(rille_fold *fold, const rille_program *program, rille_shape shape, uint32_t axes) {
    fold->kept = rille_reduced_count(shape, ~axes);
    fold->reduced = rille_reduced_count(shape, axes);
    fold->by_columns =
        fold->kept >= SHORT_ROW && (fold->reduced < SHORT_ROW ||
                                    spacing(program, shape, ~axes) < spacing(program, shape, axes));
    if (fold->by_columns) {
        const int64_t chunks = rille_larger(1, COLUMN_TASKS / fold->kept);
        fold->chunk_length = rille_larger(LEAST_COLUMN_CHUNK, rille_parts(fold->reduced, chunks));
    } else {
        fold->chunk_length = LEAST_ROW_CHUNK;
        while (fold->chunk_length < MOST_ROW_CHUNK &&
               fold->kept * fold->reduced / fold->chunk_length > ROW_TASKS)
            fold->chunk_length *= 2;
    }
    fold->chunks = rille_parts(fold->reduced, fold->chunk_length);
}

void rille_order_axes(int rank, uint32_t outer_axes, int *order) {
    for (int axis = 0; axis < rank; axis++)
        if (outer_axes >> axis & 1) *order++ = axis;
    for (int axis = 0; axis < rank; axis++)
        if (!(outer_axes >> axis & 1)) *order++ = axis;
}

/* One pass. If it leaves several chunks for each result, *left names their axis; else it is 0. */
static rille_status fold_once(rille_graph *graph, rille_node node, rille_fold_request request,
                              rille_array **out, uint32_t *left, rille_error *err) {
    rille_context *context = graph->arrays[0]->context;
    const rille_shape shape = rille_graph_shape(graph, node);
    const rille_dtype dtype = graph->nodes[node].dtype;
    RILLE_LOCAL_PROGRAM program;
    RILLE_TRY(rille_program_build(&program, graph, context, 1, &node, err));
    rille_fold fold = {.operation = request.operation};
    plan(&fold, &program, shape, request.axes);
    *left = fold.chunks == 1 ? 0 : fold.by_columns ? 1 : 2;
    fold.result_dtype = *left ? dtype : request.result_dtype;
    RILLE_TRY(rille_scalar_store(request.identity, dtype, fold.identity, err));
    RILLE_TRY(rille_array_create(context, fold.result_dtype,
                                 fold.by_columns ? RILLE_SHAPE(fold.chunks, fold.kept)
                                                 : RILLE_SHAPE(fold.kept, fold.chunks),
                                 out, err));
    fold.results = (*out)->data;
    int order[RILLE_MAX_RANK];
    rille_layout layout;
    rille_order_axes(shape.rank, fold.by_columns ? request.axes : ~request.axes, order);
    rille_layout_build(&layout, shape, order, &program, NULL);
    RILLE_TRY(RILLE_KERNELS(expr, context)->fold(context, &program, &layout, &fold, err));
    return rille_program_check(&program, err);
}

rille_status rille_graph_fold(rille_graph *graph, rille_node node, rille_fold_request request,
                              rille_array **out, rille_error *err) {
    RILLE_TRY(rille_graph_status(graph, err));
    const rille_shape shape = rille_graph_shape(graph, node);
    const rille_shape result_shape = rille_reduced_shape(shape, request.axes, true);
    if (rille_shape_span(shape, 0, shape.rank) == 0)
        return rille_array_full(graph->arrays[0]->context, request.result_dtype, result_shape,
                                request.identity, out, err);
    RILLE_OWNED rille_array *partial = NULL;
    RILLE_TRY(fold_once(graph, node, request, &partial, &request.axes, err));
    while (request.axes) {
        RILLE_LOCAL_GRAPH(rest);
        const rille_node chunks = rille_graph_array(&rest, partial);
        RILLE_TRY(rille_graph_status(&rest, err));
        rille_array_replace(&partial, NULL);
        RILLE_TRY(fold_once(&rest, chunks, request, &partial, &request.axes, err));
    }
    return rille_array_regroup(partial, result_shape, out, err);
}

rille_status rille_sum_formula(const char *formula, const rille_term *terms, uint32_t axes,
                               rille_array **out, rille_error *err) {
    RILLE_LOCAL_GRAPH(graph);
    const rille_node term = rille_graph_formula(&graph, formula, terms);
    RILLE_TRY(rille_graph_status(&graph, err));
    const rille_dtype dtype = rille_dtype_widest(rille_graph_dtype(&graph, term));
    const rille_fold_request request = {RILLE_OP_add, rille_scalar_integer(0), axes, dtype};
    return rille_graph_fold(&graph, rille_graph_cast(&graph, term, dtype), request, out, err);
}

rille_status rille_total(const char *formula, const rille_term *terms, rille_scalar *total,
                         rille_error *err) {
    RILLE_OWNED rille_array *sum = NULL;
    RILLE_TRY(rille_sum_formula(formula, terms, UINT32_MAX, &sum, err));
    return rille_array_item(sum, 0, total, err);
}
