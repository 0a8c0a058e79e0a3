/* Taking a batch through the flow of a potential. */
#include "thermal/flow.h"
#include "expr/source.h"
#include <stdlib.h>

enum { FIELD = 1, SCALE = 2, MASS = 4 };                  /* the loops */
enum { AT_ONCE_ON_PROCESSOR = 64, AT_ONCE_ON_CPU = 256 }; /* between looks for an interrupt */
enum { KERNELS_OWN_BYTES = 256 };                         /* of shared memory */

rille_status rille_flow_build(const rille_flow *flow, rille_stage *stage, rille_error *err) {
    rille_graph *graph = flow->graph;
    const rille_node coordinates[] = {flow->field, flow->scale, flow->pion, flow->sigma},
                     by_pion = rille_graph_derivative(graph, flow->flux, flow->pion),
                     by_sigma = rille_graph_derivative(graph, flow->flux, flow->sigma),
                     outputs[] = {flow->flux, by_pion,     by_sigma,     flow->initial,  flow->from,
                                  flow->to,   flow->range, flow->source, flow->tolerance};
    const int loops[] = {FIELD, SCALE, MASS, MASS};
    RILLE_SCRATCH rille_ref_pair *known = NULL;
    rille_graph_usable(graph, RILLE_COUNT_OF(coordinates), coordinates);
    if (!rille_graph_usable(graph, RILLE_FLOW_OUTPUTS, outputs))
        return rille_graph_status(graph, err);
    RILLE_TRY(rille_host_allocate(graph->node_count, sizeof *known, &known, err));
    stage->real = RILLE_FLOAT64;
    for (int k = 0; k < RILLE_COUNT_OF(loops); k++)
        known[coordinates[k]] = (rille_ref_pair){rille_stage_coordinate(stage, loops[k]), 0, true};
    rille_stage_bind(stage, graph, flow->parameter_count, flow->parameters, known);
    for (int k = 0; k < RILLE_FLOW_OUTPUTS; k++) {
        const rille_ref_pair value = rille_stage_lower(stage, graph, known, outputs[k]);
        if (value.im != 0)
            return RILLE_INVALID(err, "the flux and the start must be real; take rille.real");
        rille_stage_output(stage, value.re);
    }
    RILLE_TRY(rille_stage_finish(stage));
    for (int k = RILLE_INITIAL; k < RILLE_FLOW_OUTPUTS; k++)
        if (stage->steps[stage->outputs[k]].loops > (k == RILLE_INITIAL ? FIELD : 0))
            return RILLE_INVALID(err, "only the flux may depend on the scale and the masses");
    rille_stage_arrange(stage,
                        (int[]){RILLE_PER_FLOW, RILLE_PER_FIELD, RILLE_PER_SCALE, RILLE_PER_SCALE,
                                RILLE_PER_MASS, RILLE_PER_MASS, RILLE_PER_MASS, RILLE_PER_MASS},
                        -1);
    return RILLE_OK;
}

static int threads_for(int cells) { return (int)rille_parts(cells + 1, 32) * 32; }

/* A few sizes of block serve all grids. */
rille_status rille_flow_source(const rille_stage *stage, int cells, bool in_shared, char **out,
                               rille_error *err) {
    char ending[128];
    const int threads = threads_for(cells);
    snprintf(ending, sizeof ending,
             "#define IN_SHARED %d\n#define THREADS %d\n#include \"thermal/flow_kernel.cuh\"\n",
             in_shared,
             threads <= 320   ? 320
             : threads <= 640 ? 640
                              : 1024);
    return rille_source_stage(stage, ending, out, err);
}

typedef struct {
    void *kernel; /* NULL on the CPU */
    int64_t at_once;
    int shared_bytes;
    rille_array *vectors; /* in place of shared memory */
} launch_plan;

static void clear_plan(launch_plan *plan) { rille_array_release(plan->vectors); }

static rille_status plan_for_gpu(const rille_stage *stage, rille_flow_job *job, launch_plan *plan,
                                 rille_error *err) {
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(stage->context);
    const int bytes = RILLE_FLOW_VECTORS * (job->cells + 1) * (int)sizeof(double);
    const bool in_shared = bytes + KERNELS_OWN_BYTES <= gpu->shared_bytes(stage->context);
    RILLE_SCRATCH char *source = NULL;
    RILLE_TRY(rille_flow_source(stage, job->cells, in_shared, &source, err));
    RILLE_TRY(gpu->load(stage->context, source, &plan->kernel, err));
    plan->at_once = rille_smaller(job->items, gpu->processors(stage->context) *
                                                  (int64_t)(in_shared ? AT_ONCE_ON_PROCESSOR : 4));
    plan->shared_bytes = in_shared ? bytes : 0;
    if (in_shared) return RILLE_OK;
    RILLE_TRY(rille_array_create(stage->context, RILLE_UINT8, RILLE_SHAPE(plan->at_once, bytes),
                                 &plan->vectors, err));
    job->vectors = (double *)plan->vectors->data;
    return RILLE_OK;
}

static rille_status run_items(const rille_stage *stage, rille_flow_job *job, rille_error *err) {
    rille_context *context = stage->context;
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(context);
    __attribute__((cleanup(clear_plan))) launch_plan plan = {.at_once = AT_ONCE_ON_CPU};
    if (gpu) RILLE_TRY(plan_for_gpu(stage, job, &plan, err));
    for (int64_t count; job->first_item < job->items; job->first_item += count) {
        count = rille_smaller(job->items - job->first_item, plan.at_once);
        RILLE_TRY(gpu ? gpu->launch(context, plan.kernel, count, threads_for(job->cells),
                                    plan.shared_bytes, job, err)
                      : rille_flow_run_cpu(stage, job, count, err));
        RILLE_TRY(rille_context_sync(context, err));
        RILLE_TRY(rille_progress_report("flowing", job->first_item + count, job->items, err));
    }
    return RILLE_OK;
}

static rille_status diagnose(const rille_batch *batch, rille_batch_result *result,
                             rille_error *err) {
    static const struct {
        rille_stop reason;
        const char *text;
    } causes[] = {
        {RILLE_STOP_CONVERGED},
        {RILLE_STOP_NO_MINIMUM, "the potential has no minimum within the range of the field"},
        {RILLE_STOP_ITERATION_LIMIT, "it took max_steps"},
        {RILLE_STOP_SINGULAR, "the flux is not finite, or k^2 + m^2 has reached 0"},
        {RILLE_STOP_NOT_FINITE,
         "the flow cannot start: a parameter is out of range, the initial potential "
         "is not even or not finite, or k^2 + m^2 is not positive"},
        {RILLE_STOP_BAD_INPUT,
         "it needs from >= to > 0, a positive range and tolerance, and a source of 0 or more"}};
    int64_t item;
    int outcome;
    double k;
    RILLE_TRY(rille_batch_find_worst(batch, RILLE_OUTCOME_ROW, &item, &outcome, err));
    result->reason = causes[outcome].reason;
    if (result->reason == RILLE_STOP_CONVERGED) return RILLE_OK;
    RILLE_TRY(rille_batch_read(batch, &k, batch->results + RILLE_SCALE_ROW * batch->items + item,
                               sizeof k, err));
    rille_error_set(&result->about, "%sat k = %g, %s", rille_batch_item_phrase(batch, item).text, k,
                    causes[outcome].text);
    return RILLE_OK;
}

static rille_status create_curves(const rille_batch *batch, int cells, rille_array **out,
                                  rille_error *err) {
    rille_shape shape = batch->table->shape;
    shape.length[0] = 2, shape.length[shape.rank++] = cells + 1;
    return rille_array_create(batch->arena.context, RILLE_FLOAT64, shape, out, err);
}

rille_status rille_flow_solve(const rille_flow *flow, const rille_operand *operands,
                              rille_context *context, rille_batch_result *result,
                              rille_array **curves, rille_error *err) {
    __attribute__((cleanup(rille_stage_clear))) rille_stage stage = {.context = context, err};
    __attribute__((cleanup(rille_batch_clear))) rille_batch batch = {0};
    RILLE_OWNED rille_array *own_curves = NULL;
    rille_signature signature;
    rille_flow_job job = {.cells = flow->cells, flow->most_steps};
    if (flow->cells < 4 || flow->cells > RILLE_FLOW_MAX_CELLS || flow->most_steps < 1)
        return RILLE_INVALID(err, "cells must be from 4 to %d, and max_steps at least 1",
                             RILLE_FLOW_MAX_CELLS);
    RILLE_TRY(rille_signature_read(&signature, flow->graph, flow->parameter_count, flow->parameters,
                                   err));
    RILLE_TRY(rille_flow_build(flow, &stage, err));
    memcpy(job.words, stage.words, sizeof job.words);
    RILLE_TRY(rille_batch_open(&batch, context, &signature, operands, RILLE_FLOW_ROWS, false,
                               job.words, err));
    RILLE_TRY(create_curves(&batch, flow->cells, &own_curves, err));
    job.items = batch.items, job.results = batch.results, job.has_failed = batch.has_failed;
    job.curves = (double *)own_curves->data;
    RILLE_TRY(run_items(&stage, &job, err));
    RILLE_TRY(diagnose(&batch, result, err));
    RILLE_TRY(rille_batch_table(&batch, &result->table, err));
    return rille_array_to(own_curves, batch.home, curves, err);
}
