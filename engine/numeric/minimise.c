/* Minimising without derivatives, by NLopt's simplex (Nelder and Mead 1965).
 *
 * A simplex collapses short of the minimum in a narrow valley, and its size says little of the
 * error. So the search goes in rounds. Each measures the valley (see valley.h), and runs a fresh
 * simplex on its axes. A round that gains much less than its level confirms that the minimum lies
 * within those axes. The level then falls, until they are as short as the tolerance or until it
 * nears the function's noise. */
#include "numeric/valley.h"
#include <float.h>
#include <nlopt.h>

#define NOISE_MARGIN 64 /* by which a level must exceed the noise */
#define PATIENCE 12     /* rounds without gain that confirm a valley which is never round */
#define KINK_ROUNDS 4   /* and one with a kink, whose shape is sampled at random */
#define WIDEST 0.05     /* error of a converged parameter, relative to its size */

typedef struct {
    rille_valley valley;
    nlopt_opt simplex;
    int64_t simplex_calls;
    double level, noise;
    int idle_rounds;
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
    double multiples[RILLE_MAX_PARAMETERS] = {0}, value;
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

static rille_stop judge(rille_valley *valley) {
    const double widest = fmax(WIDEST, valley->searcher.search->tolerance);
    if (valley->is_flat) return RILLE_STOP_SINGULAR;
    if (rille_valley_has_oblique_wall(valley)) return RILLE_STOP_NOT_FINITE;
    for (int k = 0; k < valley->count; k++)
        if (!(error_of(valley, k) <= widest * fmax(fabs(valley->centre[k]), valley->sizes[k])))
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
        RILLE_TRY(run_simplex(self));
        try_zeros(valley);
        if (!rille_searcher_may_go_on(&valley->searcher) ||
            choose_level(self, before - valley->least))
            continue;
        result->stop = judge(valley);
        break;
    }
    if (rille_valley_is_bottomless(valley)) result->stop = RILLE_STOP_NO_MINIMUM;
    return valley->searcher.status;
}

static void destroy_simplex(nlopt_opt *simplex) { nlopt_destroy(*simplex); }

rille_status rille_minimize(const rille_search *search, rille_search_result *result,
                            rille_error *err) {
    minimiser self = {{{search, result, .err = err}, search->count, search->parameters}};
    rille_valley *valley = &self.valley;
    RILLE_SCRATCH double *room = NULL;
    RILLE_TRY(rille_searcher_begin(&valley->searcher));
    RILLE_TRY(rille_host_allocate(rille_valley_room(search->count), sizeof *room, &room, err));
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
    for (int k = 0; search->errors && k < search->count; k++)
        search->errors[k] = has_bracket ? error_of(valley, k) : INFINITY;
    result->value = valley->least;
    return RILLE_OK;
}
