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
#include "numeric/dense.h"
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

rille_array *rille_find_scales(rille_work *outer, const rille_array *a, const rille_array *weights,
                               int axis) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *sums =
        RILLE_SUM_ALONG(work, 1U << axis, "abs(a) * w", {"a", a}, {"w", weights, 1});
    return RILLE_EVALUATE(outer, "where(s > 0, exp2(clip(0 - round(log2(s)), 0 - 1000, 1000)), 1)",
                          {"s", sums});
}

rille_array *rille_conjugate(rille_work *work, const rille_array *matrix, bool transposes) {
    const rille_array *view = RILLE_STEP(work, rille_array_move_axis, matrix, 0, transposes);
    return RILLE_EVALUATE(work, "conj(x)", {"x", view});
}

/* A stack of systems, and one scaling of it. */
typedef struct {
    const rille_array *a, *b;
    const rille_array *rows;    /* [matrix][1][row]: the factors on the equations */
    const rille_array *columns; /* [matrix][column][1]: the units of the unknowns */
    const rille_array *units;   /* the same as [matrix][1][column], which suits a solution */
} scaling;

/* The outcome of one scaling, for each matrix. */
typedef struct {
    rille_array *x;
    rille_array *rows;       /* the scales to try next */
    rille_array *is_suspect; /* whether those are worth trying */
    rille_array *unevenness; /* of the unknowns' sizes */
    rille_array *condition;  /* [matrix][1][1]; infinite after a pivot of zero */
} attempt;

static rille_array *scale_matrices(rille_work *work, const scaling *by) {
    return RILLE_EVALUATE(work, "a * r * c", {"a", by->a}, {"r", by->rows}, {"c", by->columns});
}

/* The scaled right-hand sides, and then the random ones, which are called *probes*. */
static rille_array *gather_sides(rille_work *outer, const scaling *by) {
    RILLE_INNER_WORK(work, outer);
    const int64_t *length = by->b->shape.length;
    rille_array *sides = RILLE_STEP(outer, rille_array_create, work->context, by->b->dtype,
                                    RILLE_SHAPE(length[0], length[1] + PROBES, length[2]));
    RILLE_ASSIGN(work, rille_work_part(work, sides, COLUMN_AXIS, 0, length[1]), "b * r",
                 {"b", by->b}, {"r", by->rows});
    const rille_array *noise = RILLE_STEP(work, rille_random, work->context, RILLE_FLOAT64,
                                          RILLE_SHAPE(PROBES, length[2]), RILLE_RANDOM_NORMAL, 1);
    RILLE_ASSIGN(work, rille_work_part(work, sides, COLUMN_AXIS, length[1], PROBES), "x",
                 {"x", noise});
    return sides;
}

/* Replaces the sides by the solutions, or by NaN after a pivot of zero. */
static void solve_each(rille_work *outer, rille_array *a, rille_array *sides) {
    for (int64_t k = 0; rille_work_ok(outer) && k < a->shape.length[0]; k++) {
        RILLE_INNER_WORK(work, outer);
        rille_array *matrix = rille_work_pick(work, a, 0, k),
                    *own = rille_work_pick(work, sides, 0, k);
        int info = 0;
        RILLE_DO(work, rille_interrupt_check(work->context, work->err));
        RILLE_DO(work, RILLE_KERNELS(dense, work->context)->solve(matrix, own, &info, work->err));
        if (info != 0) RILLE_ASSIGN(work, own, "nan", {"nan", .number = NAN});
    }
}

/* The rows times the conjugate transpose of the factor, as that lies in memory. */
static rille_array *times_adjoint(rille_work *outer, const rille_array *rows,
                                  const rille_array *factor) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *adjoint = rille_conjugate(work, factor, true);
    return RILLE_STEP(outer, rille_matmul, rows, adjoint);
}

/* One matrix's solutions, or NULL if it cannot be decomposed. The matrix is destroyed. */
static rille_array *solve_by_svd(rille_work *work, rille_array *a, const rille_array *sides) {
    if (!rille_work_ok(work) || a->shape.length[0] > MOST_DECOMPOSED) return NULL;
    rille_array *u = RILLE_STEP(work, rille_array_create, a->context, a->dtype, a->shape),
                *vh = RILLE_STEP(work, rille_array_create, a->context, a->dtype, a->shape),
                *s = RILLE_STEP(work, rille_array_create, a->context, RILLE_FLOAT64,
                                RILLE_SHAPE(a->shape.length[0]));
    int info = 1;
    RILLE_DO(work, RILLE_KERNELS(dense, a->context)->svd(a, u, s, vh, &info, work->err));
    if (info != 0) return NULL;
    rille_array *projected = times_adjoint(work, sides, u);
    RILLE_ASSIGN(work, projected, "p / s", {"p", projected}, {"s", s});
    return times_adjoint(work, projected, vh);
}

/* For each matrix, on the host: 0 if its residuals are no more than rounding explains. `y` has the
 * solutions for the sides that are `given`, of which the last are the probes. */
static rille_array *find_unstable(rille_work *outer, const scaling *by, const rille_array *given,
                                  const rille_array *y, const rille_array *entries) {
    if (!rille_work_ok(outer)) return NULL;
    RILLE_INNER_WORK(work, outer);
    const int64_t count = y->shape.length[COLUMN_AXIS], side = y->shape.length[ROW_AXIS];
    const rille_array *x = RILLE_EVALUATE(work, "y * c", {"y", y}, {"c", by->units}),
                      *product = RILLE_STEP(work, rille_matmul, x, by->a),
                      *misses = RILLE_SUM_ALONG(work, 1U << ROW_AXIS, "square(abs(b - p * r))",
                                                {"b", given}, {"p", product}, {"r", by->rows}),
                      *sizes = RILLE_SUM_ALONG(work, 1U << ROW_AXIS, "square(abs(y))", {"y", y}),
                      *place = RILLE_STEP(work, rille_array_offsets, y->context,
                                          RILLE_SHAPE(count, 1), NULL);
    /* NaN counts only in a probe, since the caller's sides may hold it. */
    const rille_array *counts = RILLE_SUM_ALONG(
        work, BOTH_AXES, "m > limit * e * s || (k >= own && !isfinite(s))", {"m", misses},
        {"e", entries}, {"s", sizes}, {"k", place}, {"own", .number = (double)(count - PROBES)},
        {"limit", .number = 4 * (double)side * DBL_EPSILON * DBL_EPSILON});
    return rille_work_fetch(outer, counts, RILLE_FLOAT64);
}

/* Solves anew each matrix that find_unstable has marked. One that defeats that too gets NaN. */
static void mend_unstable(rille_work *outer, const scaling *by, const rille_array *marks,
                          rille_array *solved) {
    RILLE_INNER_WORK(work, outer);
    rille_array *scaled = NULL, *sides = NULL;
    for (int64_t k = 0; rille_work_ok(work) && k < marks->size; k++) {
        if (((const double *)marks->data)[k] == 0) continue;
        RILLE_INNER_WORK(turn, work);
        RILLE_DO(work, rille_interrupt_check(work->context, work->err));
        if (!scaled) scaled = scale_matrices(work, by), sides = gather_sides(work, by);
        rille_array *matrix = rille_work_pick(turn, scaled, 0, k);
        const rille_array *x = solve_by_svd(turn, matrix, rille_work_pick(turn, sides, 0, k));
        RILLE_ASSIGN(turn, rille_work_pick(turn, solved, 0, k), "x", {"x", x, NAN});
    }
}

/* For each matrix, the mean of a ratio times the mean of its inverse: 1 if the ratio is constant,
 * and else more. `under` may be NULL for ones. */
static rille_array *find_unevenness(rille_work *work, const rille_array *over,
                                    const rille_array *under, int64_t side) {
    const rille_term *terms = RILLE_TERMS({"over", over}, {"under", under, 1});
    const rille_array *up = rille_work_sum(work, BOTH_AXES, "over / under", terms),
                      *down = rille_work_sum(work, BOTH_AXES, "under / over", terms);
    return RILLE_EVALUATE(work, "up * down / area", {"up", up}, {"down", down},
                          {"area", .number = (double)(side * side)});
}

/* `entries` is the sum of the scaled matrix's squares. Over n it is the square of a row's length,
 * and random errors in the elements have about that norm. */
static attempt read_solutions(rille_work *outer, const scaling *by, const rille_array *solved,
                              const rille_array *entries) {
    RILLE_INNER_WORK(work, outer);
    const int64_t given = by->b->shape.length[COLUMN_AXIS], side = by->b->shape.length[ROW_AXIS];
    const rille_array *own = rille_work_part(work, solved, COLUMN_AXIS, 0, given),
                      *probes = rille_work_part(work, solved, COLUMN_AXIS, given, PROBES),
                      *squares = RILLE_SUM_ALONG(work, BOTH_AXES, "square(abs(y))", {"y", probes}),
                      *sizes = RILLE_SUM_ALONG(work, 1U << COLUMN_AXIS, "abs(y) * c", {"y", probes},
                                               {"c", by->units});
    sizes = RILLE_STEP(work, rille_array_regroup, sizes, by->columns->shape);
    attempt found = {RILLE_EVALUATE(outer, "y * c", {"y", own}, {"c", by->units})};
    found.condition =
        RILLE_EVALUATE(outer, "fmin(sqrt(s * e / count), most)", {"s", squares}, {"e", entries},
                       {"count", .number = (double)(PROBES * side)}, {"most", .number = INFINITY});
    found.rows = rille_find_scales(outer, by->a, sizes, COLUMN_AXIS);
    found.unevenness = find_unevenness(outer, sizes, NULL, side);
    found.is_suspect =
        RILLE_EVALUATE(outer, "condition > harmless && change > uneven",
                       {"condition", found.condition}, {"harmless", .number = HARMLESS},
                       {"change", find_unevenness(work, found.rows, by->rows, side)},
                       {"uneven", .number = UNEVEN});
    return found;
}

static attempt solve_scaled(rille_work *outer, const rille_array *a, const rille_array *b,
                            const rille_array *rows) {
    if (!rille_work_ok(outer)) return (attempt){0};
    RILLE_INNER_WORK(work, outer);
    const int64_t *length = b->shape.length, all = length[1] + PROBES,
                  count = rille_smaller(all, MOST_CHECKED);
    scaling by = {a, b, rows, rille_find_scales(work, a, rows, ROW_AXIS)};
    by.units =
        RILLE_STEP(work, rille_array_regroup, by.columns, RILLE_SHAPE(length[0], 1, length[2]));
    rille_array *scaled = scale_matrices(work, &by), *sides = gather_sides(work, &by);
    const rille_array *entries = RILLE_SUM_ALONG(work, BOTH_AXES, "square(abs(a))", {"a", scaled}),
                      *checked = rille_work_part(work, sides, COLUMN_AXIS, all - count, count),
                      *given = RILLE_STEP(work, rille_array_copy, checked, a->dtype);
    solve_each(work, scaled, sides);
    mend_unstable(work, &by, find_unstable(work, &by, given, checked, entries), sides);
    return read_solutions(outer, &by, sides, entries);
}

/* Takes the new scaling for each suspect matrix whose condition it lowers. The others are settled,
 * so that no result depends on its neighbours in the stack. */
static void rescale(rille_work *outer, const rille_array *a, const rille_array *b, attempt best) {
    RILLE_INNER_WORK(work, outer);
    const attempt next = solve_scaled(work, a, b, best.rows);
    const rille_term better = {
        "better", RILLE_EVALUATE(work, "suspect && new < old", {"old", best.condition},
                                 {"new", next.condition}, {"suspect", best.is_suspect})};
    rille_array *const kept[] = {best.x, best.rows, best.condition};
    const rille_array *found[] = {next.x, next.rows, next.condition};
    for (int k = 0; k < RILLE_COUNT_OF(kept); k++)
        RILLE_ASSIGN(work, kept[k], "where(better, new, old)", better, {"new", found[k]},
                     {"old", kept[k]});
    RILLE_ASSIGN(work, best.is_suspect, "better && suspect", better, {"suspect", next.is_suspect});
}

/* The factorisation's own errors grow with the side, and would hide an exact zero. */
static void refuse_singular(rille_work *work, const rille_array *conditions, int64_t side,
                            double epsilon) {
    const double most = 1 / fmax(2 * epsilon, 4 * sqrt((double)side) * DBL_EPSILON);
    const rille_array *fetched = rille_work_fetch(work, conditions, RILLE_FLOAT64);
    for (int64_t k = 0; rille_work_ok(work) && k < fetched->size; k++) {
        const double condition = ((const double *)fetched->data)[k];
        char name[32] = "the matrix";
        if (condition < most) continue;
        if (fetched->size > 1) snprintf(name, sizeof name, "matrix %lld", (long long)k + 1);
        RILLE_REFUSE(work, "%s is singular to working precision (its condition is %.1e); %s", name,
                     condition,
                     epsilon > DBL_EPSILON
                         ? "compute it in float64, or take the shortest solution from lstsq"
                         : "lstsq gives the shortest solution");
    }
}

/* Small unknowns beside large ones lose digits, which a step of refinement restores (Skeel 1980).
 */
static void refine(rille_work *work, const rille_array *a, const rille_array *b, attempt best) {
    const rille_term wanted = {"wanted", RILLE_EVALUATE(work, "u > limit", {"u", best.unevenness},
                                                        {"limit", .number = VERY_UNEVEN})};
    if (!(RILLE_SUM_OF(work, "wanted", wanted) > 0)) return;
    rille_array *residual = RILLE_STEP(work, rille_matmul, best.x, a);
    RILLE_ASSIGN(work, residual, "b - product", {"b", b}, {"product", residual});
    const attempt step = solve_scaled(work, a, residual, best.rows);
    RILLE_ASSIGN(work, best.x, "where(wanted && isfinite(step), x + step, x)", wanted,
                 {"x", best.x}, {"step", step.x});
}

rille_array *rille_solve_stack(rille_work *outer, const rille_array *a, const rille_array *b,
                               double epsilon) {
    if (!rille_work_ok(outer)) return NULL;
    RILLE_INNER_WORK(work, outer);
    const attempt best = solve_scaled(work, a, b, rille_find_scales(work, a, NULL, COLUMN_AXIS));
    for (int k = 0; k < MOST_RESCALINGS && RILLE_SUM_OF(work, "x", {"x", best.is_suspect}) > 0; k++)
        rescale(work, a, b, best);
    refuse_singular(work, best.condition, a->shape.length[ROW_AXIS], epsilon);
    refine(work, a, b, best);
    return rille_work_share(outer, best.x);
}
