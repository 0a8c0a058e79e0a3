/* Minimising without derivatives, by NLopt's simplex (Nelder and Mead 1965).
 *
 * A simplex collapses short of the minimum in a narrow valley, and its size says little of the
 * error. So the search goes in rounds. Each measures the valley (see valley.h), and runs a fresh
 * simplex on its axes. A round that gains much less than its level confirms that the minimum lies
 * within those axes. The level then falls, until they are as short as the tolerance or until it
 * nears the function's noise.
 *
 * A straight axis soon leaves a kink that curves, so the valley may be far longer than its axes.
 * Its floor is then followed each way until it has risen, and the error covers that stretch. The
 * same speeds a search that crawls along such a floor. */
#include "analysis/valley.h"
#include <cblas.h>
#include <float.h>
#include <nlopt.h>

#define NOISE_MARGIN 64   /* by which a level must exceed the noise */
#define PATIENCE 12       /* rounds without gain that confirm a valley which is never round */
#define KINK_ROUNDS 4     /* and one with a kink, whose shape is sampled at random */
#define KINK_MEMORY 6     /* rounds; axes that start beside a kink do not show it */
#define MOST_RESTARTS 6   /* of the simplex that looks for the floor */
#define MOST_DOUBLINGS 24 /* of the way along a curved floor */
#define WIDEST 0.05       /* error of a converged parameter, relative to its size */

typedef struct {
    rille_valley valley;
    nlopt_opt simplex;
    int64_t simplex_calls;
    double level, noise;  /* the rise that sizes the axes, and the function's own noise */
    int idle_rounds;      /* in a row that have gained little */
    int kinked_rounds;    /* since the floor was last followed */
    int kink_memory;      /* rounds for which a kink that was seen still counts */
    int held;             /* the parameter in which the floor is followed, */
    int leading;          /* the axis that changes it most, */
    double held_multiple; /* and how many of that axis it has gone */
    double stretch[RILLE_SEARCH_MAX_PARAMETERS]; /* of the floor, in each parameter */
} minimiser;

/* A step of the simplex takes about two values. */
static double call_back(RILLE_UNUSED unsigned count, const double *multiples,
                        RILLE_UNUSED double *gradient, void *user) {
    minimiser *self = user;
    rille_searcher *searcher = &self->valley.searcher;
    const double value = rille_valley_height(&self->valley, multiples);
    searcher->result->iterations +=
        ++self->simplex_calls % 2 == 0 && rille_searcher_may_go_on(searcher);
    if (!rille_searcher_may_go_on(searcher) || rille_valley_is_bottomless(&self->valley))
        nlopt_force_stop(self->simplex);
    return fmax(-DBL_MAX, fmin(value, DBL_MAX));
}

/* The valley has the lowest point, so of NLopt's results only a lack of memory matters. */
static rille_status run_simplex(minimiser *self) {
    rille_valley *valley = &self->valley;
    double multiples[RILLE_SEARCH_MAX_PARAMETERS] = {0}, value;
    rille_valley_recentre(valley);
    nlopt_set_min_objective(self->simplex, call_back, self);
    nlopt_set_maxeval(self->simplex, (int)rille_smaller(50L * (valley->count + 1), 5000));
    nlopt_set_ftol_abs(self->simplex, self->level / 32);
    if (nlopt_set_initial_step1(self->simplex, 1) == NLOPT_OUT_OF_MEMORY ||
        nlopt_optimize(self->simplex, multiples, &value) == NLOPT_OUT_OF_MEMORY)
        return RILLE_FAIL(valley->searcher.err, RILLE_ENOMEM, "out of host memory");
    rille_valley_recentre(valley);
    return valley->searcher.status;
}

/* A search nears a minimum at 0 for ever, and never reaches it to a relative tolerance. */
static void try_zeros(rille_valley *valley) {
    bool has_any = false;
    for (int k = 0; k < valley->count; k++) {
        const bool is_slight = fabs(valley->centre[k]) < rille_valley_reach(valley, k);
        valley->point[k] = is_slight ? 0 : valley->centre[k];
        has_any |= valley->point[k] != valley->centre[k];
    }
    if (has_any && rille_valley_evaluate(valley) <= valley->height) {
        rille_copy_numbers(valley->lowest, valley->point, valley->count);
        rille_valley_recentre(valley);
    }
}

static double error_of(const rille_valley *valley, int k) {
    return 2 * rille_valley_reach(valley, k);
}

/* The same with the floor's stretch. Following that may have moved the lowest point. */
static double final_error_of(const minimiser *self, int k) {
    const rille_valley *valley = &self->valley;
    return fmax(error_of(valley, k), 2 * self->stretch[k]) +
           fabs(valley->lowest[k] - valley->centre[k]);
}

static double held_part(const minimiser *self, int axis) {
    return self->valley.axes[(int64_t)axis * self->valley.count + self->held];
}

/* The function of the other axes. The leading one undoes what they do to the held parameter. */
static double call_across(unsigned count, const double *others, RILLE_UNUSED double *gradient,
                          void *user) {
    minimiser *self = user;
    double multiples[RILLE_SEARCH_MAX_PARAMETERS];
    multiples[self->leading] = self->held_multiple;
    for (int j = 0; j < (int)count; j++) {
        const int axis = j + (j >= self->leading);
        multiples[axis] = others[j];
        multiples[self->leading] -=
            others[j] * (held_part(self, axis) / held_part(self, self->leading));
    }
    if (self->valley.searcher.status != RILLE_OK) return -DBL_MAX; /* which ends the simplex */
    return fmax(-DBL_MAX, fmin(rille_valley_height(&self->valley, multiples), DBL_MAX));
}

/* Whether the floor is still low where it is now held. A simplex may collapse on a kink, so it is
 * begun again while that helps. */
static rille_status find_floor(minimiser *self, nlopt_opt across, double *others, bool *is_low) {
    const double risen = self->valley.least + self->level / 2;
    double value = INFINITY, step = fabs(self->held_multiple);
    for (int tries = 0; tries < MOST_RESTARTS && value > risen; tries++) {
        const double before = value;
        if (nlopt_set_initial_step1(across, step) == NLOPT_OUT_OF_MEMORY ||
            nlopt_optimize(across, others, &value) == NLOPT_OUT_OF_MEMORY)
            return RILLE_FAIL(self->valley.searcher.err, RILLE_ENOMEM, "out of host memory");
        if (!(before - value > (value - risen) / 100)) break;
    }
    *is_low = value <= risen;
    return self->valley.searcher.status;
}

/* Doubles the way until the floor has risen. It leaves the leading axis as a parabola does. */
static rille_status follow_floor(minimiser *self, nlopt_opt across, double sign) {
    double others[RILLE_SEARCH_MAX_PARAMETERS] = {0};
    bool is_low = true;
    for (int k = 0; k < MOST_DOUBLINGS && is_low; k++) {
        self->held_multiple = ldexp(sign, k);
        for (int j = 0; j < self->valley.count - 1; j++) others[j] *= 4;
        RILLE_TRY(find_floor(self, across, others, &is_low));
    }
    self->stretch[self->held] =
        fmax(self->stretch[self->held], fabs(self->held_multiple * held_part(self, self->leading)));
    return RILLE_OK;
}

static void destroy_simplex(nlopt_opt *simplex) { nlopt_destroy(*simplex); }

static rille_status find_stretch(minimiser *self) {
    const int count = self->valley.count;
    if (count == 1 || self->valley.is_flat) return RILLE_OK;
    __attribute__((cleanup(destroy_simplex))) nlopt_opt across =
        nlopt_create(NLOPT_LN_NELDERMEAD, (unsigned)count - 1);
    if (!across) return RILLE_FAIL(self->valley.searcher.err, RILLE_ENOMEM, "out of host memory");
    nlopt_set_min_objective(across, call_across, self);
    nlopt_set_maxeval(across, (int)rille_smaller(200L * count, 1000));
    nlopt_set_xtol_abs1(across, 0.01);
    nlopt_set_stopval(across, -DBL_MAX / 2);
    self->kinked_rounds = 0;
    for (self->held = 0; self->held < count; self->held++) {
        self->leading = (int)cblas_idamax(count, self->valley.axes + self->held, count);
        if (held_part(self, self->leading) == 0) continue;
        RILLE_TRY(follow_floor(self, across, -1));
        RILLE_TRY(follow_floor(self, across, 1));
        if (self->valley.height - self->valley.least > self->level) break; /* the axes are stale */
    }
    return RILLE_OK;
}

/* The largest ratio of an error to what the tolerance allows. An exact zero of the function at a
 * parameter of zero has no scale but that of the start. */
static double excess(const rille_valley *valley) {
    const double tolerance = valley->searcher.search->tolerance;
    double largest = 0;
    for (int k = 0; k < valley->count; k++) {
        const bool is_zero = valley->centre[k] == 0 && valley->height == 0;
        const double size = is_zero ? tolerance * valley->sizes[k] : fabs(valley->centre[k]);
        largest = fmax(largest, error_of(valley, k) / (tolerance * size));
    }
    return largest;
}

static rille_stop judge(minimiser *self) {
    rille_valley *valley = &self->valley;
    const double widest = fmax(WIDEST, valley->searcher.search->tolerance);
    if (valley->is_flat) return RILLE_STOP_SINGULAR;
    if (rille_valley_has_oblique_wall(valley)) return RILLE_STOP_NOT_FINITE;
    for (int k = 0; k < valley->count; k++)
        if (!(final_error_of(self, k) <= widest * fmax(fabs(valley->centre[k]), valley->sizes[k])))
            return RILLE_STOP_INACCURATE;
    return RILLE_STOP_CONVERGED;
}

/* Sets the level of the next round, or gives false if none is needed. */
static bool choose_level(minimiser *self, double gain) {
    rille_valley *valley = &self->valley;
    const double level = self->level,
                 lowest =
                     NOISE_MARGIN * fmax(fmax(self->noise, rille_valley_rounding(valley)), DBL_MIN);
    if (gain > level / 8) {
        self->idle_rounds = 0;
        self->level = fmax(lowest, fmin(gain / 1000, 16 * level));
        return true;
    }
    self->idle_rounds++;
    if (valley->is_kinked && self->idle_rounds < KINK_ROUNDS) return true;
    const double over = valley->is_flat ? 0 : excess(valley);
    if (over > 1 && level > 4 * lowest) {
        self->idle_rounds = 0;
        self->level = fmax(lowest, level * fmax(pow(4 * over, valley->is_kinked ? -1 : -2), 1e-16));
        return true;
    }
    if (!valley->is_round && self->idle_rounds < PATIENCE) return true;
    const double before = valley->least;
    valley->may_go_far = true;
    rille_valley_size_axes(valley, level);
    if (before - valley->least > level / 8) return true;
    if (over == 0 && !valley->is_flat) return true; /* the flat has just ended */
    const double roughness = valley->is_flat ? 0 : rille_valley_roughness(valley, level);
    self->noise = fmax(self->noise, roughness);
    self->level = fmax(lowest, NOISE_MARGIN * roughness);
    return self->level > 2 * level;
}

/* The first level is the least rise that brackets the start. */
static void begin(minimiser *self) {
    rille_valley *valley = &self->valley;
    rille_valley_size_axes(valley, 0);
    self->level = DBL_MAX;
    for (int j = 0; j < valley->count; j++)
        if (valley->gentle[j] > 0) self->level = fmin(self->level, valley->gentle[j] / 2);
    if (self->level == DBL_MAX) self->level = 0;
}

static rille_status descend(minimiser *self) {
    rille_valley *valley = &self->valley;
    rille_search_result *result = valley->searcher.result;
    for (begin(self);
         rille_searcher_may_go_on(&valley->searcher) && !rille_valley_is_bottomless(valley);) {
        const double before = valley->least;
        result->iterations++;
        rille_valley_size_axes(valley, self->level);
        RILLE_TRY(rille_valley_turn_axes(valley));
        self->kink_memory = valley->is_kinked ? KINK_MEMORY : self->kink_memory - 1;
        RILLE_TRY(run_simplex(self));
        try_zeros(valley);
        self->kinked_rounds += self->kink_memory > 0;
        if (self->kinked_rounds > 3 * valley->count) RILLE_TRY(find_stretch(self));
        if (!rille_searcher_may_go_on(&valley->searcher) ||
            choose_level(self, before - valley->least))
            continue;
        for (int k = 0; k < valley->count; k++) self->stretch[k] = 0;
        if (self->kink_memory > 0) RILLE_TRY(find_stretch(self));
        if (valley->height - valley->least > self->level) continue;
        result->stop = judge(self);
        break;
    }
    if (rille_valley_is_bottomless(valley)) result->stop = RILLE_STOP_NO_MINIMUM;
    return valley->searcher.status;
}

rille_status rille_search_minimum(const rille_search *search, rille_search_result *result,
                                  rille_error *err) {
    minimiser self = {{{search, result, .err = err}, search->count, search->parameters}};
    rille_valley *valley = &self.valley;
    RILLE_SCRATCH double *room = NULL;
    RILLE_TRY(rille_searcher_begin(&valley->searcher));
    RILLE_TRY(RILLE_ALLOCATE(rille_valley_room(search->count), &room, err));
    __attribute__((cleanup(destroy_simplex))) nlopt_opt simplex =
        nlopt_create(NLOPT_LN_NELDERMEAD, (unsigned)search->count);
    if (!simplex) return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
    self.simplex = simplex;
    rille_valley_open(valley, room);
    RILLE_TRY(valley->searcher.status);
    if (!isfinite(valley->least))
        return RILLE_INVALID(err, "the function is not finite at the start");
    RILLE_TRY(descend(&self));
    const bool has_bracket =
        result->stop == RILLE_STOP_CONVERGED || result->stop == RILLE_STOP_INACCURATE;
    for (int k = 0; k < search->count; k++)
        search->errors[k] = has_bracket ? final_error_of(&self, k) : INFINITY;
    result->value = valley->least;
    return RILLE_OK;
}
