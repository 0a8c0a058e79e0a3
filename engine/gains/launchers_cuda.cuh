// The calibration's kernels that are written for a GPU alone.
#pragma once

#include "core/tasks_cuda.cuh"
#include "gains/kernels.h"

rille_status rille_cuda_form_sums(const rille_queue *queue, const rille_forming_job *job);
rille_status rille_cuda_find_numerators(const rille_queue *queue, const rille_proposal_job *job);
rille_status rille_cuda_gather_numerators(const rille_queue *queue, const rille_proposal_job *job);
bool rille_cuda_can_pass(const rille_context *context, const rille_gains_plan *plan);
rille_status rille_cuda_pass_over_data(const rille_queue *queue, const rille_proposal_job *job);

// These two leave the teams without members if the problem does not suit.
rille_status rille_cuda_plan_sums_pass(const rille_queue *queue, const rille_gains_plan *plan,
                                       rille_gains_teams *teams);
rille_status rille_cuda_plan_resident(const rille_queue *queue, const rille_gains_plan *plan,
                                      rille_gains_teams *teams);
rille_status rille_cuda_pass_over_sums(const rille_queue *queue, const rille_proposal_job *job);
rille_status rille_cuda_sprint_resident(const rille_queue *queue, const rille_proposal_job *job);

inline int power_of_two_from(int64_t least) {
    int power = 1;
    while (power < least) power *= 2;
    return power;
}
