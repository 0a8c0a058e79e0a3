/* The calibration's kernels on the CPU. The loops over the floats of a sample are vector
 * operations. */
#include "core/tasks_cpu.h"
#include "gains/kernels.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { PARTS = 2 * RILLE_CORRELATIONS, CHUNK = 32 };

typedef struct {
    float at[PARTS];
} floats;

typedef struct {
    floats sample[CHUNK];
} chunk;

/* sum += conj(a) b, over an even count of samples. */
static inline void add_products(const chunk *a, const chunk *b, int count, floats *sum) {
    float like[2 * PARTS] = {0}, unlike[2 * PARTS] = {0};
    for (int n = 0; n < count; n += 2) {
        const float *x = (const float *)(a->sample + n), *y = (const float *)(b->sample + n);
        for (int k = 0; k < 2 * PARTS; k += 2) {
            like[k] += x[k] * y[k], like[k + 1] += x[k + 1] * y[k + 1];
            unlike[k] += x[k] * y[k + 1], unlike[k + 1] += x[k + 1] * y[k];
        }
    }
    for (int k = 0; k < PARTS; k += 2) {
        sum->at[k] += (like[k] + like[k + 1]) + (like[PARTS + k] + like[PARTS + k + 1]);
        sum->at[k + 1] += (unlike[k] - unlike[k + 1]) + (unlike[PARTS + k] - unlike[PARTS + k + 1]);
    }
}

RILLE_VECTORISED static void form_unit(const rille_forming_job *job, int64_t nth, chunk *vectors,
                                       floats *sums) {
    const rille_gains_unit unit = rille_nth_unit(&job->batch, &job->piece, nth);
    const int directions = job->batch.plan.directions;
    memset(sums, 0, rille_pair_count(directions + 2) * sizeof *sums);
    for (int32_t first = 0; first < unit.count; first += CHUNK) {
        const int count = (int)rille_smaller(CHUNK, unit.count - first);
        for (int n = 0; n < count; n++) {
            const int64_t at = rille_nth_offset(&job->batch, &job->piece, &unit, first + n);
            for (int d = 0; d <= directions; d++)
                memcpy(&vectors[d].sample[n], rille_vector_of(&job->batch, &job->piece, d) + at,
                       sizeof(floats));
        }
        for (int d = 0; d <= directions && count % 2; d++) vectors[d].sample[count] = (floats){0};
        for (int d = 0, pair = 0; d < directions; d++)
            for (int e = d; e <= directions; e++)
                add_products(&vectors[d], &vectors[e], count, &sums[pair++]);
    }
    const int64_t item =
        rille_first_item(&job->batch, job->piece.cells.first) + nth * RILLE_CORRELATIONS;
    for (int d = 0; d < directions; d++)
        for (int e = d; e <= directions; e++, sums++)
            for (int64_t correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
                rille_store_sum(&job->batch, &job->sums, item + correlation, RILLE_CORRELATIONS, d,
                                e,
                                rille_c(sums->at[2 * correlation], sums->at[2 * correlation + 1]));
}

typedef void (*scratch_work)(const void *job, int64_t item, void *scratch);

static rille_status for_each_with_scratch(const rille_queue *queue, const void *job, int64_t count,
                                          int64_t bytes, scratch_work work) {
    RILLE_SCRATCH char *scratch = NULL;
    const int64_t stride = rille_parts(bytes, 64) * 64 + 64;
    RILLE_TRY(rille_host_allocate(omp_get_max_threads(), stride, &scratch, queue->err));
#pragma omp parallel for schedule(dynamic, count / 1024 + 1) if (count > 1)
    for (int64_t item = 0; item < count; item++)
        if (!rille_interrupt_pending(queue->context))
            work(job, item, scratch + omp_get_thread_num() * stride);
    return rille_interrupt_check(queue->context, queue->err);
}

static void form_in(const void *given, int64_t unit, void *scratch) {
    const rille_forming_job *job = given;
    form_unit(job, unit, scratch, (floats *)((chunk *)scratch + job->batch.plan.directions + 1));
}

static rille_status form_sums(const rille_queue *queue, const rille_forming_job *job) {
    const int64_t vectors = job->batch.plan.directions + 1;
    return for_each_with_scratch(queue, job, rille_units_in(&job->batch, job->piece.cells),
                                 vectors * (int64_t)sizeof(chunk) +
                                     rille_pair_count(vectors + 1) * (int64_t)sizeof(floats),
                                 form_in);
}

/* Each of these is a gain product u, spread so that a u and conj(a) u are two multiplications each.
 */
typedef struct {
    floats real, imaginary, plain, turned;
} spread;

RILLE_VECTORISED static void subtract_pairs(const float *restrict pairs, int directions,
                                            const spread *restrict u, floats *restrict numerators) {
    for (int e = 1; e < directions; e++) {
        floats own = numerators[e];
        for (int d = 0; d < e; d++, pairs += PARTS)
            for (int k = 0; k < PARTS; k += 2) {
                const float re = pairs[k], im = pairs[k + 1];
                numerators[d].at[k] -= re * u[e].real.at[k] + im * u[e].imaginary.at[k];
                numerators[d].at[k + 1] -= im * u[e].real.at[k + 1] + re * u[e].imaginary.at[k + 1];
                own.at[k] -= re * u[d].plain.at[k] + im * u[d].turned.at[k];
                own.at[k + 1] -= im * u[d].plain.at[k + 1] + re * u[d].turned.at[k + 1];
            }
        numerators[e] = own;
    }
}

static void unit_numerators(const void *given, int64_t nth, void *scratch) {
    const rille_proposal_job *job = given;
    const rille_gains_cell cell =
        job->batch.plan.cells[job->batch.cells.first + nth / job->batch.plan.blocks];
    const rille_gains_state *state = &job->batch.states[cell.interval - job->batch.first_interval];
    if (state->activity != RILLE_RUNNING) return;
    const int directions = job->batch.plan.directions;
    const int64_t item = nth * RILLE_CORRELATIONS;
    spread *products = scratch;
    floats *numerators = (floats *)(products + directions);
    for (int d = 0; d < directions; d++)
        for (int correlation = 0, k = 0; correlation < RILLE_CORRELATIONS; correlation++, k += 2) {
            const rille_complex64 u = rille_gain_product(&job->batch, &job->solve, cell,
                                                         (int32_t)(nth % job->batch.plan.blocks), d,
                                                         correlation, state->centres > 0),
                                  cross = job->sums.cross[d * job->sums.items + item + correlation];
            const float own =
                state->centres > 0 ? job->sums.power[d * job->sums.items + item + correlation] : 0;
            spread *to = &products[d];
            to->real.at[k] = to->real.at[k + 1] = to->plain.at[k] = u.re;
            to->imaginary.at[k + 1] = to->turned.at[k] = to->turned.at[k + 1] = u.im;
            to->imaginary.at[k] = -u.im, to->plain.at[k + 1] = -u.re;
            numerators[d].at[k] = cross.re - own * u.re,
            numerators[d].at[k + 1] = cross.im - own * u.im;
        }
    subtract_pairs((const float *)rille_pairs_of(&job->batch, &job->sums, item, RILLE_CORRELATIONS),
                   directions, products, numerators);
    for (int d = 0; d < directions; d++)
        memcpy(job->sums.numerator + d * job->sums.items + item, &numerators[d],
               sizeof *numerators);
}

static rille_status find_numerators(const rille_queue *queue, const rille_proposal_job *job) {
    return for_each_with_scratch(
        queue, job, rille_units_in(&job->batch, job->batch.cells),
        job->batch.plan.directions * (int64_t)(sizeof(spread) + sizeof(floats)), unit_numerators);
}

static void gather_solution(const void *given, int64_t solution, RILLE_UNUSED void *scratch) {
    const rille_proposal_job *job = given;
    const rille_gains_place place = rille_place_of(&job->batch, solution);
    if (!rille_is_running(&job->batch, place.interval)) return;
    rille_gains_diagonal sums = {0};
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
        rille_add_share(
            &sums, correlation / 2,
            rille_gather_correlation(job, place, correlation / 2, correlation % 2, 0, 1));
    rille_propose_diagonal(&job->batch, &job->solve, place, sums,
                           job->batch.states[place.interval].centres > 0);
}

static rille_status gather_numerators(const rille_queue *queue, const rille_proposal_job *job) {
    return for_each_with_scratch(
        queue, job, job->batch.intervals * rille_solutions_each(&job->batch), 0, gather_solution);
}

static bool can_pass(RILLE_UNUSED const rille_context *context,
                     RILLE_UNUSED const rille_gains_plan *plan) {
    return true;
}

RILLE_VECTORISED static void pass_unit(const rille_proposal_job *job, rille_pass_tables tables,
                                       const rille_gains_unit *unit) {
    const int32_t directions = job->batch.plan.directions, p = unit->cell.p * job->batch.plan.slots,
                  q = unit->cell.q * job->batch.plan.slots;
    const int32_t *slot = job->batch.plan.slot_of + (int64_t)unit->cell.span * directions;
    for (int32_t n = 0; n < unit->count; n++) {
        const rille_correlations *models =
            job->piece.samples.model + rille_nth_offset(&job->batch, &job->piece, unit, n);
        rille_correlations residual = models[directions];
        for (int d = 0; d < directions; d++)
            rille_pass_subtract(tables, p + slot[d], q + slot[d], models[d], &residual);
        for (int d = 0; d < directions; d++)
            rille_pass_add(tables, p + slot[d], q + slot[d], models[d], residual);
    }
}

static void pass_block(const void *given, int64_t item, void *scratch) {
    const rille_proposal_job *job = given;
    const int32_t interval = (int32_t)(item / job->batch.plan.blocks),
                  block = (int32_t)(item % job->batch.plan.blocks),
                  lines = job->batch.plan.antennas * job->batch.plan.slots;
    if (!rille_wants_pass(&job->batch, interval)) return;
    const rille_pass_tables tables = rille_pass_tables_in(&job->batch, scratch);
    const rille_gains_interval *bounds =
        job->batch.plan.intervals + job->batch.first_interval + interval;
    for (int32_t line = 0; line < lines; line++)
        rille_pass_begin(&job->batch, &job->solve, tables, interval, block, line);
    for (int32_t cell = bounds[0].cell; cell < bounds[1].cell; cell++) {
        const rille_gains_unit unit = rille_unit_of(&job->batch, cell, block);
        pass_unit(job, tables, &unit);
    }
    for (int32_t line = 0; line < lines; line++)
        rille_pass_end(&job->batch, &job->solve, tables, interval, block, line);
}

static rille_status pass(const rille_queue *queue, const rille_proposal_job *job) {
    return for_each_with_scratch(
        queue, job, (int64_t)job->batch.intervals * job->batch.plan.blocks,
        (int64_t)job->batch.plan.antennas * job->batch.plan.slots * RILLE_PASS_BYTES, pass_block);
}

static void collect_solution(const void *given, int64_t solution, RILLE_UNUSED void *scratch) {
    const rille_proposal_job *job = given;
    const rille_gains_place place = rille_place_of(&job->batch, solution);
    if (rille_wants_residual(&job->batch, place.interval))
        rille_store_normal(job, solution, rille_collect_normal(job, place, 0, 1));
}

static rille_status collect_normals(const rille_queue *queue, const rille_proposal_job *job) {
    return for_each_with_scratch(
        queue, job, job->batch.intervals * rille_solutions_each(&job->batch), 0, collect_solution);
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "gains/tasks.def"

const rille_gains_kernels rille_gains_cpu = {
    RILLE_CORRELATIONS, can_pass, form_sums,       find_numerators,
    gather_numerators,  pass,     collect_normals,
#define RILLE_TASK RILLE_TASK_NAME
#include "gains/tasks.def"
};
