/* Evaluating nodes element by element. */
#include "expr/program.h"
#include <string.h>

typedef struct {
    int count;
    rille_node nodes[RILLE_GRAPH_MAX_ARRAYS];
    rille_array *arrays[RILLE_GRAPH_MAX_ARRAYS]; /* owned */
} result_list;

static void release_results(result_list *results) {
    for (int k = 0; k < results->count; k++) rille_array_release(results->arrays[k]);
}

static rille_status choose_context(const rille_graph *graph, int count, rille_array *const *out,
                                   rille_context **context, rille_error *err) {
    *context = graph->array_count > 0 ? graph->arrays[0]->context : NULL;
    for (int k = 0; k < count; k++) {
        if (!out[k]) continue;
        if (graph->array_count > 0)
            RILLE_TRY(rille_array_check_device(graph->arrays[0], out[k]->context, err));
        *context = out[k]->context;
    }
    return *context ? RILLE_OK : rille_context_shared("cpu", context, err);
}

static rille_status check_target(const rille_array *target, rille_shape shape, rille_error *err) {
    rille_shape joint;
    RILLE_TRY(rille_array_check_writable(target, err));
    if (rille_shape_broadcast(target->shape, shape, &joint, err) != RILLE_OK ||
        !rille_shape_equal(joint, target->shape))
        return RILLE_INVALID(err, "shape %s does not fit into %s", rille_shape_phrase(shape).text,
                             rille_shape_phrase(target->shape).text);
    return RILLE_OK;
}

static bool same_elements(const rille_array *a, const rille_array *b) {
    return a->data == b->data && a->dtype == b->dtype && rille_shape_equal(a->shape, b->shape) &&
           memcmp(a->stride, b->stride, a->shape.rank * sizeof a->stride[0]) == 0;
}

/* A lone result may replace an input element for element. Any other overlap could be read after it
 * is written. A look-up can fail midway, which must not leave a target half written. */
static bool can_write_directly(const rille_graph *graph, const rille_context *context, int count,
                               rille_array *const *out, int k) {
    if (out[k]->context != context || graph->tables) return false;
    for (int other = 0; other < count; other++)
        if (other != k && out[other] && rille_array_overlaps(out[k], out[other])) return false;
    for (int input = 0; input < graph->array_count; input++)
        if (rille_array_overlaps(out[k], graph->arrays[input]) &&
            !(count == 1 && same_elements(out[k], graph->arrays[input])))
            return false;
    return true;
}

static rille_status run(const rille_graph *graph, rille_context *context, const result_list *group,
                        rille_error *err) {
    if (group->arrays[0]->size == 0) return RILLE_OK;
    RILLE_LOCAL_PROGRAM program;
    RILLE_TRY(rille_program_build(&program, graph, context, group->count, group->nodes, err));
    rille_layout layout;
    rille_layout_build(&layout, group->arrays[0]->shape, NULL, &program, group->arrays);
    RILLE_TRY(RILLE_KERNELS(expr, context)->map(context, &program, &layout, err));
    return rille_program_check(&program, err);
}

static rille_status run_by_shape(const rille_graph *graph, rille_context *context,
                                 const result_list *results, rille_error *err) {
    uint32_t done = 0;
    for (int first = 0; first < results->count; first++) {
        if (done >> first & 1) continue;
        result_list group = {1, {results->nodes[first]}, {results->arrays[first]}};
        for (int k = first + 1; k < results->count; k++) {
            if (!rille_shape_equal(results->arrays[k]->shape, group.arrays[0]->shape)) continue;
            group.nodes[group.count] = results->nodes[k];
            group.arrays[group.count++] = results->arrays[k];
            done |= 1U << k;
        }
        RILLE_TRY(run(graph, context, &group, err));
    }
    return RILLE_OK;
}

static rille_status place_results(rille_graph *graph, rille_context *context, int count,
                                  const rille_node *nodes, rille_array *const *out,
                                  result_list *results, rille_error *err) {
    for (int k = 0; k < count; k++) {
        const rille_shape shape = rille_graph_shape(graph, nodes[k]);
        const rille_dtype dtype = out[k] ? out[k]->dtype : graph->nodes[nodes[k]].dtype;
        rille_array **array = &results->arrays[results->count];
        results->nodes[results->count++] = rille_graph_cast(graph, nodes[k], dtype);
        RILLE_TRY(rille_graph_status(graph, err));
        if (out[k]) RILLE_TRY(check_target(out[k], shape, err));
        if (out[k] && can_write_directly(graph, context, count, out, k))
            *array = rille_array_retain(out[k]);
        else
            RILLE_TRY(rille_array_create(context, dtype, shape, array, err));
    }
    return RILLE_OK;
}

rille_status rille_graph_evaluate(rille_graph *graph, int count, const rille_node *nodes,
                                  rille_array **out, rille_error *err) {
    rille_graph_usable(graph, count, nodes);
    RILLE_TRY(rille_graph_status(graph, err));
    if (graph->array_count + count > RILLE_GRAPH_MAX_ARRAYS)
        return RILLE_INVALID(err, "an expression has at most %d arrays, results included",
                             RILLE_GRAPH_MAX_ARRAYS);
    rille_context *context;
    __attribute__((cleanup(release_results))) result_list results = {0};
    RILLE_TRY(choose_context(graph, count, out, &context, err));
    RILLE_TRY(place_results(graph, context, count, nodes, out, &results, err));
    RILLE_TRY(run_by_shape(graph, context, &results, err));
    for (int k = 0; k < count; k++)
        if (out[k] && out[k] != results.arrays[k])
            RILLE_TRY(rille_array_assign(out[k], (rille_operand){results.arrays[k]}, err));
    for (int k = 0; k < count; k++)
        if (!out[k]) rille_array_give(&results.arrays[k], &out[k]);
    return RILLE_OK;
}
