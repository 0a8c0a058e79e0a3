/* Launching CUDA source that a user wrote. */
#include "expr/program.h"

rille_status rille_kernel_launch(rille_context *context, const rille_kernel_call *call,
                                 rille_error *err) {
    const rille_expr_kernels *kernels = RILLE_KERNELS(expr, context);
    if (!kernels->launch_source)
        return RILLE_INVALID(
            err, "CUDA source needs arrays on a GPU, not on the CPU; rille.fuse runs on both");
    for (int axis = 0; axis < 3; axis++)
        if (call->grid[axis] < 0 || call->grid[axis] > INT32_MAX || call->block[axis] < 1 ||
            call->block[axis] > 1024)
            return RILLE_INVALID(
                err,
                "a grid has 0 to 2^31 - 1 blocks along an axis, and a block 1 to 1024 threads");
    if (call->shared_bytes < 0 || call->shared_bytes > INT32_MAX)
        return RILLE_INVALID(err, "shared memory is 0 to 2^31 - 1 bytes");
    return kernels->launch_source(context, call, err);
}
