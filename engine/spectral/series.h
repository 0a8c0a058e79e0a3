/* The inside of a series, and what each device provides to it. */
#ifndef RILLE_SPECTRAL_SERIES_H
#define RILLE_SPECTRAL_SERIES_H

#include "core/arena.h"
#include "core/tasks.h"
#include "spectral/table_tasks.h"
#include <string.h>

/* The distinct wave numbers of a band, axis after axis and rising within each. */
typedef struct {
    int32_t first[RILLE_MAX_RANK + 1];
    int32_t *numbers;
    int32_t *of_wave; /* [wave][axis]: places among them */
    double *powers;   /* [place][dataset]: shares of the mean square */
    double *sizes;    /* likewise: the waves' amplitudes together, over the root mean square */
} rille_harmonics;

typedef struct {
    rille_build_job job;
    bool is_filled;
    bool is_paid_for; /* so that choosing it again counts as free */
    rille_arena memory;
} rille_kept_table;

/* The coarsest cells with which each order of spline meets a tolerance. */
typedef struct {
    double tolerance;
    unsigned varying;
    int32_t cells[RILLE_MOST_ORDER + 1][RILLE_MAX_RANK];
    double errors[RILLE_MOST_ORDER + 1]; /* infinite where no table can */
} rille_spline_design;

typedef struct {
    rille_waves waves, on_device;
    rille_harmonics harmonics;
    int32_t repeats[RILLE_MAX_RANK]; /* divides the axis' length and all its wave numbers */
    int32_t highest[RILLE_MAX_RANK]; /* the largest size of those numbers, over the repeats */
    /* The power of two at or below each dataset's root mean square, or 0 if it is all zeros. */
    double units[RILLE_BAND];
    rille_arena host_memory, device_memory;

    rille_kept_table kept[2][2];    /* [has a spline][is a slice] */
    rille_spline_design designs[2]; /* [is a slice] */
    double spent;                   /* seconds that a whole table would have saved so far */
    bool has_read_table;            /* whether the last lookup was from the grid's whole table */
} rille_band;

/* It lacks its origin, its plan and its memory. */
static inline rille_build_job rille_build_job_of(const rille_band *band,
                                                 const rille_table_layout *layout, bool is_wide) {
    rille_build_job job = {band->on_device, *layout};
    memcpy(job.highest, band->highest, sizeof job.highest);
    memcpy(job.units, band->units, sizeof job.units);
    job.is_wide = is_wide;
    return job;
}

/* Rough seconds. Only their ratios count, and they must not depend on the thread count. */
typedef struct {
    double term[2];    /* of a sum at one point: [is float64] */
    double element[2]; /* of a table that is built */
    double share;      /* of a spectrum */
    double chain;      /* a share that waits for the one before it */
    double start;      /* of a build */
    double tap;        /* a cell that is read */
} rille_lookup_costs;

typedef struct {
    rille_lookup_costs costs;
    /* If the job has a table, of fewer than 2^32 cells, it gathers from that too. The results then
     * count only if no fault is found. */
    rille_status (*survey)(const rille_queue *queue, const rille_lookup_job *job,
                           rille_survey *out);
    rille_status (*sum)(const rille_queue *queue, const rille_lookup_job *job,
                        const rille_band *band);
    rille_status (*interleave)(const rille_queue *queue, const rille_build_job *job); /* planes */
    rille_status (*gather)(const rille_queue *queue, const rille_lookup_job *job);
    /* Optional; see subgrid_kernel.cuh. The first gives a job's `subgrid_waves`, or leaves them
     * NULL if its table does not suit. The second then fills a batch of layers, with no spectra. */
    rille_status (*plan_subgrids)(const rille_queue *queue, const rille_build_job *job,
                                  rille_array **waves);
    rille_status (*fill_by_subgrids)(const rille_queue *queue, const rille_build_job *job);
    bool packs; /* nine float32 values at a point of the grid, into the room of eight */
#define RILLE_TASK RILLE_TASK_ENTRY
#include "spectral/tasks.def"
} rille_spectral_kernels;

struct rille_series {
    rille_context *context;
    rille_spectral_grid grid;
    rille_dtype dtype;
    int64_t datasets, band_count;
    rille_band *bands;
    int64_t memory; /* the budget for tables, unless a call has its own; or 0 */

    /* What it was made from, on the CPU. */
    int64_t list_count;
    rille_spectral_rows *lists;
    double *lost;   /* [dataset]: the mean square that the rows lack */
    double *errors; /* [dataset]: its root, over the root mean square */
};

#ifndef __cplusplus
extern const rille_spectral_kernels rille_spectral_cpu;

/* waves.c. The lists are on the host, as int64 and complex128, and hold the band's datasets. */
rille_status rille_band_make(rille_band *band, rille_shape grid, int list_count,
                             const rille_spectral_rows *lists, rille_error *err);

/* choice.c */

/* In the order of the choices in options.def, which the crystal's files cannot include. */
typedef enum {
    RILLE_LOOKUP_CHEAPEST,
    RILLE_LOOKUP_SUM,   /* every row at every point */
    RILLE_LOOKUP_SLICE, /* a table over the axes on which the points differ */
    RILLE_LOOKUP_TABLE  /* a table over all axes */
} rille_lookup_method;

typedef struct {
    rille_lookup_method method;
    double tolerance; /* of a spline; 0 allows none */
    int64_t memory;   /* bytes for tables and for building them; 0 leaves it to the series */
} rille_lookup_opts;

static inline int64_t rille_budget_of(double bytes) { return (int64_t)fmin(bytes, 0x1p62); }

/* What is asked of a band. */
typedef struct {
    rille_lookup_opts opts;
    bool on_grid;
    double points; /* that one slice would serve */
    unsigned varying;
    uint64_t origin[RILLE_MAX_RANK]; /* where the points are on the other axes */
    /* For a caller that reads the table itself; else 0. */
    int32_t cell_width, most_order;
    double tap_seconds;
} rille_demand;

typedef struct {
    rille_lookup_method method;
    rille_table_layout layout; /* unless the method is the sum */
    double error;              /* of a spline, as a relative root mean square */
    double seconds;            /* estimated, for building and reading */
} rille_choice;

double rille_spline_bound(const rille_band *band, const rille_table_layout *layout);
rille_status rille_check_lookup_opts(const rille_lookup_opts *opts, rille_error *err);
rille_status rille_band_choose(const rille_series *series, rille_band *band,
                               const rille_demand *demand, rille_choice *choice, rille_error *err);
int64_t rille_band_budget(const rille_series *series, const rille_band *band,
                          const rille_lookup_opts *opts);

/* table.c */

/* Fills in the strides, from the cells and their width. */
void rille_table_arrange(rille_table_layout *layout, int axes);
double rille_table_cells(const rille_table_layout *layout, int axes);
int64_t rille_table_layer_cells(const rille_table_layout *layout, int axes);
/* With what it takes to build it. */
double rille_table_bytes(const rille_series *series, const rille_band *band,
                         const rille_table_layout *layout);
bool rille_table_is_free(rille_band *band, const rille_demand *demand, const rille_choice *choice);
bool rille_table_is_kept(rille_band *band, const rille_demand *demand, const rille_choice *choice);
/* Builds the chosen table unless it is kept. It stays valid until the band's next call. */
rille_status rille_table_provide(rille_series *series, rille_band *band, const rille_demand *demand,
                                 const rille_choice *choice, const void **table, rille_error *err);
int64_t rille_band_kept_bytes(const rille_band *band);
void rille_band_forget(rille_band *band);

/* lookup.c */

const char *rille_lookup_method_name(rille_lookup_method method);
/* A job for the first band, which lacks its table. */
rille_lookup_job rille_lookup_job_of(const rille_series *series, const rille_array *points,
                                     void *results);
#endif

#endif
