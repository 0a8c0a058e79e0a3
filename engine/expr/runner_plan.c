/* Planning how the CPU runs a stage: a loop and a register for each step. */
#include "expr/interpreter.h"
#include "expr/runner.h"

/* What the plan knows of a step. */
typedef struct {
    rille_step step;  /* with the operands of its loop */
    rille_loop loop;  /* NULL for a leaf or a look-up */
    int readers;      /* the operands that name it, among the steps that are still to be planned */
    bool is_absorbed; /* it is a product that the loop of its only reader forms */
    int32_t own;      /* its register, */
    int32_t seen;     /* and the one from which other levels read it */
} planned_step;

typedef struct {
    rille_runner *runner;
    const rille_stage *stage;
    planned_step *steps;
    int32_t *vacant; /* registers of reals that have had their last reader */
    int vacancies, instruction_count;
} planner;

/* Gives whether it could make the product that is operand k a part of the step. */
static bool absorb_product(planner *self, planned_step *own, int k) {
    const int s = own->step.operands[k], other = own->step.operands[!k];
    planned_step *product = &self->steps[s];
    if (product->step.kind != RILLE_OP_multiply || product->readers > 1 || self->stage->is_kept[s])
        return false;
    product->is_absorbed = true;
    memcpy(own->step.operands, product->step.operands, sizeof own->step.operands);
    own->step.operands[2] = (uint16_t)other, own->step.arity = 3;
    return true;
}

/* One of the loops that only stages use, or -1. */
static int choose_stage_loop(planner *self, planned_step *own) {
    const bool is_rough = own->step.slot == RILLE_ROUGH_FUNCTION;
    switch (own->step.dtype == RILLE_FLOAT64 ? own->step.kind : -1) {
    case RILLE_OP_add:
        return absorb_product(self, own, 1) || absorb_product(self, own, 0)
                   ? RILLE_PRODUCT_PLUS_LOOP
                   : RILLE_SUM_LOOP;
    case RILLE_OP_subtract:
        if (absorb_product(self, own, 1)) return RILLE_MINUS_PRODUCT_LOOP;
        return absorb_product(self, own, 0) ? RILLE_PRODUCT_MINUS_LOOP : RILLE_DIFFERENCE_LOOP;
    case RILLE_OP_multiply: return RILLE_PRODUCT_LOOP;
    case RILLE_OP_divide: return RILLE_RECIPROCAL_LOOP;
    case RILLE_OP_tanh: return is_rough ? RILLE_ROUGH_TANH_LOOP : -1;
    case RILLE_OP_cosh: return is_rough ? RILLE_ROUGH_COSH_LOOP : -1;
    default: return -1;
    }
}

static void choose_loops(planner *self) {
    const rille_stage *stage = self->stage;
    for (int s = 0; s < stage->step_count; s++) {
        self->steps[s].step = stage->steps[s];
        for (int k = 0; k < stage->steps[s].arity; k++)
            self->steps[stage->steps[s].operands[k]].readers++;
    }
    for (int s = 0; s < stage->step_count; s++) {
        const int choice = choose_stage_loop(self, &self->steps[s]);
        self->steps[s].loop = choice < 0 ? rille_loop_of(stage->steps, &stage->steps[s])
                                         : rille_best_loops()->stage[choice];
    }
}

static int32_t add_register(rille_runner *runner, rille_dtype dtype) {
    const int64_t start = runner->bytes, bytes = (int64_t)runner->lanes * rille_dtype_size(dtype);
    runner->bytes += rille_parts(bytes, RILLE_REGISTER_ALIGNMENT) * RILLE_REGISTER_ALIGNMENT;
    return (int32_t)start;
}

/* Steps that outlive their level have registers of their own, the coordinates first. */
static void place_kept_steps(planner *self) {
    const rille_stage *stage = self->stage;
    rille_runner *runner = self->runner;
    for (int s = 0; s < stage->step_count; s++)
        if (stage->is_kept[s])
            self->steps[s].seen = self->steps[s].own = add_register(runner, stage->steps[s].dtype);
    for (int s = 0; s < stage->step_count; s++) {
        if (!stage->is_spread[s]) continue;
        planned_step *own = &self->steps[s];
        own->seen = add_register(runner, own->step.dtype);
        runner->spreadings[runner->spread_count++] =
            (rille_spreading){own->own, own->seen, rille_dtype_size(own->step.dtype)};
    }
    for (int k = 0; k < stage->output_count; k++)
        runner->outputs[k] = self->steps[stage->outputs[k]].seen;
    runner->coordinate_bytes = self->steps[1].own;
}

/* The other steps share registers, so that a level stays in the first-level cache. */
static void add_instruction(planner *self, int s, bool is_across) {
    const rille_stage *stage = self->stage;
    planned_step *own = &self->steps[s];
    if (!stage->is_kept[s])
        own->seen = own->own = own->step.dtype == stage->real && self->vacancies > 0
                                   ? self->vacant[--self->vacancies]
                                   : add_register(self->runner, own->step.dtype);
    rille_instruction instruction = {own->loop, own->own, .step = own->step};
    for (int k = 0; k < own->step.arity; k++) {
        planned_step *operand = &self->steps[own->step.operands[k]];
        instruction.in[k] = is_across ? operand->own : operand->seen;
        if (--operand->readers == 0 && !stage->is_kept[own->step.operands[k]] &&
            operand->step.dtype == stage->real)
            self->vacant[self->vacancies++] = operand->own;
    }
    self->runner->instructions[self->instruction_count++] = instruction;
}

rille_status rille_runner_plan(rille_runner *runner, const rille_stage *stage, int lanes,
                               rille_error *err) {
    RILLE_SCRATCH planned_step *steps = NULL;
    RILLE_SCRATCH int32_t *vacant = NULL;
    RILLE_TRY(RILLE_ALLOCATE(stage->step_count, &steps, err));
    RILLE_TRY(RILLE_ALLOCATE(stage->step_count, &vacant, err));
    RILLE_TRY(RILLE_ALLOCATE(stage->step_count, &runner->instructions, err));
    RILLE_TRY(RILLE_ALLOCATE(stage->spread_count, &runner->spreadings, err));
    planner self = {runner, stage, steps, vacant};
    runner->lanes = lanes;
    choose_loops(&self);
    place_kept_steps(&self);
    for (int level = 0; level < RILLE_LOOP_SETS; level++) {
        for (int s = 0; s < stage->step_count; s++)
            if (rille_stage_level(stage, s) == level && !steps[s].is_absorbed &&
                steps[s].step.kind != RILLE_STEP_COORDINATE)
                add_instruction(&self, s, level == stage->across);
        runner->level_start[level + 1] = self.instruction_count;
    }
    return RILLE_OK;
}
