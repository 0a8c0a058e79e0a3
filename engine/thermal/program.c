/* From an integrand to its stage, and to the source of its kernel. */
#include "expr/source.h"
#include "thermal/features.h"
#include "thermal/loop.h"
#include <stdlib.h>

/* The loops; the two sets of coordinates by which features are found; and the merged value. */
enum { RADIUS = 1, ANGLE = 2, FREQUENCY = 4, LOOK = 8, SURVEY = 9, MERGED = 10 };
enum { MOST_SPREAD = 9 }; /* as many complex values fit a block's shared memory */

/* C_d q^(d - 2), over the 2 pi that the frequencies' weights carry. */
static rille_node measure_of(rille_graph *graph, rille_node q, double dimension) {
    const double space = dimension - 1, factor = 2 * pow(RILLE_PI, space / 2) / tgamma(space / 2) /
                                                 pow(2 * RILLE_PI, dimension);
    const rille_node power =
        RILLE_APPLY(graph, power, q, rille_graph_literal(graph, dimension - 2));
    return RILLE_APPLY(graph, multiply, power, rille_graph_literal(graph, factor));
}

/* A stage that is being built. It starts zeroed. */
typedef struct {
    rille_study study;
    rille_stage *stage;
    rille_ref coordinates[RILLE_COORDINATE_SETS][RILLE_AXES];
    rille_ref_pair parameters[RILLE_THERMAL_MAX_PARAMETERS];
    rille_ref overflow;    /* from check_divisors; it is added to each constant */
    rille_ref_pair *known; /* the nodes as they are for q0, and then for -q0 */
} builder;

static void bind_inputs(builder *self) {
    const rille_integrand *integrand = self->study.integrand;
    const int loops[] = {RADIUS, FREQUENCY, ANGLE, ANGLE};
    for (int set = 0; set < RILLE_COORDINATE_SETS; set++)
        for (int axis = 0; axis < RILLE_AXES; axis++)
            self->coordinates[set][axis] =
                rille_stage_coordinate(self->stage, set == RILLE_TO_SUM    ? loops[axis]
                                                    : set == RILLE_TO_LOOK ? LOOK
                                                                           : SURVEY);
    rille_stage_bind(self->stage, &self->study.graph, integrand->parameter_count,
                     integrand->parameters, self->known);
    for (int k = 0; k < integrand->parameter_count; k++)
        self->parameters[k] = self->known[integrand->parameters[k]];
}

/* Nodes are lowered afresh for each set of coordinates. */
static void bind_coordinates(builder *self, const rille_ref *coordinates) {
    const rille_integrand *integrand = self->study.integrand;
    const rille_node nodes[] = {integrand->q, integrand->q0, integrand->cos_theta, integrand->phi};
    const size_t count = self->study.graph.node_count;
    memset(self->known, 0, count * sizeof *self->known);
    for (int axis = 0; axis < RILLE_AXES; axis++)
        self->known[nodes[axis]] = (rille_ref_pair){coordinates[axis], 0, true};
    for (int k = 0; k < integrand->parameter_count; k++)
        self->known[integrand->parameters[k]] = self->parameters[k];
    memcpy(self->known + count, self->known, count * sizeof *self->known);
    self->known[count + integrand->q0].re *= -1;
}

static rille_ref_pair lower(builder *self, rille_node node, bool is_mirrored) {
    const rille_graph *graph = &self->study.graph;
    return rille_stage_lower(self->stage, graph,
                             self->known + (is_mirrored ? graph->node_count : 0), node);
}

/* A real node at q0, times a factor, plus the same at -q0. */
static void output_both_signs(builder *self, rille_node node, double factor) {
    rille_stage *stage = self->stage;
    const rille_ref weight = rille_stage_constant(stage, stage->real, rille_scalar_real(factor));
    const rille_ref plus = rille_stage_product(stage, weight, lower(self, node, false).re);
    rille_stage_output(stage, rille_stage_sum(stage, plus, lower(self, node, true).re));
}

static rille_ref add_sizes(rille_stage *stage, rille_ref a, rille_ref b) {
    a = rille_stage_abs(stage, a);
    return rille_stage_sum(stage, a, rille_stage_abs(stage, b));
}

/* A complex divisor is squared if its form says that it can be (see lower.c). That supposes
 * parameters of a usual size, so each item checks it at q = q0 = k + T. This gives NaN if one is
 * too large, else 0. */
static rille_ref check_divisors(builder *self) {
    const rille_graph *graph = &self->study.graph;
    rille_stage *stage = self->stage;
    const rille_ref energy = rille_stage_sum(stage, self->parameters[0].re, self->parameters[1].re);
    const rille_ref one = rille_stage_constant(stage, stage->real, rille_scalar_real(1));
    rille_ref sum = 0;
    bind_coordinates(self, (rille_ref[RILLE_AXES]){energy, energy});
    /* Profiles are of a modest size, and costly. */
    for (int k = 0; k < self->study.integrand->profile_count; k++)
        if (self->study.integrand->profiles[k].kind != RILLE_THERMAL_PROFILE_TABLE)
            self->known[self->study.integrand->profiles[k].value] = (rille_ref_pair){one, 0, true};
    for (rille_node n = 0;
         n < self->study.integrand->graph->node_count && stage->real == RILLE_FLOAT64; n++) {
        if (graph->nodes[n].kind != RILLE_OP_divide || graph->nodes[n].dtype != RILLE_COMPLEX128)
            continue;
        const rille_node divisor = graph->nodes[n].operands[1];
        const rille_ref_pair value = lower(self, divisor, false);
        if (value.im != 0 && rille_size_has_square(self->known[divisor].size))
            sum = rille_stage_sum(stage, sum, add_sizes(stage, value.re, value.im));
    }
    if (sum == 0) return 0;
    const rille_dtype reals[] = {RILLE_FLOAT64, RILLE_FLOAT64};
    const rille_ref limit = rille_stage_constant(stage, RILLE_FLOAT64,
                                                 rille_scalar_real(pow(10, RILLE_SQUARE_DECADES))),
                    is_large = rille_stage_step(stage, (rille_step){RILLE_OP_gt, RILLE_BOOL, 2},
                                                (rille_ref[]){sum, limit}, reals);
    return rille_stage_step(
        stage, (rille_step){RILLE_OP_where, RILLE_FLOAT64, 3},
        (rille_ref[]){is_large, rille_stage_constant(stage, RILLE_FLOAT64, rille_scalar_real(NAN)),
                      0},
        (rille_dtype[]){RILLE_BOOL, RILLE_FLOAT64, RILLE_FLOAT64});
}

static void output_lookouts(builder *self, rille_lookouts lookouts) {
    bind_coordinates(self, self->coordinates[RILLE_TO_LOOK]);
    rille_stage_output(self->stage, lower(self, lookouts.core_width, false).re);
    output_both_signs(self, lookouts.signature, sqrt(3));
    output_both_signs(self, lookouts.contour, 1);
    output_both_signs(self, self->study.clash, 1);
    bind_coordinates(self, self->coordinates[RILLE_TO_SURVEY]);
    output_both_signs(self, lookouts.landscape, 1);
}

/* Gives whether the output is complex. */
static bool output_components(builder *self, rille_loop_job *job, rille_node value,
                              rille_node constant_term) {
    rille_stage *stage = self->stage;
    const rille_ref_pair constant = lower(self, constant_term, false),
                         plus = lower(self, value, false), minus = lower(self, value, true);
    const rille_ref re = rille_stage_sum(stage, plus.re, minus.re),
                    im = rille_stage_sum(stage, plus.im, minus.im);
    rille_ref size = job->is_adaptive ? add_sizes(stage, plus.re, minus.re) : 0;
    if (job->is_adaptive && im != 0)
        size = rille_stage_sum(stage, size, add_sizes(stage, plus.im, minus.im));
    const bool is_complex = im != 0 || constant.im != 0;
    for (int part = 0; part <= is_complex && ++job->components <= RILLE_MOST_COMPONENTS; part++) {
        rille_stage_output(
            stage, rille_stage_sum(stage, part ? constant.im : constant.re, self->overflow));
        rille_stage_output(stage, part ? im : re);
        rille_stage_output(stage, size);
    }
    return is_complex;
}

static int level_of_loops(int loops) {
    if (loops == MERGED) return RILLE_PER_MERGED_NODE;
    if (loops >= LOOK) return loops == LOOK ? RILLE_PER_LOOK : RILLE_PER_SURVEY;
    if (loops & FREQUENCY) return loops == FREQUENCY ? RILLE_PER_FREQUENCY : RILLE_PER_NODE;
    if (loops & ANGLE) return RILLE_PER_ANGLE;
    return loops ? RILLE_PER_RADIUS : RILLE_PER_ITEM;
}

/* With too many values of the frequency alone, each node computes its own. */
static void arrange_levels(rille_stage *stage) {
    int level_of[RILLE_LOOP_SETS];
    for (int loops = 0; loops < RILLE_LOOP_SETS; loops++) level_of[loops] = level_of_loops(loops);
    for (rille_step *step = stage->steps; step < stage->steps + stage->step_count; step++)
        if (step->loops == SURVEY && step->kind == RILLE_OP_log && step->dtype == RILLE_FLOAT64)
            step->slot = RILLE_ROUGH_FUNCTION;
    rille_stage_arrange(stage, level_of, RILLE_PER_FREQUENCY);
    if (stage->spread_count <= MOST_SPREAD) return;
    for (int s = RILLE_AXES; s < stage->step_count; s++)
        if (stage->steps[s].loops == FREQUENCY) stage->steps[s].loops |= RADIUS;
    rille_stage_arrange(stage, level_of, RILLE_PER_FREQUENCY);
}

static rille_status check_outputs(const rille_integrator *loop, rille_error *err) {
    const rille_stage *stage = &loop->stage;
    if (loop->job.components > RILLE_MOST_COMPONENTS)
        return RILLE_INVALID(
            err, "there are at most %d results and derivatives; a complex one counts twice",
            RILLE_MOST_COMPONENTS);
    for (int k = RILLE_FIRST_BREAK; k < stage->output_count; k++) {
        const bool is_fixed =
            k < RILLE_SIGNATURE ||
            (k >= RILLE_FIRST_COMPONENT &&
             (k - RILLE_FIRST_COMPONENT) % RILLE_OUTPUTS_EACH == RILLE_CONSTANT_OF);
        const int loops = stage->steps[stage->outputs[k]].loops;
        if (is_fixed ? loops != 0 : loop->opts.angles == 0 && (loops & ANGLE))
            return RILLE_INVALID(
                err,
                "constants and breaks depend on no momentum, and angles need the option 'angles'");
    }
    return RILLE_OK;
}

/* The nodes that become the stage's outputs. */
typedef struct {
    rille_node measure, values[RILLE_THERMAL_MAX_OUTPUTS], constants[RILLE_THERMAL_MAX_OUTPUTS];
    rille_lookouts lookouts;
} outputs;

/* Where all rules are fixed nothing looks for features, but derivatives still follow the edges. */
static rille_status extend_graph(rille_study *study, rille_integrator *loop, outputs *out,
                                 rille_error *err) {
    const rille_integrand *integrand = study->integrand;
    rille_loop_job *job = &loop->job;
    RILLE_TRY(rille_graph_extend(&study->graph, integrand->graph, err));
    const rille_node zero = rille_graph_literal(&study->graph, 0);
    out->measure = measure_of(&study->graph, integrand->q, loop->opts.dimension);
    if (job->is_adaptive || integrand->order > 0) rille_study_features(study);
    if (study->tests_frequency)
        return RILLE_INVALID(err, "rounding would spoil eq between q0 and a number that is not 0; "
                                  "pick a mode with rille.lt(rille.abs(q0 - p0), T)");
    loop->output_count = rille_study_outputs(
        study, loop->opts.dimension, job->is_open ? 0 : job->extent, out->values, out->constants);
    out->lookouts = rille_study_lookouts(study, job);
    if (!job->is_adaptive)
        out->lookouts = (rille_lookouts){zero, zero, zero, zero}, study->clash = zero;
    return rille_graph_status(&study->graph, err);
}

static rille_status build(builder *self, rille_integrator *loop, rille_error *err) {
    const rille_integrand *integrand = self->study.integrand;
    outputs out;
    RILLE_TRY(extend_graph(&self->study, loop, &out, err));
    RILLE_TRY(RILLE_ALLOCATE((int64_t)2 * self->study.graph.node_count, &self->known, err));
    bind_inputs(self);
    bind_coordinates(self, self->coordinates[RILLE_TO_SUM]);
    rille_stage_output(self->stage, lower(self, out.measure, false).re);
    for (int k = 0; k < RILLE_MOST_BREAKS; k++)
        rille_stage_output(self->stage, k < integrand->break_count
                                            ? lower(self, integrand->breaks[k], false).re
                                            : 0);
    output_lookouts(self, out.lookouts);
    rille_stage_output(self->stage, 0); /* for merge_value */
    self->overflow = check_divisors(self);
    bind_coordinates(self, self->coordinates[RILLE_TO_SUM]);
    for (int k = 0; k < loop->output_count; k++)
        loop->is_complex[k] = output_components(self, &loop->job, out.values[k], out.constants[k]);
    return self->stage->status;
}

/* Several components would share their reciprocals anyway, and the adaptive rule needs f(q0) and
 * f(-q0) apart. */
static void merge_value(rille_integrator *loop) {
    rille_stage *stage = &loop->stage;
    if (loop->job.is_adaptive || loop->job.components != 1) return;
    const rille_ref merged = rille_stage_merge_fractions(
        stage, stage->outputs[RILLE_OUTPUT(RILLE_VALUE_OF, 0)], FREQUENCY, MERGED);
    loop->job.is_merged = merged != 0;
    if (merged != 0) rille_stage_set_output(stage, RILLE_MERGED_VALUE, merged);
}

rille_status rille_integrator_program(rille_integrator *self, const rille_integrand *integrand,
                                      rille_error *err) {
    rille_stage *stage = &self->stage;
    RILLE_SCRATCH builder *own = NULL;
    RILLE_TRY(RILLE_ALLOCATE(1, &own, err));
    own->study.integrand = integrand, own->stage = stage;
    const rille_status status = build(own, self, err);
    rille_study_clear(&own->study);
    free(own->known);
    RILLE_TRY(status);
    RILLE_TRY(check_outputs(self, err));
    merge_value(self);
    RILLE_TRY(rille_stage_finish(stage));
    arrange_levels(stage);
    memcpy(self->job.words, stage->words, stage->word_count * sizeof *stage->words);
    return rille_runner_plan(&self->runner, stage,
                             self->job.is_adaptive ? RILLE_TILE : RILLE_LOOP_LANES, err);
}

#define KNOWN_FORMAT(name) "#define known_" #name " %d\n"
#define KNOWN_VALUE(name) self->job.name,

rille_status rille_integrator_source(const rille_integrator *self, char **out, rille_error *err) {
    char ending[1024];
    int inner = 0;
    for (int s = 0; s < self->stage.step_count; s++)
        inner += rille_stage_level(&self->stage, s) == RILLE_PER_NODE;
    const bool is_adaptive = self->job.is_adaptive;
    /* A short inner loop gains more by 32 warps on a processor than by over 64 registers each. */
    const int unrolled = is_adaptive || inner > 60 ? 1 : 2,
              blocks = is_adaptive || inner + 4 * self->job.components > 34 ? 1 : 8;
    snprintf(ending, sizeof ending,
             RILLE_EACH_KNOWN(KNOWN_FORMAT) "#define RILLE_MOST_COMPONENTS %d\n"
                                            "#define UNROLLED %d\n#define MOST_WARPS %d\n"
                                            "#define FEWEST_BLOCKS %d\n"
                                            "#include \"thermal/loop_kernel.cuh\"\n",
             RILLE_EACH_KNOWN(KNOWN_VALUE) self->job.components, unrolled,
             is_adaptive ? 1 : RILLE_LOOP_WARPS, blocks);
    return rille_source_stage(&self->stage, ending, out, err);
}
