/* Building a stage's steps. Signs stay in the references, so that f(x) and f(-x) share all that is
 * even or odd in x. */
#include "expr/stage.h"
#include "expr/copy.h"
#include <stdlib.h>

void rille_stage_clear(rille_stage *stage) {
    for (int k = 0; k < RILLE_GRAPH_MAX_ARRAYS; k++) rille_array_release(stage->tables[k]);
    free(stage->steps);
    free(stage->is_spread);
    free(stage->is_kept);
}

static int sign_of(rille_ref a) { return a < 0 ? -1 : 1; }
static rille_step step_of(const rille_stage *stage, rille_ref a) {
    return stage->steps[abs(a) - 1];
}

static rille_ref refuse(rille_stage *stage, int most, const char *what) {
    if (stage->status == RILLE_OK)
        stage->status = RILLE_INVALID(
            stage->err, "the function, with its derivatives, has more than %d %s", most, what);
    return 0;
}

static rille_ref add_step(rille_stage *stage, rille_step step) {
    int newest = 0;
    if (stage->status != RILLE_OK) return 0;
    for (int k = 0; k < step.arity; k++) {
        step.loops |= stage->steps[step.operands[k]].loops;
        if (step.operands[k] > newest) newest = step.operands[k];
    }
    for (int other = newest; other < stage->step_count; other++)
        if (memcmp(&stage->steps[other], &step, sizeof step) == 0) return other + 1;
    if (stage->step_count == RILLE_STAGE_STEPS) return refuse(stage, RILLE_STAGE_STEPS, "steps");
    stage->status = RILLE_GROW(stage->step_count + 1, &stage->steps, &stage->capacity, stage->err);
    if (stage->status != RILLE_OK) return 0;
    stage->steps[stage->step_count] = step;
    return ++stage->step_count;
}

static rille_ref add_binary(rille_stage *stage, int kind, rille_ref a, rille_ref b) {
    if (stage->status != RILLE_OK) return 0;
    return add_step(stage, (rille_step){kind, step_of(stage, a).dtype, 2,
                                        .operands = {abs(a) - 1, abs(b) - 1}});
}

static uint16_t add_words(rille_stage *stage, int count, const uint64_t *words) {
    if (stage->word_count + count > RILLE_STAGE_WORDS)
        return (uint16_t)refuse(stage, RILLE_STAGE_WORDS, "numbers");
    memcpy(stage->words + stage->word_count, words, count * sizeof *words);
    return (uint16_t)((stage->word_count += count) - count);
}

rille_ref rille_stage_coordinate(rille_stage *stage, int loops) {
    return add_step(stage,
                    (rille_step){RILLE_STEP_COORDINATE, stage->real, 0, loops, stage->step_count});
}

rille_ref rille_stage_parameter(rille_stage *stage) {
    return add_step(stage, (rille_step){RILLE_STEP_PARAMETER, stage->real,
                                        .slot = add_words(stage, 2, (uint64_t[2]){0})});
}

static rille_ref add_constant(rille_stage *stage, rille_dtype dtype, rille_scalar value) {
    uint64_t word = 0;
    if (stage->status == RILLE_OK)
        stage->status = rille_scalar_store(value, dtype, &word, stage->err);
    for (int k = 0; k < stage->step_count; k++) {
        const rille_step *step = &stage->steps[k];
        if (step->kind == RILLE_NODE_CONSTANT && step->dtype == dtype &&
            stage->words[step->slot] == word)
            return k + 1;
    }
    return add_step(stage,
                    (rille_step){RILLE_NODE_CONSTANT, dtype, .slot = add_words(stage, 1, &word)});
}

rille_ref rille_stage_constant(rille_stage *stage, rille_dtype dtype, rille_scalar value) {
    if (rille_dtype_kind(dtype) != RILLE_KIND_REAL) return add_constant(stage, dtype, value);
    if (value.re == 0) return 0;
    return (value.re < 0 ? -1 : 1) * add_constant(stage, dtype, rille_scalar_real(fabs(value.re)));
}

static bool is_one(const rille_stage *stage, rille_ref a) {
    const rille_step step = step_of(stage, a);
    return step.kind == RILLE_NODE_CONSTANT &&
           rille_scalar_load(step.dtype, &stage->words[step.slot]).re == 1;
}

/* A step that holds the value itself. */
static rille_ref without_sign(rille_stage *stage, rille_dtype dtype, rille_ref a) {
    if (a == 0) return add_constant(stage, dtype, rille_scalar_real(0));
    return a > 0 ? a
                 : add_step(stage, (rille_step){RILLE_OP_negative, dtype, 1, .operands = {-a - 1}});
}

/* (x + y) + b as x + (y + b), if y + b can leave a loop that x + y is in. Gives false if no term
 * allows that. */
static bool regroup(rille_stage *stage, rille_ref a, rille_ref b, rille_ref *result) {
    const rille_step step = step_of(stage, a);
    if (step.kind != RILLE_OP_add && step.kind != RILLE_OP_subtract) return false;
    const rille_ref terms[] = {sign_of(a) * (step.operands[0] + 1),
                               sign_of(a) * (step.kind == RILLE_OP_add ? 1 : -1) *
                                   (step.operands[1] + 1)};
    const int own = step_of(stage, b).loops, with_first = own | step_of(stage, terms[0]).loops,
              with_second = own | step_of(stage, terms[1]).loops, outer = with_second <= with_first;
    if ((outer ? with_second : with_first) == step.loops || (own & ~step.loops)) return false;
    *result = rille_stage_sum(stage, terms[!outer], rille_stage_sum(stage, terms[outer], b));
    return true;
}

rille_ref rille_stage_sum(rille_stage *stage, rille_ref a, rille_ref b) {
    rille_ref regrouped;
    if (a == 0 || b == 0 || a == -b) return a + b;
    if (regroup(stage, a, b, &regrouped) || regroup(stage, b, a, &regrouped)) return regrouped;
    const rille_ref first = abs(a) < abs(b) ? a : b, second = a + b - first;
    return sign_of(first) * add_binary(stage,
                                       sign_of(a) == sign_of(b) ? RILLE_OP_add : RILLE_OP_subtract,
                                       first, second);
}

rille_ref rille_stage_product(rille_stage *stage, rille_ref a, rille_ref b) {
    if (a == 0 || b == 0) return 0;
    if (is_one(stage, a)) return sign_of(a) * b;
    if (is_one(stage, b)) return sign_of(b) * a;
    const rille_ref first = abs(a) < abs(b) ? a : b;
    return sign_of(a) * sign_of(b) * add_binary(stage, RILLE_OP_multiply, first, a + b - first);
}

rille_ref rille_stage_reciprocal(rille_stage *stage, rille_dtype dtype, rille_ref a,
                                 bool is_steep) {
    const rille_ref one = add_constant(stage, dtype, rille_scalar_real(1)),
                    divisor = without_sign(stage, dtype, abs(a));
    const rille_step step = {RILLE_OP_divide, dtype, 2, .slot = is_steep ? RILLE_STEEP_DIVISOR : 0,
                             .operands = {abs(one) - 1, abs(divisor) - 1}};
    return sign_of(a) * add_step(stage, step);
}

rille_ref rille_stage_abs(rille_stage *stage, rille_ref a) {
    if (a == 0) return 0;
    return add_step(
        stage, (rille_step){RILLE_OP_abs, step_of(stage, a).dtype, 1, .operands = {abs(a) - 1}});
}

rille_ref rille_stage_step(rille_stage *stage, rille_step step, const rille_ref *operands,
                           const rille_dtype *dtypes) {
    for (int k = 0; k < step.arity; k++)
        step.operands[k] = (uint16_t)(without_sign(stage, dtypes[k], operands[k]) - 1);
    return add_step(stage, step);
}

rille_ref rille_stage_look_up(rille_stage *stage, const rille_array *table, int place,
                              rille_ref position) {
    rille_array **own = &stage->tables[place];
    if (!*own && stage->status == RILLE_OK) {
        stage->status = rille_array_copy(table, table->dtype, own, stage->err);
        if (stage->status == RILLE_OK)
            stage->status = rille_array_move(own, stage->context, stage->err);
        if (stage->status != RILLE_OK) return 0;
        stage->table_slot[place] =
            add_words(stage, 2, (uint64_t[]){(uintptr_t)(*own)->data, table->size});
    }
    const rille_step step = {RILLE_NODE_LOOKUP, table->dtype, 1, .slot = stage->table_slot[place]};
    return rille_stage_step(stage, step, &position, &(rille_dtype){RILLE_INT64});
}

void rille_stage_set_output(rille_stage *stage, int k, rille_ref value) {
    stage->outputs[k] = (uint16_t)(without_sign(stage, stage->real, value) - 1);
}

void rille_stage_output(rille_stage *stage, rille_ref value) {
    if (stage->output_count == RILLE_STAGE_OUTPUTS)
        refuse(stage, RILLE_STAGE_OUTPUTS, "results");
    else
        rille_stage_set_output(stage, stage->output_count++, value);
}

rille_status rille_stage_finish(rille_stage *stage) {
    RILLE_SCRATCH uint16_t *place = NULL; /* at first, whether the step is needed */
    int count = 0;
    RILLE_TRY(stage->status);
    RILLE_TRY(RILLE_ALLOCATE(stage->step_count, &place, stage->err));
    for (int k = 0; k < stage->output_count; k++) place[stage->outputs[k]] = true;
    for (int s = stage->step_count - 1; s >= 0; s--)
        for (int k = 0; place[s] && k < stage->steps[s].arity; k++)
            place[stage->steps[s].operands[k]] = true;
    for (int s = 0; s < stage->step_count; s++) {
        rille_step step = stage->steps[s];
        if (!place[s] && step.kind != RILLE_STEP_COORDINATE) continue;
        for (int k = 0; k < step.arity; k++) step.operands[k] = place[step.operands[k]];
        stage->steps[place[s] = (uint16_t)count++] = step;
    }
    for (int k = 0; k < stage->output_count; k++) stage->outputs[k] = place[stage->outputs[k]];
    stage->step_count = count;
    RILLE_TRY(RILLE_ALLOCATE(count, &stage->is_kept, stage->err));
    return RILLE_ALLOCATE(count, &stage->is_spread, stage->err);
}

void rille_stage_arrange(rille_stage *stage, const int *level_of, int across) {
    memcpy(stage->level_of, level_of, sizeof stage->level_of);
    memset(stage->is_kept, false, stage->step_count);
    stage->across = across, stage->spread_count = 0;
    for (int k = 0; k < stage->output_count; k++) stage->is_kept[stage->outputs[k]] = true;
    for (int s = stage->step_count - 1; s >= 0; s--) {
        const rille_step *step = &stage->steps[s];
        const int level = rille_stage_level(stage, s);
        stage->spread_count += stage->is_spread[s] = stage->is_kept[s] && level == across;
        stage->is_kept[s] |= step->kind == RILLE_STEP_COORDINATE;
        for (int k = 0; k < step->arity; k++)
            stage->is_kept[step->operands[k]] |=
                rille_stage_level(stage, step->operands[k]) != level;
    }
}
