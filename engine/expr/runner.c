#include "expr/runner.h"
#include "expr/interpreter.h"
#include <stdlib.h>

enum { ALIGNMENT = 64 };

void rille_runner_clear(rille_runner *runner) {
    free(runner->instructions);
    free(runner->spreadings);
}

static int32_t add_register(rille_runner *self, rille_dtype dtype) {
    const int64_t start = self->bytes;
    self->bytes +=
        rille_parts((int64_t)self->lanes * rille_dtype_size(dtype), ALIGNMENT) * ALIGNMENT;
    return (int32_t)start;
}

/* `seen` gets the registers from which other levels read each step. */
static void assign_registers(rille_runner *self, const rille_stage *stage, int32_t *own,
                             int32_t *seen) {
    for (int s = 0; s < stage->step_count; s++)
        seen[s] = own[s] = add_register(self, stage->steps[s].dtype);
    for (int s = 0; s < stage->step_count; s++) {
        if (!stage->is_spread[s]) continue;
        seen[s] = add_register(self, stage->steps[s].dtype);
        self->spreadings[self->spread_count++] =
            (rille_spreading){own[s], seen[s], rille_dtype_size(stage->steps[s].dtype)};
    }
    for (int k = 0; k < stage->output_count; k++) self->outputs[k] = seen[stage->outputs[k]];
    self->coordinate_bytes = own[1];
}

rille_status rille_runner_plan(rille_runner *self, const rille_stage *stage, int lanes,
                               rille_error *err) {
    RILLE_SCRATCH int32_t *own = NULL;
    int count = 0;
    RILLE_TRY(rille_host_allocate((int64_t)2 * stage->step_count, sizeof *own, &own, err));
    RILLE_TRY(rille_host_allocate(stage->step_count, sizeof *self->instructions,
                                  &self->instructions, err));
    RILLE_TRY(
        rille_host_allocate(stage->spread_count, sizeof *self->spreadings, &self->spreadings, err));
    self->lanes = lanes;
    assign_registers(self, stage, own, own + stage->step_count);
    for (int level = 0; level < RILLE_LOOP_SETS; self->level_start[++level] = count)
        for (int s = 0; s < stage->step_count; s++) {
            const rille_step step = stage->steps[s];
            const int32_t *from = level == stage->across ? own : own + stage->step_count;
            if (rille_stage_level(stage, s) != level || step.kind == RILLE_STEP_COORDINATE)
                continue;
            self->instructions[count++] = (rille_instruction){
                rille_loop_of(stage->steps, &step),
                own[s],
                {from[step.operands[0]], from[step.operands[1]], from[step.operands[2]]},
                step};
        }
    return RILLE_OK;
}

rille_status rille_runner_memory(int64_t bytes, void **block, char **memory, rille_error *err) {
    RILLE_TRY(rille_host_allocate_raw(bytes + ALIGNMENT, block, err));
    *memory = (char *)*block + ALIGNMENT - (uintptr_t)*block % ALIGNMENT;
    return RILLE_OK;
}

/* Outside the table every bit is set, which is NaN. */
static void look_up(const uint64_t *words, int size, int lanes, const int64_t *positions,
                    char *out) {
    const char *table;
    memcpy(&table, words, sizeof table);
    for (int64_t k = 0; k < lanes; k++)
        if ((uint64_t)positions[k] < words[1])
            memcpy(out + k * size, table + positions[k] * size, size);
        else
            memset(out + k * size, 0xFF, size);
}

RILLE_VECTORISED static void fill(char *to, const void *value, int size, int lanes) {
    if (size != sizeof(double)) {
        rille_copy_strided(size, lanes, to, 1, value, 0);
        return;
    }
    double wide;
    memcpy(&wide, value, sizeof wide);
#pragma omp simd
    for (int k = 0; k < lanes; k++) ((double *)to)[k] = wide;
}

static void load(const rille_instruction *own, char *memory, const uint64_t *words, int64_t item,
                 int lanes) {
    const int size = rille_dtype_size(own->step.dtype);
    words += own->step.slot;
    if (own->step.kind == RILLE_NODE_LOOKUP) {
        look_up(words, size, lanes, (const int64_t *)(memory + own->in[0]), memory + own->out);
    } else if (own->step.kind == RILLE_STEP_PARAMETER) {
        const double wide = rille_parameter(words, item);
        const float narrow = (float)wide;
        fill(memory + own->out, size == sizeof wide ? (const void *)&wide : &narrow, size, lanes);
    } else {
        fill(memory + own->out, words, size, lanes);
    }
}

void rille_runner_run(const rille_runner *self, int level, char *memory, const uint64_t *words,
                      int64_t item, int lanes) {
    const rille_instruction *end = self->instructions + self->level_start[level + 1];
    for (const rille_instruction *own = self->instructions + self->level_start[level]; own < end;
         own++)
        if (own->loop)
            own->loop(lanes, memory + own->out, memory + own->in[0], memory + own->in[1],
                      memory + own->in[2]);
        else
            load(own, memory, words, item, lanes);
}

void rille_runner_spread(const rille_runner *self, char *memory, int from, int lanes) {
    for (const rille_spreading *own = self->spreadings; own < self->spreadings + self->spread_count;
         own++)
        fill(memory + own->to, memory + own->from + (int64_t)from * own->size, own->size, lanes);
}
