/* The two sparse products that make a coarse matrix, R (A P). This compiles for both devices. */
#ifndef RILLE_SPARSE_GALERKIN_JOB_H
#define RILLE_SPARSE_GALERKIN_JOB_H

#include "sparse/multigrid_level.h"

/* to = A P, or R A. Each entry is summed in the order of the left factor's row. */
typedef struct {
    bool restricts; /* it is the second */
    rille_level_matrix a;
    rille_interpolation p;
    rille_restriction r;
    rille_csr to;    /* its starts come from the counts */
    int64_t *counts; /* if given, only each row's length is found */
} rille_galerkin_job;

/* Some consecutive entries of a factor. */
typedef struct {
    int64_t first;
    int32_t length;
} rille_run;

typedef struct {
    int32_t column; /* -1 ends a row of P */
    double value;
} rille_term;

/* R does not read the rows of A P that P leaves empty, so they are left empty too. */
RILLE_SIZED rille_run rille_left_row(const rille_galerkin_job *job, bool restricts, int64_t row) {
    const int32_t *start = (restricts ? job->r.start : job->a.csr.start) + row;
    const bool is_needed = restricts || job->p.links[row * job->p.width].column >= 0;
    const rille_run run = {start[0], is_needed ? start[1] - start[0] : 0};
    return run;
}

RILLE_SIZED rille_run rille_right_row(const rille_galerkin_job *job, bool restricts, int64_t row) {
    const int32_t *start = job->a.csr.start + row;
    const rille_run run = {restricts ? start[0] : row * job->p.width,
                           restricts ? start[1] - start[0] : job->p.width};
    return run;
}

/* An entry of these links, or without them of A. */
RILLE_SIZED rille_term rille_term_at(const rille_galerkin_job *job, bool is_link,
                                     const rille_link *links, int64_t k) {
    rille_term term;
    if (is_link) {
        const rille_link link = links[k];
        term.column = link.column, term.value = link.weight;
    } else {
        term.column = job->a.csr.column[k], term.value = job->a.csr.values[k];
    }
    return term;
}

#endif
