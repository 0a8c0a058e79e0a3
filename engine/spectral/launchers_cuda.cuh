// The launchers that the lookup's CUDA files share.
#pragma once

#include "core/tasks_cuda.cuh"
#include "spectral/series.h"

// table_cuda.cu

rille_status rille_cuda_survey(const rille_queue *queue, const rille_lookup_job *job,
                               rille_survey *out);
// In the planes, a row's cells come in order of their index modulo `residues`, and there are 32 of
// each. With 1 that is the plain order, for rows of any length.
rille_status rille_cuda_interleave(const rille_queue *queue, const rille_build_job *job,
                                   int residues);
// `cells` has each point's cell, or is null.
rille_status rille_cuda_gather(const rille_queue *queue, const rille_lookup_job *job,
                               const unsigned *cells);

// subgrid_cuda.cu

rille_status rille_cuda_plan_subgrids(const rille_queue *queue, const rille_build_job *job,
                                      rille_array **scaled);
rille_status rille_cuda_fill_by_subgrids(const rille_queue *queue, const rille_build_job *job);
// It does nothing unless that is the quickest way, and says which.
rille_status rille_cuda_sum_by_subgrids(const rille_queue *queue, const rille_lookup_job *job,
                                        const rille_band *band, bool *is_done);

// tensor_cuda.cu

// Whether the tensor cores can do this sum to float32's accuracy, and would be kept busy.
bool rille_cuda_suits_tensors(const rille_queue *queue, const rille_lookup_job *job,
                              const rille_band *band);
rille_status rille_cuda_tensor_sum(const rille_queue *queue, const rille_lookup_job *job,
                                   const rille_band *band);
