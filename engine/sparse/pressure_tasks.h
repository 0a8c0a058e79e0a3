/* The work of CPR that is not the multigrid's; see cpr.c. Its rows are in the caller's order. */
#ifndef RILLE_SPARSE_PRESSURE_TASKS_H
#define RILLE_SPARSE_PRESSURE_TASKS_H

#include "sparse/coarsening_tasks.h"
#include "sparse/factor_tasks.h"

typedef struct {
    rille_csr cells;    /* the pressure's matrix, on A's pattern of blocks */
    const void *blocks; /* A's values */
    bool single, replace_zeros;
    bool is_true_impes;
    int block, pressure;
    double *weights; /* [cell][equation] */
    int32_t stride;  /* between the cells that are sampled to find the pressure */
    rille_sums *total;
} rille_weighing_job;

RILLE_ELEMENT double rille_pressure_entry(const rille_weighing_job *job, int64_t k, int equation) {
    return rille_load(job->blocks, job->single,
                      (k * job->block + equation) * job->block + job->pressure);
}

/* Flow follows differences of pressure, so its entries nearly cancel along each row, as no other
 * unknown's do. The sums are of the share that is left, and of the rows that have any entry. */
RILLE_ELEMENT rille_sums rille_task_find_cancellation(const rille_weighing_job *job,
                                                      RILLE_UNUSED int sum, int64_t i) {
    const int64_t cell = i / job->block * job->stride;
    double total = 0, size = 0;
    for (int32_t k = job->cells.start[cell]; k < job->cells.start[cell + 1]; k++) {
        const double entry = rille_pressure_entry(job, k, (int)(i % job->block));
        total += entry, size += fabs(entry);
    }
    const bool counts = size > 0 && rille_is_finite(size);
    const rille_sums left = {counts ? fabs(total) / size : 0, counts ? 1.0 : 0};
    return left;
}
RILLE_KEEP_TOTAL(find_cancellation, rille_weighing_job)

/* What leaves one cell enters another, so the blocks of a column sum to the storage term's. The
 * pressure's own column stays the diagonal's, since it only sets the weights' scale. */
RILLE_SIZED void rille_add_inflows(const rille_weighing_job *job, int size, int32_t cell,
                                   double *block) {
    for (int32_t k = job->cells.start[cell]; k < job->cells.start[cell + 1]; k++) {
        const int32_t other = job->cells.column[k];
        const int64_t facing = other == cell ? -1 : rille_csr_find(&job->cells, other, cell);
        if (facing < 0) continue;
        RILLE_UNROLL
        for (int e = 0; e < size * size; e++)
            block[e] += e % size == job->pressure
                            ? 0
                            : rille_load(job->blocks, job->single, facing * size * size + e);
    }
}

/* The weights are the pressure's row of a block's inverse. They are zeros if it has none. */
RILLE_SIZED void rille_find_weights(const rille_weighing_job *job, int size, int32_t cell) {
    double block[RILLE_BLOCK_ROOM], inverse[RILLE_BLOCK_ROOM], largest = 0;
    const int64_t own = rille_csr_find(&job->cells, cell, cell);
    rille_block_load(size, job->blocks, job->single, own * size * size, 1, block);
    if (job->is_true_impes) rille_add_inflows(job, size, cell, block);
    rille_replace_zeros(size, job->replace_zeros, block);
    rille_block_invert(size, false, block, inverse);
    RILLE_UNROLL
    for (int e = 0; e < size * size; e++)
        largest = fmax(largest, e / size == job->pressure ? fabs(inverse[e]) : 0);
    RILLE_UNROLL
    for (int e = 0; e < size * size; e++)
        if (e / size == job->pressure)
            job->weights[(int64_t)cell * size + e % size] = largest > 0 ? inverse[e] / largest : 0;
}

RILLE_ELEMENT void rille_task_find_weights(const rille_weighing_job *job, int64_t cell) {
    RILLE_WITH_NARROW_SIZE(job->block, rille_find_weights(job, size, (int32_t)cell));
}

/* A kernel of its own, so that narrow blocks do not pay for its stack. */
RILLE_ELEMENT void rille_task_find_wide_weights(const rille_weighing_job *job, int64_t cell) {
    rille_find_weights(job, job->block, (int32_t)cell);
}

RILLE_ELEMENT double rille_task_weigh_matrix(const rille_weighing_job *job, int64_t cell, int lane,
                                             int lanes) {
    for (int32_t k = job->cells.start[cell] + lane; k < job->cells.start[cell + 1]; k += lanes) {
        double sum = 0;
        for (int e = 0; e < job->block; e++)
            sum += job->weights[cell * job->block + e] * rille_pressure_entry(job, k, e);
        job->cells.values[k] = sum;
    }
    return 0;
}

RILLE_ELEMENT void rille_task_weigh_matrix_end(RILLE_UNUSED const rille_weighing_job *job,
                                               RILLE_UNUSED int64_t cell, RILLE_UNUSED double sum) {
}

typedef struct {
    rille_vector vector; /* one of the solver's */
    int pressure;
    const double *weights;
    double *b, *x;   /* of the pressure's system */
    double *ordered; /* x, in the solver's order */
} rille_pressure_job;

/* Where an unknown lies, of the cell that has this place in the solver's order. */
RILLE_ELEMENT int64_t rille_unknown_at(const rille_vector *vector, int64_t place, int e) {
    return vector->interleaved ? (int64_t)e * vector->rows + place : place * vector->block + e;
}

RILLE_ELEMENT int64_t rille_place_of(const rille_vector *vector, int64_t cell) {
    return vector->position ? vector->position[cell] : cell;
}

RILLE_ELEMENT void rille_task_weigh_vector(const rille_pressure_job *job, int64_t cell) {
    const rille_vector *vector = &job->vector;
    const int64_t place = rille_place_of(vector, cell);
    double sum = 0;
    for (int e = 0; e < vector->block; e++)
        sum += job->weights[cell * vector->block + e] *
               rille_load(vector->data, vector->single, rille_unknown_at(vector, place, e));
    job->b[cell] = sum;
}

RILLE_ELEMENT void rille_task_order_pressure(const rille_pressure_job *job, int64_t cell) {
    job->ordered[rille_place_of(&job->vector, cell)] = job->x[cell];
}

RILLE_ELEMENT void rille_task_add_pressure(const rille_pressure_job *job, int64_t place) {
    const rille_vector *vector = &job->vector;
    const int64_t i = rille_unknown_at(vector, place, job->pressure);
    rille_store(vector->data, vector->single, i,
                rille_load(vector->data, vector->single, i) + job->ordered[place]);
}

/* A well's connection to a cell. */
typedef struct {
    int32_t cell, well;
    int32_t row; /* the first of the cell's in C^T */
} rille_perforation;

/* Who perforates what. */
typedef struct {
    int32_t count;
    rille_perforation *list; /* by cell, and then by well */
    rille_csr of_well;       /* each well's places in that list */
    int32_t *first_unknown;  /* of each well, and the end of the last */
} rille_perforations;

/* Borders the cells' matrix with a row and a column for each well. */
typedef struct {
    rille_csr cells, bordered;
    int block;
    const double *weights;
    rille_perforations perforations;
    rille_csr c_transposed;
    const double *response; /* of the wells' unknowns to a rise of 1 in all pressures */
    double *couplings;      /* of each perforation */
} rille_border_job;

/* How much of that rise a well gives back to a cell's pressure equation. */
RILLE_ELEMENT double rille_well_coupling(const rille_border_job *job, rille_perforation at) {
    const rille_csr *c = &job->c_transposed;
    const int32_t *unknowns = job->perforations.first_unknown + at.well;
    double sum = 0;
    for (int e = 0; e < job->block; e++)
        for (int32_t k = c->start[at.row + e]; k < c->start[at.row + e + 1]; k++)
            if (c->column[k] >= unknowns[0] && c->column[k] < unknowns[1])
                sum += job->weights[(int64_t)at.cell * job->block + e] * c->values[k] *
                       job->response[c->column[k]];
    return sum;
}

/* A coupling that does not oppose the diagonal joins that instead, which keeps the row's sum. */
RILLE_ELEMENT void rille_task_border_cell(const rille_border_job *job, int64_t cell) {
    const rille_perforations *all = &job->perforations;
    const rille_csr *to = &job->bordered;
    int32_t before = 0, own = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        before +=
            step <= all->count - before && all->list[before + step - 1].cell < cell ? step : 0;
    int32_t place = to->start[cell] = job->cells.start[cell] + before;
    for (int32_t k = job->cells.start[cell]; k < job->cells.start[cell + 1]; k++, place++) {
        to->column[place] = job->cells.column[k], to->values[place] = job->cells.values[k];
        own = job->cells.column[k] == cell ? place : own;
    }
    for (int32_t k = before; k < all->count && all->list[k].cell == cell; k++, place++) {
        const double coupling = rille_well_coupling(job, all->list[k]);
        const bool opposes = (coupling > 0) == (to->values[own] > 0);
        if (!opposes) to->values[own] -= coupling;
        job->couplings[k] = opposes ? coupling : 0;
        to->column[place] = job->cells.rows + all->list[k].well;
        to->values[place] = -job->couplings[k];
    }
}

RILLE_ELEMENT void rille_task_border_well(const rille_border_job *job, int64_t well) {
    const rille_perforations *all = &job->perforations;
    const rille_csr *to = &job->bordered;
    const int32_t row = job->cells.rows + (int32_t)well;
    int32_t place =
        job->cells.start[job->cells.rows] + all->count + all->of_well.start[well] + (int32_t)well;
    double sum = 0;
    if (well == 0) to->start[row] = place;
    for (int32_t k = all->of_well.start[well]; k < all->of_well.start[well + 1]; k++, place++) {
        const int32_t perforation = all->of_well.column[k];
        to->column[place] = all->list[perforation].cell;
        to->values[place] = -job->couplings[perforation];
        sum += job->couplings[perforation];
    }
    to->column[place] = row, to->values[place] = sum;
    to->start[row + 1] = place + 1;
}

#endif
