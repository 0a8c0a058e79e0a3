/* Making an integrator: checking its integrand, and setting up its job. In d dimensions it finds
 *
 *     constant(k, p) + C_d (the integral of q^(d - 2) T sum_n f(q, q0_n, k, p) dq),
 *
 * where C_d is the area of the unit sphere in d - 1 dimensions, over (2 pi)^(d - 1). */
#include "thermal/loop.h"
#include <float.h>
#include <stdlib.h>

/* With no cutoff and no regulator, the first shell ends a little beyond k, where no Fermi surface
 * is likely to lie. A cutoff that is not much further is reached in one shell. */
#define FIRST_SHELL 1.3713
#define WIDEST_SHELL 16.0

double rille_loop_rounding(rille_dtype real) {
    return 64 * (real == RILLE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
}

static rille_status check_derivatives(rille_integrator *self, const rille_integrand *integrand,
                                      rille_error *err) {
    const int64_t count = integrand->order > 0 ? integrand->by_count : 0,
                  pairs = integrand->order == 2 ? count * (count + 1) / 2 : 0;
    if (integrand->order < 0 || integrand->order > 2 || count < 0)
        return RILLE_INVALID(err, "derivatives are of order 0, 1 or 2, not %d", integrand->order);
    if (count > RILLE_THERMAL_MAX_OUTPUTS ||
        (1 + count + pairs) * integrand->output_count > RILLE_THERMAL_MAX_OUTPUTS)
        return RILLE_INVALID(err, "there are at most %d results and derivatives",
                             RILLE_THERMAL_MAX_OUTPUTS);
    for (int k = 0; k < count; k++) {
        if (integrand->by[k] < 0 || integrand->by[k] >= integrand->parameter_count)
            return RILLE_INVALID(err, "there is no parameter %d to differentiate by",
                                 integrand->by[k] + 1);
        if (integrand->by[k] == 1) self->job.order_in_temperature = (uint8_t)integrand->order;
    }
    return RILLE_OK;
}

static rille_status check_integrand(rille_integrator *self, const rille_integrand *integrand,
                                    rille_error *err) {
    rille_graph *graph = integrand->graph;
    if (integrand->parameter_count < 2 || integrand->output_count < 1 ||
        integrand->break_count > RILLE_MOST_BREAKS)
        return RILLE_INVALID(err,
                             "an integrand has k and T, one result or more, and at most %d breaks",
                             RILLE_MOST_BREAKS);
    RILLE_TRY(check_derivatives(self, integrand, err));
    for (int k = 0; k < integrand->profile_count; k++)
        rille_graph_usable(graph, 3,
                           (rille_node[]){integrand->profiles[k].value,
                                          integrand->profiles[k].argument,
                                          integrand->profiles[k].position});
    rille_graph_usable(
        graph, 4,
        (rille_node[]){integrand->q, integrand->q0, integrand->cos_theta, integrand->phi});
    rille_graph_usable(graph, integrand->output_count, integrand->values);
    rille_graph_usable(graph, integrand->output_count, integrand->constants);
    rille_graph_usable(graph, integrand->break_count, integrand->breaks);
    RILLE_TRY(rille_signature_read(&self->signature, graph, integrand->parameter_count,
                                   integrand->parameters, err));
    self->stage.real = rille_graph_dtype(graph, integrand->q);
    if (rille_dtype_kind(self->stage.real) != RILLE_KIND_REAL || self->signature.is_complex[0] ||
        self->signature.is_complex[1])
        return RILLE_INVALID(err, "the momenta, k and T must be real");
    if (self->stage.real == self->opts.real) return RILLE_OK;
    return RILLE_INVALID(err, "the momenta are %s; give that as the option 'dtype'",
                         rille_dtype_name(self->stage.real));
}

/* In two dimensions the sphere is two points, and in three so is what phi runs over. */
static void choose_axes(rille_integrator *self) {
    const rille_loop_opts *opts = &self->opts;
    rille_loop_job *job = &self->job;
    const bool has_theta = opts->angles >= 1 && opts->dimension > 2,
               has_phi = opts->angles == 2 && opts->dimension > 3;
    job->angle_count = opts->angles, job->is_polar = opts->dimension != 4;
    job->has_fixed_radii = opts->radial > 0,
    job->has_fixed_frequencies = opts->rule != RILLE_ADAPTIVE_RULE;
    job->adapts_theta = has_theta && opts->theta_nodes == 0,
    job->adapts_phi = has_phi && opts->phi_nodes == 0;
    job->is_adaptive = !job->has_fixed_radii || !job->has_fixed_frequencies || job->adapts_theta ||
                       job->adapts_phi || opts->x_extent == 0;
    self->is_fixed = job->has_fixed_radii || job->has_fixed_frequencies ||
                     has_theta != job->adapts_theta || has_phi != job->adapts_phi;
}

/* The finite rule ends where the regulators do, so from here on the options have that extent. */
static rille_status choose_range(rille_integrator *self, double regulated, rille_error *err) {
    rille_loop_opts *opts = &self->opts;
    rille_loop_job *job = &self->job;
    job->is_open = opts->x_extent == 0 || isinf(opts->x_extent);
    if (opts->rule == RILLE_FINITE_RULE && job->is_open && !(opts->x_extent == 0 && regulated > 0))
        return RILLE_INVALID(err,
                             "the finite rule needs a finite x_extent, or a built-in regulator");
    if (job->is_open) opts->x_extent = regulated > 0 ? regulated : 1;
    job->extent = job->first_shell = sqrt(opts->x_extent);
    if (!job->has_fixed_radii && (job->is_open ? !(regulated > 0) : job->extent > WIDEST_SHELL))
        job->first_shell = FIRST_SHELL;
    return RILLE_OK;
}

static rille_status plan_job(rille_integrator *self, const rille_integrand *integrand,
                             rille_error *err) {
    const rille_loop_opts *opts = &self->opts;
    rille_loop_job *job = &self->job;
    job->breaks = integrand->break_count, job->is_fermionic = opts->is_fermionic;
    job->heaviest = opts->high, job->tolerance = opts->tolerance;
    job->budget = opts->most_nodes;
    job->rounding = rille_loop_rounding(self->stage.real), job->finest = pow(job->rounding, 0.75);
    job->least_scale = pow(self->stage.real == RILLE_FLOAT32 ? FLT_MIN : DBL_MIN,
                           1 / fmax(opts->dimension - 2, 4));
    choose_axes(self);
    return choose_range(self, integrand->x_extent, err);
}

static rille_status start(rille_integrator *self, const rille_integrand *integrand,
                          rille_error *err) {
    const rille_loop_opts *opts = &self->opts;
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(self->arena.context);
    RILLE_SCRATCH char *source = NULL;
    self->stage.context = self->arena.context, self->stage.err = err;
    RILLE_TRY(check_integrand(self, integrand, err));
    RILLE_TRY(plan_job(self, integrand, err));
    RILLE_TRY(rille_integrator_program(self, integrand, err));
    RILLE_TRY(rille_table_fill(&self->table, opts, &self->job, err));
    self->job.nodes = self->table.nodes;
    if (!gpu) return RILLE_OK;
    RILLE_TRY(
        RILLE_KEEP(&self->arena, self->table.nodes, self->table.count, &self->job.nodes, err));
    RILLE_TRY(rille_integrator_source(self, &source, err));
    return gpu->load(self->arena.context, source, &self->kernel, err);
}

rille_status rille_integrator_create(const rille_integrand *integrand, rille_context *context,
                                     const rille_options *options, rille_integrator **out,
                                     rille_error *err) {
    rille_integrator *self;
    rille_loop_opts opts;
    RILLE_TRY(rille_loop_read(options, &opts, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    self->references = 1, self->opts = opts;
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

bool rille_integrator_is_fixed(const rille_integrator *self) { return self->is_fixed; }
int rille_integrator_outputs(const rille_integrator *self) { return self->output_count; }

bool rille_integrator_is_complex(const rille_integrator *self, int output) {
    return self->is_complex[output];
}
