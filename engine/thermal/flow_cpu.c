/* Flows on the CPU. A thread takes an item, and its vectors run along the nodes. */
#include "expr/runner.h"
#include "thermal/flow.h"
#include <omp.h>

typedef struct {
    const rille_flow_job *job;
    int64_t item;
    const rille_runner *runner;
    char *registers;            /* the runner's, for this thread */
    double *vectors;            /* RILLE_FLOW_VECTORS of them, with a value for each node */
    rille_flow_findings *found; /* for each run */
    rille_flow_notes *notes;
    bool has_field_features;
    const rille_context *context; /* for its interrupts */
} rille_team;

/* No node writes what another reads, as on a GPU they go at once. The steps' loops are vectorised
 * only if all that they call is inlined, and they are not deep in others. Clang flattens no clone.
 */
#ifdef __clang__
#define INDEPENDENT
#define RILLE_FLOW_HOT static __attribute__((flatten, noinline))
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#define RILLE_FLOW_HOT RILLE_VECTORISED static __attribute__((flatten, noinline))
#endif
/* NOLINTBEGIN(bugprone-macro-parentheses): they declare the name */
#define RILLE_EACH_NODE(i, last) INDEPENDENT for (int i = 0, last_ = (last); i <= last_; i++)
#define RILLE_TO_EDGE(i, first, last, statement)                                                   \
    do {                                                                                           \
        int i = (first);                                                                           \
        INDEPENDENT for (const int last_ = (last); i < last_; i++) statement;                      \
        i = (last), statement;                                                                     \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */
#define RILLE_MEET()
#define RILLE_FLOW_KNOWN(job, name) ((job)->name)
#define RILLE_HAS_FIELD_FEATURES(team) ((team)->has_field_features)
#define RILLE_VECTOR(team, which) ((team)->vectors + (int64_t)(which) * (team)->runner->lanes)
#define RILLE_FLOW_UNROLLED _Pragma("GCC unroll 6")
#define RILLE_FLOW_COLD RILLE_ELEMENT

static void rille_team_set(rille_team *team, int coordinate, int i, double value) {
    ((double *)(team->registers + (int64_t)coordinate * team->runner->coordinate_bytes))[i] = value;
}

static void rille_team_run(rille_team *team, int level, int last) {
    rille_runner_run(team->runner, level, team->registers, team->job->words, team->item, last + 1);
}

static double rille_team_output(const rille_team *team, int k, int i) {
    return ((const double *)(team->registers + team->runner->outputs[k]))[i];
}

static float rille_team_root(float x, int degree) { return exp2f(log2f(x) / (float)degree); }
static double rille_team_inverse(double x) { return 1 / x; }
static void rille_team_largest(RILLE_UNUSED rille_team *team, RILLE_UNUSED const double *sizes,
                               RILLE_UNUSED int count) {}
#define rille_team_total rille_team_largest /* one thread has all the nodes */
static bool rille_team_leads(RILLE_UNUSED const rille_team *team) { return true; }
static bool rille_team_is_stopped(const rille_team *team) {
    return rille_interrupt_pending(team->context);
}
static void rille_team_fail(const rille_team *team) {
    __atomic_store_n(team->job->has_failed, true, __ATOMIC_RELAXED);
}

/* Thomas's method. Each pivot is a ratio of two leading minors, whose recurrence has no division to
 * wait for. They are scaled back to 1 long before they could leave the range. */
static void rille_team_solve(rille_team *team, int last) {
    const double *lower = RILLE_VECTOR(team, RILLE_LOWER);
    double *upper = RILLE_VECTOR(team, RILLE_UPPER), *values = RILLE_VECTOR(team, RILLE_RIGHT_SIDE);
    double minor = 1, earlier_minor = 1, above = upper[0], value = values[0];
    for (int i = 1; i <= last; i++) {
        const double next = minor - lower[i] * above * earlier_minor, scale = minor / next;
        above = upper[i], upper[i] *= scale;
        values[i] = value = scale * values[i] - scale * lower[i] * value;
        earlier_minor = minor, minor = next;
        if (i % 16 == 0) earlier_minor = scale, minor = 1;
    }
    for (int i = last; i > 0; i--) values[i - 1] -= upper[i - 1] * values[i];
}

#include "thermal/flow_item.h"

rille_status rille_flow_run_cpu(const rille_stage *stage, const rille_flow_job *job, int64_t count,
                                rille_error *err) {
    __attribute__((cleanup(rille_runner_clear))) rille_runner runner = {0};
    RILLE_TRY(rille_runner_plan(&runner, stage, job->own_cells + 1, err));
    const int threads = (int)rille_smaller(omp_get_max_threads(), count);
    const int64_t bytes = runner.bytes + (int64_t)RILLE_FLOW_VECTORS * runner.coordinate_bytes;
    RILLE_SCRATCH void *block = NULL;
    char *memory;
    RILLE_TRY(rille_runner_memory(threads * bytes, &block, &memory, err));
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
    for (int64_t k = 0; k < count; k++) {
        char *own = memory + omp_get_thread_num() * bytes;
        rille_flow_findings found[RILLE_FLOW_RUNS] = {0};
        rille_flow_notes notes = {0};
        rille_flow_item(&(rille_team){job, job->first_item + k, &runner, own,
                                      (double *)(own + runner.bytes), found, &notes,
                                      rille_flow_has_field_features(stage), stage->context});
    }
    return RILLE_OK;
}
