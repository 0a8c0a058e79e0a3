/* The transfer P between a level of single unknowns and the next.
 *
 * Row i depends *strongly* on j if a_ij is at least a quarter of its largest entry that opposes
 * the diagonal. A first guess T of P is found in one of two ways. Each row of P is then the mean of
 * its strong neighbours' rows of T, weighed by the a_ij, and keeps its four largest weights.
 *
 * - The coarse rows are an independent set of the strong graph (PMIS: De Sterck, Yang and Heys
 *   2006, SIAM J. Matrix Anal. Appl. 27, 1019), and T takes a fine row from its coarse neighbours.
 *   P is then the "extended+e" interpolation of Li, Sjogreen and Yang (2021, SIAM J. Sci. Comput.
 *   43, S540), which reaches two steps. It follows rough coefficients well, and keeps a third of
 *   the rows of a seven-point grid.
 * - Where such a grid's couplings are even, a tenth are enough. Roots that are three steps apart
 *   (Bell, Dalton and Olson 2012, ibid. 34, C123) gather aggregates, T copies each one's value to
 *   its rows, and P is that of smoothed aggregation (Vanek, Mandel and Brezina 1996, Computing 56,
 *   179).
 *
 * The coarse equations are R = P' S times the fine ones. S is mostly the identity.
 * If the rows have scales of their own, the largest would drown the others in those sums, so S
 * undoes them: log s_i - log s_j should be log(a_ji / a_ij). A few sweeps towards that leave only
 * scales that vary slowly, which the next levels see to. */
#include "sparse/multigrid.h"
#include <omp.h>

enum { LONGEST_ROW = 1024, LONGEST_IN_MEANS = 16 }; /* a row may have the larger of these lengths */
enum { JOINING_STEPS = 3, BALANCING_SWEEPS = 8, MOST_SAMPLES = 16384 };
#define MOST_SKEW 0.5           /* as a root mean square, with which the rows keep their scales */
#define LEAST_MUTUAL_SHARE 0.85 /* of the strong couplings, for aggregates */
#define LEAST_NEIGHBOURS 3.5    /* that a row has on average, likewise */
#define MOST_NEIGHBOURS 7

static rille_status fetch_total(rille_setup *setup, rille_sums *total) {
    RILLE_TRY(rille_queue_download(setup->queue, total, setup->total, sizeof *total));
    return rille_interrupt_check(setup->queue->context, setup->queue->err);
}

static rille_status find_evenness(rille_setup *setup, const rille_coarsening_job *job,
                                  bool *is_even) {
    const double rows = job->matrix.rows;
    rille_sums counts;
    RILLE_QUEUE_AMG(setup->queue, find_mutual, job, job->matrix.rows, 1);
    RILLE_TRY(fetch_total(setup, &counts));
    *is_even = counts.second >= LEAST_MUTUAL_SHARE * counts.first &&
               counts.second >= LEAST_NEIGHBOURS * rows && counts.second <= MOST_NEIGHBOURS * rows;
    return RILLE_OK;
}

/* Roots in the order of the rows. One pass on one thread is quicker than the rounds are on many,
 * and on a grid it packs the aggregates in a regular pattern. */
static void choose_roots_in_turn(const rille_coarsening_job *job) {
    const rille_csr *a = &job->matrix;
    for (int32_t row = 0; row < a->rows; row++) {
        if (job->rank[row] == RILLE_FINE) continue;
        const bool is_root = job->nearby[row] != RILLE_COARSE &&
                             rille_highest_beside(job, job->nearby, row) != RILLE_COARSE;
        job->rank[row] = is_root ? RILLE_COARSE : RILLE_FINE;
        for (int32_t k = a->start[row]; is_root && k < a->start[row + 1]; k++)
            if (job->strength[k] & RILLE_MUTUAL || a->column[k] == row)
                job->nearby[a->column[k]] = RILLE_COARSE;
    }
}

/* The highest undecided row is decided in each round, and most are in the first few. */
static rille_status choose_coarse(rille_setup *setup, rille_coarsening_job job, bool aggregates) {
    rille_queue *queue = setup->queue;
    const int32_t rows = job.matrix.rows;
    if (!aggregates) {
        RILLE_ZEROS(queue, &setup->scratch, rows, &job.dependants);
        RILLE_QUEUE_AMG(queue, count_dependants, &job, rows);
        RILLE_QUEUE_AMG(queue, rank_row, &job, rows);
    }
    for (rille_sums undecided = {1}; undecided.first > 0;) {
        job.round++;
        if (aggregates) {
            RILLE_QUEUE_AMG(queue, look_nearby, &job, rows);
            RILLE_QUEUE_AMG(queue, decide_root, &job, rows, 1);
        } else {
            RILLE_QUEUE_AMG(queue, compare_ranks, &job, rows);
            RILLE_QUEUE_AMG(queue, decide_coarse, &job, rows, 1);
        }
        if (job.round > 2 || rille_context_is_host(queue->context))
            RILLE_TRY(fetch_total(setup, &undecided));
    }
    return RILLE_OK;
}

static rille_status number_coarse(rille_setup *setup, rille_coarsening_job *job, int32_t *count) {
    RILLE_OWNED rille_array *counts = NULL;
    int32_t *number;
    RILLE_TRY(rille_setup_counts(setup, job->matrix.rows, &counts));
    job->counts = (int64_t *)counts->data;
    RILLE_QUEUE_AMG(setup->queue, count_coarse, job, job->matrix.rows);
    RILLE_TRY(rille_setup_starts(setup, counts, &setup->scratch, &number, count));
    job->number = number;
    return RILLE_OK;
}

static void gather_aggregates(rille_setup *setup, rille_coarsening_job *job) {
    int32_t *steps[2] = {0};
    for (int k = 0; k < 2; k++)
        RILLE_ROOM(setup->queue, &setup->scratch, job->matrix.rows, &steps[k]);
    for (int k = 0; k < JOINING_STEPS; k++) {
        job->aggregate = steps[k % 2];
        RILLE_QUEUE_AMG(setup->queue, join_aggregate, job, job->matrix.rows);
        job->joined = job->aggregate;
    }
}

static void interpolate(rille_setup *setup, const rille_coarsening_job *split,
                        rille_interpolation *p) {
    rille_queue *queue = setup->queue;
    rille_interpolation_job job = {*split};
    RILLE_ROOM(queue, &setup->scratch, (int64_t)p->rows * p->width, &job.direct);
    RILLE_ROOM(queue, &setup->scratch, p->rows, &job.leak);
    RILLE_ROOM(queue, setup->kept, (int64_t)p->rows * p->width, &job.links);
    RILLE_QUEUE_AMG(queue, link_directly, &job, p->rows);
    RILLE_QUEUE_AMG(queue, link_row, &job, p->rows);
    p->links = job.links;
}

/* Mild ones are left, since the natural scale of a conserved flow is the best. The rows are sorted.
 */
static rille_status has_own_scales(rille_setup *setup, rille_balance_job job, bool *has_them) {
    rille_sums squares;
    job.stride = (int32_t)rille_parts(job.matrix.rows, MOST_SAMPLES) | 1;
    RILLE_QUEUE_AMG(setup->queue, sample_scales, &job, rille_parts(job.matrix.rows, job.stride), 1);
    RILLE_TRY(fetch_total(setup, &squares));
    *has_them = squares.first > MOST_SKEW * MOST_SKEW * squares.second;
    return RILLE_OK;
}

static const float *balance(rille_setup *setup, rille_balance_job job, int32_t entries) {
    rille_queue *queue = setup->queue;
    const int32_t rows = job.matrix.rows;
    float **vectors[] = {&job.skews, &job.from, &job.to};
    for (int k = 0; k < RILLE_COUNT_OF(vectors); k++)
        RILLE_ROOM(queue, &setup->scratch, rows, vectors[k]);
    RILLE_ROOM(queue, &setup->scratch, entries, &job.shares);
    RILLE_QUEUE_AMG(queue, find_skew, &job, rows);
    for (int k = 1; k <= BALANCING_SWEEPS; k++) {
        float *result = job.to;
        job.is_last = k == BALANCING_SWEEPS;
        RILLE_QUEUE_AMG(queue, balance_row, &job, rows);
        job.to = job.from, job.from = result;
    }
    return job.from;
}

static rille_status transpose(rille_setup *setup, rille_transposing_job job, rille_restriction *r) {
    rille_queue *queue = setup->queue;
    RILLE_OWNED rille_array *counts = NULL;
    RILLE_TRY(rille_setup_counts(setup, job.p.columns, &counts));
    job.counts = (int64_t *)counts->data;
    RILLE_ZEROS(queue, &setup->scratch, job.p.columns, &job.filled);
    RILLE_QUEUE_AMG(queue, count_links, &job, job.p.rows);
    RILLE_QUEUE_AMG(queue, take_counts, &job, job.p.columns);
    RILLE_TRY(rille_setup_starts(setup, counts, setup->kept, &job.r.start, &job.r.entries));
    RILLE_ROOM(queue, setup->kept, job.r.entries, &job.r.links);
    RILLE_QUEUE_AMG(queue, place_links, &job, job.p.rows);
    *r = job.r;
    return RILLE_QUEUE_AMG(queue, sort_links, &job, job.p.columns);
}

rille_status rille_coarsen(rille_setup *setup, const rille_level_matrix *matrix,
                           rille_coarsening *ways, rille_interpolation *p, rille_restriction *r) {
    rille_queue *queue = setup->queue;
    const int32_t rows = matrix->csr.rows;
    const int64_t longest =
        rille_larger(LONGEST_ROW, (int64_t)matrix->entries / rows * LONGEST_IN_MEANS);
    rille_coarsening_job job = {matrix->csr, (int32_t)rille_smaller(longest, INT32_MAX),
                                omp_get_max_threads() > 1, .total = setup->total};
    RILLE_ROOM(queue, &setup->scratch, matrix->entries, &job.strength);
    RILLE_ROOM(queue, &setup->scratch, rows, &job.least);
    RILLE_ROOM(queue, &setup->scratch, rows, &job.rank);
    RILLE_ROOM(queue, &setup->scratch, rows, &job.nearby);
    RILLE_QUEUE_AMG(queue, find_strong, &job, rows);
    if (ways->aggregates) RILLE_TRY(find_evenness(setup, &job, &ways->aggregates));
    if (ways->aggregates && rille_context_is_host(queue->context))
        choose_roots_in_turn(&job);
    else
        RILLE_TRY(choose_coarse(setup, job, ways->aggregates));
    *p = (rille_interpolation){rows, .width = RILLE_MOST_LINKS};
    RILLE_TRY(number_coarse(setup, &job, &p->columns));
    if (p->columns == 0) return RILLE_OK;
    if (ways->aggregates) gather_aggregates(setup, &job);
    interpolate(setup, &job, p);
    const rille_balance_job rows_job = {job.matrix, job.strength, .total = setup->total};
    if (ways->may_balance) RILLE_TRY(has_own_scales(setup, rows_job, &ways->balances));
    const float *scales = ways->balances ? balance(setup, rows_job, matrix->entries) : NULL;
    return transpose(setup, (rille_transposing_job){*p, .is_shared = job.is_shared, scales}, r);
}
