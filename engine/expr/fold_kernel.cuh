// One pass of a reduction. Compiled by NVRTC, after source.c has defined the types `running` and
// `result`, and BY_COLUMNS, LANES, COMBINE and FINISH.
#include "expr/fold_order.cuh"
#include "expr/kernel_operands.cuh"

struct generated_fold {
    using running = ::running;
    static constexpr bool by_columns = BY_COLUMNS;
    static constexpr int lanes = LANES, group = GROUP;
    const arguments &args;
    result *results;

    __device__ __forceinline__ running combine(running a, running b) const { return COMBINE(a, b); }

    __device__ __forceinline__ running absorb_member(running total, values &v, int member) const {
        compute(args, v, member);
#define VALUE(k, Element) v.operand##k.at[member]
        return combine(total, OUTPUTS(VALUE));
    }

    __device__ __forceinline__ running absorb(running total, int64_t index) const {
        values v;
        load_one(args, locate(args, index), v, 0);
        return absorb_member(total, v, 0);
    }

    __device__ __forceinline__ running absorb_groups(running total, int64_t &index,
                                                     int64_t end) const {
#if PACKED
#pragma unroll 4
        for (; index + GROUP <= end; index += LANES * GROUP) {
            values v;
            load_group(args, index, v);
#pragma unroll
            for (int m = 0; m < GROUP; m++) total = absorb_member(total, v, m);
        }
#endif
        return total;
    }

    __device__ __forceinline__ void store(int64_t task, running total) const {
        results[task] = FINISH(total);
    }
};

extern "C" __global__ void __launch_bounds__(fold_threads)
    kernel(const __grid_constant__ arguments args, const __grid_constant__ fold_plan plan) {
    await_earlier_kernels();
    run_fold(generated_fold{args, static_cast<result *>(plan.results)}, plan);
}
