/* No step suits every parameter. One in proportion to it jumps over a narrow line whose centre it
 * is, and is lost in rounding if the parameter is near zero or starts far too small. So each step
 * is searched for: the residuals must change by much more than their rounding, and bend little. */
#include "analysis/differences.h"
#include <cblas.h>
#include <float.h>

#define FAR 1e100

enum { MOST_TRIES = 40 }; /* of longer steps, and again of shorter ones */

/* What one step shows. Both shares are relative to the change in the residuals. */
typedef struct {
    double step, bend, rounding;
    bool is_flat, is_one_sided;
} sample;

typedef struct {
    rille_differences *all;
    double *point, *moved; /* all the parameters, and the one in hand */
    const double *middle;
    double noise; /* the sum of the residuals' rounding errors */
    double *slopes;
    sample best; /* from which those came */
} column;

static double fault_of(sample taken) { return fmax(taken.bend, taken.rounding); }

static bool is_finite(const double *values, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        if (!isfinite(values[k])) return false;
    return true;
}

/* Takes the slopes if they are the best so far. One side will do where the other is out of the
 * function's domain, so that a fit can leave the edge; that counts as a bend of 1. */
static sample try_step(column *self, double step) {
    rille_differences *all = self->all;
    const double centre = *self->moved;
    double places[2] = {centre - step, centre + step}, change = 0, bend = 0;
    const double *sides[2];
    for (int side = 0; side < 2; side++) {
        *self->moved = places[side];
        rille_searcher_evaluate(all->searcher, self->point, all->sides[side], all->rows);
        sides[side] = is_finite(all->sides[side], all->rows) ? all->sides[side] : self->middle;
        if (sides[side] == self->middle) places[side] = centre;
    }
    *self->moved = centre;
    for (int64_t row = 0; row < all->rows; row++) {
        const double fall = self->middle[row] - sides[0][row],
                     rise = sides[1][row] - self->middle[row];
        change += fabs(rise + fall);
        bend += fabs(rise - fall);
    }
    const bool is_one_sided = sides[0] == self->middle || sides[1] == self->middle,
               has_slope = change > 0 && isfinite(change / (places[1] - places[0]));
    const sample taken = {step, has_slope ? bend / change : INFINITY,
                          has_slope ? self->noise / change : INFINITY,
                          !is_one_sided && change == 0 && bend == 0, is_one_sided};
    /* Of two steps that bend alike the shorter is better, and of two flat ones the longer. */
    const double margin = step < self->best.step ? 1.01 : 0.99;
    if (has_slope ? !(fault_of(taken) < margin * fault_of(self->best))
                  : isfinite(fault_of(self->best)))
        return taken;
    self->best = taken;
    for (int64_t row = 0; row < all->rows; row++)
        self->slopes[row] =
            has_slope ? (sides[1][row] - sides[0][row]) / (places[1] - places[0]) : 0;
    return taken;
}

/* Longer steps help while the change is lost in rounding, or in noise that passes for a bend. A
 * poor step may be luckier than the next, so one miss does not end the search. */
static void lengthen(column *self, double share, double longest) {
    const double clear = share * sqrt(share), straight = fmin(16 * share, sqrt(share));
    sample last = self->best;
    for (int tries = 0, misses = 0; tries < MOST_TRIES && last.step < longest; tries++) {
        if (self->best.rounding <= clear && self->best.bend <= straight) return;
        const bool is_lost = last.is_flat || (last.rounding > 1 && isfinite(last.rounding));
        last =
            try_step(self, fmin(last.step * (is_lost ? pow(100, 1 + tries / 4.0) : 16), longest));
        misses += !is_lost && (self->best.step != last.step || isinf(last.bend));
        if (misses > (fault_of(self->best) > sqrt(share) ? 2 : 0)) return;
    }
}

/* A step can be many decades too long, so the search speeds up. It ends at a few roundings. */
static void shorten(column *self, double share) {
    const double least = 2 * share * share * share * fabs(*self->moved);
    double step = self->best.step;
    for (int tries = 0; tries < MOST_TRIES && self->best.bend > sqrt(share); tries++) {
        step /= tries < 12 ? 4 : 64;
        if (step <= least || self->best.is_flat || try_step(self, step).is_flat) return;
    }
}

void rille_find_jacobian(rille_differences *self, double *point, const double *middle,
                         double *jacobian) {
    const rille_search *search = self->searcher->search;
    const int rows = (int)self->rows;
    const double share = search->difference_step,
                 noise = rille_residual_epsilon(search) *
                         (cblas_dasum(rows, middle, 1) + self->model_size);
    self->model_size = self->error = 0;
    self->hit_edge = false;
    for (int k = 0; k < search->count; k++) {
        column own = {self,
                      point,
                      point + k,
                      middle,
                      noise,
                      jacobian + k * self->rows,
                      .best = {.bend = INFINITY}};
        try_step(&own, share * (fabs(point[k]) > DBL_MIN / DBL_EPSILON ? fabs(point[k]) : 1));
        self->sizes[k] = fmax(self->sizes[k], own.best.step / share);
        lengthen(&own, share, self->sizes[k] * (self->may_go_far ? FAR : 0.5));
        shorten(&own, share);
        self->steps[k] = own.best.step;
        self->hit_edge |= own.best.is_one_sided && own.best.step < fmax(fabs(point[k]), share);
        self->error = fmax(self->error, fmax(own.best.rounding, own.best.bend * own.best.bend));
        self->model_size += cblas_dasum(rows, own.slopes, 1) * fabs(point[k]);
    }
}
