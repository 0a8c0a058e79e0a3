/* Measuring a valley; valley.h defines the words. Its axes are turned to the eigenvectors of the
 * Hessian, which comes from second differences: H_ij = (f(+i +j) + f(-i -j) - 2 f - H_ii - H_jj)
 * / 2. Newton's step -inv(H) g is tried along the way. */
#include "analysis/valley.h"
#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <stdlib.h>

#define FAR 1e100        /* times a parameter's first size */
#define WALL 1e6         /* a side that is so much steeper than the other is a wall */
#define MOST_STRETCH 1e4 /* of an axis in one turn */

int64_t rille_valley_room(int count) { return (int64_t)count * (3 * count + 8); }

void rille_valley_open(rille_valley *self, double *room) {
    const int64_t n = self->count;
    double **lists[] = {&self->centre, &self->point,  &self->sizes,   &self->gentle,
                        &self->steep,  &self->slopes, &self->weights, &self->eigenvalues},
           **squares[] = {&self->axes, &self->spare_axes, &self->curvature};
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++) *lists[k] = rille_carve(&room, n);
    for (int k = 0; k < RILLE_COUNT_OF(squares); k++) *squares[k] = rille_carve(&room, n * n);
    for (int k = 0; k < n; k++) self->sizes[k] = self->lowest[k] != 0 ? fabs(self->lowest[k]) : 1;
    for (int64_t k = 0; k < n * n; k++) self->axes[k] = k % (n + 1) ? 0 : self->sizes[k / n] / 10;
    rille_copy_numbers(self->point, self->lowest, n);
    self->least = INFINITY;
    rille_valley_evaluate(self);
    rille_valley_recentre(self);
}

static double *axis(const rille_valley *self, int j) {
    return self->axes + (int64_t)j * self->count;
}

double rille_valley_evaluate(rille_valley *self) {
    double value;
    rille_searcher_evaluate(&self->searcher, self->point, &value, 1);
    if (value < self->least) {
        self->least = value;
        rille_copy_numbers(self->lowest, self->point, self->count);
    }
    return isnan(value) ? INFINITY : value;
}

double rille_valley_height(rille_valley *self, const double *multiples) {
    const int n = self->count;
    for (int k = 0; k < n; k++) self->point[k] = 0;
    for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++) self->point[k] += multiples[j] * axis(self, j)[k];
    for (int k = 0; k < n; k++) self->point[k] += self->centre[k];
    return rille_valley_evaluate(self);
}

/* The rise from the centre over multiples of two axes. */
static double rise(rille_valley *self, int i, double of_i, int j, double of_j) {
    for (int k = 0; k < self->count; k++)
        self->point[k] = self->centre[k] + (of_i * axis(self, i)[k] + of_j * axis(self, j)[k]);
    return rille_valley_evaluate(self) - self->height;
}

void rille_valley_recentre(rille_valley *self) {
    rille_copy_numbers(self->centre, self->lowest, self->count);
    self->height = self->least;
}

static bool is_far(const rille_valley *self, const double *offsets, double multiple) {
    for (int k = 0; k < self->count; k++)
        if (!(fabs(multiple * offsets[k]) < fmin(FAR * fmax(self->sizes[k], 1), DBL_MAX / 8)))
            return true;
    return false;
}

bool rille_valley_is_bottomless(const rille_valley *self) {
    return self->least == -INFINITY || is_far(self, self->lowest, 1e3);
}

/* Looks to both sides at a multiple of an axis. Gives whether that was a step downhill. */
static bool sample_axis(rille_valley *self, int j, double multiple) {
    const double ahead = rise(self, j, multiple, j, 0), behind = rise(self, j, -multiple, j, 0);
    if (behind < ahead) cblas_dscal(self->count, -1, axis(self, j), 1);
    self->gentle[j] = fmin(ahead, behind);
    self->steep[j] = fmax(ahead, behind);
    return self->gentle[j] < 0;
}

/* First outwards until both sides rise by the level, and then back while they rise by far more. A
 * parabola gives the next multiple, or else the middle of those that were too short and too long.
 */
static void size_axis(rille_valley *self, int j, double level) {
    double multiple = 1, too_short = 0;
    for (int tries = 0; self->searcher.status == RILLE_OK; tries++) {
        const bool has_fallen = sample_axis(self, j, multiple);
        if (has_fallen) rille_valley_recentre(self);
        if (self->gentle[j] > level) break;
        too_short = has_fallen ? 0 : multiple;
        multiple *= tries < 16 ? 3 : 30;
        const bool is_level = self->steep[j] == 0 && tries >= 2 && !self->may_go_far;
        if (is_level || self->least == -INFINITY || is_far(self, axis(self, j), multiple)) {
            self->is_flat = true;
            return;
        }
    }
    double gentle = self->gentle[j], steep = self->steep[j];
    for (int tries = 0; tries < 12 && level > 0 && gentle > 16 * level && multiple > 2 * too_short;
         tries++) {
        const double trial =
            too_short > 0 ? sqrt(too_short) * sqrt(multiple)
                          : multiple * fmax(sqrt(4 * level / gentle), isinf(gentle) ? 0.01 : 1e-12);
        sample_axis(self, j, trial);
        if (self->gentle[j] > level)
            multiple = trial, gentle = self->gentle[j], steep = self->steep[j];
        else
            too_short = trial;
    }
    cblas_dscal(self->count, multiple, axis(self, j), 1);
    self->gentle[j] = gentle, self->steep[j] = steep;
    rille_valley_recentre(self);
}

void rille_valley_size_axes(rille_valley *self, double level) {
    rille_valley_recentre(self);
    self->is_flat = false;
    for (int j = 0; j < self->count && !rille_valley_is_bottomless(self); j++)
        size_axis(self, j, level);
}

double rille_valley_reach(const rille_valley *self, int parameter) {
    return cblas_dnrm2(self->count, self->axes + parameter, self->count);
}

static bool is_walled(const rille_valley *self, int j) {
    return self->steep[j] > WALL * fabs(self->gentle[j]) && self->steep[j] > 0;
}

static bool is_oblique(const rille_valley *self, int j) {
    int parameters = 0;
    for (int k = 0; k < self->count; k++) parameters += axis(self, j)[k] != 0;
    return parameters > 1;
}

/* Most walls are bounds on one parameter, and only axes along the parameters can slide on those. */
static void align_axes(rille_valley *self) {
    const int n = self->count;
    for (int k = 0; k < n; k++) self->slopes[k] = rille_valley_reach(self, k);
    for (int64_t k = 0; k < (int64_t)n * n; k++)
        self->axes[k] = k % (n + 1) ? 0 : self->slopes[k / n];
}

/* The second difference along an axis. */
static double bend(const rille_valley *self, int j) { return self->gentle[j] + self->steep[j]; }

/* Lists the axes that have a finite, positive bend. Gives their number, or -1 to align the axes. */
static int find_free_axes(rille_valley *self, int *listed) {
    int count = 0;
    self->is_kinked = false;
    for (int j = 0; j < self->count; j++) {
        sample_axis(self, j, 0.25);
        const double inner =
            bend(self, j); /* a 16th of the whole for a parabola, a 4th at a kink */
        sample_axis(self, j, 1);
        self->is_kinked |= !is_walled(self, j) && inner > bend(self, j) / 7;
        if (is_walled(self, j) && is_oblique(self, j)) return -1;
        if (!is_walled(self, j) && bend(self, j) > 0 && isfinite(bend(self, j)))
            listed[count++] = j;
    }
    return count;
}

/* The Hessian among the listed axes, scaled to a unit diagonal, and the gradient to match. */
static void find_curvature(rille_valley *self, const int *listed, int count) {
    for (int a = 0; a < count; a++) {
        const int i = listed[a];
        self->weights[a] = sqrt(bend(self, i));
        self->slopes[a] = (self->gentle[i] - self->steep[i]) / 2 / self->weights[a];
        self->curvature[(int64_t)a * count + a] = 1;
        for (int b = 0; b < a; b++) {
            const int j = listed[b];
            const double both = rise(self, i, 1, j, 1) + rise(self, i, -1, j, -1),
                         mixed = (both - bend(self, i) - bend(self, j)) / 2 / self->weights[a] /
                                 self->weights[b];
            self->curvature[(int64_t)b * count + a] =
                isfinite(mixed) ? fmax(-1, fmin(mixed, 1)) : 0;
        }
    }
}

/* A number in [-1, 1), from Knuth's linear congruential generator. */
static double draw(rille_valley *self) {
    self->random = self->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return ldexp((double)(self->random >> 11), -52) - 1;
}

/* The gradient at a random point within the listed axes, in units of each axis's bend. */
static void sample_gradient(rille_valley *self, const int *listed, int count, double *gradient) {
    const double step = 0.02;
    double place[RILLE_SEARCH_MAX_PARAMETERS];
    rille_copy_numbers(place, self->centre, self->count);
    for (int a = 0; a < count; a++)
        cblas_daxpy(self->count, draw(self), axis(self, listed[a]), 1, place, 1);
    rille_copy_numbers(self->point, place, self->count);
    const double value = rille_valley_evaluate(self);
    for (int a = 0; a < count; a++) {
        rille_copy_numbers(self->point, place, self->count);
        cblas_daxpy(self->count, step, axis(self, listed[a]), 1, self->point, 1);
        const double slope = (rille_valley_evaluate(self) - value) / step / bend(self, listed[a]);
        gradient[a] = isfinite(slope) ? slope : 0;
    }
}

/* A kink has no Hessian, and the function may fall along it in a cone too thin for a simplex to
 * find. But gradients nearby are all small in that direction. So the sum of their outer products
 * stands in for the Hessian, as in Shor's methods, and their mean for the gradient. */
static void find_gradients(rille_valley *self, const int *listed, int count) {
    const int samples = 4 * count + 4;
    double gradient[RILLE_SEARCH_MAX_PARAMETERS], lengths[RILLE_SEARCH_MAX_PARAMETERS],
        least = INFINITY;
    for (int64_t k = 0; k < (int64_t)count * count; k++)
        self->curvature[k] = self->slopes[k % count] = 0;
    for (int k = 0; k < samples && self->searcher.status == RILLE_OK; k++) {
        sample_gradient(self, listed, count, gradient);
        cblas_dsyr(CblasColMajor, CblasLower, count, 1.0 / samples, gradient, 1, self->curvature,
                   count);
        cblas_daxpy(count, 1.0 / samples, gradient, 1, self->slopes, 1);
    }
    for (int a = 0; a < count; a++) {
        lengths[a] = fmax(sqrt(self->curvature[(int64_t)a * count + a]), 1 / MOST_STRETCH);
        self->weights[a] = lengths[a] * bend(self, listed[a]);
        least = fmin(least, self->weights[a]);
    }
    for (int a = 0; a < count; a++) {
        self->slopes[a] *= least / lengths[a];
        for (int b = 0; b <= a; b++)
            self->curvature[(int64_t)b * count + a] /= lengths[a] * lengths[b];
    }
}

/* Replaces the listed axes by the eigenvectors, with the least of their weights. `newton` gets the
 * multiples of them that lead to the bottom of the parabola. */
static void rotate(rille_valley *self, const int *listed, int count, double *newton) {
    const int n = self->count;
    double least = INFINITY;
    for (int a = 0; a < count; a++) least = fmin(least, self->weights[a]);
    rille_copy_numbers(self->spare_axes, self->axes, (int64_t)n * n);
    for (int e = 0; e < count; e++) {
        const double *vector = self->curvature + (int64_t)e * count,
                     stretch = fmin(1 / sqrt(fabs(self->eigenvalues[e])), MOST_STRETCH);
        double *own = axis(self, listed[e]);
        for (int k = 0; k < n; k++) own[k] = 0;
        for (int a = 0; a < count; a++)
            cblas_daxpy(n, vector[a] * stretch * (least / self->weights[a]),
                        self->spare_axes + (int64_t)listed[a] * n, 1, own, 1);
        newton[listed[e]] = -cblas_ddot(count, vector, 1, self->slopes, 1) * stretch / least;
    }
}

rille_status rille_valley_turn_axes(rille_valley *self) {
    int listed[RILLE_SEARCH_MAX_PARAMETERS];
    double newton[RILLE_SEARCH_MAX_PARAMETERS] = {0};
    const int count = find_free_axes(self, listed);
    self->is_round = count == 0;
    if (count < 0) align_axes(self);
    if (count <= 0) return self->searcher.status;
    (self->is_kinked ? find_gradients : find_curvature)(self, listed, count);
    RILLE_TRY(self->searcher.status);
    const int info = LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', count, self->curvature, count,
                                    self->eigenvalues);
    if (info != 0)
        return RILLE_FAIL(self->searcher.err,
                          info == LAPACK_WORK_MEMORY_ERROR ? RILLE_ENOMEM : RILLE_EINVAL,
                          "LAPACK could not decompose the function's Hessian");
    self->is_round = self->eigenvalues[0] > (self->is_kinked ? 0.1 : 0.3);
    rotate(self, listed, count, newton);
    for (int tries = 0; tries < 3 && !(rille_valley_height(self, newton) < self->height); tries++)
        cblas_dscal(self->count, 0.25, newton, 1);
    return self->searcher.status;
}

double rille_valley_rounding(rille_valley *self) {
    double largest = DBL_EPSILON * fabs(self->height);
    for (int pattern = 0; pattern < 3; pattern++) {
        for (int k = 0; k < self->count; k++)
            self->point[k] =
                self->centre[k] * (1 + ((k + pattern) % 3 == 1 ? 2 : -2) * DBL_EPSILON);
        const double change = fabs(rille_valley_evaluate(self) - self->height);
        if (change < WALL * fmax(largest, self->gentle[0])) largest = fmax(largest, change);
    }
    return largest;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Fourth differences along a short line remove the function and leave its noise (Moré and Wild
 * 2011). Their median ignores a kink. Equal neighbours show steps that are coarser than the line.
 */
double rille_valley_roughness(rille_valley *self, double level) {
    enum { SAMPLES = 16, ORDER = 4 };
    double values[SAMPLES], multiples[RILLE_SEARCH_MAX_PARAMETERS];
    int repeats = 0;
    for (int k = 0; k < SAMPLES; k++) {
        for (int j = 0; j < self->count; j++) multiples[j] = (1 + 0.0437 * k) / sqrt(self->count);
        values[k] = rille_valley_height(self, multiples);
        if (!isfinite(values[k])) return 0;
        repeats += k > 0 && values[k] == values[k - 1];
    }
    if (repeats > SAMPLES / 2) return level;
    for (int order = 1; order <= ORDER; order++)
        for (int k = 0; k < SAMPLES - order; k++) values[k] = values[k + 1] - values[k];
    for (int k = 0; k < SAMPLES - ORDER; k++) values[k] = fabs(values[k]);
    qsort(values, SAMPLES - ORDER, sizeof *values, compare);
    return values[(SAMPLES - ORDER) / 2] / 5; /* that median is about five deviations */
}

/* A bound stays in the way of its own parameter however far the others are from theirs. */
bool rille_valley_has_oblique_wall(rille_valley *self) {
    double multiples[RILLE_SEARCH_MAX_PARAMETERS];
    for (int j = 0; j < self->count; j++) {
        if (!is_walled(self, j)) continue;
        for (int i = 0; i < self->count; i++)
            multiples[i] = i == j ? -1 : is_walled(self, i) ? 100 : 0;
        if (is_oblique(self, j) ||
            rille_valley_height(self, multiples) - self->height < self->steep[j] / 2)
            return true;
    }
    return false;
}
