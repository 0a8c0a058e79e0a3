#include "expr/interpreter.h"
#include "core/threads.h"
#include <stdlib.h>
#include <string.h>

enum { PREFETCH_FROM = 1 << 17 /* elements */ };

const rille_loops *rille_best_loops(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return &rille_loops_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &rille_loops_avx2;
#endif
    return &rille_loops_baseline;
}

rille_loop rille_loop_of(const rille_step *steps, const rille_step *step) {
    if (step->kind >= RILLE_OP_COUNT && step->kind != RILLE_NODE_CAST) return NULL;
    const int from = steps[step->operands[step->arity - 1]].dtype;
    return step->kind == RILLE_NODE_CAST ? rille_best_loops()->casts[from][step->dtype]
                                         : rille_best_loops()->operations[from][step->kind];
}

/* A register is reused after its last reader. Constants and outputs keep theirs, and a constant
 * takes a fresh one since it is filled once, before the first block. */
static void plan_steps(rille_interpreter *interpreter) {
    const rille_program *program = interpreter->program;
    int last_use[RILLE_GRAPH_MAX_NODES], vacant[RILLE_GRAPH_MAX_NODES], vacancies = 0;
    for (int s = 0; s < program->step_count; s++)
        for (int k = 0; k < program->steps[s].arity; k++)
            last_use[program->steps[s].operands[k]] = s;
    for (int k = 0; k < program->output_count; k++) last_use[program->outputs[k]] = -1;
    for (int s = 0; s < program->step_count; s++) {
        const rille_step *step = &program->steps[s];
        const bool constant = step->kind == RILLE_NODE_CONSTANT;
        if (constant) last_use[s] = -1;
        const int home =
            vacancies && !constant ? vacant[--vacancies] : interpreter->register_count++;
        interpreter->steps[s] = (rille_planned_step){rille_loop_of(program->steps, step), home};
        for (int k = 0; k < step->arity; k++) {
            if (last_use[step->operands[k]] != s) continue;
            last_use[step->operands[k]] = -1;
            vacant[vacancies++] = interpreter->steps[step->operands[k]].home;
        }
    }
}

static void plan_prefetches(rille_interpreter *interpreter) {
    const rille_program *program = interpreter->program;
    const rille_layout *layout = interpreter->layout;
    interpreter->prefetches = layout->rank == 1 && layout->count >= PREFETCH_FROM;
    interpreter->share =
        (int)rille_parts(RILLE_BLOCK_LENGTH, 16 * (int64_t)program->step_count) * 16;
    for (int k = 0; interpreter->prefetches && k < layout->operand_count; k++) {
        const int output = k - program->input_count;
        const rille_dtype dtype =
            output < 0 ? program->inputs[k]->dtype : program->steps[program->outputs[output]].dtype;
        interpreter->streamed_size[k] =
            layout->data[k] && layout->stride[k][0] == 1 ? rille_dtype_size(dtype) : 0;
    }
}

static size_t whole_lines(size_t bytes) { return (bytes + 63) / 64 * 64; }

rille_status rille_interpreter_open(rille_interpreter *interpreter, const rille_program *program,
                                    const rille_layout *layout, int threads, rille_error *err) {
    *interpreter =
        (rille_interpreter){.program = program, .layout = layout, .loops = rille_best_loops()};
    RILLE_TRY(rille_host_allocate(program->step_count, sizeof *interpreter->steps,
                                  &interpreter->steps, err));
    plan_steps(interpreter);
    plan_prefetches(interpreter);
    interpreter->block_length = (int)rille_smaller(RILLE_BLOCK_LENGTH, layout->count);
    /* The extra lines keep registers from falling into the same cache sets. */
    interpreter->register_bytes =
        whole_lines(interpreter->block_length * sizeof(rille_complex128)) + 320;
    interpreter->thread_bytes = (interpreter->register_count + 1) * interpreter->register_bytes +
                                whole_lines(program->step_count * sizeof(char *));
    return rille_host_allocate_raw((int64_t)(threads * interpreter->thread_bytes) + 64,
                                   &interpreter->memory, err);
}

void rille_interpreter_close(rille_interpreter *interpreter) {
    free(interpreter->steps);
    free(interpreter->memory);
}

#define COPY_ELEMENTS(size)                                                                        \
    for (int64_t i = 0; i < count; i++)                                                            \
    memcpy((char *)to + i * to_stride * (size), (const char *)from + i * from_stride * (size), size)

#define REPEAT_ELEMENT(type)                                                                       \
    do {                                                                                           \
        type value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((type *)to)[i] = value;            \
    } while (0)

void rille_copy_strided(int size, int64_t count, void *to, int64_t to_stride, const void *from,
                        int64_t from_stride) {
    const bool repeat = to_stride == 1 && from_stride == 0;
    if (to_stride == 1 && from_stride == 1)
        memmove(to, from, count * size);
    else if (repeat && size == 4)
        REPEAT_ELEMENT(uint32_t);
    else if (repeat && size == 8)
        REPEAT_ELEMENT(uint64_t);
    else if (size == 1)
        COPY_ELEMENTS(1);
    else if (size == 4)
        COPY_ELEMENTS(4);
    else if (size == 8)
        COPY_ELEMENTS(8);
    else
        COPY_ELEMENTS(16);
}

static char *home_of(const rille_worker *worker, int step) {
    const rille_interpreter *interpreter = worker->interpreter;
    return worker->registers + interpreter->steps[step].home * interpreter->register_bytes;
}

rille_worker rille_worker_start(const rille_interpreter *interpreter, int thread) {
    const rille_program *program = interpreter->program;
    char *aligned = interpreter->memory + (-(uintptr_t)interpreter->memory & 63);
    rille_worker worker = {interpreter, .registers = aligned + thread * interpreter->thread_bytes};
    worker.spare = worker.registers + interpreter->register_count * interpreter->register_bytes;
    worker.values = (const char **)(worker.spare + interpreter->register_bytes);
    for (int s = 0; s < program->step_count; s++) {
        const rille_step *step = &program->steps[s];
        worker.values[s] = home_of(&worker, s);
        if (step->kind == RILLE_NODE_CONSTANT)
            rille_copy_strided(rille_dtype_size(step->dtype), interpreter->block_length,
                               home_of(&worker, s), 1, &program->words[step->slot], 0);
    }
    return worker;
}

/* Where a block starts, and how long it is. */
typedef struct {
    int64_t at[RILLE_MAX_RANK];
    int count;
} span;

static span locate(const rille_layout *layout, int64_t first, int count) {
    span block = {.count = count};
    for (int axis = layout->rank - 1; axis > 0; axis--) {
        block.at[axis] = first % layout->length[axis];
        first /= layout->length[axis];
    }
    block.at[0] = first;
    return block;
}

static int64_t offset_of(const rille_layout *layout, int operand, const span *block) {
    int64_t offset = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        offset += block->at[axis] * layout->stride[operand][axis];
    return offset;
}

/* The block's elements in the operand itself, if they lie side by side there. */
static char *in_place(const rille_layout *layout, int operand, int size, const span *block) {
    const int last = layout->rank - 1;
    if (layout->stride[operand][last] != 1 || block->at[last] + block->count > layout->length[last])
        return NULL;
    return layout->data[operand] + offset_of(layout, operand, block) * size;
}

typedef enum { GATHER, SCATTER, NUMBER } movement;

/* Moves a block between an operand and a register, one run along the last axis at a time. */
static void move(const rille_layout *layout, int operand, int size, span block, char *values,
                 movement how) {
    const int last = layout->rank - 1;
    const int64_t stride = layout->stride[operand][last];
    while (block.count > 0) {
        const int64_t run = rille_smaller(block.count, layout->length[last] - block.at[last]);
        const int64_t offset = offset_of(layout, operand, &block);
        if (how == GATHER)
            rille_copy_strided(size, run, values, 1, layout->data[operand] + offset * size, stride);
        else if (how == SCATTER)
            rille_copy_strided(size, run, layout->data[operand] + offset * size, stride, values, 1);
        else
            for (int64_t i = 0; i < run; i++) ((int64_t *)values)[i] = offset + i * stride;
        values += run * size;
        block.count -= (int)run;
        block.at[last] += run;
        for (int axis = last; axis > 0 && block.at[axis] == layout->length[axis]; axis--) {
            block.at[axis] = 0;
            block.at[axis - 1]++;
        }
    }
}

static void look_up(const uint64_t *words, int size, int count, const int64_t *positions,
                    char *out) {
    const char *table;
    int *fault;
    memcpy(&table, &words[RILLE_TABLE_DATA], sizeof table);
    memcpy(&fault, &words[RILLE_TABLE_FAULT], sizeof fault);
    for (int64_t i = 0; i < count; i++) {
        const bool inside = (uint64_t)positions[i] < words[RILLE_TABLE_LENGTH];
        if (inside)
            memcpy(out + i * size, table + positions[i] * size, size);
        else
            __atomic_store_n(fault, 1, __ATOMIC_RELAXED);
    }
}

/* Returns where the step's values are: `home`, unless they can be read where they lie. */
static const char *run_step(const rille_worker *worker, int s, const span *block, char *home) {
    const rille_interpreter *interpreter = worker->interpreter;
    const rille_step *step = &interpreter->program->steps[s];
    const char *const *values = worker->values;
    const rille_loop loop = interpreter->steps[s].loop;
    if (loop) {
        loop(block->count, home, values[step->operands[0]], values[step->operands[1]],
             values[step->operands[2]]);
        return home;
    }
    const int size = rille_dtype_size(step->dtype);
    const char *there = NULL;
    if (step->kind == RILLE_NODE_ARRAY) {
        there = in_place(interpreter->layout, step->slot, size, block);
        if (!there) move(interpreter->layout, step->slot, size, *block, home, GATHER);
    } else if (step->kind == RILLE_NODE_OFFSETS) {
        move(interpreter->layout, step->slot, size, *block, home, NUMBER);
    } else if (step->kind == RILLE_NODE_LOOKUP) {
        look_up(&interpreter->program->words[step->slot], size, block->count,
                (const int64_t *)values[step->operands[0]], home);
    }
    return there ? there : home;
}

/* Asks for one step's share of the block that starts at `first`. Otherwise memory would stand idle
 * while the steps compute, and the steps would then wait for it. Unless it is inlined, gcc takes it
 * for a function with no effect and drops the call. */
static inline __attribute__((always_inline)) void prefetch(const rille_interpreter *interpreter,
                                                           int64_t first, int step) {
    const rille_layout *layout = interpreter->layout;
    for (int k = 0; k < layout->operand_count; k++) {
        const int size = interpreter->streamed_size[k], bytes = RILLE_BLOCK_LENGTH * size;
        for (int at = step * interpreter->share * size, end = at + interpreter->share * size;
             at < end && at < bytes; at += RILLE_CACHE_LINE)
            __builtin_prefetch(layout->data[k] + first * size + at, 0, 2);
    }
}

const void *rille_worker_run(rille_worker *worker, int64_t first, int count) {
    const rille_program *program = worker->interpreter->program;
    const rille_layout *layout = worker->interpreter->layout;
    const span block = locate(layout, first, count);
    const int last = program->step_count - 1, stored = layout->operand_count - program->input_count;
    /* The last step can write a lone output where it belongs. */
    char *direct = stored == 1 && worker->interpreter->steps[last].loop
                       ? in_place(layout, program->input_count,
                                  rille_dtype_size(program->steps[last].dtype), &block)
                       : NULL;
    for (int s = 0; s <= last; s++) {
        if (worker->interpreter->prefetches) prefetch(worker->interpreter, first + count, s);
        worker->values[s] =
            run_step(worker, s, &block, s == last && direct ? direct : home_of(worker, s));
    }
    for (int k = 0; k < stored && !direct; k++) {
        const int s = program->outputs[k];
        move(layout, program->input_count + k, rille_dtype_size(program->steps[s].dtype), block,
             (char *)worker->values[s], SCATTER);
    }
    return worker->values[program->outputs[0]];
}
