/* A sum of fractions over one denominator:
 *
 *     sum_i c_i n_i / d_i = N / D,    by  a / b + c / d = (a d + c b) / (b d)  for each term.
 *
 * A loop's propagators then cost one reciprocal between them. Factors that the inner loop does not
 * change are gathered in c_i, and so leave it. */
#include "expr/stage.h"
#include <stdlib.h>

/* With more denominators, their product would too often leave the range of floats. A visit adds a
 * few steps at most. */
enum { MOST_TERMS = 6, MOST_VISITS = 128, SPARE_STEPS = 16 * MOST_VISITS };
enum { RECIPROCAL_COST = 5 }; /* in multiplications */

/* Whether a step has reciprocals that can be taken out of it, and if so whether it is one term. */
typedef enum { WHOLE, FRACTION, SUM_OF_FRACTIONS } step_form;

typedef struct {
    rille_ref coefficient, numerator, denominator;
} term;

typedef struct {
    rille_stage *stage;
    int loop; /* the inner loop's bit */
    rille_ref one;
    uint8_t forms[RILLE_STAGE_STEPS];
    term terms[MOST_TERMS];
    int term_count, visits; /* beyond MOST_VISITS it has given up */
} merger;

/* Whether it is computed at every node: it depends on the inner loop, and on another. */
static bool is_inner(const merger *self, const rille_step *step) {
    return step->loops & self->loop && step->loops != self->loop;
}

static step_form form_of(const merger *self, const rille_step *step) {
    if (!is_inner(self, step) || step->dtype != RILLE_FLOAT64) return WHOLE;
    const step_form a = self->forms[step->operands[0]], b = self->forms[step->operands[1]];
    switch (step->kind) {
    case RILLE_OP_divide: return step->slot == RILLE_STEEP_DIVISOR ? WHOLE : FRACTION;
    case RILLE_OP_negative: return a == WHOLE ? WHOLE : SUM_OF_FRACTIONS;
    case RILLE_OP_add:
    case RILLE_OP_subtract: return a == WHOLE && b == WHOLE ? WHOLE : SUM_OF_FRACTIONS;
    case RILLE_OP_multiply: return a != b ? rille_larger(a, b) : a == FRACTION ? FRACTION : WHOLE;
    default: return WHOLE;
    }
}

/* The term times a step that is no sum of fractions. */
static term times(merger *self, term own, int s) {
    const rille_step step = self->stage->steps[s];
    if (++self->visits > MOST_VISITS) return own;
    if (self->forms[s] == WHOLE) {
        rille_ref *part = step.loops & self->loop ? &own.numerator : &own.coefficient;
        *part = rille_stage_product(self->stage, *part, s + 1);
    } else if (step.kind == RILLE_OP_divide) {
        own.denominator = rille_stage_product(self->stage, own.denominator, step.operands[1] + 1);
    } else {
        own = times(self, times(self, own, step.operands[0]), step.operands[1]);
    }
    return own;
}

static rille_ref top_of(merger *self, term own) {
    return rille_stage_product(self->stage, own.coefficient, own.numerator);
}

static void add_term(merger *self, term own) {
    term *same = self->terms, *end = self->terms + self->term_count;
    while (same < end && same->denominator != own.denominator) same++;
    if (same == self->terms + MOST_TERMS) {
        self->visits = MOST_VISITS + 1;
    } else if (same == end) {
        self->terms[self->term_count++] = own;
    } else if (same->numerator == own.numerator) {
        same->coefficient = rille_stage_sum(self->stage, same->coefficient, own.coefficient);
    } else {
        const rille_ref first = top_of(self, *same);
        same->numerator = rille_stage_sum(self->stage, first, top_of(self, own));
        same->coefficient = self->one;
    }
}

/* Adds the terms of step s, each times `factor`. */
static void gather(merger *self, term factor, int s) {
    const rille_step step = self->stage->steps[s];
    if (++self->visits > MOST_VISITS) return;
    if (self->forms[s] != SUM_OF_FRACTIONS) {
        add_term(self, times(self, factor, s));
    } else if (step.kind == RILLE_OP_multiply) {
        const int sum = self->forms[step.operands[1]] == SUM_OF_FRACTIONS;
        gather(self, times(self, factor, step.operands[!sum]), step.operands[sum]);
    } else {
        if (step.arity == 2) gather(self, factor, step.operands[0]);
        if (step.kind != RILLE_OP_add) factor.coefficient *= -1;
        gather(self, factor, step.operands[step.arity - 1]);
    }
}

/* A coefficient that the two share stays outside, which saves a product. */
static term join(merger *self, term a, term b) {
    rille_stage *stage = self->stage;
    const bool shares = abs(a.coefficient) == abs(b.coefficient);
    const int sign = a.coefficient == b.coefficient ? 1 : -1;
    const rille_ref first = rille_stage_product(stage, shares ? a.numerator : top_of(self, a),
                                                b.denominator),
                    second = rille_stage_product(
                        stage, shares ? sign * b.numerator : top_of(self, b), a.denominator),
                    numerator = rille_stage_sum(stage, first, second);
    return (term){shares ? a.coefficient : self->one, numerator,
                  rille_stage_product(stage, a.denominator, b.denominator)};
}

/* Neighbours that share a coefficient, as a propagator at q0 and -q0 does, are joined first. */
static rille_ref join_terms(merger *self) {
    rille_stage *stage = self->stage;
    term *terms = self->terms, whole = {0};
    for (int k = 0; k < self->term_count; k++) {
        term own = terms[k];
        while (k + 1 < self->term_count && abs(terms[k + 1].coefficient) == abs(own.coefficient))
            own = join(self, own, terms[++k]);
        whole = whole.denominator == 0 ? own : join(self, whole, own);
    }
    const rille_ref top = top_of(self, whole), bottom = whole.denominator;
    const rille_step reciprocal = {RILLE_OP_divide, RILLE_FLOAT64, 2, .slot = RILLE_MERGED_DIVISOR};
    return rille_stage_product(stage, top,
                               rille_stage_step(stage, reciprocal, (rille_ref[]){self->one, bottom},
                                                (rille_dtype[]){RILLE_FLOAT64, RILLE_FLOAT64}));
}

/* Of the steps that a value needs at every node. */
static int cost_of(const merger *self, rille_ref value) {
    bool is_needed[RILLE_STAGE_STEPS + 1] = {false}; /* by reference */
    int cost = 0;
    is_needed[abs(value)] = true;
    for (int s = abs(value) - 1; s >= 0; s--) {
        const rille_step *step = &self->stage->steps[s];
        if (!is_needed[s + 1] || !is_inner(self, step)) continue;
        cost += step->kind == RILLE_OP_divide ? RECIPROCAL_COST : 1;
        for (int k = 0; k < step->arity; k++) is_needed[step->operands[k] + 1] = true;
    }
    return cost;
}

rille_ref rille_stage_merge_fractions(rille_stage *stage, int sum, int loop, int own_loops) {
    const int first_new = stage->step_count;
    merger self = {stage, loop};
    if (first_new > RILLE_STAGE_STEPS - SPARE_STEPS) return 0;
    for (int s = 0; s <= sum; s++) self.forms[s] = form_of(&self, &stage->steps[s]);
    if (self.forms[sum] == WHOLE) return 0;
    self.one = rille_stage_constant(stage, RILLE_FLOAT64, rille_scalar_real(1));
    gather(&self, (term){self.one, self.one, self.one}, sum);
    const rille_ref merged = self.visits <= MOST_VISITS ? join_terms(&self) : 0;
    if (merged == 0 || cost_of(&self, merged) >= cost_of(&self, sum + 1)) return 0;
    for (rille_step *step = stage->steps + first_new; step < stage->steps + stage->step_count;
         step++)
        if (is_inner(&self, step)) step->loops = (uint8_t)own_loops;
    return merged;
}
