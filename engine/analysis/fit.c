/* Nonlinear least squares, by MINPACK's Levenberg-Marquardt method (Moré 1978).
 *
 * MINPACK also stops where it merely cannot move, so its verdict is not used. After each run the
 * residuals r are linearised afresh, and the Gauss-Newton step, which solves J step = -r, says how
 * far the minimum still is. The columns of J are scaled to unit length throughout, so the units of
 * the parameters do not matter. */
#include "analysis/differences.h"
#include <cblas.h>
#include <cminpack.h>
#include <lapacke.h>
#include <limits.h>

enum { LARGEST_JACOBIAN = 1 << 28, SHORT_LISTS = 16, LONG_LISTS = 5 };

/* Distances from the minimum, in standard errors: one that is not worth a further run, and one that
 * is accepted where no step helps. */
#define NEGLIGIBLE 1e-7
#define TOLERABLE 0.3

/* The longest first step of a run, relative to the parameters. MINPACK's 100 overshoots. */
#define FIRST_STEP 0.3

typedef struct {
    rille_searcher searcher;
    rille_differences differences;
    int count, rows;
    double *best, *residuals, norm; /* the lowest point, r there, and |r| */
    double *point, *values;         /* likewise for a point on trial */

    double *jacobian;      /* [parameter][row]; the SVD leaves U there */
    double *lengths;       /* of its columns; 0 for a parameter with no effect */
    double *alone;         /* the step of each parameter if the others stay */
    double *singular, *vt; /* of the scaled J = U S V', with V' by columns */
    int rank;
    double *step, offset; /* Gauss and Newton's, and |J step| */

    double *work, *scaled; /* MINPACK's: lists of parameters' length, and r / |r| */
    int *pivots;
} fit;

/* Moves to `point` if the residuals there are shorter than `goal`. */
static bool try_point(fit *self, double goal) {
    rille_searcher_evaluate(&self->searcher, self->point, self->values, self->rows);
    const double norm = enorm(self->rows, self->values);
    if (!(norm < goal)) return false;
    rille_copy_numbers(self->best, self->point, self->count);
    rille_copy_numbers(self->residuals, self->values, self->rows);
    self->norm = norm;
    return true;
}

/* Residuals far below the model's rounding. A parameter whose answer is 0 could near it for ever.
 */
static bool is_exact(const fit *self, double norm) {
    return norm <= 1e-4 * rille_residual_epsilon(self->searcher.search) *
                       self->differences.model_size / self->rows;
}

static double per_length(const fit *self, int k) {
    return self->lengths[k] > 0 ? 1 / self->lengths[k] : 0;
}

/* How much parameter k changes along singular vector j, for a change of 1 in |r|. */
static double direction(const fit *self, int j, int k) {
    return self->vt[k * self->count + j] / self->singular[j] * per_length(self, k);
}

static rille_status linearise(fit *self) {
    const int n = self->count, m = self->rows;
    const double share = self->searcher.search->difference_step;
    rille_find_jacobian(&self->differences, self->best, self->residuals, self->jacobian);
    RILLE_TRY(self->searcher.status);
    for (int k = 0; k < n; k++) {
        double *column = self->jacobian + (int64_t)k * m;
        self->lengths[k] = enorm(m, column);
        for (int row = 0; row < m && self->lengths[k] > 0; row++) column[row] /= self->lengths[k];
        self->alone[k] = -cblas_ddot(m, column, 1, self->residuals, 1) * per_length(self, k);
        self->step[k] = 0;
    }
    const int info = LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'O', 'S', m, n, self->jacobian, m,
                                    self->singular, NULL, 1, self->vt, n, self->work);
    if (info != 0)
        return RILLE_FAIL(self->searcher.err,
                          info == LAPACK_WORK_MEMORY_ERROR ? RILLE_ENOMEM : RILLE_EINVAL,
                          "LAPACK could not decompose the fit's Jacobian");
    /* Smaller singular values are within the error of the differences. */
    const double least = share * sqrt(share) / 10 * self->singular[0];
    self->offset = 0;
    for (self->rank = 0; self->rank < n && self->singular[self->rank] > least; self->rank++) {
        const int j = self->rank;
        const double along = cblas_ddot(m, self->jacobian + (int64_t)j * m, 1, self->residuals, 1);
        self->offset = hypot(self->offset, along);
        for (int k = 0; k < n; k++) self->step[k] -= along * direction(self, j, k);
    }
    return RILLE_OK;
}

/* A factor that starts far too small makes the other parameters look weak, and the method would
 * throw them far away. So it is set first, alone, if the residuals prove to be linear in it. */
static bool set_a_factor(fit *self) {
    int chosen = -1;
    double largest = 0.1; /* share of |r| that the step removes */
    for (int k = 0; k < self->count; k++) {
        const double share = fabs(self->alone[k]) * self->lengths[k] / self->norm;
        if (share > largest && fabs(self->alone[k]) > 100 * fabs(self->best[k]))
            chosen = k, largest = share;
    }
    if (chosen < 0) return false;
    rille_copy_numbers(self->point, self->best, self->count);
    self->point[chosen] += self->alone[chosen];
    return try_point(self, self->norm * sqrt(1 - 0.999 * largest * largest));
}

/* MINPACK sees the change of each parameter in a unit that changes r by |r|, and sees r / |r|. */
static double unit_of(const fit *self, int k) {
    return self->lengths[k] > 0 ? self->norm / self->lengths[k] : fmax(fabs(self->best[k]), 1e-150);
}

static void place(fit *self, const double *change) {
    for (int k = 0; k < self->count; k++)
        self->point[k] = self->best[k] + change[k] * unit_of(self, k);
}

/* A step into NaN must look bad and not end the fit, so such residuals are made huge. */
static int call_back(void *user, int m, int n, const double *change, double *scaled,
                     double *jacobian, RILLE_UNUSED int stride, int wanted) {
    fit *self = user;
    place(self, change);
    if (wanted == 1) {
        rille_searcher_evaluate(&self->searcher, self->point, scaled, m);
        for (int row = 0; row < m; row++)
            scaled[row] = fmax(fmin(scaled[row] / self->norm, 1e100), -1e100);
    } else {
        if (!rille_searcher_may_go_on(&self->searcher)) return -1;
        self->searcher.result->iterations++;
        rille_searcher_evaluate(&self->searcher, self->point, self->values, m);
        if (is_exact(self, enorm(m, self->values))) return -1;
        rille_find_jacobian(&self->differences, self->point, self->values, jacobian);
        for (int k = 0; k < n; k++)
            cblas_dscal(m, unit_of(self, k) / self->norm, jacobian + (int64_t)k * m, 1);
    }
    return self->searcher.status == RILLE_OK ? 0 : -1;
}

/* Gives whether the run gained. */
static bool run_minpack(fit *self) {
    const int n = self->count;
    double *rest = self->work, *change = rille_carve(&rest, n), *lists[5], radius = 1e-3;
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++) lists[k] = rille_carve(&rest, n);
    for (int k = 0; k < n; k++) {
        change[k] = 0;
        radius = hypot(radius, FIRST_STEP * self->best[k] * self->lengths[k] / self->norm);
    }
    int evaluations, jacobians;
    lmder(call_back, self, self->rows, n, change, self->scaled, self->jacobian, self->rows, 0,
          self->searcher.search->tolerance, 0, INT_MAX, lists[0], 1, fmin(radius, 1e100), 0,
          &evaluations, &jacobians, self->pivots, lists[1], lists[2], lists[3], lists[4],
          self->differences.sides[0]);
    place(self, change);
    return try_point(self, self->norm);
}

/* MINPACK's first steps may be too short to show above rounding, where this one is not. */
static bool try_gauss_newton(fit *self, int tries) {
    for (int halvings = 0; halvings < tries; halvings++) {
        for (int k = 0; k < self->count; k++)
            self->point[k] = self->best[k] + ldexp(self->step[k], -halvings);
        if (try_point(self, self->norm)) return true;
    }
    return false;
}

/* The step vanishes at a maximum or a saddle too, as it may at a symmetric start. At a minimum
 * these moves would raise the sum of squares by a share of 1e-4, unless the step that is left
 * outweighs them. */
static bool leave_saddle(fit *self) {
    for (int j = 0; j < self->rank && self->offset < 1e-3 * self->norm; j++)
        for (int sign = -1; sign <= 1; sign += 2) {
            for (int k = 0; k < self->count; k++)
                self->point[k] = self->best[k] + sign * 0.01 * self->norm * direction(self, j, k);
            if (try_point(self, self->norm * (1 - 1e-8))) return true;
        }
    return false;
}

/* Whether no parameter's step is more than a share of its size. */
static bool is_within(const fit *self, double share, const double *sizes) {
    for (int k = 0; k < self->count; k++)
        if (!(fabs(self->step[k]) <= share * fabs(sizes[k]))) return false;
    return true;
}

static bool is_near(const fit *self, double standard_errors) {
    const int freedom = self->rows - self->count;
    return freedom > 0 && self->offset <= standard_errors * self->norm / sqrt(freedom);
}

/* The residuals were found to be straight over the differences' steps. So if a shorter step does
 * not help, what is left of them is noise. */
static rille_stop judge(const fit *self, bool has_arrived) {
    if (self->differences.hit_edge) return RILLE_STOP_NOT_FINITE;
    if (self->rank < self->count || self->differences.error > 0.1) return RILLE_STOP_SINGULAR;
    return has_arrived || is_near(self, TOLERABLE) || is_within(self, 1, self->differences.steps)
               ? RILLE_STOP_CONVERGED
               : RILLE_STOP_STAGNATION;
}

/* Whether the differences are good enough for a verdict, or can get no better. */
static bool is_final(const fit *self, rille_stop stop) {
    return self->differences.may_go_far ||
           (stop == RILLE_STOP_CONVERGED &&
            self->differences.error < self->searcher.search->difference_step);
}

/* It always ends with `best` linearised, or within the tolerance of where it was. */
static rille_status descend(fit *self) {
    rille_search_result *result = self->searcher.result;
    for (int factors = 0;; result->iterations += rille_searcher_may_go_on(&self->searcher)) {
        RILLE_TRY(linearise(self));
        const bool has_arrived = is_within(self, self->searcher.search->tolerance, self->best) ||
                                 is_near(self, NEGLIGIBLE) || is_exact(self, self->norm);
        const bool may_go_on = rille_searcher_may_go_on(&self->searcher);
        if (!has_arrived && !may_go_on) return RILLE_OK;
        if (!has_arrived && factors++ < self->count && set_a_factor(self)) continue;
        factors = self->count;
        const bool has_moved = !has_arrived && (run_minpack(self) || try_gauss_newton(self, 8));
        if (has_moved || leave_saddle(self)) {
            if (may_go_on) continue;
            return linearise(self);
        }
        const rille_stop stop = judge(self, has_arrived);
        if (is_final(self, stop)) {
            if (has_arrived && self->norm > 0) try_gauss_newton(self, 1);
            result->stop = stop;
            return self->searcher.status;
        }
        self->differences.may_go_far = true;
        factors = 0;
    }
}

/* The length of the residuals' noise, as from a large constant or an inner solver. A fourth
 * difference within the differences' steps removes the model, and leaves the noise times the root
 * of 70. */
static double measure_noise(fit *self) {
    static const double places[] = {-0.74, -0.37, 0.37, 0.74}, weights[] = {1, -4, -4, 1};
    for (int row = 0; row < self->rows; row++) self->scaled[row] = 0;
    for (int j = 0; j < RILLE_COUNT_OF(places); j++) {
        for (int k = 0; k < self->count; k++)
            self->point[k] = self->best[k] + places[j] * self->differences.steps[k];
        rille_searcher_evaluate(&self->searcher, self->point, self->values, self->rows);
        for (int row = 0; row < self->rows; row++)
            self->scaled[row] += weights[j] * (self->values[row] - self->residuals[row]);
    }
    return fmax(0, enorm(self->rows, self->scaled) / sqrt(70));
}

/* inv(J'J) = V inv(S)^2 V'. The error of a parameter adds, to the step that is left, what noise
 * does to r and what the error of J does to the condition J'r = 0. */
static void find_errors(fit *self, double *covariance) {
    const int n = self->count;
    const rille_search *search = self->searcher.search;
    const double noise =
        self->searcher.result->stop == RILLE_STOP_CONVERGED ? measure_noise(self) : INFINITY;
    const double blur =
        noise + rille_residual_epsilon(search) * self->differences.model_size / sqrt(self->rows) +
        self->differences.error * self->norm / self->singular[n - 1];
    for (int k = 0; k < n; k++) {
        for (int l = 0; l <= k; l++) {
            double sum = self->rank < n ? INFINITY : 0;
            for (int j = 0; j < n && self->rank == n; j++)
                sum += direction(self, j, k) * direction(self, j, l);
            covariance[k * n + l] = covariance[l * n + k] = sum;
        }
        search->errors[k] = isinf(noise)
                                ? INFINITY
                                : 10 * (fabs(self->step[k]) + blur * sqrt(covariance[k * n + k]));
    }
}

static void share_out(fit *self, double *block) {
    const int64_t n = self->count, m = self->rows;
    double **short_lists[] = {&self->point,
                              &self->lengths,
                              &self->alone,
                              &self->singular,
                              &self->step,
                              &self->differences.steps,
                              &self->differences.sizes},
           **long_lists[LONG_LISTS] = {&self->residuals, &self->values, &self->scaled,
                                       &self->differences.sides[0], &self->differences.sides[1]};
    for (int k = 0; k < RILLE_COUNT_OF(short_lists); k++) *short_lists[k] = rille_carve(&block, n);
    for (int k = 0; k < LONG_LISTS; k++) *long_lists[k] = rille_carve(&block, m);
    self->jacobian = rille_carve(&block, m * n);
    self->vt = rille_carve(&block, n * n);
    self->work = block;
}

rille_status rille_search_fit(const rille_search *search, int64_t residuals, double *covariance,
                              rille_search_result *result, rille_error *err) {
    fit self = {{search, result, .err = err},
                {&self.searcher, residuals},
                search->count,
                (int)residuals,
                search->parameters};
    RILLE_SCRATCH double *block = NULL;
    RILLE_SCRATCH int *pivots = NULL;
    RILLE_TRY(rille_searcher_begin(&self.searcher));
    const int64_t n = search->count;
    if (residuals < n)
        return RILLE_INVALID(err, "%lld residuals cannot determine %d parameters",
                             (long long)residuals, search->count);
    if (residuals > LARGEST_JACOBIAN / n)
        return RILLE_INVALID(err, "residuals times parameters is at most 2^28");
    RILLE_TRY(RILLE_ALLOCATE((LONG_LISTS + n) * residuals + (SHORT_LISTS + n) * n, &block, err));
    RILLE_TRY(RILLE_ALLOCATE(n, &pivots, err));
    share_out(&self, block);
    self.pivots = pivots;
    rille_copy_numbers(self.point, self.best, n);
    const bool is_finite = try_point(&self, INFINITY);
    RILLE_TRY(self.searcher.status);
    if (!is_finite) return RILLE_INVALID(err, "the residuals are not finite at the start");
    RILLE_TRY(descend(&self));
    result->value = self.norm * self.norm;
    find_errors(&self, covariance);
    return self.searcher.status;
}
