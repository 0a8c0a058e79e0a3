// Maps and folds on a GPU: choosing a kernel's form, finding the kernel, and packing its arguments.
#include "expr/compiler_cuda.cuh"
#include "expr/interpreter_cuda.cuh"
#include <algorithm>
#include <mutex>
#include <unordered_map>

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

template <typename Item>
static void append(std::string &key, const Item *items, int count) {
    key.append(reinterpret_cast<const char *>(items), count * sizeof(Item));
}

// A job meets dozens of expressions that it uses once or twice, and compiling them would be most of
// its time. So one is interpreted until its work, in steps times elements, has passed this limit;
// that takes a few milliseconds. A call counts for a 64th of the limit at least.
constexpr int64_t most_interpreted = int64_t(1) << 28, least_work = most_interpreted / 64;

struct known_kernel {
    CUfunction compiled;
    int64_t interpreted;
};

static bool keeps_interpreting(known_kernel &known, const rille_program *program,
                               const rille_layout *layout) {
    static const bool compiles_all = getenv("RILLE_TEST_COMPILE_ALL") != nullptr;
    if (compiles_all || !rille_cuda_can_interpret(program, layout)) return false;
    known.interpreted += rille_larger(least_work, rille_smaller(layout->count, most_interpreted) *
                                                      (program->step_count + 1));
    return known.interpreted <= most_interpreted;
}

// Gives null if the program is to be interpreted.
static rille_status find_kernel(const rille_cuda *cuda, const rille_program *program,
                                const rille_layout *layout, rille_kernel_form form,
                                CUfunction *kernel, rille_error *err) try {
    static std::mutex lock;
    static std::unordered_map<std::string, known_kernel> kernels;
    static std::string key; // kept for its capacity
    const std::lock_guard<std::mutex> hold(lock);
    key.clear();
    append(key, &cuda->device, 1);
    append(key, &form, 1);
    append(key, &program->output_count, 1);
    append(key, program->outputs, program->output_count);
    append(key, program->steps, program->step_count);
    known_kernel &known = kernels[key];
    *kernel = known.compiled;
    if (known.compiled || keeps_interpreting(known, program, layout)) return RILLE_OK;
    RILLE_SCRATCH char *source = nullptr;
    RILLE_TRY(rille_source_kernel(program, form, &source, err));
    RILLE_TRY(rille_cuda_load(cuda, source, "kernel", false, kernel, err));
    known.compiled = *kernel;
    return RILLE_OK;
} catch (const std::exception &failure) {
    return rille_cuda_thrown(failure, err);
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
    RILLE_TRY(find_kernel(cuda, program, layout, form, &kernel, err));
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
