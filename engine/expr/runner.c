#include "expr/runner.h"
#include "expr/interpreter.h"
#include <stdlib.h>

void rille_runner_clear(rille_runner *runner) {
    free(runner->instructions);
    free(runner->spreadings);
}

rille_status rille_runner_memory(int64_t bytes, void **block, char **memory, rille_error *err) {
    RILLE_TRY(rille_host_allocate_raw(bytes + RILLE_REGISTER_ALIGNMENT, block, err));
    *memory = (char *)*block + (-(uintptr_t)*block & (RILLE_REGISTER_ALIGNMENT - 1));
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

/* Doubles go a line at a time, as registers are made of whole lines. */
static inline __attribute__((always_inline)) void fill(char *to, const void *value, int size,
                                                       int lanes) {
    enum { LINE = RILLE_REGISTER_ALIGNMENT / sizeof(double) };
    if (size != sizeof(double)) {
        rille_copy_strided(size, lanes, to, 1, value, 0);
        return;
    }
    double wide;
    memcpy(&wide, value, sizeof wide);
    for (double *line = (double *)to; line < (double *)to + lanes; line += LINE)
#pragma omp simd
        for (int k = 0; k < LINE; k++) line[k] = wide;
}

RILLE_VECTORISED static void load(const rille_instruction *own, char *memory, const uint64_t *words,
                                  int64_t item, int lanes) {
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

RILLE_VECTORISED static void spread(const rille_runner *self, char *memory, int from, int lanes) {
    for (const rille_spreading *own = self->spreadings; own < self->spreadings + self->spread_count;
         own++)
        fill(memory + own->to, memory + own->from + (int64_t)from * own->size, own->size, lanes);
}

void rille_runner_spread(const rille_runner *self, char *memory, int from, int lanes) {
    spread(self, memory, from, lanes);
}
