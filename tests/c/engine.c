/* The C interface with no Lua: what only a C caller can reach, on every device. */
#include "rille/rille.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static rille_error err;

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "%s:%d: %s is false (%s)\n", __FILE__, __LINE__, #condition, err.message); \
        exit(1);                                                                                   \
    } while (0)
#define MUST(call) EXPECT((call) == RILLE_OK)

static rille_array *upload(rille_context *context, rille_dtype dtype, rille_shape shape,
                           const void *elements) {
    rille_array *array;
    MUST(rille_array_from_host(context, dtype, shape, elements, &array, &err));
    return array;
}

static double element(const rille_array *array, int64_t position) {
    rille_scalar value;
    MUST(rille_array_item(array, position, &value, &err));
    return value.re;
}

static void test_graph(rille_context *context) {
    rille_array *x = upload(context, RILLE_FLOAT64, (rille_shape){1, {2}}, (double[]){2, 3});
    rille_array *y = upload(context, RILLE_FLOAT64, (rille_shape){1, {2}}, (double[]){5, 7});
    rille_array *results[2] = {NULL, NULL};
    rille_graph *graph;
    MUST(rille_graph_create(&graph, &err));
    const rille_node a =
        rille_graph_variable(graph, rille_graph_operand(graph, (rille_operand){x}));
    const rille_node b = rille_graph_operand(graph, (rille_operand){y});
    const rille_node square = rille_graph_apply(graph, rille_operation_find("square"), &a);
    const rille_node value =
        rille_graph_apply(graph, rille_operation_find("multiply"), (rille_node[]){square, b});
    EXPECT(rille_graph_dependencies(graph, square) == 1 &&
           rille_graph_dependencies(graph, value) == 3);
    rille_array_release(x); /* the graph keeps its inputs */
    rille_array_release(y);
    MUST(rille_graph_evaluate(
        graph, 2, (rille_node[]){value, rille_graph_derivative(graph, value, a)}, results, &err));
    EXPECT(element(results[0], 1) == 63 && element(results[1], 1) == 42);
    EXPECT(rille_graph_apply(graph, rille_operation_find("exp"), &(rille_node){999}) ==
           RILLE_NO_NODE);
    EXPECT(rille_graph_status(graph, &err) == RILLE_EINVAL);
    rille_graph_destroy(graph);
    rille_array_release(results[0]);
    rille_array_release(results[1]);
}

static void interrupt_at_first_report(const char *task, int64_t done, int64_t total,
                                      void *reports) {
    EXPECT(*task && done > 0 && done <= total);
    rille_interrupt_set(++*(int *)reports == 1);
}

/* One baseline of one wavelength eastwards, in three channels at one frequency. */
static void test_interrupted_imager(rille_context *context) {
    const rille_shape row = {1, {1}};
    const double hertz = RILLE_LIGHT_SPEED;
    const rille_visibilities vis = {
        .data = upload(context, RILLE_COMPLEX64, (rille_shape){3, {1, 3, 1}},
                       (float[]){1, 0, 2, 0, 3, 0}),
        .uvw = upload(context, RILLE_FLOAT64, (rille_shape){2, {1, 3}}, (double[]){1, 0, 0}),
        .time = upload(context, RILLE_FLOAT64, row, (double[]){0}),
        .antenna1 = upload(context, RILLE_INT32, row, (int32_t[]){0}),
        .antenna2 = upload(context, RILLE_INT32, row, (int32_t[]){1}),
        .frequency =
            upload(context, RILLE_FLOAT64, (rille_shape){1, {3}}, (double[]){hertz, hertz, hertz}),
        .products = {rille_product_find("I")}};
    const rille_snapshot_opts opts = {
        {1, 6}, {1, 1}, .per_channel = true, .chunk = 1, .samples = rille_sample_defaults()};
    rille_snapshot *imager;
    rille_snapshots made = {0};
    int reports = 0;
    MUST(rille_snapshot_create(&vis, &opts, context, &imager, &err));
    rille_progress_set_handler(interrupt_at_first_report, &reports);
    EXPECT(rille_snapshot_run(imager, &vis, 0, 3, false, &made, &err) == RILLE_EINTERRUPTED);
    rille_interrupt_set(false);
    rille_snapshots_clear(&made);
    MUST(rille_snapshot_run(imager, &vis, 0, 3, false, &made, &err));
    rille_progress_set_handler(NULL, NULL);
    EXPECT(reports == 4 && fabs(element(made.images, 2 * 6 + 4) - 3 * cos(M_PI / 3)) < 1e-6);
    rille_snapshots_clear(&made);
    rille_snapshot_destroy(imager);
    rille_array *const arrays[] = {vis.data,     vis.uvw,      vis.time,
                                   vis.antenna1, vis.antenna2, vis.frequency};
    for (size_t k = 0; k < sizeof arrays / sizeof arrays[0]; k++) rille_array_release(arrays[k]);
}

int main(void) {
    for (int device = 0; device < rille_device_count(); device++) {
        rille_device_info info;
        rille_context *context;
        MUST(rille_device_describe(device, &info, &err));
        MUST(rille_context_create(info.name, 0, &context, &err));
        test_graph(context);
        test_interrupted_imager(context);
        EXPECT(rille_context_memory(context, false).live == 0);
        rille_context_release(context);
    }
    return 0;
}
