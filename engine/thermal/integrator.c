/* Making an integrator: its stage, its rules and its kernel. */
#include "expr/source.h"
#include "thermal/loop.h"
#include <float.h>
#include <stdlib.h>

enum { RADIUS = 1, ANGLE = 2, FREQUENCY = 4 }; /* the loops */
enum { MOST_SPREAD = 9 }; /* as many complex values fit a block's shared memory */

rille_loop_opts rille_loop_defaults(void) { return (rille_loop_opts){4, 1, .tolerance = 1e-10}; }

static double rounding_of(rille_dtype real) {
    return 64 * (real == RILLE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
}

rille_status rille_loop_check(const rille_loop_opts *opts, rille_dtype real, rille_error *err) {
    const double rounding = rounding_of(real);
    const int counts[] = {opts->radial, opts->frequencies, opts->theta_nodes, opts->phi_nodes};
    if (!(opts->dimension >= 2 && opts->dimension <= 100))
        return RILLE_INVALID(err, "d must be from 2 to 100, not %g", opts->dimension);
    if (!(opts->x_extent > 0))
        return RILLE_INVALID(err, "x_extent must be positive, not %g", opts->x_extent);
    if (opts->angles < 0 || opts->angles > 2)
        return RILLE_INVALID(err, "angles must be 0, 1 or 2, not %d", opts->angles);
    if (!(opts->tolerance >= 4 * rounding && opts->tolerance < 1))
        return RILLE_INVALID(err, "in this precision, tolerance must be from %.1g to 1, not %g",
                             4.2 * rounding, opts->tolerance);
    if (!(opts->low >= 0 && opts->low <= opts->high && isfinite(opts->high)))
        return RILLE_INVALID(err, "a window is {low, high}, with 0 <= low <= high");
    if (opts->rule == RILLE_FINITE_RULE && isinf(opts->x_extent))
        return RILLE_INVALID(err, "the finite rule needs a finite x_extent");
    for (int k = 0; k < RILLE_COUNT_OF(counts); k++)
        if (counts[k] < 0 || counts[k] > RILLE_MOST_NODES)
            return RILLE_INVALID(err, "a rule has from 1 to %d nodes, not %d", RILLE_MOST_NODES,
                                 counts[k]);
    return RILLE_OK;
}

/* C_d q^(d - 2), over the 2 pi that the frequencies' weights carry. */
static rille_node measure_of(const rille_integrand *integrand, double dimension) {
    rille_graph *graph = integrand->graph;
    const double space = dimension - 1, factor = 2 * pow(RILLE_PI, space / 2) / tgamma(space / 2) /
                                                 pow(2 * RILLE_PI, dimension);
    const rille_node power =
        RILLE_APPLY(graph, power, integrand->q, rille_graph_literal(graph, dimension - 2));
    return RILLE_APPLY(graph, multiply, power, rille_graph_literal(graph, factor));
}

/* The nodes as they are for q0 and for -q0. */
typedef struct {
    rille_ref_pair at[2][RILLE_GRAPH_MAX_NODES];
} both_signs;

static void bind_inputs(rille_stage *stage, const rille_integrand *integrand, both_signs *known) {
    const rille_node coordinates[] = {integrand->q, integrand->q0, integrand->cos_theta,
                                      integrand->phi};
    const int loops[] = {RADIUS, FREQUENCY, ANGLE, ANGLE};
    for (int k = 0; k < RILLE_COUNT_OF(loops); k++)
        known->at[0][coordinates[k]] =
            (rille_ref_pair){rille_stage_coordinate(stage, loops[k]), 0, true};
    rille_stage_bind(stage, integrand->graph, integrand->parameter_count, integrand->parameters,
                     known->at[0]);
    memcpy(known->at[1], known->at[0], integrand->graph->node_count * sizeof **known->at);
    known->at[1][integrand->q0].re *= -1;
}

static rille_ref add_sizes(rille_stage *stage, rille_ref a, rille_ref b) {
    a = rille_stage_abs(stage, a);
    return rille_stage_sum(stage, a, rille_stage_abs(stage, b));
}

static void add_output(rille_integrator *self, const rille_integrand *integrand, both_signs *known,
                       int k) {
    rille_stage *stage = &self->stage;
    const rille_ref_pair constant = rille_stage_lower(stage, integrand->graph, known->at[0],
                                                      integrand->constants[k]),
                         plus = rille_stage_lower(stage, integrand->graph, known->at[0],
                                                  integrand->values[k]),
                         minus = rille_stage_lower(stage, integrand->graph, known->at[1],
                                                   integrand->values[k]);
    const rille_ref re = rille_stage_sum(stage, plus.re, minus.re),
                    im = rille_stage_sum(stage, plus.im, minus.im);
    rille_ref size = self->job.is_adaptive ? add_sizes(stage, plus.re, minus.re) : 0;
    if (self->job.is_adaptive && im != 0)
        size = rille_stage_sum(stage, size, add_sizes(stage, plus.im, minus.im));
    self->is_complex[k] = im != 0 || constant.im != 0;
    for (int part = 0; part <= self->is_complex[k]; part++, self->job.components++) {
        rille_stage_output(stage, part ? constant.im : constant.re);
        rille_stage_output(stage, part ? im : re);
        rille_stage_output(stage, size);
    }
}

/* With too many values of the frequency alone, each node computes its own. */
static void arrange_levels(rille_stage *stage) {
    int level_of[RILLE_LOOP_SETS];
    for (int loops = 0; loops < RILLE_LOOP_SETS; loops++)
        level_of[loops] = loops == FREQUENCY  ? RILLE_PER_FREQUENCY
                          : loops & FREQUENCY ? RILLE_PER_NODE
                          : loops & ANGLE     ? RILLE_PER_ANGLE
                          : loops             ? RILLE_PER_RADIUS
                                              : RILLE_PER_ITEM;
    rille_stage_arrange(stage, level_of, RILLE_PER_FREQUENCY);
    if (stage->spread_count <= MOST_SPREAD) return;
    for (int s = RILLE_AT_PHI + 1; s < stage->step_count; s++)
        if (stage->steps[s].loops == FREQUENCY) stage->steps[s].loops |= RADIUS;
    rille_stage_arrange(stage, level_of, RILLE_PER_FREQUENCY);
}

static rille_status check_outputs(const rille_integrator *self, rille_error *err) {
    const rille_stage *stage = &self->stage;
    if (self->job.components > RILLE_MOST_COMPONENTS)
        return RILLE_INVALID(
            err, "there are at most %d results and derivatives; a complex one counts twice",
            RILLE_MOST_COMPONENTS);
    for (int k = 1; k < stage->output_count; k++) {
        const bool is_fixed = k < RILLE_FIRST_COMPONENT ||
                              (k - RILLE_FIRST_COMPONENT) % RILLE_OUTPUTS_EACH == RILLE_CONSTANT_OF;
        const int loops = stage->steps[stage->outputs[k]].loops;
        if (is_fixed ? loops != 0 : self->opts.angles == 0 && (loops & ANGLE))
            return RILLE_INVALID(
                err,
                "constants and breaks depend on no momentum, and angles need the option 'angles'");
    }
    return RILLE_OK;
}

static rille_status build_stage(rille_integrator *self, const rille_integrand *integrand,
                                rille_error *err) {
    rille_stage *stage = &self->stage;
    rille_graph *graph = integrand->graph;
    RILLE_SCRATCH both_signs *known = NULL;
    const rille_node measure = measure_of(integrand, self->opts.dimension);
    RILLE_TRY(rille_graph_status(graph, err));
    RILLE_TRY(rille_host_allocate(1, sizeof *known, &known, err));
    bind_inputs(stage, integrand, known);
    rille_stage_output(stage, rille_stage_lower(stage, graph, known->at[0], measure).re);
    for (int k = 0; k < RILLE_MOST_BREAKS; k++)
        rille_stage_output(
            stage, k < integrand->break_count
                       ? rille_stage_lower(stage, graph, known->at[0], integrand->breaks[k]).re
                       : 0);
    for (int k = 0; k < integrand->output_count && self->job.components <= RILLE_MOST_COMPONENTS;
         k++)
        add_output(self, integrand, known, k);
    RILLE_TRY(stage->status);
    RILLE_TRY(check_outputs(self, err));
    RILLE_TRY(rille_stage_finish(stage));
    arrange_levels(stage);
    memcpy(self->job.words, stage->words, stage->word_count * sizeof *stage->words);
    return rille_runner_plan(&self->runner, stage,
                             self->job.is_adaptive ? RILLE_TILE : RILLE_LOOP_LANES, err);
}

rille_status rille_integrator_source(const rille_integrator *self, char **out, rille_error *err) {
    char ending[320];
    int inner = 0;
    for (int s = 0; s < self->stage.step_count; s++)
        inner += rille_stage_level(&self->stage, s) == RILLE_PER_NODE;
    snprintf(ending, sizeof ending,
             "#define RILLE_MOST_COMPONENTS %d\n#define IS_ADAPTIVE %d\n#define HAS_ANGLES "
             "%d\n#define BREAKS %d\n"
             "#define IS_ENDLESS %d\n#define UNROLLED %d\n#define BLOCK_WARPS %d\n#include "
             "\"thermal/loop_kernel.cuh\"\n",
             self->job.components, self->job.is_adaptive, self->opts.angles > 0, self->job.breaks,
             self->job.is_endless, self->job.is_adaptive || inner > 60 ? 1 : 2, RILLE_LOOP_WARPS);
    return rille_source_stage(&self->stage, ending, out, err);
}

static rille_status check_integrand(rille_integrator *self, const rille_integrand *integrand,
                                    rille_error *err) {
    rille_graph *graph = integrand->graph;
    if (integrand->parameter_count < 2 || integrand->output_count < 1 ||
        integrand->output_count > RILLE_THERMAL_MAX_OUTPUTS ||
        integrand->break_count > RILLE_MOST_BREAKS)
        return RILLE_INVALID(
            err,
            "an integrand has k and T, from 1 to %d results and derivatives, and at most %d breaks",
            RILLE_THERMAL_MAX_OUTPUTS, RILLE_MOST_BREAKS);
    rille_graph_usable(
        graph, 4,
        (rille_node[]){integrand->q, integrand->q0, integrand->cos_theta, integrand->phi});
    rille_graph_usable(graph, integrand->output_count, integrand->values);
    rille_graph_usable(graph, integrand->output_count, integrand->constants);
    rille_graph_usable(graph, integrand->break_count, integrand->breaks);
    RILLE_TRY(rille_signature_read(&self->signature, graph, integrand->parameter_count,
                                   integrand->parameters, err));
    self->stage.real = rille_graph_dtype(graph, integrand->q);
    if (rille_dtype_kind(self->stage.real) != RILLE_REAL || self->signature.is_complex[0] ||
        self->signature.is_complex[1])
        return RILLE_INVALID(err, "the momenta, k and T must be real");
    return RILLE_OK;
}

static rille_status start(rille_integrator *self, const rille_integrand *integrand,
                          rille_error *err) {
    const rille_loop_opts *opts = &self->opts;
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(self->arena.context);
    RILLE_SCRATCH char *source = NULL;
    self->stage.context = self->arena.context, self->stage.err = err;
    RILLE_TRY(check_integrand(self, integrand, err));
    self->job = (rille_loop_job){.breaks = integrand->break_count,
                                 .is_adaptive = opts->rule == RILLE_ADAPTIVE_RULE,
                                 .is_fermionic = opts->is_fermionic,
                                 .is_endless = isinf(opts->x_extent),
                                 .extent = sqrt(opts->x_extent),
                                 .heaviest = opts->high,
                                 .tolerance = opts->tolerance,
                                 .budget = opts->most_nodes > 0 ? opts->most_nodes
                                           : opts->angles       ? 3e8
                                                                : 3e7,
                                 .rounding = rounding_of(self->stage.real)};
    RILLE_TRY(rille_loop_check(opts, self->stage.real, err));
    RILLE_TRY(build_stage(self, integrand, err));
    RILLE_TRY(rille_table_fill(&self->table, opts, &self->job, err));
    self->job.nodes = self->table.nodes;
    if (!gpu) return RILLE_OK;
    RILLE_TRY(
        RILLE_KEEP(&self->arena, self->table.nodes, self->table.count, &self->job.nodes, err));
    RILLE_TRY(rille_integrator_source(self, &source, err));
    return gpu->load(self->arena.context, source, &self->kernel, err);
}

rille_status rille_integrator_create(const rille_integrand *integrand, const rille_loop_opts *opts,
                                     rille_context *context, rille_integrator **out,
                                     rille_error *err) {
    rille_integrator *self;
    RILLE_TRY(rille_host_allocate(1, sizeof *self, &self, err));
    self->references = 1, self->opts = *opts;
    self->arena.context = rille_context_retain(context);
    const rille_status status = start(self, integrand, err);
    if (status == RILLE_OK)
        *out = self;
    else
        rille_integrator_release(self);
    return status;
}

void rille_integrator_release(rille_integrator *self) {
    if (!self || __atomic_sub_fetch(&self->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    rille_stage_clear(&self->stage);
    rille_runner_clear(&self->runner);
    rille_table_clear(&self->table);
    rille_arena_clear(&self->arena);
    rille_context_release(self->arena.context);
    free(self);
}

bool rille_integrator_is_complex(const rille_integrator *self, int output) {
    return self->is_complex[output];
}
