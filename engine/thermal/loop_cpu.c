/* Loop integrals on the CPU. A thread takes an item, and its vectors run along the lanes. */
#include "thermal/loop.h"
#include <omp.h>

enum { LANES = RILLE_LOOP_LANES };

typedef struct {
    double value[LANES];            /* each lane's sum over the frequencies */
    double gap[LANES], tilt[LANES]; /* between its two rules; see rille_rule_node */
    double size[LANES];             /* the sum of the absolute values */
} lane_sums;

typedef struct {
    const rille_loop_job *job;
    int64_t item;
    const rille_integrator *loop;
    char *registers;
    lane_sums *sums; /* for each component */
    const bool *is_cancelled;
    rille_loop_fault *fault; /* NULL unless a bad node is being looked for */
} rille_team;

static bool is_wide(const rille_team *team) { return team->loop->stage.real == RILLE_FLOAT64; }

static double load(const rille_team *team, int32_t offset, int lane) {
    const char *values = team->registers + offset;
    return is_wide(team) ? ((const double *)values)[lane] : ((const float *)values)[lane];
}

static double rille_team_output(const rille_team *team, int k, int lane) {
    return load(team, team->loop->runner.outputs[k], lane);
}

static void set_coordinate(rille_team *team, int coordinate, int lane, double value) {
    char *values = team->registers + (int64_t)coordinate * team->loop->runner.coordinate_bytes;
    if (is_wide(team))
        ((double *)values)[lane] = value;
    else
        ((float *)values)[lane] = (float)value;
}

static void run(rille_team *team, int level, int lanes) {
    rille_runner_run(&team->loop->runner, level, team->registers, team->job->words, team->item,
                     lanes);
}

static void rille_team_start(rille_team *team) {
    run(team, RILLE_PER_ITEM, team->loop->runner.lanes);
}

static void rille_team_store(const rille_team *team, int row, double value) {
    if (!team->fault) team->job->results[row * team->job->items + team->item] = value;
}

static void rille_team_fail(const rille_team *team) {
    if (!team->fault) __atomic_store_n(team->job->has_failed, true, __ATOMIC_RELAXED);
}

static bool rille_team_is_stopped(const rille_team *team) {
    return team->is_cancelled ? __atomic_load_n(team->is_cancelled, __ATOMIC_RELAXED)
                              : rille_interrupt_pending(team->loop->arena.context);
}

/* One frequency's part of a component's sums, from its outputs in `real`. A fixed rule has only
 * values. Many nodes have no weight in some of the sums. */
#define DEFINE_ADD_MODE(name, real)                                                                \
    RILLE_VECTORISED static void name(lane_sums *restrict sums, rille_rule_node mode,              \
                                      const real *values, const real *sizes, int lanes) {          \
        const double gap = mode.weight - mode.check;                                               \
        if (mode.weight != 0)                                                                      \
            for (int k = 0; k < lanes; k++) sums->value[k] += mode.weight * values[k];             \
        if (sizes && mode.weight != 0)                                                             \
            for (int k = 0; k < RILLE_TILE; k++) sums->size[k] += mode.weight * sizes[k];          \
        if (sizes && gap != 0)                                                                     \
            for (int k = 0; k < RILLE_TILE; k++)                                                   \
                sums->gap[k] += gap * values[k], sums->tilt[k] += mode.tilt * values[k];           \
    }
DEFINE_ADD_MODE(add_wide_mode, double)
DEFINE_ADD_MODE(add_narrow_mode, float)

static void add_mode(const rille_team *team, int c, const rille_rule_node *mode, int lanes) {
    const int32_t *outputs = team->loop->runner.outputs + RILLE_OUTPUT(0, c);
    const void *values = team->registers + outputs[RILLE_VALUE_OF],
               *sizes = team->job->is_adaptive ? team->registers + outputs[RILLE_SIZE_OF] : NULL;
    if (is_wide(team))
        add_wide_mode(&team->sums[c], *mode, values, sizes, lanes);
    else
        add_narrow_mode(&team->sums[c], *mode, values, sizes, lanes);
}

static void find_fault(rille_team *team, double frequency, int lanes) {
    for (int k = 0; k < lanes * team->job->components && !team->fault->is_found; k++) {
        if (isfinite(rille_team_output(team, RILLE_OUTPUT(RILLE_VALUE_OF, k / lanes), k % lanes)))
            continue;
        for (int coordinate = 0;
             coordinate <= (team->loop->opts.angles ? RILLE_AT_PHI : RILLE_AT_Q); coordinate++)
            team->fault->at[coordinate] =
                load(team, coordinate * team->loop->runner.coordinate_bytes, k % lanes);
        team->fault->at[RILLE_AT_Q0] = frequency;
        team->fault->is_found = true;
    }
}

/* Some nodes of a stretch. */
typedef struct {
    rille_rule_node nodes[LANES];
    int count;
} chunk;

static void place_chunk(rille_team *team, const rille_stretch *stretch, int first, int coordinate,
                        chunk *out) {
    out->count = (int)rille_smaller(team->loop->runner.lanes, stretch->count - first);
    for (int k = 0; k < out->count; k++) {
        out->nodes[k] = rille_stretch_node(stretch, first + k);
        set_coordinate(team, coordinate, k, out->nodes[k].node);
    }
    run(team, coordinate == RILLE_AT_Q ? RILLE_PER_RADIUS : RILLE_PER_FREQUENCY, out->count);
}

static void add_frequencies(rille_team *team, const chunk *frequencies, int lanes) {
    memset(team->sums, 0, team->job->components * sizeof *team->sums);
    for (int k = 0; k < frequencies->count; k++) {
        const rille_rule_node *own = &frequencies->nodes[k];
        rille_runner_spread(&team->loop->runner, team->registers, k, lanes);
        run(team, RILLE_PER_NODE, lanes);
        if (team->fault) find_fault(team, own->node, lanes);
        RILLE_EACH_COMPONENT(c, team->job) add_mode(team, c, own, lanes);
    }
}

static void add_lanes(const rille_team *team, const rille_rule_node *nodes, int lanes,
                      double weight, rille_loop_sums *sums) {
    RILLE_EACH_COMPONENT(c, team->job) {
        const lane_sums *own = &team->sums[c];
        rille_loop_sums total = sums[c];
        for (int k = 0; k < lanes; k++) {
            const double measure = weight * rille_team_output(team, RILLE_MEASURE, k),
                         high = measure * nodes[k].weight, low = measure * nodes[k].check;
            total.value += high * own->value[k], total.value_check += low * own->value[k];
            total.size += high * own->size[k], total.size_check += low * own->size[k];
            total.value_tilt += measure * nodes[k].tilt * own->value[k];
            total.frequency_gap += high * own->gap[k], total.frequency_tilt += high * own->tilt[k];
        }
        sums[c] = total;
    }
}

/* Over the angles that have fixed rules. */
static void add_angles(rille_team *team, const rille_rule_node *nodes, int lanes,
                       const chunk *frequencies, rille_loop_sums *sums) {
    const rille_loop_job *job = team->job;
    for (int k = 0; k < job->angles.cos_theta.count * job->angles.phi.count; k++) {
        const rille_rule_node
            theta = job->nodes[job->angles.cos_theta.first + k / job->angles.phi.count],
            phi = job->nodes[job->angles.phi.first + k % job->angles.phi.count];
        for (int lane = 0; lane < lanes && job->angle_count > 0; lane++) {
            if (!job->adapts_theta) set_coordinate(team, RILLE_AT_COS_THETA, lane, theta.node);
            if (!job->adapts_phi) set_coordinate(team, RILLE_AT_PHI, lane, phi.node);
        }
        run(team, RILLE_PER_ANGLE, lanes);
        add_frequencies(team, frequencies, lanes);
        add_lanes(team, nodes, lanes, theta.weight * phi.weight, sums);
    }
}

static void rille_team_sum_rule(rille_team *team, const rille_stretch *radial,
                                const rille_stretch *frequencies, rille_loop_sums *sums) {
    chunk radii, modes;
    memset(sums, 0, team->job->components * sizeof *sums);
    for (int mode = 0; mode < frequencies->count; mode += modes.count) {
        place_chunk(team, frequencies, mode, RILLE_AT_Q0, &modes);
        for (int radius = 0; radius < radial->count; radius += radii.count) {
            place_chunk(team, radial, radius, RILLE_AT_Q, &radii);
            add_angles(team, radii.nodes, radii.count, &modes, sums);
        }
    }
}

#define RILLE_HELD RILLE_TILE
#define RILLE_OWN(lane) (lane)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define RILLE_EACH_LANE(lane) for (int lane = 0; lane < RILLE_TILE; lane++)

static void rille_team_sum_tile(rille_team *team, const rille_rule_node *nodes,
                                const rille_stretch *frequencies, rille_loop_sums *sums) {
    chunk modes;
    place_chunk(team, frequencies, 0, RILLE_AT_Q0, &modes);
    run(team, RILLE_PER_RADIUS, RILLE_TILE);
    add_angles(team, nodes, RILLE_TILE, &modes, sums);
}

static void rille_team_aim(rille_team *team, int set, int lane, const double *coordinates) {
    for (int axis = 0; axis < RILLE_AXES; axis++)
        set_coordinate(team, set * RILLE_AXES + axis, lane, coordinates[axis]);
}

static void rille_team_look(rille_team *team, int set) {
    run(team, set == RILLE_TO_LOOK ? RILLE_PER_LOOK : RILLE_PER_SURVEY, RILLE_TILE);
}
static double rille_team_read(const double *held, int lane) { return held[lane]; }
static double rille_team_add(double x) { return x; }
static double rille_team_least(double x) { return x; }
static uint32_t rille_team_vote(bool is, int lane) { return (uint32_t)is << lane; }

#include "thermal/integral.h"

static int64_t team_bytes(const rille_integrator *loop) {
    return loop->runner.bytes + loop->job.components * (int64_t)sizeof(lane_sums);
}

static void integrate(rille_team team, char *memory) {
    team.registers = memory;
    team.sums = (lane_sums *)(memory + team.loop->runner.bytes);
    if (rille_team_is_stopped(&team)) return;
    rille_integral self;
    rille_loop_sums total[RILLE_MOST_COMPONENTS];
    rille_loop_outcome outcome = rille_start_integral(&self, &team, total);
    if (outcome == RILLE_LOOP_MET && team.job->is_adaptive)
        outcome = rille_judge_derivatives(&self, total, rille_sum_rounds(&self, total));
    else if (outcome == RILLE_LOOP_MET)
        rille_sum_fixed(&self, total);
    rille_store_integral(&self, total, outcome);
}

/* Neighbours share the cache lines of their results, and items by a fixed rule are alike. */
static int64_t items_at_once(const rille_loop_job *job, int threads) {
    return job->is_adaptive ? 1 : rille_smaller(1 + job->items / threads / 32, 8);
}

rille_status rille_loop_run_cpu(const rille_integrator *loop, const rille_loop_job *job,
                                const bool *is_cancelled, rille_error *err) {
    const int threads = (int)rille_smaller(omp_get_max_threads(), rille_larger(job->items, 1));
    RILLE_SCRATCH void *block = NULL;
    char *memory;
    RILLE_TRY(rille_runner_memory(threads * team_bytes(loop), &block, &memory, err));
    if (job->items == 1) { /* even a team of one thread costs a system call */
        integrate((rille_team){job, 0, loop, .is_cancelled = is_cancelled}, memory);
    } else {
#pragma omp parallel for schedule(dynamic, items_at_once(job, threads)) num_threads(threads)
        for (int64_t item = 0; item < job->items; item++)
            integrate((rille_team){job, item, loop, .is_cancelled = is_cancelled},
                      memory + omp_get_thread_num() * team_bytes(loop));
    }
    return is_cancelled ? RILLE_OK : rille_interrupt_check(loop->arena.context, err);
}

rille_status rille_loop_find_fault(const rille_integrator *loop, const rille_loop_job *job,
                                   rille_loop_fault *fault, rille_error *err) {
    RILLE_SCRATCH void *block = NULL;
    char *memory;
    RILLE_TRY(rille_runner_memory(team_bytes(loop), &block, &memory, err));
    integrate((rille_team){job, 0, loop, .fault = fault}, memory);
    return RILLE_OK;
}
