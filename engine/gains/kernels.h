/* What each device provides to the calibration. */
#ifndef RILLE_GAINS_KERNELS_H
#define RILLE_GAINS_KERNELS_H

#include "gains/anderson_tasks.h"
#include "gains/apply_tasks.h"
#include "gains/bound_tasks.h"
#include "gains/check_tasks.h"
#include "gains/constraint_tasks.h"
#include "gains/cross_hand_tasks.h"
#include "gains/period_tasks.h"
#include "gains/sprint_tasks.h"

typedef rille_status (*rille_gains_kernel)(const rille_queue *queue, const rille_proposal_job *job);

typedef struct {
    int32_t tile;
    /* Whether `pass` can hold a block's tables. */
    bool (*can_pass)(const rille_context *context, const rille_gains_plan *plan);
    rille_status (*form_sums)(const rille_queue *queue, const rille_forming_job *job);
    rille_gains_kernel find_numerators;   /* from the sums and the gains; NULL on the CPU */
    rille_gains_kernel gather_numerators; /* to each solution's proposal; likewise */
    /* To the proposals, from samples that are [channel][position][direction] for the whole batch.
     */
    rille_gains_kernel pass;
    rille_gains_kernel collect_normals; /* from the piece's residual */
#define RILLE_TASK RILLE_TASK_ENTRY
#include "gains/tasks.def"

    bool can_omit_cross_hands;
    /* Fills the sizes of the teams. If they have members, `pass` may take the sums, as
     * rille_passes_over_sums tells, and on a GPU it can make a sprint. */
    rille_status (*plan_teams)(const rille_queue *queue, const rille_gains_batch *batch,
                               rille_gains_teams *teams);
} rille_gains_kernels;

#ifndef __cplusplus
extern const rille_gains_kernels rille_gains_cpu;

#define RILLE_QUEUE(...) RILLE_QUEUE_OF(rille_gains_kernels, __VA_ARGS__)

/* The place of each correlation among the products, or -1. Gives false if they are not the
 * correlations of one kind of feed; they are then taken in their order. */
bool rille_find_correlations(const int *products, int32_t *product_of);
#endif

#endif
