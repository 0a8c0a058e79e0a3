/* Taking a batch through the flow of a potential. */
#include "thermal/flow.h"
#include "expr/source.h"
#include <stdlib.h>

enum { AT_ONCE_ON_PROCESSOR = 64, AT_ONCE_ON_CPU = 256 }; /* between looks for an interrupt */
enum { FEWEST_CELLS = 64 };        /* on which the runs' differences are a guide to the error */
enum { KERNELS_OWN_BYTES = 2048 }; /* of shared memory */

static int threads_for(int cells) { return (int)rille_parts(cells + 1, 32) * 32; }

/* A few sizes of block serve all grids. */
static int most_threads_for(int cells) { return cells < 320 ? 320 : cells < 640 ? 640 : 1024; }

static bool varies(const rille_stage *stage, int output) {
    return stage->steps[stage->outputs[output]].kind != RILLE_NODE_CONSTANT;
}

static bool is_given(const rille_stage *stage, int output) {
    return varies(stage, output) || stage->words[stage->steps[stage->outputs[output]].slot] != 0;
}

bool rille_flow_has_field_features(const rille_stage *stage) {
    return is_given(stage, RILLE_WAVENUMBER) || is_given(stage, RILLE_FIELD_NEARNESS);
}

rille_status rille_flow_source(const rille_stage *stage, int cells, bool in_shared, char **out,
                               rille_error *err) {
    char ending[256];
    snprintf(ending, sizeof ending,
             "#define IN_SHARED %d\n#define THREADS %d\n"
             "#define RILLE_HAS_FIELD_FEATURES(team) %d\n"
             "#define known_has_features %d\n#define known_may_be_odd %d\n"
             "#include \"thermal/flow_kernel.cuh\"\n",
             in_shared, most_threads_for(cells), rille_flow_has_field_features(stage),
             varies(stage, RILLE_NEARNESS), varies(stage, RILLE_ODD_FLUX));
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
    const int bytes = RILLE_FLOW_VECTORS * most_threads_for(job->own_cells) * (int)sizeof(double);
    const bool in_shared = bytes + KERNELS_OWN_BYTES <= gpu->shared_bytes(stage->context);
    RILLE_SCRATCH char *source = NULL;
    RILLE_TRY(rille_flow_source(stage, job->own_cells, in_shared, &source, err));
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

/* A flow's kernel takes seconds to compile. With RILLE_COMPILE_FOR set to an architecture, such as
 * 90, a flow on the CPU leaves it in the disk cache. That is how the build makes the models'. */
static rille_status compile_ahead(const rille_stage *stage, int cells, rille_error *err) {
    const char *wanted = getenv("RILLE_COMPILE_FOR");
    if (!wanted || !*wanted) return RILLE_OK;
    char *end;
    const long architecture = strtol(wanted, &end, 10);
    if (*end || architecture < 70 || architecture > 999)
        return RILLE_INVALID(
            err, "RILLE_COMPILE_FOR is '%s'; give an architecture, as 90 for sm_90", wanted);
    const rille_backend *cuda;
    RILLE_SCRATCH char *source = NULL;
    RILLE_TRY(rille_cuda_backend(&cuda, err));
    RILLE_TRY(rille_flow_source(stage, cells, true, &source, err));
    const rille_thermal_kernels *gpu = cuda->kernels("thermal");
    return gpu->compile(source, (int)architecture, err);
}

static rille_status run_items(const rille_stage *stage, rille_flow_job *job, rille_error *err) {
    rille_context *context = stage->context;
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(context);
    __attribute__((cleanup(clear_plan))) launch_plan plan = {.at_once = AT_ONCE_ON_CPU};
    RILLE_TRY(gpu ? plan_for_gpu(stage, job, &plan, err)
                  : compile_ahead(stage, job->own_cells, err));
    job->first_item = 0;
    for (int64_t count; job->first_item < job->items; job->first_item += count) {
        count = rille_smaller(job->items - job->first_item, plan.at_once);
        RILLE_TRY(gpu ? gpu->launch(context, plan.kernel, count, threads_for(job->own_cells),
                                    plan.shared_bytes, job, err)
                      : rille_flow_run_cpu(stage, job, count, err));
        RILLE_TRY(rille_context_sync(context, err));
        RILLE_TRY(
            rille_progress_report(context, "flowing", job->first_item + count, job->items, err));
    }
    return RILLE_OK;
}

static rille_status has_inaccurate(const rille_batch *batch, bool *found, rille_error *err) {
    RILLE_SCRATCH double *outcomes = NULL;
    *found = false;
    if (!*batch->has_failed) return RILLE_OK;
    RILLE_TRY(RILLE_ALLOCATE(batch->items, &outcomes, err));
    RILLE_TRY(rille_batch_read(batch, outcomes, batch->results + RILLE_OUTCOME_ROW * batch->items,
                               batch->items * (int64_t)sizeof *outcomes, err));
    for (int64_t k = 0; k < batch->items; k++) *found |= RILLE_FLOW_WANTS_CELLS(outcomes[k]);
    return RILLE_OK;
}

/* Items that stay inaccurate on one number of cells are taken up again on the next. */
static rille_status run_passes(const rille_stage *stage, const rille_batch *batch,
                               rille_flow_job *job, rille_error *err) {
    static const int cells[] = {319, RILLE_THERMAL_MAX_CELLS};
    job->own_cells = (int32_t)rille_larger(job->cells, FEWEST_CELLS);
    RILLE_TRY(run_items(stage, job, err));
    for (int pass = 0; pass < RILLE_COUNT_OF(cells); pass++) {
        if (cells[pass] < 1.25 * job->own_cells) continue;
        RILLE_TRY(has_inaccurate(batch, &job->is_repeat, err));
        if (!job->is_repeat) break;
        job->own_cells = cells[pass], *job->has_failed = false;
        RILLE_TRY(run_items(stage, job, err));
    }
    return RILLE_OK;
}

static const struct {
    rille_stop reason;
    const char *text;
} causes[] = {
    [RILLE_FLOW_ENDED] = {RILLE_STOP_CONVERGED},
    [RILLE_FLOW_INACCURATE] =
        {RILLE_STOP_INACCURATE,
         "even the finest grid leaves more error than 'accuracy' allows, as at "
         "a phase transition or a kink; see info.errors, and try a higher "
         "'to', a source, or a range nearer to the condensate"},
    [RILLE_FLOW_UNCOVERED] = {RILLE_STOP_INACCURATE,
                              "the potential or the flux far beyond the range of the field bears "
                              "on the result, and no grid could both reach and resolve it; try a "
                              "higher 'to', or a range that holds all of its structure"},
    [RILLE_FLOW_UNRESOLVED] =
        {RILLE_STOP_INACCURATE,
         "the initial potential or the flux has more ripples, wells or steps in the field than the "
         "finest grid can resolve; smooth them, or narrow 'range'"},
    [RILLE_FLOW_DEEPER_BEYOND] = {RILLE_STOP_NO_MINIMUM,
                                  "the potential falls below its minimum beyond the range of the "
                                  "field; widen 'range', or bound the potential from below"},
    [RILLE_FLOW_NO_MINIMUM] = {RILLE_STOP_NO_MINIMUM,
                               "the potential has no minimum within the range of the field; widen "
                               "'range'"},
    [RILLE_FLOW_SHORT] =
        {RILLE_STOP_NO_MINIMUM,
         "the potential falls all the way to the end of the field's range; widen 'range'"},
    [RILLE_FLOW_LIMIT] = {RILLE_STOP_ITERATION_LIMIT, "it took max_steps; raise that, or 'to'"},
    [RILLE_FLOW_SINGULAR] = {RILLE_STOP_SINGULAR,
                             "the flux is not finite, or a mass has reached its pole, as where "
                             "k^2 + m^2 is 0; end the flow above that k, or widen 'range' if the "
                             "potential still falls at its end"},
    [RILLE_FLOW_BAD_START] = {RILLE_STOP_NOT_FINITE,
                              "the flow cannot start: a parameter is out of range, the initial "
                              "potential is not finite, or a mass is beyond the flux's pole, as "
                              "where k^2 + m^2 is not positive"},
    [RILLE_FLOW_ODD_FLUX] = {RILLE_STOP_BAD_INPUT,
                             "the flux is not even in the field; if that is a radius, write "
                             "rille.abs(sigma)"},
    [RILLE_FLOW_ODD_START] =
        {RILLE_STOP_BAD_INPUT,
         "the initial potential is not even in the field; give a linear term as "
         "'source', and if the field is a radius, write rille.abs(sigma)"},
    [RILLE_FLOW_BAD_INPUT] = {RILLE_STOP_BAD_INPUT,
                              "it needs from >= to > 0, both within 1e-150 to 1e150; a positive "
                              "range, tolerance and accuracy; and a source of 0 or more"}};

static rille_status diagnose(const rille_batch *batch, rille_batch_result *result,
                             rille_error *err) {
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

rille_status rille_flow_run(const rille_flow *flow, const rille_operand *operands,
                            rille_context *context, rille_flow_job job, rille_batch_result *result,
                            rille_array **curves, rille_error *err) {
    __attribute__((cleanup(rille_stage_clear))) rille_stage stage = {.context = context, err};
    __attribute__((cleanup(rille_batch_clear))) rille_batch batch = {0};
    RILLE_OWNED rille_array *own_curves = NULL, *plans = NULL;
    rille_signature signature;
    RILLE_TRY(rille_signature_read(&signature, flow->graph, flow->parameter_count, flow->parameters,
                                   err));
    RILLE_TRY(rille_flow_build(flow, &stage, err));
    memcpy(job.words, stage.words, sizeof job.words);
    RILLE_TRY(rille_batch_open(&batch, context, &signature, operands, RILLE_FLOW_ROWS, false,
                               job.words, err));
    RILLE_TRY(create_curves(&batch, job.cells, &own_curves, err));
    job.items = batch.items, job.results = batch.results, job.has_failed = batch.has_failed;
    RILLE_TRY(rille_array_create(context, RILLE_UINT8, RILLE_SHAPE(batch.items, sizeof *job.plans),
                                 &plans, err));
    job.curves = (double *)own_curves->data, job.plans = (rille_flow_plan *)plans->data;
    job.has_features = varies(&stage, RILLE_NEARNESS);
    job.has_ripples = is_given(&stage, RILLE_WAVENUMBER);
    job.is_flux_shaped = is_given(&stage, RILLE_FLUX_IS_SHAPED);
    job.may_be_odd = varies(&stage, RILLE_ODD_FLUX);
    job.is_undamped = varies(&stage, RILLE_BY_PION) && !varies(&stage, RILLE_BY_SIGMA);
    RILLE_TRY(run_passes(&stage, &batch, &job, err));
    RILLE_TRY(diagnose(&batch, result, err));
    RILLE_TRY(rille_batch_finish(&batch, result, err));
    return rille_array_to(own_curves, batch.home, curves, err);
}
