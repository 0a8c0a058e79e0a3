/* Most observations list the same baselines at each time. Their rows then have a *period*, and the
 * plan needs only the first period's antennas and each one's time. Testing that where the rows are
 * is far quicker than fetching them all. */
#ifndef RILLE_GAINS_PERIOD_TASKS_H
#define RILLE_GAINS_PERIOD_TASKS_H

#include "core/portable.h"
#include "core/tasks.h"

typedef struct {
    int32_t length; /* the rows that have the first time */
    int32_t breaks; /* the rows that do not repeat those */
} rille_gains_period;

typedef struct {
    const double *time;
    const int32_t *p, *q;
    rille_gains_period *period;
    double *steps; /* the time of each period */
} rille_period_job;

RILLE_ELEMENT rille_sums rille_task_find_period(const rille_period_job *job, RILLE_UNUSED int sum,
                                                int64_t row) {
    const rille_sums count = {row == 0 || job->time[row] == job->time[0] ? 1.0 : 0.0};
    return count;
}

RILLE_ELEMENT void rille_task_find_period_end(const rille_period_job *job, RILLE_UNUSED int sum,
                                              rille_sums total) {
    job->period->length = (int32_t)total.first;
}

RILLE_ELEMENT rille_sums rille_task_test_period(const rille_period_job *job, RILLE_UNUSED int sum,
                                                int64_t row) {
    const int32_t step = (int32_t)row / job->period->length,
                  nth = (int32_t)row % job->period->length;
    const bool repeats = job->p[row] == job->p[nth] && job->q[row] == job->q[nth] &&
                         job->time[row] == job->time[row - nth];
    const rille_sums breaks = {repeats ? 0.0 : 1.0};
    if (nth == 0) job->steps[step] = job->time[row];
    return breaks;
}

RILLE_ELEMENT void rille_task_test_period_end(const rille_period_job *job, RILLE_UNUSED int sum,
                                              rille_sums total) {
    job->period->breaks = (int32_t)total.first;
}

#endif
