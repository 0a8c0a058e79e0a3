/* The C interface with no Lua: what only a C caller can reach, on every device. */
#include "expect.h"
#include "rille/rille.h"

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

static int reports;

static void interrupt_at_first_report(const char *task, int64_t done, int64_t total,
                                      void *context) {
    EXPECT(*task && done > 0 && done <= total);
    rille_interrupt_set(context, ++reports == 1);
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
    rille_array *size = upload(context, RILLE_INT32, (rille_shape){1, {2}}, (int32_t[]){1, 6});
    rille_options *options;
    MUST(rille_options_create("imaging", &options, &err));
    MUST(rille_options_set_array(options, "size", size, &err));
    MUST(rille_options_set_number(options, "cell", 1, &err));
    MUST(rille_options_set_choice(options, "per", "channel", &err));
    MUST(rille_options_set_number(options, "chunk", 1, &err));
    rille_array_release(size);
    rille_snapshot *imager;
    rille_snapshots made = {0};
    reports = 0;
    MUST(rille_snapshot_create(&vis, options, context, &imager, &err));
    rille_options_destroy(options);
    rille_progress_set_handler(context, interrupt_at_first_report, context);
    EXPECT(rille_snapshot_run(imager, &vis, 0, 3, false, &made, &err) == RILLE_EINTERRUPTED);
    rille_interrupt_set(context, false);
    rille_snapshots_clear(&made);
    MUST(rille_snapshot_run(imager, &vis, 0, 3, false, &made, &err));
    rille_progress_set_handler(context, NULL, NULL);
    EXPECT(reports == 4 && fabs(element(made.images, 2 * 6 + 4) - 3 * cos(M_PI / 3)) < 1e-6);
    rille_snapshots_clear(&made);
    rille_snapshot_destroy(imager);
    rille_array *const arrays[] = {vis.data,     vis.uvw,      vis.time,
                                   vis.antenna1, vis.antenna2, vis.frequency};
    for (size_t k = 0; k < sizeof arrays / sizeof arrays[0]; k++) rille_array_release(arrays[k]);
}

int main(void) {
    on_each_device(test_graph);
    on_each_device(test_interrupted_imager);
    return 0;
}
