// The kernels of the Krylov methods on a GPU, and replaying an iteration as a CUDA graph.
#include "core/tasks_cuda.cuh"
#include "sparse/solver_kernels.h"

#define RILLE_GPU_STEP_MAP RILLE_GPU_MAP
#define RILLE_GPU_STAGED RILLE_GPU_TOTAL
#define RILLE_GPU_STEP_TOTAL RILLE_GPU_TOTAL
#define RILLE_TASK RILLE_TASK_ON_GPU
#include "sparse/solver_tasks.def"

// A failure to record is no error, since the kernels can be launched one by one instead.
static bool succeeds(cudaError_t result) {
    if (result != cudaSuccess) cudaGetLastError();
    return result == cudaSuccess;
}

// A caller's stream may take other work meanwhile, which must not be recorded.
static bool record(const rille_queue *queue) {
    return !queue->context->is_on_callers_stream &&
           succeeds(cudaStreamBeginCapture(rille_cuda_of(queue->context)->stream,
                                           cudaStreamCaptureModeRelaxed));
}

static void destroy(rille_replay *replay) {
    if (replay->graph) succeeds(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(replay->graph)));
    replay->graph = nullptr;
}

// Giving new arguments to the last graph is much quicker than making another.
static bool finish(const rille_queue *queue, rille_replay *replay) {
    cudaGraph_t graph = nullptr;
    if (!succeeds(cudaStreamEndCapture(rille_cuda_of(queue->context)->stream, &graph)))
        return false;
    auto ready = static_cast<cudaGraphExec_t>(replay->graph);
    cudaGraphExecUpdateResultInfo unused;
    if (!ready || !succeeds(cudaGraphExecUpdate(ready, graph, &unused))) {
        destroy(replay);
        if (succeeds(cudaGraphInstantiate(&ready, graph, 0))) replay->graph = ready;
        replay->destroy = destroy;
    }
    succeeds(cudaGraphDestroy(graph));
    return replay->graph != nullptr;
}

static rille_status replay(const rille_queue *queue, const rille_replay *recorded) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    return rille_cuda_queued(
        cuda, cudaGraphLaunch(static_cast<cudaGraphExec_t>(recorded->graph), cuda->stream),
        "an iteration", queue->err);
}

RILLE_CUDA_KERNELS(solver) = {
    record,
    finish,
    replay,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/solver_tasks.def"
};
