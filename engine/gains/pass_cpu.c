/* An iteration's proposals on the CPU, in one pass over a block's sums or samples.
 *
 * For a baseline (p, q) and one direction, let t be the sum of conj(M) R, where R is the residual,
 * and s that of |M|^2. The correlation of polarisations i and j then adds
 *
 *     t g_qj and s |g_qj|^2            to the numerator and the denominator of g_pi, and
 *     conj(t) g_pi and s |g_pi|^2      to those of g_qj.
 *
 * A block's cells are shared among the members of a team, whose number does not depend on the
 * threads. Each member has a table of its own, and the tables are added in order. */
#include "gains/vectors_cpu.h"

enum { ENOUGH_MEMBERS = 48 }; /* in all the teams of an interval, to keep the threads busy */
enum { LEAST_CELLS = 4 };     /* of a member for each antenna, so that its table is worth making */
enum { BYTES_AHEAD = 2048 };  /* that are asked for before they are read */
enum { ITEMS_AHEAD = 32 };    /* likewise, of each direction's own sums */

/* One antenna and slot, in one cache line. */
typedef struct {
    rille_floats gains;  /* each polarisation's as (re, re), and then each as (-im, im) */
    rille_floats totals; /* each polarisation's numerator, and two parts of its denominator */
} line;

/* A complex factor for each correlation, laid out as a line's gain is. */
typedef struct {
    rille_floats re, im;
} factor;

static inline factor by_column(const line *of) {
    return (factor){RILLE_PICK(of->gains, 0, 1, 2, 3, 0, 1, 2, 3),
                    RILLE_PICK(of->gains, 4, 5, 6, 7, 4, 5, 6, 7)};
}

static inline factor by_row(const line *of) {
    const factor both = by_column(of);
    return (factor){RILLE_PICK(both.re, 0, 1, 0, 1, 6, 7, 6, 7),
                    RILLE_PICK(both.im, 0, 1, 0, 1, 6, 7, 6, 7)};
}

static inline rille_floats conjugate(rille_floats v) {
    return v * (rille_floats){1, -1, 1, -1, 1, -1, 1, -1};
}

static inline factor factor_of(rille_floats v) {
    return (factor){RILLE_PICK(v, 0, 0, 2, 2, 4, 4, 6, 6),
                    -conjugate(RILLE_PICK(v, 1, 1, 3, 3, 5, 5, 7, 7))};
}

static inline rille_floats times(rille_floats v, factor f) {
    return v * f.re + rille_swap_parts(v) * f.im;
}

static inline rille_floats times_conjugate(rille_floats v, factor f) {
    return v * f.re - rille_swap_parts(v) * f.im;
}

/* The numerators and denominators of the first column or row, and then of the second. */
static inline rille_floats first_column(rille_floats n, rille_floats d) {
    return RILLE_MIX(n, d, 0, 1, 8, 9, 4, 5, 12, 13);
}

static inline rille_floats second_column(rille_floats n, rille_floats d) {
    return RILLE_MIX(n, d, 2, 3, 10, 11, 6, 7, 14, 15);
}

static inline void add_rows(line *p, rille_floats numerators, rille_floats denominators) {
    p->totals += first_column(numerators, denominators) + second_column(numerators, denominators);
}

static inline void add_columns(line *q, rille_floats numerators, rille_floats denominators) {
    const rille_floats a = first_column(numerators, denominators),
                       b = second_column(numerators, denominators);
    q->totals +=
        RILLE_MIX(a, b, 0, 1, 2, 3, 12, 13, 14, 15) + RILLE_MIX(a, b, 4, 5, 6, 7, 8, 9, 10, 11);
}

/* What a member needs of the cell in hand. */
typedef struct {
    const rille_proposal_job *job;
    int32_t block, directions;
    bool is_centred;
    const int32_t *slot; /* of each direction */
    line *p, *q;
    factor *products;     /* scratch for each direction */
    rille_floats *values; /* likewise */
} visit;

static inline void read_ahead(const void *memory) {
    __builtin_prefetch((const char *)memory + BYTES_AHEAD, 0, 2);
}

static inline void add_sample(const visit *at, const rille_floats *models) {
    rille_floats residual = models[at->directions];
    for (int d = 0; d < at->directions; d++) {
        read_ahead(models + d);
        at->values[d] = times(models[d], by_row(at->p + at->slot[d]));
        residual -= times_conjugate(at->values[d], by_column(at->q + at->slot[d]));
    }
    const factor left = factor_of(residual);
    for (int d = 0; d < at->directions; d++) {
        line *p = at->p + at->slot[d], *q = at->q + at->slot[d];
        const rille_floats p_sees = times_conjugate(models[d], by_column(q)),
                           q_sees = at->values[d];
        add_rows(p, conjugate(times_conjugate(p_sees, left)), p_sees * p_sees);
        add_columns(q, times_conjugate(q_sees, left), q_sees * q_sees);
    }
}

/* As rille_gain_product gives it for each correlation. */
static inline rille_floats gain_product(const visit *at, rille_gains_cell cell, int d) {
    if (!at->is_centred) {
        const factor first = by_row(at->p + at->slot[d]);
        const rille_floats gains = RILLE_MIX(first.re, first.im, 0, 9, 2, 11, 4, 13, 6, 15);
        return times_conjugate(gains, by_column(at->q + at->slot[d]));
    }
    rille_correlations product;
    for (int k = 0; k < RILLE_CORRELATIONS; k++)
        product.at[k] =
            rille_gain_product(&at->job->batch, &at->job->solve, cell, at->block, d, k, true);
    return *(const rille_floats *)&product;
}

/* Takes from each direction's cross sum what the others explain. */
static inline void subtract_pairs(const visit *at, const rille_floats *pairs) {
    for (int e = 1; e < at->directions; e++) {
        const factor product = at->products[e];
        rille_floats plain = {0}, turned = {0};
        for (int d = 0; d < e; d++, pairs++) {
            read_ahead(pairs);
            at->values[d] -= times(*pairs, product);
            plain += *pairs * at->products[d].re;
            turned += rille_swap_parts(*pairs) * at->products[d].im;
        }
        at->values[e] -= conjugate(plain - turned);
    }
}

static inline void add_sums_of(const visit *at, rille_gains_cell cell, int64_t item) {
    const rille_gains_sums *sums = &at->job->sums;
    for (int d = 0; d < at->directions; d++) {
        const int64_t own = d * sums->items + item;
        __builtin_prefetch(sums->cross + own + ITEMS_AHEAD, 0, 2);
        __builtin_prefetch(sums->power + own + 2L * ITEMS_AHEAD, 0, 2);
        at->values[d] = *(const rille_floats *)(sums->cross + own);
        if (at->directions == 1 && !at->is_centred) break;
        const rille_floats product = gain_product(at, cell, d);
        at->products[d] = factor_of(product);
        if (at->is_centred) at->values[d] -= rille_for_both_parts(sums->power + own) * product;
    }
    if (at->directions > 1)
        subtract_pairs(at, (const rille_floats *)rille_pairs_of(&at->job->batch, sums, item,
                                                                RILLE_CORRELATIONS));
    for (int d = 0; d < at->directions; d++) {
        const int64_t own = d * sums->items + item;
        const rille_floats t = at->values[d], s = rille_for_both_parts(sums->power + own) / 2;
        line *p = at->p + at->slot[d], *q = at->q + at->slot[d];
        const factor first = by_row(p), second = by_column(q);
        if (sums->cross_hands && sums->numerator) *(rille_floats *)(sums->numerator + own) = t;
        add_rows(p, times(t, second), s * (second.re * second.re + second.im * second.im));
        add_columns(q, times(conjugate(t), first), s * (first.re * first.re + first.im * first.im));
    }
}

static inline int32_t lines_of(const rille_gains_batch *batch) {
    return batch->plan.antennas * batch->plan.slots;
}

static inline void begin_table(const rille_proposal_job *job, int32_t interval, int32_t block,
                               line *table) {
    for (int32_t k = 0; k < lines_of(&job->batch); k++) {
        const rille_complex64 *g =
            job->solve.rounded + 2 * (int64_t)rille_solution_at(&job->batch, interval, 0, k, block);
        table[k] =
            (line){{g[0].re, g[0].re, g[1].re, g[1].re, -g[0].im, g[0].im, -g[1].im, g[1].im}};
    }
}

RILLE_FLATTENED RILLE_WITH_FMA static void fill_table(const rille_proposal_job *job,
                                                      int32_t interval, int32_t block, int member,
                                                      line *table, void *scratch) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_interval *bounds = batch->plan.intervals + batch->first_interval + interval;
    const int64_t cells = bounds[1].cell - bounds[0].cell, members = job->teams.members;
    visit at = {job, block, batch->plan.directions, batch->states[interval].centres > 0,
                .products = scratch};
    at.values = (rille_floats *)(at.products + at.directions);
    begin_table(job, interval, block, table);
    for (int64_t k = cells * member / members, end = cells * (member + 1) / members; k < end; k++) {
        const int32_t cell = bounds[0].cell + (int32_t)k;
        const rille_gains_unit unit = rille_unit_of(batch, cell, block);
        if (unit.count == 0) continue;
        at.slot = batch->plan.slot_of + (int64_t)unit.cell.span * at.directions;
        at.p = table + (int64_t)unit.cell.p * batch->plan.slots;
        at.q = table + (int64_t)unit.cell.q * batch->plan.slots;
        if (batch->opts.strategy == RILLE_BY_SUMS) {
            add_sums_of(&at, unit.cell, rille_item_of(batch, &job->sums, cell, block));
            continue;
        }
        for (int32_t channel = unit.channel; channel < unit.channel + unit.width; channel++)
            for (int32_t row = unit.cell.position; row < batch->plan.cells[cell + 1].position;
                 row++)
                add_sample(&at, (const rille_floats *)(job->piece.samples.model +
                                                       rille_sample_offset(batch, &job->piece, row,
                                                                           channel)));
    }
}

static void propose(const rille_proposal_job *job, int32_t interval, int32_t block,
                    const line *tables) {
    const rille_gains_batch *batch = &job->batch;
    const bool is_relative =
        batch->opts.strategy == RILLE_BY_DATA || batch->states[interval].centres > 0;
    rille_gains_place place = {interval, 0, 0, block};
    for (place.antenna = 0; place.antenna < batch->plan.antennas; place.antenna++)
        for (place.slot = 0; place.slot < batch->plan.slots; place.slot++, tables++) {
            rille_gains_diagonal sums = {0};
            for (int64_t member = 0; member < job->teams.members; member++) {
                const rille_floats totals = tables[member * lines_of(batch)].totals;
                for (int own = 0, k = 0; own < 2; own++, k += 4)
                    rille_add_share(&sums, own,
                                    (rille_gains_share){{totals[k], totals[k + 1]},
                                                        totals[k + 2] + totals[k + 3]});
            }
            rille_propose_diagonal(batch, &job->solve, place, sums, is_relative);
        }
}

static bool takes_part(const rille_gains_batch *batch, int32_t interval) {
    return batch->opts.strategy == RILLE_BY_SUMS ? rille_is_running(batch, interval)
                                                 : rille_wants_pass(batch, interval);
}

static line *tables_of(const rille_proposal_job *job, int64_t team) {
    return (line *)(job->teams.mail + team * job->teams.mail_bytes);
}

/* A lone member keeps its table in the scratch, and proposes at once. */
static void run_member(const void *given, int64_t item, void *scratch) {
    const rille_proposal_job *job = given;
    const int64_t team = item / job->teams.members, lines = lines_of(&job->batch);
    const int32_t interval = (int32_t)(team / job->batch.plan.blocks),
                  block = (int32_t)(team % job->batch.plan.blocks);
    const int member = (int)(item % job->teams.members);
    if (!takes_part(&job->batch, interval)) return;
    line *table = job->teams.members > 1 ? tables_of(job, team) + member * lines : scratch;
    fill_table(job, interval, block, member, table, (line *)scratch + lines);
    if (job->teams.members == 1) propose(job, interval, block, table);
}

static void join_team(const void *given, int64_t team, RILLE_UNUSED void *scratch) {
    const rille_proposal_job *job = given;
    const int32_t interval = (int32_t)(team / job->batch.plan.blocks);
    if (takes_part(&job->batch, interval))
        propose(job, interval, (int32_t)(team % job->batch.plan.blocks), tables_of(job, team));
}

rille_status rille_gains_pass_on_cpu(const rille_queue *queue, const rille_proposal_job *job) {
    const int64_t teams = (int64_t)job->batch.intervals * job->batch.plan.blocks;
    const int64_t bytes =
        lines_of(&job->batch) * (int64_t)sizeof(line) +
        job->batch.plan.directions * (int64_t)(sizeof(factor) + sizeof(rille_floats));
    RILLE_TRY(rille_gains_for_each(queue, job, teams * job->teams.members, bytes, run_member));
    return job->teams.members > 1 ? rille_gains_for_each(queue, job, teams, 0, join_team)
                                  : RILLE_OK;
}

rille_status rille_gains_plan_cpu_teams(RILLE_UNUSED const rille_queue *queue,
                                        const rille_gains_batch *batch, rille_gains_teams *teams) {
    if (batch->noise == 0) return RILLE_OK; /* no pass is made */
    const int64_t most = rille_larger(1, (batch->plan.antennas - 1) / 2 / LEAST_CELLS);
    teams->members = (int32_t)rille_smaller(most, rille_parts(ENOUGH_MEMBERS, batch->plan.blocks));
    teams->count = INT32_MAX;
    teams->is_on_cpu = true;
    teams->mail_bytes =
        teams->members > 1 ? (int64_t)teams->members * lines_of(batch) * (int64_t)sizeof(line) : 0;
    return RILLE_OK;
}
