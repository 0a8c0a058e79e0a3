/* The shape of a function round the lowest point so far.
 *
 * It is held as one *axis* for each parameter: a step to either side over which the function rises
 * by a *level*. Where the axes are the principal ones, the valley is a round bowl in their terms,
 * however unlike the parameters' sizes are and however narrow it is. */
#ifndef RILLE_NUMERIC_VALLEY_H
#define RILLE_NUMERIC_VALLEY_H

#include "analysis/search.h"

typedef struct {
    rille_searcher searcher;
    int count;
    double *lowest, least;  /* of all points so far, and its value */
    double *centre, height; /* what the axes start from; it moves to that from time to time */
    double *point;          /* on trial */
    double *sizes;          /* of the parameters at the start, or 1 for a zero */
    double *axes;           /* [axis][parameter] */
    double *gentle, *steep; /* the rises along each axis and against it */
    double *curvature, *spare_axes, *slopes, *weights, *eigenvalues; /* work space */
    bool is_flat;    /* the function does not rise along some axis, however far */
    bool is_kinked;  /* it rises along some axis as |x| does, and not as a parabola */
    bool may_go_far; /* over flat ground; at first another axis is the likelier way down */
    uint64_t random;
    bool is_round; /* the axes were near the principal ones before they were last turned */
} rille_valley;

/* How many numbers it needs, and how it shares them out. */
int64_t rille_valley_room(int count);
void rille_valley_open(rille_valley *self, double *room);

/* The function at `point`, with infinity for NaN. */
double rille_valley_evaluate(rille_valley *self);
/* The same at the centre plus a multiple of each axis. */
double rille_valley_height(rille_valley *self, const double *multiples);
void rille_valley_recentre(rille_valley *self);
/* Whether the function has fallen without end. */
bool rille_valley_is_bottomless(const rille_valley *self);

/* Goes downhill along each axis, and gives it the length for a level; for 0, one that rises at all.
 */
void rille_valley_size_axes(rille_valley *self, double level);
/* Turns the axes to the principal ones, and tries the step downhill that goes with those. */
rille_status rille_valley_turn_axes(rille_valley *self);
/* How far the axes reach in one parameter. */
double rille_valley_reach(const rille_valley *self, int parameter);

/* The change in the function from rounding it and its parameters. */
double rille_valley_rounding(rille_valley *self);
/* The noise that it shows at the axes' scale, as from sums in float32. */
double rille_valley_roughness(rille_valley *self, double level);
/* Whether the centre lies against a wall that is not a bound on single parameters. Along such a
 * wall the function may fall where no axis shows it. */
bool rille_valley_has_oblique_wall(rille_valley *self);

#endif
