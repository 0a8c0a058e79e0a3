// The interpreter's kernels, in which each thread goes through the steps for one element at a time.
#include "expr/interpreter_cuda.cuh"
#include <algorithm>
#include <cstring>

// This comes last, as its macros have short names. They test integers for NaN too.
#pragma GCC diagnostic ignored "-Wtautological-compare"
#include "expr/fold_order.cuh"

// A thread's values must fit in the 1 KiB of stack that CUDA reserves anyway.
constexpr int most_steps = 40, most_operands = 10, most_words = 40;

namespace {

// A program and its layout, as a kernel's argument.
struct listing {
    int64_t count, length[RILLE_MAX_RANK];
    struct {
        char *data;
        int64_t stride[RILLE_MAX_RANK];
    } operands[most_operands];
    uint64_t words[most_words];
    rille_step steps[most_steps];
    uint16_t outputs[most_operands];
    int step_count, input_count, output_count;
    rille_kernel_form form;
};

// A value of any type.
struct alignas(16) cell {
    uint64_t words[2];
};

// A value on its way from one type to another.
struct widened {
    rille_kind kind;
    int64_t whole;
    double re, im;
};

template <typename Element>
__device__ inline cell cell_of(Element value) {
    cell made = {};
    memcpy(made.words, &value, sizeof value);
    return made;
}

template <typename Element>
__device__ inline Element value_in(const cell &held) {
    return rille_constant<Element>(held.words);
}

#define RILLE_TEMPLATE "expr/interpreter_template.cuh"
#include "expr/each_type.h"

// Calls `work` with a zero of the type.
template <typename Work>
__device__ inline auto with_type(int dtype, Work work) {
    switch (dtype) {
    case RILLE_INT32: return work(rille_int32());
    case RILLE_INT64: return work(rille_int64());
    case RILLE_FLOAT32: return work(rille_float32());
    case RILLE_FLOAT64: return work(rille_float64());
    case RILLE_COMPLEX64: return work(rille_complex64());
    case RILLE_COMPLEX128: return work(rille_complex128());
    default: return work(rille_uint8());
    }
}

__device__ __noinline__ cell apply(int operation, int dtype, cell a, cell b, cell c) {
    return with_type(dtype, [&](auto zero) { return operate(zero, operation, a, b, c); });
}

__device__ __noinline__ cell convert(cell value, int from, int to) {
    const widened wide =
        with_type(from, [&](auto zero) { return widen(value_in<decltype(zero)>(value)); });
    if (to == RILLE_BOOL)
        return cell_of(wide.kind == RILLE_KIND_INTEGER
                           ? rille_boolean_from_integer(wide.whole)
                           : rille_boolean_from_complex(wide.re, wide.im));
    return with_type(to, [&](auto zero) { return narrow(zero, wide); });
}

__device__ void store_cell(void *data, int64_t offset, int dtype, cell value) {
    with_type(dtype, [&](auto zero) {
        static_cast<decltype(zero) *>(data)[offset] = value_in<decltype(zero)>(value);
    });
}

__device__ __noinline__ int64_t offset_of(const listing &program, int operand, uint64_t index) {
    int64_t offset = 0;
    for (int axis = program.form.rank - 1; axis > 0; axis--) {
        const uint64_t rest = index / uint64_t(program.length[axis]);
        offset +=
            int64_t(index - rest * program.length[axis]) * program.operands[operand].stride[axis];
        index = rest;
    }
    return offset + int64_t(index) * program.operands[operand].stride[0];
}

// The value of an input, a constant or a look-up. `where` is the offset or the position.
__device__ cell fetch(const listing &program, rille_step step, int64_t where) {
    return with_type(step.dtype, [&](auto zero) {
        using Element = decltype(zero);
        if (step.kind == RILLE_NODE_ARRAY)
            return cell_of(reinterpret_cast<Element *>(program.operands[step.slot].data)[where]);
        const uint64_t *words = program.words + step.slot;
        return cell_of(step.kind == RILLE_NODE_LOOKUP ? rille_look_up<Element>(words, where)
                                                      : rille_constant<Element>(words));
    });
}

__device__ cell take_step(const listing &program, rille_step step, int64_t index,
                          const cell *values) {
    const uint16_t *operands = step.operands;
    const int from = step.arity ? program.steps[operands[step.arity - 1]].dtype : 0;
    switch (step.kind) {
    case RILLE_NODE_ARRAY: return fetch(program, step, offset_of(program, step.slot, index));
    case RILLE_NODE_OFFSETS: return cell_of(offset_of(program, step.slot, index));
    case RILLE_NODE_CONSTANT: return fetch(program, step, 0);
    case RILLE_NODE_LOOKUP: return fetch(program, step, value_in<int64_t>(values[operands[0]]));
    case RILLE_NODE_CAST: return convert(values[operands[0]], from, step.dtype);
    default: // an operand that it lacks is step 0, which has a value by now
        return apply(step.kind, from, values[operands[0]], values[operands[1]],
                     values[operands[2]]);
    }
}

__device__ __noinline__ void evaluate(const listing &program, int64_t index, cell *values) {
    for (int s = 0; s < program.step_count; s++)
        values[s] = take_step(program, program.steps[s], index, values);
}

__global__ void __launch_bounds__(rille_block_threads)
    interpret_map(const __grid_constant__ listing program) {
    cell values[most_steps];
    const int64_t step = int64_t(gridDim.x) * blockDim.x;
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < program.count; i += step) {
        evaluate(program, i, values);
        for (int k = 0, operand = program.input_count; k < program.output_count; k++, operand++)
            store_cell(program.operands[operand].data, offset_of(program, operand, i),
                       program.steps[program.outputs[k]].dtype, values[program.outputs[k]]);
    }
}

struct interpreted_fold {
    using running = cell;
    bool by_columns;
    int lanes, group, dtype;
    const listing &program;
    void *results;
    cell *values;

    __device__ cell combine(cell a, cell b) const {
        return apply(program.form.operation, dtype, a, b, b);
    }

    __device__ cell absorb(cell total, int64_t index) const {
        evaluate(program, index, values);
        return combine(total, values[program.outputs[0]]);
    }

    __device__ cell absorb_groups(cell total, int64_t &, int64_t) const { return total; }

    __device__ void store(int64_t task, cell total) const {
        const int to = program.form.result_dtype;
        store_cell(results, task, to, convert(total, dtype, to));
    }
};

__global__ void __launch_bounds__(fold_threads)
    interpret_fold(const __grid_constant__ listing program,
                   const __grid_constant__ fold_plan plan) {
    cell values[most_steps];
    const rille_kernel_form form = program.form;
    run_fold(interpreted_fold{form.by_columns != 0, 1 << form.lane_bits, form.group,
                              program.steps[program.outputs[0]].dtype, program, plan.results,
                              values},
             plan);
}

// A sum's last pass has few threads, each with many partial sums to add. Interpreting those would
// add a tenth to the time of even a very long sum.
struct sum_of_doubles {
    using running = double;
    static constexpr bool by_columns = false;
    static constexpr int group = 2;
    int lanes, result_dtype;
    const double *terms; // packed
    void *results;

    __device__ double combine(double a, double b) const { return a + b; }
    __device__ double absorb(double total, int64_t index) const { return total + terms[index]; }

    __device__ double absorb_groups(double total, int64_t &index, int64_t end) const {
#pragma unroll 4
        for (; index + group <= end; index += lanes * group)
            total = absorb(absorb(total, index), index + 1);
        return total;
    }

    __device__ void store(int64_t task, double total) const {
        store_cell(results, task, result_dtype,
                   convert(cell_of(total), RILLE_FLOAT64, result_dtype));
    }
};

__global__ void __launch_bounds__(fold_threads)
    sum_doubles(const sum_of_doubles sum, const __grid_constant__ fold_plan plan) {
    run_fold(sum, plan);
}

bool is_sum_of_doubles(const rille_program *program, rille_kernel_form form) {
    return form.operation == RILLE_OP_add && form.packed && program->step_count == 1 &&
           program->steps[0].kind == RILLE_NODE_ARRAY && program->steps[0].dtype == RILLE_FLOAT64;
}

listing list(const rille_program *program, const rille_layout *layout, rille_kernel_form form) {
    listing made{layout->count};
    std::copy_n(layout->length, layout->rank, made.length);
    for (int k = 0; k < layout->operand_count; k++) {
        made.operands[k].data = layout->data[k];
        std::copy_n(layout->stride[k], layout->rank, made.operands[k].stride);
    }
    std::copy_n(program->words, program->word_count, made.words);
    std::copy_n(program->steps, program->step_count, made.steps);
    std::copy_n(program->outputs, program->output_count, made.outputs);
    made.step_count = program->step_count;
    made.input_count = program->input_count;
    made.output_count = program->output_count;
    made.form = form;
    return made;
}

} // namespace

bool rille_cuda_can_interpret(const rille_program *program, const rille_layout *layout) {
    return program->step_count <= most_steps && program->word_count <= most_words &&
           layout->operand_count <= most_operands;
}

rille_status rille_cuda_interpret(const rille_cuda *cuda, const rille_program *program,
                                  const rille_layout *layout, rille_kernel_form form,
                                  int64_t blocks, const void *plan, rille_error *err) {
    const listing listed = list(program, layout, form);
    fold_plan own;
    if (plan) memcpy(&own, plan, sizeof own);
    if (!plan) {
        interpret_map<<<unsigned(blocks), rille_block_threads, 0, cuda->stream>>>(listed);
    } else if (is_sum_of_doubles(program, form)) {
        const sum_of_doubles sum{1 << form.lane_bits, form.result_dtype,
                                 reinterpret_cast<const double *>(layout->data[0]), own.results};
        sum_doubles<<<unsigned(blocks), fold_threads, 0, cuda->stream>>>(sum, own);
    } else {
        interpret_fold<<<unsigned(blocks), fold_threads, 0, cuda->stream>>>(listed, own);
    }
    return rille_cuda_launched(cuda, "an expression", err);
}
