/* Groups of rows or channels with equal keys, and the time steps of visibilities. */
#ifndef RILLE_RADIO_GROUPS_H
#define RILLE_RADIO_GROUPS_H

#include "core/array.h"
#include "rille/radio.h"

/* groups.c */

/* By rising key. The arrays are int64, and on the device of the keys. It starts zeroed. */
typedef struct {
    rille_array *order;   /* the members of all, group by group */
    rille_array *first;   /* each group's first place in that order */
    rille_array *count;   /* of its members */
    rille_array *leaders; /* its first member */
} rille_groups;
void rille_groups_clear(rille_groups *groups);
#define RILLE_GROUPS __attribute__((cleanup(rille_groups_clear))) rille_groups

/* There must be at least one key. */
rille_status rille_groups_find(const rille_array *keys, rille_groups *groups, rille_error *err);
/* The group of each member, from 0. */
rille_status rille_groups_number(const rille_groups *groups, rille_array **out, rille_error *err);
/* Each group's sum along an axis, in double precision. */
rille_status rille_groups_sum(const rille_groups *groups, const rille_array *values, int axis,
                              rille_array **out, rille_error *err);

/* Those positions along the first axis. */
rille_status rille_take_rows(const rille_array *array, const rille_array *positions,
                             rille_array **out, rille_error *err);
/* Of all the elements. It waits for the device. */
rille_status rille_find_largest(const rille_array *array, double *out, rille_error *err);

/* steps.c */

/* `times` gets the distinct ones, rising and on the CPU, and `groups` the rows of each. */
rille_status rille_find_times(const rille_visibilities *vis, rille_groups *groups,
                              rille_array **times, rille_error *err);
/* A number for each row's baseline, as int64, which rises with antenna1 and then with antenna2. It
 * is antenna1 * *base + antenna2, and stays within range if it is multiplied by the rows. */
rille_status rille_number_baselines(const rille_visibilities *vis, rille_array **out, int64_t *base,
                                    rille_error *err);
/* The time step of each of the `count` distinct times, from 0, as int64 on the CPU. It leaves
 * *step_of as it is if each time is a step of its own. */
rille_status rille_join_times(const rille_visibilities *vis, int64_t count, rille_array **step_of,
                              rille_error *err);

#endif
