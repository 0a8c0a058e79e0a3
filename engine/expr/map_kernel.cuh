// The element-wise kernel. Compiled by NVRTC. A thread loads its whole group before it computes,
// which keeps enough reads in flight to fill the memory bus.
#include "expr/kernel_operands.cuh"

// A packed group is one wide access. Otherwise neighbouring threads take neighbouring elements.
constexpr int spacing = PACKED ? 1 : threads;

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const __grid_constant__ arguments args) {
    await_earlier_kernels();
    const int64_t first =
        int64_t(blockIdx.x) * (threads * GROUP) + threadIdx.x * (PACKED ? GROUP : 1);
    if (first >= args.count) return;
    const bool wide = PACKED && first + GROUP <= args.count;
    values v;
    place places[GROUP];
    if (wide) {
        load_group(args, first, v);
    } else {
#pragma unroll
        for (int m = 0; m < GROUP; m++) {
            // Past the end, the first element stands in, so that a look-up sees a real position.
            places[m] =
                locate(args, first + m * spacing < args.count ? first + m * spacing : first);
            load_one(args, places[m], v, m);
        }
    }
#pragma unroll
    for (int m = 0; m < GROUP; m++) compute(args, v, m);

#define STORE_GROUP(k, Element)                                                                    \
    *address<group<Element>>(args, k, uint64_t(first) / GROUP) = v.operand##k;
#define STORE_ONE(k, Element)                                                                      \
    *address<Element>(args, k, PACKED ? first + m : places[m].offset[k]) = v.operand##k.at[m];
    if (wide) {
        OUTPUTS(STORE_GROUP)
        return;
    }
#pragma unroll
    for (int m = 0; m < GROUP; m++)
        if (first + m * spacing < args.count) {
            OUTPUTS(STORE_ONE)
        }
}
