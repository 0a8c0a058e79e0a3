// Maps and folds on a GPU: choosing a kernel's form, and packing its arguments.
#include "expr/compiler_cuda.cuh"
#include "expr/interpreter_cuda.cuh"
#include <algorithm>

constexpr int widest_access = 16;    // bytes
constexpr int warp_row_limit = 2048; // a row no longer than this is folded by one warp

static int operand_size(const rille_program *program, int operand) {
    if (operand < program->input_count) {
        const rille_array *input = program->inputs[operand];
        return input->block ? rille_dtype_size(input->dtype) : 1;
    }
    const rille_step &step = program->steps[program->outputs[operand - program->input_count]];
    return rille_dtype_size(rille_dtype(step.dtype));
}

static rille_kernel_form form_of(const rille_program *program, const rille_layout *layout) {
    int largest = 4;
    for (int k = 0; k < layout->operand_count; k++)
        largest = std::max(largest, operand_size(program, k));
    rille_kernel_form form{};
    form.rank = uint8_t(layout->rank);
    form.group = uint8_t(widest_access / largest);
    form.packed = layout->rank == 1;
    for (int k = 0; k < layout->operand_count; k++)
        form.packed &= layout->stride[k][0] == 1 &&
                       uintptr_t(layout->data[k]) % (form.group * operand_size(program, k)) == 0;
    return form;
}

// `arguments` of kernel_operands.cuh.
struct packed_arguments {
    uint64_t words[2 + RILLE_MAX_RANK + RILLE_GRAPH_MAX_ARRAYS * (1 + RILLE_MAX_RANK) +
                   RILLE_GRAPH_MAX_CONSTANTS];

    packed_arguments(const rille_program *program, const rille_layout *layout) {
        uint64_t *next = words;
        *next++ = layout->count;
        next = std::copy_n(layout->length, layout->rank, next);
        for (int k = 0; k < layout->operand_count; k++) {
            *next++ = uintptr_t(layout->data[k]);
            next = std::copy_n(layout->stride[k], layout->rank, next);
        }
        *std::copy_n(program->words, program->word_count, next) = 0;
    }
};

static_assert(sizeof(packed_arguments) + 64 <= 4096, "a kernel's parameters have 4 KiB");

static rille_status launch(rille_context *context, const rille_program *program,
                           const rille_layout *layout, rille_kernel_form form, int64_t blocks,
                           void *plan, rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    CUfunction kernel;
    RILLE_TRY(rille_cuda_select(cuda, err));
    RILLE_TRY(rille_cuda_choose_kernel(cuda, program, layout, form, &kernel, err));
    if (!kernel) return rille_cuda_interpret(cuda, program, layout, form, blocks, plan, err);
    packed_arguments packed(program, layout);
    void *arguments[] = {packed.words, plan};
    return rille_cuda_launch(cuda, kernel, blocks, arguments, err);
}

// An output fills memory long before the count of blocks can overflow.
static rille_status map(rille_context *context, const rille_program *program,
                        const rille_layout *layout, rille_error *err) {
    const rille_kernel_form form = form_of(program, layout);
    const int64_t blocks = rille_parts(layout->count, rille_block_threads * form.group);
    return launch(context, program, layout, form, blocks, nullptr, err);
}

static rille_status fold_pass(rille_context *context, const rille_program *program,
                              const rille_layout *layout, const rille_fold *fold,
                              rille_error *err) {
    rille_kernel_form form = form_of(program, layout);
    form.folds = true;
    form.operation = uint8_t(fold->operation);
    form.result_dtype = uint8_t(fold->result_dtype);
    form.by_columns = fold->by_columns;
    form.lane_bits = fold->by_columns ? 0 : fold->reduced <= warp_row_limit ? 5 : 8;
    form.packed &= !fold->by_columns && (fold->kept == 1 || fold->reduced % form.group == 0);
    uint64_t plan[] = {
        uint64_t(fold->kept),    uint64_t(fold->reduced), uint64_t(fold->chunk_length),
        uint64_t(fold->chunks),  fold->identity[0],       fold->identity[1],
        uintptr_t(fold->results)}; // `fold_plan` of fold_order.cuh
    const int64_t blocks =
        rille_parts(fold->kept * fold->chunks, rille_block_threads >> form.lane_bits);
    return launch(context, program, layout, form, rille_smaller(blocks, 1 << 20), plan, err);
}

RILLE_CUDA_KERNELS(expr) = {map, fold_pass, rille_cuda_launch_source};
