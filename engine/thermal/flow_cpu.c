/* Flows on the CPU. A thread takes an item, and its vectors run along the nodes. */
#include "expr/runner.h"
#include "thermal/flow.h"
#include <omp.h>

typedef struct {
    const rille_flow_job *job;
    int64_t item;
    const rille_runner *runner;
    char *registers;
    rille_flow_vectors v;
} rille_team;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define RILLE_EACH_NODE(i, team) for (int i = 0, last_ = (team)->job->cells; i <= last_; i++)
#define RILLE_MEET()

static void rille_team_set(rille_team *team, int coordinate, int i, double value) {
    ((double *)(team->registers + (int64_t)coordinate * team->runner->coordinate_bytes))[i] = value;
}

static void rille_team_run(rille_team *team, int level) {
    rille_runner_run(team->runner, level, team->registers, team->job->words, team->item,
                     team->runner->lanes);
}

static double rille_team_output(const rille_team *team, int k, int i) {
    return ((const double *)(team->registers + team->runner->outputs[k]))[i];
}

static double rille_team_largest(RILLE_UNUSED rille_team *team, double own) { return own; }
static bool rille_team_leads(RILLE_UNUSED const rille_team *team) { return true; }
static bool rille_team_is_stopped(RILLE_UNUSED const rille_team *team) {
    return rille_interrupt_pending();
}
static void rille_team_fail(const rille_team *team) {
    __atomic_store_n(team->job->has_failed, true, __ATOMIC_RELAXED);
}

static void rille_team_solve(rille_team *team) {
    const rille_flow_vectors v = team->v;
    const int last = team->job->cells;
    for (int i = 1; i <= last; i++) {
        const double scale = 1 / (1 - v.lower[i] * v.upper[i - 1]);
        v.upper[i] *= scale;
        v.right_side[i] = scale * (v.right_side[i] - v.lower[i] * v.right_side[i - 1]);
    }
    for (int i = last; i > 0; i--) v.right_side[i - 1] -= v.upper[i - 1] * v.right_side[i];
}

#include "thermal/stepper.h"

rille_status rille_flow_run_cpu(const rille_stage *stage, const rille_flow_job *job, int64_t count,
                                rille_error *err) {
    __attribute__((cleanup(rille_runner_clear))) rille_runner runner = {0};
    RILLE_TRY(rille_runner_plan(&runner, stage, job->cells + 1, err));
    const int threads = (int)rille_smaller(omp_get_max_threads(), count);
    const int64_t bytes = runner.bytes + (int64_t)RILLE_FLOW_VECTORS * runner.coordinate_bytes;
    RILLE_SCRATCH void *block = NULL;
    char *memory;
    RILLE_TRY(rille_runner_memory(threads * bytes, &block, &memory, err));
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
    for (int64_t k = 0; k < count; k++) {
        char *own = memory + omp_get_thread_num() * bytes;
        rille_flow_item(
            &(rille_team){job, job->first_item + k, &runner, own,
                          rille_flow_vectors_in((double *)(own + runner.bytes), runner.lanes)});
    }
    return RILLE_OK;
}
