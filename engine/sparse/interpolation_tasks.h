/* Making P, and its transpose; see coarsening.c. */
#ifndef RILLE_SPARSE_INTERPOLATION_TASKS_H
#define RILLE_SPARSE_INTERPOLATION_TASKS_H

#include "sparse/coarsening_tasks.h"

#define RILLE_LEAST_WEIGHT 0.1F /* of a row's largest, below which a link is dropped */
#define RILLE_OWN_SHARE 0.25F   /* of its own aggregate in a row, beside 1 of its neighbours' */
enum { RILLE_MOST_CANDIDATES = 32 };

typedef struct {
    rille_coarsening_job split;
    rille_link *direct; /* T, which has RILLE_MOST_LINKS in each row */
    float *leak;        /* the share of each row's value that is tied to zero, as by a boundary */
    rille_link *links;  /* P, likewise */
} rille_interpolation_job;

RILLE_ELEMENT void rille_links_clear(rille_link *links) {
    const rille_link none = {-1, 0};
    RILLE_UNROLL
    for (int k = 0; k < RILLE_MOST_LINKS; k++) links[k] = none;
}

/* Keeps the heaviest links, in falling order. */
RILLE_ELEMENT void rille_links_offer(rille_link *links, rille_link offered) {
    RILLE_UNROLL
    for (int k = 0; k < RILLE_MOST_LINKS; k++) {
        const rille_link held = links[k];
        const bool is_heavier = offered.weight > held.weight;
        links[k] = is_heavier ? offered : held;
        offered = is_heavier ? held : offered;
    }
}

/* Stores links without their light ones, scaled to a total. The weights are multiples of 2^-23
 * whose sum is exact, so that P keeps a constant exactly, as a closed system needs. */
RILLE_ELEMENT void rille_links_store(rille_link *links, double total, rille_link *to) {
    const float unit = 0x1p-23F, least = RILLE_LEAST_WEIGHT * links[0].weight;
    float sum = 0;
    RILLE_UNROLL
    for (int k = 0; k < RILLE_MOST_LINKS; k++) {
        if (links[k].weight < least) links[k].column = -1, links[k].weight = 0;
        sum += links[k].weight;
    }
    int32_t left = sum > 0 ? (int32_t)(total / unit + 0.5) : 0;
    const float scale = sum > 0 ? (float)left / sum : 0;
    RILLE_UNROLL
    for (int k = RILLE_MOST_LINKS - 1; k >= 0; k--) {
        const int32_t units = k > 0 ? (int32_t)(links[k].weight * scale) : left;
        const rille_link link = {units > 0 ? links[k].column : -1, (float)units * unit};
        to[k] = link;
        left -= units;
    }
}

/* Minus one over the diagonal, and the share of that by which the row is dominant. */
RILLE_ELEMENT double rille_row_unit(const rille_csr *a, int64_t row, double *excess) {
    double sum = 0, diagonal = 0;
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        sum += a->values[k];
        diagonal = a->column[k] == row ? a->values[k] : diagonal;
    }
    const double unit = -1 / diagonal;
    *excess = sum * unit < 0 ? -sum * unit : 0;
    return unit;
}

/* A fine row's value as its coarse neighbours give it. One fine neighbour, of the mean strength,
 * is counted beside them: it stands for the row that will use this. */
RILLE_ELEMENT void rille_link_to_neighbours(const rille_interpolation_job *job, int64_t row,
                                            rille_link *direct) {
    const rille_coarsening_job *split = &job->split;
    const rille_csr *a = &split->matrix;
    rille_link links[RILLE_MOST_LINKS];
    rille_links_clear(links);
    double excess, coarse = 0, fine = 0, fine_count = 0;
    const double unit = rille_row_unit(a, row, &excess);
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        if (!split->strength[k]) continue;
        const double weight = unit * a->values[k];
        if (split->rank[a->column[k]] == RILLE_COARSE) {
            const rille_link link = {split->number[a->column[k]], (float)weight};
            rille_links_offer(links, link);
            coarse += weight;
        } else {
            fine += weight, fine_count++;
        }
    }
    const double whole = coarse + excess + (fine_count > 0 ? fine / fine_count : 0);
    rille_links_store(links, coarse / whole, direct);
    job->leak[row] = (float)(excess / whole);
}

RILLE_ELEMENT void rille_task_link_directly(const rille_interpolation_job *job, int64_t row) {
    const rille_coarsening_job *split = &job->split;
    rille_link *direct = job->direct + row * RILLE_MOST_LINKS;
    const bool takes_part = split->least[row] < INFINITY;
    if (takes_part && !split->joined && split->rank[row] != RILLE_COARSE) {
        rille_link_to_neighbours(job, row, direct);
        return;
    }
    rille_links_clear(direct);
    direct->column = rille_aggregate_of(split, row);
    direct->weight = direct->column >= 0 ? 1 : 0;
    job->leak[row] = takes_part ? 0 : 1;
}

/* The coarse rows that one row reaches, with their weights so far. */
typedef struct {
    int count;
    float sum; /* of the weights, with those for which there was no room */
    rille_link links[RILLE_MOST_CANDIDATES];
} rille_candidates;

RILLE_ELEMENT void rille_candidates_add(rille_candidates *self, const rille_link *links,
                                        float weight) {
    for (int k = 0; k < RILLE_MOST_LINKS && links[k].column >= 0; k++) {
        const rille_link link = {links[k].column, weight * links[k].weight};
        int place = 0;
        while (place < self->count && self->links[place].column != link.column) place++;
        self->sum += link.weight;
        if (place < self->count)
            self->links[place].weight += link.weight;
        else if (place < RILLE_MOST_CANDIDATES)
            self->links[self->count++] = link;
    }
}

/* A row of P is the mean of its strong neighbours' rows of T, weighed by their couplings. */
RILLE_ELEMENT void rille_task_link_row(const rille_interpolation_job *job, int64_t row) {
    const rille_coarsening_job *split = &job->split;
    const rille_csr *a = &split->matrix;
    const rille_link *own = job->direct + row * RILLE_MOST_LINKS;
    rille_link *links = job->links + row * RILLE_MOST_LINKS, heaviest[RILLE_MOST_LINKS];
    if (split->least[row] == INFINITY || (!split->joined && split->rank[row] == RILLE_COARSE)) {
        for (int k = 0; k < RILLE_MOST_LINKS; k++) links[k] = own[k];
        return;
    }
    rille_candidates reached;
    reached.count = 0, reached.sum = 0;
    double leak;
    const double unit = rille_row_unit(a, row, &leak);
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        if (!split->strength[k]) continue;
        const float weight = (float)(unit * a->values[k]);
        rille_candidates_add(&reached, job->direct + (int64_t)a->column[k] * RILLE_MOST_LINKS,
                             weight);
        leak += weight * job->leak[a->column[k]];
    }
    if (split->joined)
        rille_candidates_add(&reached, own, RILLE_OWN_SHARE * (reached.sum + (float)leak));
    rille_links_clear(heaviest);
    for (int k = 0; k < reached.count; k++) rille_links_offer(heaviest, reached.links[k]);
    rille_links_store(heaviest, reached.sum / (reached.sum + leak), links);
}

typedef struct {
    rille_interpolation p;
    rille_restriction r;
    bool is_shared;      /* among several threads of the CPU */
    const float *scales; /* on the rows of P, or NULL */
    int32_t *filled;     /* of each row of R; it starts as zeros */
    int64_t *counts;
} rille_transposing_job;

RILLE_ELEMENT void rille_task_count_links(const rille_transposing_job *job, int64_t row) {
    const rille_link *links = job->p.links + row * RILLE_MOST_LINKS;
    for (int k = 0; k < RILLE_MOST_LINKS && links[k].column >= 0; k++)
        rille_count_up(job->filled + links[k].column, job->is_shared);
}

RILLE_ELEMENT void rille_task_take_counts(const rille_transposing_job *job, int64_t row) {
    job->counts[row] = job->filled[row];
    job->filled[row] = 0;
}

RILLE_ELEMENT void rille_task_place_links(const rille_transposing_job *job, int64_t row) {
    const rille_link *links = job->p.links + row * RILLE_MOST_LINKS;
    for (int k = 0; k < RILLE_MOST_LINKS && links[k].column >= 0; k++) {
        const rille_link link = {(int32_t)row,
                                 links[k].weight * (job->scales ? job->scales[row] : 1)};
        job->r.links[job->r.start[links[k].column] +
                     rille_count_up(job->filled + links[k].column, job->is_shared)] = link;
    }
}

/* Threads place links in any order, and a sum's rounding follows its order. This is Shell's sort,
 * since they are mostly in order already, and a few rows are long. */
RILLE_ELEMENT void rille_task_sort_links(const rille_transposing_job *job, int64_t row) {
    rille_link *links = job->r.links + job->r.start[row];
    const int32_t length = job->r.start[row + 1] - job->r.start[row];
    for (int32_t gap = length / 13 | 1; gap > 0; gap = gap > 1 ? gap / 3 | 1 : 0)
        for (int32_t k = gap; k < length; k++) {
            const rille_link link = links[k];
            int32_t place = k;
            for (; place >= gap && links[place - gap].column > link.column; place -= gap)
                links[place] = links[place - gap];
            if (place < k) links[place] = link;
        }
}

typedef struct {
    const int64_t *sums; /* running */
    int32_t *start;
} rille_starts_job;

RILLE_ELEMENT void rille_task_take_starts(const rille_starts_job *job, int64_t row) {
    job->start[row] = row > 0 ? (int32_t)job->sums[row - 1] : 0;
}

#endif
