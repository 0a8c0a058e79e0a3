/* What each device provides to the sparse solvers. */
#ifndef RILLE_SPARSE_KERNELS_H
#define RILLE_SPARSE_KERNELS_H

#include "core/array.h"
#include "sparse/condition_tasks.h"
#include "sparse/layout_tasks.h"
#include "sparse/well_tasks.h"

/* to = inv(M) from */
typedef struct {
    rille_slicing layout;
    rille_blocks factors; /* whose diagonal is inv(D) */
    bool single;          /* the vectors */
    const void *from;
    void *between, *to;
    rille_faults *faults;
    rille_schedule schedule;
} rille_sweep_job;

/* to = A x; or with pressures, to = x - A[:, pressure] pressures. The sums are in float64. */
typedef struct {
    rille_slicing layout;
    rille_blocks blocks;
    const void *x; /* of the blocks' type */
    void *to;
    bool to_single;
    const double *pressures;
    int pressure;
} rille_product_job;

struct rille_sparse {
    int32_t block, block_columns;
    rille_array *start, *column;               /* on the CPU */
    rille_array *device_start, *device_column; /* beside the values */
    rille_array *values;
};

typedef struct {
    int lanes; /* that share a slice */
    rille_status (*multiply_bsr)(const rille_sparse *matrix, const rille_array *x, rille_array *y,
                                 rille_error *err);
    rille_status (*multiply)(const rille_queue *queue, const rille_product_job *job);
    rille_status (*factorise)(const rille_queue *queue, const rille_factor_job *job);
    rille_status (*sweep)(const rille_queue *queue, const rille_sweep_job *job);
#define RILLE_TASK RILLE_TASK_ENTRY
#include "sparse/tasks.def"
} rille_sparse_kernels;

#ifndef __cplusplus
extern const rille_sparse_kernels rille_sparse_cpu;

#define RILLE_QUEUE(...) RILLE_QUEUE_OF(rille_sparse_kernels, __VA_ARGS__)
#endif

#endif
