// The launchers that the lookup's CUDA files share.
#pragma once

#include "core/tasks_cuda.cuh"
#include "spectral/series.h"

// Whether the tensor cores can do this sum to float32's accuracy, and would be kept busy.
bool rille_cuda_suits_tensors(const rille_queue *queue, const rille_lookup_job *job,
                              const rille_band *band);
rille_status rille_cuda_tensor_sum(const rille_queue *queue, const rille_lookup_job *job,
                                   const rille_band *band);
