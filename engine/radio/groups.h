/* Groups of rows or channels with equal keys, time steps, and the bins of an average. */
#ifndef RILLE_RADIO_GROUPS_H
#define RILLE_RADIO_GROUPS_H

#include "numeric/work.h"
#include "rille/average.h"

/* groups.c */

/* By rising key. The arrays are on the device of the keys, and belong to the work that made them.
 */
typedef struct {
    const rille_array *order;    /* the members of all, group by group */
    const rille_array *is_first; /* for each place in that order, whether a group begins there */
    const rille_array *bounds;   /* those places, and then the end */
    const rille_array *count;    /* of each group's members */
    const rille_array *leaders;  /* its first member */
} rille_groups;

/* There must be at least one key. */
rille_groups rille_groups_find(rille_work *work, const rille_array *keys);
/* The group of each member, from 0. */
rille_array *rille_groups_number(rille_work *work, const rille_groups *groups);
/* Each group's sum along an axis, in double precision. */
rille_array *rille_groups_sum(rille_work *work, const rille_groups *groups,
                              const rille_array *values, int axis);

/* steps.c */

typedef struct {
    const rille_array *distinct; /* float64, rising and on the CPU */
    const rille_array *leaders;  /* the first row that has each of those */
    const rille_array *of_rows;  /* the place of each row's time among them */
} rille_times;

rille_times rille_find_times(rille_work *work, const rille_visibilities *vis);
/* A number for each row's baseline, as int64, which rises with antenna1 and then with antenna2. It
 * is antenna1 * *base + antenna2, and stays within range if it is multiplied by the rows. */
rille_array *rille_number_baselines(rille_work *work, const rille_visibilities *vis, int64_t *base);
/* The time step of each of the `count` distinct times, from 0, as int64 on the CPU. It gives NULL
 * if each time is a step of its own. */
rille_status rille_join_times(const rille_visibilities *vis, int64_t count, rille_array **step_of,
                              rille_error *err);

/* bins.c. A *bin* is a set of channels, or of times, that an average takes together. */

/* Each array has a value for each channel, or for each distinct time, and is on the device of the
 * data. It belongs to the work that made it. */
typedef struct {
    const rille_array *number;  /* of the bin, as int64; it rises */
    const rille_array *label;   /* of the window or the scan, from 1, as int32; NULL for only one */
    const rille_array *width;   /* of a channel; NULL if it is not known */
    const rille_array *middle;  /* the time midway through the bin */
    const rille_array *of_rows; /* the place of each row's time among the distinct ones */
    double cadence; /* the least time between two steps of a scan, if there are several; or 0 */
} rille_bins;

/* Bins are counted afresh in each spectral window, and in each scan. */
rille_bins rille_bin_channels(rille_work *work, const rille_labelled_visibilities *set,
                              int64_t size);
rille_bins rille_bin_times(rille_work *work, const rille_labelled_visibilities *set,
                           double seconds);

#endif
