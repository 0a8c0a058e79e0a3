/* LU factorisation between scalings, with an estimate of the condition.
 *
 * A matrix is singular to working precision if no scaling of its rows and columns gives it a
 * condition below 1 / epsilon. The condition is estimated from random right-hand sides that are
 * solved with the caller's: the mean square of their solutions is that of the inverse's Frobenius
 * norm (Kenney and Laub 1994). That takes no kernel of its own on either device.
 *
 * Rows and then columns are first scaled to unit sums. Where that leaves a large condition, the
 * sizes of those solutions scale the columns anew. This is a step of the power method on
 * |inv(A)| |A|, whose leading eigenvector gives the best scaling of all (Bauer 1963).
 *
 * Partial pivoting lets the factors of some well-conditioned matrices grow like 2^n. The residuals
 * show that, and such a matrix is solved by its singular values instead. */
#include "numeric/linear_system.h"
#include "expr/copy.h"
#include "expr/fold.h"
#include "numeric/dense.h"
#include "rille/numeric.h"
#include <float.h>
#include <stdio.h>

enum { COLUMN_AXIS = 1, ROW_AXIS = 2, BOTH_AXES = 1 << COLUMN_AXIS | 1 << ROW_AXIS };
enum { PROBES = 6, MOST_RESCALINGS = 6 };
enum { MOST_CHECKED = 2 * PROBES }; /* solutions whose residuals are found */
enum { MOST_DECOMPOSED = 20000 };   /* a side for which LAPACK can count the workspace */

/* A new scaling is tried for a condition above the first number, if it changes the rows unevenly by
 * more than the second. */
#define HARMLESS 100
#define UNEVEN 2
#define VERY_UNEVEN 1e3 /* unknowns, whose solution is refined */

rille_status rille_find_scales(const rille_array *a, const rille_array *weights, int axis,
                               rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *sums = NULL;
    RILLE_TRY(rille_sum_formula("abs(a) * w", RILLE_TERMS({"a", a}, {"w", weights, 1}), 1U << axis,
                                &sums, err));
    return rille_compute("where(gt(s, 0), exp2(clip(0 - round(log2(s)), 0 - 1000, 1000)), 1)",
                         RILLE_TERMS({"s", sums}), out, err);
}

/* The outcome of one scaling, for each matrix. */
typedef struct {
    rille_array *x;
    rille_array *rows;       /* the scales to try next */
    rille_array *unevenness; /* of the unknowns' sizes */
    rille_array *is_suspect; /* whether those are worth trying */
    rille_array *condition;  /* [matrix][1][1]; infinite after a pivot of zero */
} attempt;

static void release_attempt(attempt *self) {
    rille_array_release(self->x);
    rille_array_release(self->rows);
    rille_array_release(self->unevenness);
    rille_array_release(self->is_suspect);
    rille_array_release(self->condition);
}
#define OWNED_ATTEMPT __attribute__((cleanup(release_attempt)))

/* The scaled right-hand sides, and then the random ones. */
static rille_status gather_sides(const rille_array *b, const rille_array *rows, rille_array **out,
                                 rille_error *err) {
    const int64_t *length = b->shape.length;
    RILLE_OWNED rille_array *noise = NULL, *own = NULL, *probes = NULL;
    RILLE_TRY(rille_array_create(b->context, b->dtype,
                                 RILLE_SHAPE(length[0], length[1] + PROBES, length[2]), out, err));
    RILLE_TRY(rille_array_slice(*out, COLUMN_AXIS, 0, length[1], 1, &own, err));
    RILLE_TRY(rille_array_slice(*out, COLUMN_AXIS, length[1], PROBES, 1, &probes, err));
    RILLE_TRY(rille_compute("b * r", RILLE_TERMS({"b", b}, {"r", rows}), &own, err));
    RILLE_TRY(rille_random(b->context, RILLE_FLOAT64, RILLE_SHAPE(PROBES, length[2]),
                           RILLE_RANDOM_NORMAL, 1, &noise, err));
    return rille_array_assign(probes, (rille_operand){.array = noise}, err);
}

/* Replaces the sides by the solutions, or by NaN after a pivot of zero. */
static rille_status solve_each(rille_array *a, rille_array *sides, rille_error *err) {
    for (int64_t k = 0; k < a->shape.length[0]; k++) {
        RILLE_OWNED rille_array *matrix = NULL, *own = NULL;
        int info = 0;
        RILLE_TRY(rille_interrupt_check(a->context, err));
        RILLE_TRY(rille_array_pick(a, 0, k, &matrix, err));
        RILLE_TRY(rille_array_pick(sides, 0, k, &own, err));
        RILLE_TRY(RILLE_KERNELS(dense, a->context)->solve(matrix, own, &info, err));
        if (info != 0)
            RILLE_TRY(
                rille_array_assign(own, (rille_operand){.number = rille_scalar_plain(NAN)}, err));
    }
    return RILLE_OK;
}

/* out = rows times the conjugate transpose of the factor, as that lies in memory. */
static rille_status apply_adjoint(const rille_array *rows, const rille_array *factor,
                                  rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *view = NULL, *adjoint = NULL;
    RILLE_TRY(rille_array_move_axis(factor, 0, 1, &view, err));
    RILLE_TRY(rille_compute("conj(x)", RILLE_TERMS({"x", view}), &adjoint, err));
    return rille_matmul(rows, adjoint, out, err);
}

/* Replaces one matrix's sides by the solutions, or by NaN if it cannot be decomposed. */
static rille_status solve_by_svd(rille_array *a, rille_array *sides, rille_error *err) {
    RILLE_OWNED rille_array *u = NULL, *s = NULL, *vh = NULL, *projected = NULL, *x = NULL;
    const int64_t n = a->shape.length[0];
    int info = 1;
    if (n <= MOST_DECOMPOSED) {
        RILLE_TRY(rille_array_create(a->context, a->dtype, a->shape, &u, err));
        RILLE_TRY(rille_array_create(a->context, a->dtype, a->shape, &vh, err));
        RILLE_TRY(rille_array_create(a->context, RILLE_FLOAT64, RILLE_SHAPE(n), &s, err));
        RILLE_TRY(RILLE_KERNELS(dense, a->context)->svd(a, u, s, vh, &info, err));
    }
    if (info != 0)
        return rille_array_assign(sides, (rille_operand){.number = rille_scalar_plain(NAN)}, err);
    RILLE_TRY(apply_adjoint(sides, u, &projected, err));
    RILLE_TRY(rille_compute("p / s", RILLE_TERMS({"p", projected}, {"s", s}), &projected, err));
    RILLE_TRY(apply_adjoint(projected, vh, &x, err));
    return rille_array_assign(sides, (rille_operand){.array = x}, err);
}

/* A stack of systems, and one scaling of it. */
typedef struct {
    const rille_array *a, *b, *rows, *columns;
} scaling;

static rille_status scale_system(const scaling *by, rille_array **scaled, rille_array **sides,
                                 rille_error *err) {
    const rille_array *a = by->a;
    RILLE_TRY(rille_array_create(a->context, a->dtype, a->shape, scaled, err));
    RILLE_TRY(rille_compute("a * r * c", RILLE_TERMS({"a", a}, {"r", by->rows}, {"c", by->columns}),
                            scaled, err));
    return gather_sides(by->b, by->rows, sides, err);
}

/* A view of the probes, and of the last few sides before them. */
static rille_status last_sides(const rille_array *sides, int64_t most, rille_array **out,
                               rille_error *err) {
    const int64_t all = sides->shape.length[COLUMN_AXIS], count = rille_smaller(all, most);
    return rille_array_slice(sides, COLUMN_AXIS, all - count, count, 1, out, err);
}

/* For each matrix, on the host: 0 if its residuals are no more than rounding explains. `given` is
 * what the last sides were. */
static rille_status find_unstable(const scaling *by, const rille_array *given,
                                  const rille_array *solved, const rille_array *entries,
                                  rille_array **out, rille_error *err) {
    const int64_t *length = solved->shape.length;
    RILLE_OWNED rille_array *y = NULL, *units = NULL, *x = NULL, *product = NULL, *misses = NULL,
                            *sizes = NULL, *place = NULL, *counts = NULL;
    RILLE_TRY(last_sides(solved, MOST_CHECKED, &y, err));
    RILLE_TRY(rille_array_regroup(by->columns, RILLE_SHAPE(length[0], 1, length[2]), &units, err));
    RILLE_TRY(rille_compute("y * c", RILLE_TERMS({"y", y}, {"c", units}), &x, err));
    RILLE_TRY(rille_matmul(x, by->a, &product, err));
    RILLE_TRY(rille_sum_formula("square(abs(b - p * r))",
                                RILLE_TERMS({"b", given}, {"p", product}, {"r", by->rows}),
                                1U << ROW_AXIS, &misses, err));
    RILLE_TRY(
        rille_sum_formula("square(abs(y))", RILLE_TERMS({"y", y}), 1U << ROW_AXIS, &sizes, err));
    const int64_t count = y->shape.length[COLUMN_AXIS];
    RILLE_TRY(rille_array_offsets(y->context, RILLE_SHAPE(count, 1), NULL, &place, err));
    /* NaN counts only in a probe, since the caller's sides may hold it. */
    RILLE_TRY(rille_sum_formula(
        "logical_or(gt(m, limit * e * s), logical_and(ge(k, own), logical_not(isfinite(s))))",
        RILLE_TERMS({"m", misses}, {"e", entries}, {"s", sizes}, {"k", place},
                    {"own", .number = (double)(count - PROBES)},
                    {"limit", .number = 4 * (double)length[2] * DBL_EPSILON * DBL_EPSILON}),
        BOTH_AXES, &counts, err));
    return rille_array_fetch(counts, RILLE_FLOAT64, out, err);
}

/* Solves anew each matrix that find_unstable has marked. */
static rille_status mend_unstable(const scaling *by, const rille_array *marks, rille_array *solved,
                                  rille_error *err) {
    RILLE_OWNED rille_array *scaled = NULL, *sides = NULL;
    for (int64_t k = 0; k < marks->size; k++) {
        RILLE_OWNED rille_array *matrix = NULL, *own = NULL, *place = NULL;
        if (((const double *)marks->data)[k] == 0) continue;
        RILLE_TRY(rille_interrupt_check(solved->context, err));
        if (!scaled) RILLE_TRY(scale_system(by, &scaled, &sides, err));
        RILLE_TRY(rille_array_pick(scaled, 0, k, &matrix, err));
        RILLE_TRY(rille_array_pick(sides, 0, k, &own, err));
        RILLE_TRY(rille_array_pick(solved, 0, k, &place, err));
        RILLE_TRY(solve_by_svd(matrix, own, err));
        RILLE_TRY(rille_array_assign(place, (rille_operand){.array = own}, err));
    }
    return RILLE_OK;
}

/* `entries` is the sum of the scaled matrix's squares. Over n it is the square of a row's length,
 * and random errors in the elements have about that norm. `by_column` gets the sizes of the
 * unknowns. */
static rille_status read_solutions(const rille_array *solved, const rille_array *columns,
                                   const rille_array *entries, attempt *out,
                                   rille_array **by_column, rille_error *err) {
    const int64_t *length = solved->shape.length, given = length[1] - PROBES;
    RILLE_OWNED rille_array *own = NULL, *probes = NULL, *units = NULL, *squares = NULL,
                            *sizes = NULL;
    RILLE_TRY(rille_array_slice(solved, COLUMN_AXIS, 0, given, 1, &own, err));
    RILLE_TRY(rille_array_slice(solved, COLUMN_AXIS, given, PROBES, 1, &probes, err));
    RILLE_TRY(rille_array_regroup(columns, RILLE_SHAPE(length[0], 1, length[2]), &units, err));
    RILLE_TRY(rille_compute("y * c", RILLE_TERMS({"y", own}, {"c", units}), &out->x, err));
    RILLE_TRY(rille_sum_formula("abs(y) * c", RILLE_TERMS({"y", probes}, {"c", units}),
                                1U << COLUMN_AXIS, &sizes, err));
    RILLE_TRY(rille_array_regroup(sizes, columns->shape, by_column, err));
    RILLE_TRY(
        rille_sum_formula("square(abs(y))", RILLE_TERMS({"y", probes}), BOTH_AXES, &squares, err));
    return rille_compute("fmin(sqrt(s * e / count), most)",
                         RILLE_TERMS({"s", squares}, {"e", entries},
                                     {"count", .number = (double)(PROBES * length[2])},
                                     {"most", .number = INFINITY}),
                         &out->condition, err);
}

/* For each matrix, the mean of a ratio times the mean of its inverse: 1 if the ratio is constant,
 * and else more. `under` may be NULL for ones. */
static rille_status find_unevenness(const rille_array *over, const rille_array *under,
                                    rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *up = NULL, *down = NULL;
    const double n = (double)rille_shape_span(over->shape, 1, 3);
    const rille_term *terms = RILLE_TERMS({"over", over}, {"under", under, 1});
    RILLE_TRY(rille_sum_formula("over / under", terms, BOTH_AXES, &up, err));
    RILLE_TRY(rille_sum_formula("under / over", terms, BOTH_AXES, &down, err));
    return rille_compute("up * down / area",
                         RILLE_TERMS({"up", up}, {"down", down}, {"area", .number = n * n}), out,
                         err);
}

static rille_status suggest_rows(const rille_array *a, const rille_array *sizes,
                                 const rille_array *rows, attempt *out, rille_error *err) {
    RILLE_OWNED rille_array *change = NULL;
    RILLE_TRY(rille_find_scales(a, sizes, COLUMN_AXIS, &out->rows, err));
    RILLE_TRY(find_unevenness(out->rows, rows, &change, err));
    RILLE_TRY(find_unevenness(sizes, NULL, &out->unevenness, err));
    return rille_compute("logical_and(gt(condition, harmless), gt(change, uneven))",
                         RILLE_TERMS({"condition", out->condition},
                                     {"harmless", .number = HARMLESS}, {"change", change},
                                     {"uneven", .number = UNEVEN}),
                         &out->is_suspect, err);
}

static rille_status solve_scaled(const rille_array *a, const rille_array *b,
                                 const rille_array *rows, attempt *out, rille_error *err) {
    RILLE_OWNED rille_array *sizes = NULL, *columns = NULL, *scaled = NULL, *entries = NULL,
                            *sides = NULL, *checked = NULL, *given = NULL, *marks = NULL;
    RILLE_TRY(rille_find_scales(a, rows, ROW_AXIS, &columns, err));
    const scaling by = {a, b, rows, columns};
    RILLE_TRY(scale_system(&by, &scaled, &sides, err));
    RILLE_TRY(
        rille_sum_formula("square(abs(a))", RILLE_TERMS({"a", scaled}), BOTH_AXES, &entries, err));
    RILLE_TRY(last_sides(sides, MOST_CHECKED, &checked, err));
    RILLE_TRY(rille_array_create(a->context, a->dtype, checked->shape, &given, err));
    RILLE_TRY(rille_array_assign(given, (rille_operand){.array = checked}, err));
    RILLE_TRY(solve_each(scaled, sides, err));
    RILLE_TRY(find_unstable(&by, given, sides, entries, &marks, err));
    RILLE_TRY(mend_unstable(&by, marks, sides, err));
    RILLE_TRY(read_solutions(sides, columns, entries, out, &sizes, err));
    return suggest_rows(a, sizes, rows, out, err);
}

/* Takes the new scaling for each suspect matrix whose condition it lowers. The others are settled,
 * so that no result depends on its neighbours in the stack. */
static rille_status rescale(const rille_array *a, const rille_array *b, attempt *best,
                            rille_error *err) {
    OWNED_ATTEMPT attempt next = {0};
    RILLE_OWNED rille_array *is_better = NULL;
    RILLE_TRY(solve_scaled(a, b, best->rows, &next, err));
    RILLE_TRY(rille_compute("logical_and(suspect, lt(new, old))",
                            RILLE_TERMS({"old", best->condition}, {"new", next.condition},
                                        {"suspect", best->is_suspect}),
                            &is_better, err));
    rille_array **kept[] = {&best->x, &best->rows, &best->condition};
    const rille_array *found[] = {next.x, next.rows, next.condition};
    for (int k = 0; k < RILLE_COUNT_OF(kept); k++)
        RILLE_TRY(
            rille_compute("where(better, new, old)",
                          RILLE_TERMS({"better", is_better}, {"new", found[k]}, {"old", *kept[k]}),
                          kept[k], err));
    return rille_compute("logical_and(better, suspect)",
                         RILLE_TERMS({"better", is_better}, {"suspect", next.is_suspect}),
                         &best->is_suspect, err);
}

/* The factorisation's own errors grow with the side, and would hide an exact zero. */
static rille_status refuse_singular(const rille_array *conditions, int64_t side, double epsilon,
                                    rille_error *err) {
    const double most = 1 / fmax(2 * epsilon, 4 * sqrt((double)side) * DBL_EPSILON);
    RILLE_OWNED rille_array *fetched = NULL;
    RILLE_TRY(rille_array_fetch(conditions, RILLE_FLOAT64, &fetched, err));
    for (int64_t k = 0; k < fetched->size; k++) {
        const double condition = ((const double *)fetched->data)[k];
        char name[32] = "the matrix";
        if (condition < most) continue;
        if (fetched->size > 1) snprintf(name, sizeof name, "matrix %lld", (long long)k + 1);
        return RILLE_INVALID(err, "%s is singular to working precision (its condition is %.1e); %s",
                             name, condition,
                             epsilon > DBL_EPSILON
                                 ? "compute it in float64, or take the shortest solution from lstsq"
                                 : "lstsq gives the shortest solution");
    }
    return RILLE_OK;
}

/* Small unknowns beside large ones lose digits, which one step of refinement restores (Skeel 1980).
 */
static rille_status refine(const rille_array *a, const rille_array *b, attempt *best,
                           rille_error *err) {
    OWNED_ATTEMPT attempt step = {0};
    RILLE_OWNED rille_array *is_wanted = NULL, *residual = NULL;
    rille_scalar wanted;
    RILLE_TRY(rille_compute("gt(u, limit)",
                            RILLE_TERMS({"u", best->unevenness}, {"limit", .number = VERY_UNEVEN}),
                            &is_wanted, err));
    RILLE_TRY(rille_total("wanted", RILLE_TERMS({"wanted", is_wanted}), &wanted, err));
    if (wanted.integer == 0) return RILLE_OK;
    RILLE_TRY(rille_matmul(best->x, a, &residual, err));
    RILLE_TRY(
        rille_compute("b - product", RILLE_TERMS({"b", b}, {"product", residual}), &residual, err));
    RILLE_TRY(solve_scaled(a, residual, best->rows, &step, err));
    return rille_compute("where(logical_and(wanted, isfinite(step)), x + step, x)",
                         RILLE_TERMS({"wanted", is_wanted}, {"x", best->x}, {"step", step.x}),
                         &best->x, err);
}

rille_status rille_solve_stack(const rille_array *a, const rille_array *b, double epsilon,
                               rille_array **x, rille_error *err) {
    OWNED_ATTEMPT attempt best = {0};
    RILLE_OWNED rille_array *rows = NULL;
    RILLE_TRY(rille_find_scales(a, NULL, COLUMN_AXIS, &rows, err));
    RILLE_TRY(solve_scaled(a, b, rows, &best, err));
    for (int k = 0; k < MOST_RESCALINGS; k++) {
        rille_scalar suspects;
        RILLE_TRY(
            rille_total("suspect", RILLE_TERMS({"suspect", best.is_suspect}), &suspects, err));
        if (suspects.integer == 0) break;
        RILLE_TRY(rescale(a, b, &best, err));
    }
    RILLE_TRY(refuse_singular(best.condition, a->shape.length[ROW_AXIS], epsilon, err));
    RILLE_TRY(refine(a, b, &best, err));
    return rille_array_give(&best.x, x);
}
