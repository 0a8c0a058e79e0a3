/* Taking a batch through an integrator, at once or as a request. */
#include "core/background.h"
#include "core/hash.h"
#include "thermal/loop.h"
#include <stdlib.h>

struct rille_request {
    rille_errand errand; /* on the CPU */
    rille_integrator *loop;
    rille_batch batch;
    rille_rule_table chosen; /* the rules that depend on an item's k and T */
    bool is_running, is_cancelled;
    rille_status status; /* of the errand, with its message */
    rille_error error;
    rille_loop_job job;
};

static rille_status read_parameter(const rille_request *self, const uint64_t *words, double *values,
                                   rille_error *err) {
    const double *given;
    memcpy(&given, words, sizeof given);
    if (given)
        return rille_batch_read(&self->batch, values, given,
                                self->batch.items * (int64_t)sizeof *values, err);
    for (int64_t k = 0; k < self->batch.items; k++) values[k] = rille_parameter(words, 0);
    return RILLE_OK;
}

typedef struct {
    rille_matsubara_opts opts;
    rille_rule_place place; /* in the request's table of chosen rules */
} known_rule;

enum { RECENT_RULES = 64, MOST_SHARED_ITEMS = 400, ITEMS_ON_PROCESSOR = 1024 };

static rille_status choose_rule(rille_request *self, known_rule *recent, double k,
                                double temperature, rille_rule_choice *choice, rille_error *err) {
    known_rule own;
    if (!(rille_is_usable_scale(&self->job, k) && temperature >= 0 && isfinite(k + temperature)))
        return RILLE_OK;
    choice->scale = rille_choose_matsubara(&self->loop->opts, k, temperature, &own.opts);
    const double key[] = {own.opts.temperature, own.opts.low, own.opts.high};
    known_rule *entry = &recent[rille_hash(RILLE_HASH_START, key, sizeof key) % RECENT_RULES];
    if (entry->opts.temperature != key[0] || entry->opts.low != key[1] ||
        entry->opts.high != key[2]) {
        RILLE_TRY(rille_table_add_matsubara(&self->chosen, &own.opts, &own.place, err));
        *entry = own;
    }
    choice->place = entry->place;
    return rille_interrupt_check(self->loop->arena.context, err);
}

/* Wide and finite rules depend on k and T, and are made on the host. */
static rille_status choose_rules(rille_request *self, rille_error *err) {
    const int64_t items = self->batch.items;
    RILLE_SCRATCH double *scales = NULL;
    RILLE_SCRATCH rille_rule_choice *choices = NULL;
    known_rule recent[RECENT_RULES] = {0};
    RILLE_TRY(RILLE_ALLOCATE(2 * items, &scales, err));
    RILLE_TRY(RILLE_ALLOCATE(items, &choices, err));
    RILLE_TRY(read_parameter(self, self->job.words, scales, err));
    RILLE_TRY(read_parameter(self, self->job.words + 2, scales + items, err));
    for (int64_t k = 0; k < items; k++)
        RILLE_TRY(choose_rule(self, recent, scales[k], scales[items + k], &choices[k], err));
    RILLE_TRY(RILLE_KEEP(&self->batch.arena, self->chosen.nodes, self->chosen.count,
                         &self->job.chosen_nodes, err));
    return RILLE_KEEP(&self->batch.arena, choices, items, &self->job.choices, err);
}

static rille_status prepare(rille_request *self, const rille_operand *operands, bool copies,
                            rille_error *err) {
    const rille_integrator *loop = self->loop;
    const rille_rule_kind rule = loop->opts.rule;
    const int rows =
        loop->job.is_adaptive ? 3 * loop->job.components + 2 : loop->job.components + 1;
    self->job = loop->job;
    RILLE_TRY(rille_batch_open(&self->batch, loop->arena.context, &loop->signature, operands, rows,
                               copies, self->job.words, err));
    self->job.items = self->batch.items;
    self->job.results = self->batch.results, self->job.has_failed = self->batch.has_failed;
    return rule == RILLE_WIDE_RULE || rule == RILLE_FINITE_RULE ? choose_rules(self, err)
                                                                : RILLE_OK;
}

/* A small batch would leave most of the card idle, so there several warps share an item. */
static rille_status launch(rille_request *self, int64_t count, rille_error *err) {
    rille_context *context = self->loop->arena.context;
    const rille_loop_job *job = &self->job;
    const int warps = !job->is_adaptive && job->items <= MOST_SHARED_ITEMS ? RILLE_LOOP_WARPS : 1;
    return rille_thermal_kernels_of(context)->launch(context, self->loop->kernel, count, 32 * warps,
                                                     0, job, err);
}

/* A kernel cannot be stopped, so a long batch goes in parts. */
static rille_status run_on_gpu(rille_request *self, rille_error *err) {
    rille_context *context = self->loop->arena.context;
    rille_loop_job *job = &self->job;
    const int64_t part =
        (int64_t)rille_thermal_kernels_of(context)->processors(context) * ITEMS_ON_PROCESSOR;
    for (; job->items - job->first_item > part; job->first_item += part) {
        RILLE_TRY(launch(self, part, err));
        RILLE_TRY(rille_context_sync(context, err));
        RILLE_TRY(rille_progress_report(self->loop->arena.context, "integrating",
                                        job->first_item + part, job->items, err));
    }
    RILLE_TRY(launch(self, job->items - job->first_item, err));
    RILLE_TRY(rille_batch_wait(&self->batch, err));
    return job->first_item > 0 ? rille_progress_report(self->loop->arena.context, "integrating",
                                                       job->items, job->items, err)
                               : RILLE_OK;
}

static rille_status collect(rille_request *self, rille_batch_result *result, rille_error *err) {
    RILLE_TRY(
        rille_loop_diagnose(self->loop, &self->batch, &self->job, &self->chosen, result, err));
    return rille_batch_finish(&self->batch, result, err);
}

static void clear(rille_request *self) {
    rille_batch_clear(&self->batch);
    rille_table_clear(&self->chosen);
    rille_integrator_release(self->loop);
}

static rille_integrator *retain(rille_integrator *loop) {
    __atomic_add_fetch(&loop->references, 1, __ATOMIC_RELAXED);
    return loop;
}

/* With more nodes than a fixed rule without angles has, a result that is declined would be dear. */
static bool is_brief(const rille_request *self) {
    return self->batch.is_mailed && !self->job.is_adaptive && self->job.angle_count == 0;
}

rille_status rille_integrate_table(rille_integrator *loop, const rille_operand *operands,
                                   const rille_interlude *interlude, rille_batch_result *result,
                                   rille_error *err) {
    __attribute__((cleanup(clear))) rille_request self = {.loop = retain(loop)};
    RILLE_TRY(prepare(&self, operands, false, err));
    if (is_brief(&self)) RILLE_TRY(launch(&self, self.job.items, err));
    const bool is_wanted =
        !interlude || interlude->run(interlude->user, is_brief(&self) ? self.batch.table : NULL);
    if (is_brief(&self))
        RILLE_TRY(rille_batch_wait(&self.batch, err));
    else if (is_wanted)
        RILLE_TRY(loop->kernel ? run_on_gpu(&self, err)
                               : rille_loop_run_cpu(loop, &self.job, NULL, err));
    return is_wanted ? collect(&self, result, err) : RILLE_OK;
}

static void run_errand(rille_errand *errand) {
    rille_request *self = (rille_request *)errand;
    self->status = rille_loop_run_cpu(self->loop, &self->job, &self->is_cancelled, &self->error);
}

static rille_status begin(rille_request *self, const rille_operand *operands, rille_error *err) {
    rille_context *context = self->loop->arena.context;
    RILLE_TRY(prepare(self, operands, true, err));
    self->errand.run = run_errand;
    RILLE_TRY(self->loop->kernel ? launch(self, self->job.items, err)
                                 : rille_errand_send(&self->errand, err));
    self->is_running = true;
    return self->loop->kernel
               ? rille_thermal_kernels_of(context)->seal(context, self->batch.box, err)
               : RILLE_OK;
}

rille_status rille_request_start(rille_integrator *loop, const rille_operand *operands,
                                 rille_request **out, rille_error *err) {
    rille_request *self;
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    self->loop = retain(loop);
    const rille_status status = begin(self, operands, err);
    if (status == RILLE_OK)
        *out = self;
    else
        rille_request_destroy(self);
    return status;
}

bool rille_request_is_ready(rille_request *self) {
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(self->loop->arena.context);
    return gpu ? gpu->is_ready(self->batch.box) : rille_errand_is_done(&self->errand);
}

const rille_integrator *rille_request_integrator(const rille_request *self) { return self->loop; }

rille_status rille_request_table(rille_request *self, rille_batch_result *result,
                                 rille_error *err) {
    rille_context *context = self->loop->arena.context;
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(context);
    RILLE_TRY(gpu ? gpu->wait(context, self->batch.box, err)
                  : rille_errand_wait(context, &self->errand, err));
    if (self->status != RILLE_OK) *err = self->error;
    return self->status != RILLE_OK ? self->status : collect(self, result, err);
}

void rille_request_destroy(rille_request *self) {
    if (!self) return;
    rille_context *context = self->loop->arena.context;
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(context);
    __atomic_store_n(&self->is_cancelled, true, __ATOMIC_RELAXED);
    if (self->is_running && gpu) gpu->wait(context, self->batch.box, &self->error);
    if (self->is_running && !gpu) rille_errand_withdraw(&self->errand);
    clear(self);
    free(self);
}
