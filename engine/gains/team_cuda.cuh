// Teams of thread blocks. Each team takes one channel block of one interval at a time, and its
// members wait for each other. A cooperative launch has them all running at once.
#pragma once

#include "gains/launchers_cuda.cuh"

// Waits until `is_done`. That takes microseconds, so a minute means a fault.
template <typename Test>
__device__ inline void wait_until(Test is_done) {
    for (int tries = 0; !is_done(); tries++)
        if (tries == 1 << 28) __trap();
}

struct team_place {
    int32_t member, interval, block;
    char *mail;
};

template <typename Body>
__device__ inline void for_each_of_team(const rille_proposal_job &job, Body body) {
    const int32_t members = job.teams.members, team = blockIdx.x / members,
                  blocks = job.batch.plan.blocks;
    for (int32_t k = team; k < job.batch.intervals * blocks; k += gridDim.x / members)
        body(team_place{int32_t(blockIdx.x % members), k / blocks, k % blocks,
                        job.teams.mail + team * job.teams.mail_bytes});
}

// A barrier for a whole team. The members' additions turn over the top bit of a word, and leave the
// others 0 for the next time.
__device__ inline void meet(const rille_proposal_job &job, team_place place) {
    constexpr uint32_t top = 1u << 31;
    __syncthreads();
    if (threadIdx.x == 0) {
        auto *word = reinterpret_cast<uint32_t *>(place.mail);
        __threadfence();
        const uint32_t before = atomicAdd(word, place.member ? 1 : top - (job.teams.members - 1));
        wait_until([&] { return (*static_cast<volatile uint32_t *>(word) ^ before) & top; });
        __threadfence();
    }
    __syncthreads();
}

// The first lane gets the warp's total.
__device__ inline rille_sums add_changes(rille_sums own) {
    return {add_lanes(own.first), add_lanes(own.second)};
}

struct team_kernel {
    void (*kernel)(rille_proposal_job);
    int threads;
    size_t shared_bytes;
};

// How many blocks of threads can run at once and wait for each other; perhaps none.
inline rille_status count_resident(const rille_queue *queue, team_kernel form, int *count) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    *count = 0;
    if (!cuda->can_cooperate || form.shared_bytes > size_t(cuda->shared_bytes)) return RILLE_OK;
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    cudaError_t result = cudaFuncSetAttribute(
        form.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, cuda->shared_bytes);
    if (result == cudaSuccess)
        result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(count, form.kernel, form.threads,
                                                               form.shared_bytes);
    *count *= cuda->processors;
    return rille_cuda_check(cuda, result, "planning a calibration", queue->err);
}

// The kernel has been through count_resident. A process that shares the card may have fewer
// processors than the card reports, and then gets fewer teams.
inline rille_status launch_teams(const rille_queue *queue, const char *what, team_kernel form,
                                 const rille_proposal_job *job) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    void *arguments[] = {const_cast<rille_proposal_job *>(job)};
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    for (int teams = min(job->teams.count, job->batch.intervals * job->batch.plan.blocks);;
         teams /= 2) {
        const cudaError_t result = cudaLaunchCooperativeKernel(
            reinterpret_cast<void *>(form.kernel), teams * job->teams.members, form.threads,
            arguments, form.shared_bytes, cuda->stream);
        if (result != cudaErrorCooperativeLaunchTooLarge || teams == 1)
            return rille_cuda_queued(cuda, result, what, queue->err);
        cudaGetLastError();
    }
}
