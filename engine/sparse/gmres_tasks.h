/* The vector work of GMRES; see krylov.c. */
#ifndef RILLE_SPARSE_GMRES_TASKS_H
#define RILLE_SPARSE_GMRES_TASKS_H

#include "sparse/krylov_tasks.h"

/* GMRES at one column of its basis. */
typedef struct {
    rille_krylov_state *state;
    bool single, again; /* the second pass of Gram-Schmidt */
    int column, restart;
    int64_t length;
    void *basis, *w;
    const void *row_scales;
    double *triangle; /* [restart][restart], a column to a row */
    double *weights, *cosines, *sines, *rotated;
} rille_gmres_job;

RILLE_ELEMENT void rille_task_normalise(const rille_gmres_job *job, int64_t i) {
    rille_store(job->basis, job->single, job->column * job->length + i,
                rille_load(job->w, job->single, i) / job->state->length);
    if (i == 0 && job->column == 0) job->rotated[0] = job->state->length;
}

RILLE_ELEMENT rille_sums rille_task_project(const rille_gmres_job *job, int sum, int64_t i) {
    const double scale = rille_row_scale(job->row_scales, job->single, i);
    const rille_sums product = {scale * rille_load(job->basis, job->single, sum * job->length + i) *
                                (scale * rille_load(job->w, job->single, i))};
    return product;
}

RILLE_ELEMENT void rille_task_project_end(const rille_gmres_job *job, int sum, rille_sums total) {
    double *entry = job->triangle + (int64_t)job->column * job->restart + sum;
    job->weights[sum] = total.first;
    *entry = total.first + (job->again ? *entry : 0);
}

RILLE_ELEMENT double rille_gmres_combination(const rille_gmres_job *job, int columns, int64_t i) {
    double sum = 0;
    for (int k = 0; k < columns; k++)
        sum += job->weights[k] * rille_load(job->basis, job->single, k * job->length + i);
    return sum;
}

RILLE_ELEMENT rille_sums rille_task_deflate(const rille_gmres_job *job, RILLE_UNUSED int sum,
                                            int64_t i) {
    const double w =
        rille_load(job->w, job->single, i) - rille_gmres_combination(job, job->column + 1, i);
    rille_store(job->w, job->single, i, w);
    const double scaled = w * rille_row_scale(job->row_scales, job->single, i);
    const rille_sums square = {scaled * scaled};
    return square;
}

/* Givens rotations bring the new column into the triangle. */
RILLE_ELEMENT void rille_task_deflate_end(const rille_gmres_job *job, RILLE_UNUSED int sum,
                                          rille_sums total) {
    if (!job->again) return;
    const int last = job->column;
    double *h = job->triangle + (int64_t)last * job->restart;
    for (int k = 0; k < last; k++) {
        const double upper = job->cosines[k] * h[k] + job->sines[k] * h[k + 1];
        h[k + 1] = job->cosines[k] * h[k + 1] - job->sines[k] * h[k];
        h[k] = upper;
    }
    const double length = sqrt(total.first), diagonal = hypot(h[last], length);
    if (diagonal == 0) {
        rille_krylov_end(job->state, RILLE_STOP_BREAKDOWN);
        return;
    }
    job->cosines[last] = h[last] / diagonal;
    job->sines[last] = length / diagonal;
    h[last] = diagonal;
    job->rotated[last + 1] = -job->sines[last] * job->rotated[last];
    job->rotated[last] *= job->cosines[last];
    job->state->length = length;
    job->state->columns = last + 1;
    rille_krylov_record(job->state, fabs(job->rotated[last + 1]));
}

/* These two end a cycle of `column` columns. */
RILLE_ELEMENT void rille_task_back_substitute(const rille_gmres_job *job, RILLE_UNUSED int64_t i) {
    for (int row = job->column - 1; row >= 0; row--) {
        double rest = job->rotated[row];
        for (int k = row + 1; k < job->column; k++)
            rest -= job->triangle[(int64_t)k * job->restart + row] * job->weights[k];
        job->weights[row] = rest / job->triangle[(int64_t)row * job->restart + row];
    }
}

RILLE_ELEMENT void rille_task_combine(const rille_gmres_job *job, int64_t i) {
    rille_store(job->w, job->single, i, rille_gmres_combination(job, job->column, i));
}

#endif
