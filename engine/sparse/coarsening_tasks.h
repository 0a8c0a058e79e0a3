/* Choosing the rows that the next level keeps; see coarsening.c. */
#ifndef RILLE_SPARSE_COARSENING_TASKS_H
#define RILLE_SPARSE_COARSENING_TASKS_H

#include "sparse/multigrid_level.h"

#define RILLE_STRONG_SHARE 0.25  /* of a row's largest coupling, from which another is strong */
#define RILLE_LEAST_COUPLING 0.1 /* of the diagonal; with less in all, smoothing solves a row */

/* A row's rank is one of these once it is decided. Until then the higher of two rows wins. */
#define RILLE_FINE 0U
#define RILLE_COARSE UINT32_MAX

enum { RILLE_STRONG = 1, RILLE_MUTUAL = 2 /* the other row finds it strong too */ };

typedef struct {
    rille_csr matrix;
    int32_t longest;   /* a longer row takes no part, since it would make the next level dense */
    bool is_shared;    /* among several threads of the CPU */
    uint8_t *strength; /* of each entry */
    double *least;     /* the weakest coupling that is strong; infinite if the row takes no part */
    int32_t *dependants;
    uint32_t *rank;
    uint32_t *nearby; /* the last round that the row lost; or the highest rank beside it */
    uint32_t round;
    int64_t *counts;       /* 1 for a coarse row, and else 0 */
    const int32_t *number; /* of each coarse row, on the next level */
    const int32_t *joined; /* each row's aggregate or -1, before a step of joining */
    int32_t *aggregate;    /* and after it */
    rille_sums *total;
} rille_coarsening_job;

/* A coupling is an entry that opposes its row's diagonal. */
RILLE_ELEMENT void rille_task_find_strong(const rille_coarsening_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    const int32_t first = a->start[row], end = a->start[row + 1];
    const double diagonal = rille_entry_of(a, row, row), sign = diagonal < 0 ? 1 : -1;
    double largest = 0, sum = 0;
    for (int32_t k = first; k < end; k++) {
        const double coupling = sign * a->values[k];
        largest = coupling > largest ? coupling : largest;
        sum += coupling > 0 ? coupling : 0;
    }
    const bool takes_part = diagonal != 0 && sum > RILLE_LEAST_COUPLING * fabs(diagonal) &&
                            rille_is_finite(sum / diagonal) && end - first <= job->longest;
    const double least = job->least[row] = takes_part ? RILLE_STRONG_SHARE * largest : INFINITY;
    for (int32_t k = first; k < end; k++)
        job->strength[k] = takes_part && sign * a->values[k] >= least;
}

/* The sums count the strong couplings and the mutual ones, as if the matrix were symmetric. */
RILLE_ELEMENT rille_sums rille_task_find_mutual(const rille_coarsening_job *job,
                                                RILLE_UNUSED int sum, int64_t row) {
    const rille_csr *a = &job->matrix;
    int strong = 0, mutual = 0;
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        const bool is_strong = job->strength[k],
                   is_mutual = is_strong & (fabs(a->values[k]) >= job->least[a->column[k]]);
        job->strength[k] = (uint8_t)(is_strong * RILLE_STRONG + is_mutual * RILLE_MUTUAL);
        strong += is_strong, mutual += is_mutual;
    }
    job->rank[row] = mutual > 0 ? rille_shuffle((uint32_t)row) + 1 : RILLE_FINE;
    job->nearby[row] = 1;
    const rille_sums counts = {(double)strong, (double)mutual};
    return counts;
}

RILLE_ELEMENT bool rille_is_undecided(uint32_t rank) {
    return rank != RILLE_FINE && rank != RILLE_COARSE;
}

/* The highest of the numbers of a row and its mutual neighbours. */
RILLE_ELEMENT uint32_t rille_highest_beside(const rille_coarsening_job *job,
                                            const uint32_t *numbers, int64_t row) {
    const rille_csr *a = &job->matrix;
    uint32_t highest = numbers[row];
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        const uint32_t other = numbers[a->column[k]] * (job->strength[k] / RILLE_MUTUAL);
        highest = other > highest ? other : highest;
    }
    return highest;
}

RILLE_ELEMENT void rille_task_look_nearby(const rille_coarsening_job *job, int64_t row) {
    if (rille_is_undecided(job->nearby[row]))
        job->nearby[row] = rille_highest_beside(job, job->rank, row);
}

/* A row becomes an aggregate's root if it is the highest within two steps. The sum counts the rows
 * that stay undecided. */
RILLE_ELEMENT rille_sums rille_task_decide_root(const rille_coarsening_job *job,
                                                RILLE_UNUSED int sum, int64_t row) {
    rille_sums undecided = {0};
    if (!rille_is_undecided(job->rank[row])) return undecided;
    const uint32_t highest = rille_highest_beside(job, job->nearby, row);
    if (highest == job->rank[row])
        job->rank[row] = RILLE_COARSE;
    else if (highest == RILLE_COARSE)
        job->rank[row] = RILLE_FINE;
    else
        undecided.first = 1;
    return undecided;
}

RILLE_ELEMENT int32_t rille_aggregate_of(const rille_coarsening_job *job, int64_t row) {
    if (job->joined) return job->joined[row];
    return job->rank[row] == RILLE_COARSE ? job->number[row] : -1;
}

/* A row with no aggregate joins the one to which it is coupled most. */
RILLE_ELEMENT void rille_task_join_aggregate(const rille_coarsening_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    const int wanted = job->joined ? RILLE_STRONG : RILLE_MUTUAL;
    int32_t best = rille_aggregate_of(job, row);
    double most = 0;
    for (int32_t k = a->start[row], end = best < 0 ? a->start[row + 1] : 0; k < end; k++) {
        const int32_t other =
            job->strength[k] & wanted ? rille_aggregate_of(job, a->column[k]) : -1;
        if (other < 0 || other == best) continue;
        double sum = fabs(a->values[k]);
        for (int32_t j = k + 1; job->joined && j < end; j++)
            sum += job->strength[j] && job->joined[a->column[j]] == other ? fabs(a->values[j]) : 0;
        if (sum > most) most = sum, best = other;
    }
    job->aggregate[row] = best;
}

RILLE_ELEMENT void rille_task_count_dependants(const rille_coarsening_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++)
        if (job->strength[k]) rille_count_up(job->dependants + a->column[k], job->is_shared);
}

RILLE_ELEMENT void rille_task_rank_row(const rille_coarsening_job *job, int64_t row) {
    const uint32_t count = (uint32_t)rille_smaller(job->dependants[row], 2047);
    job->rank[row] = count > 0 && job->least[row] < INFINITY
                         ? count << 20 | rille_shuffle((uint32_t)row) >> 11
                         : RILLE_FINE;
    job->nearby[row] = 0;
}

/* For a word that other threads use meanwhile, where either of its values leads to one result. */
#ifdef __CUDACC__
#define RILLE_GLANCE(place) (place)
#define RILLE_MARK(place, value) ((place) = (value))
#else
#define RILLE_GLANCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define RILLE_MARK(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#endif

/* Of two undecided rows with a strong coupling, in either direction, the lower loses this round. */
RILLE_ELEMENT void rille_task_compare_ranks(const rille_coarsening_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    const uint32_t own = job->rank[row];
    if (!rille_is_undecided(own)) return;
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        const int32_t other = a->column[k];
        if (!job->strength[k] || !rille_is_undecided(job->rank[other])) continue;
        const bool wins = own > job->rank[other] || (own == job->rank[other] && row > other);
        RILLE_MARK(job->nearby[wins ? other : row], job->round);
    }
}

/* A row that has not lost is coarse, and one that depends on a coarse row is fine. */
RILLE_ELEMENT rille_sums rille_task_decide_coarse(const rille_coarsening_job *job,
                                                  RILLE_UNUSED int sum, int64_t row) {
    const rille_csr *a = &job->matrix;
    rille_sums undecided = {0};
    if (!rille_is_undecided(job->rank[row])) return undecided;
    if (job->nearby[row] != job->round) {
        RILLE_MARK(job->rank[row], RILLE_COARSE);
        return undecided;
    }
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        const int32_t other = a->column[k];
        if (job->strength[k] && job->nearby[other] != job->round &&
            RILLE_GLANCE(job->rank[other]) != RILLE_FINE) {
            RILLE_MARK(job->rank[row], RILLE_FINE);
            return undecided;
        }
    }
    undecided.first = 1;
    return undecided;
}

#define RILLE_KEEP_TOTAL(name, type)                                                               \
    RILLE_ELEMENT void rille_task_##name##_end(const type *job, RILLE_UNUSED int sum,              \
                                               rille_sums total) {                                 \
        *job->total = total;                                                                       \
    }
RILLE_KEEP_TOTAL(find_mutual, rille_coarsening_job)
RILLE_KEEP_TOTAL(decide_root, rille_coarsening_job)
RILLE_KEEP_TOTAL(decide_coarse, rille_coarsening_job)

RILLE_ELEMENT void rille_task_count_coarse(const rille_coarsening_job *job, int64_t row) {
    job->counts[row] = job->rank[row] == RILLE_COARSE;
}

#endif
