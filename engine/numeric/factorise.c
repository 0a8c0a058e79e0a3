/* Linear systems, eigenvalues and least squares. */
#include "expr/copy.h"
#include "expr/fold.h"
#include "numeric/dense.h"
#include "numeric/linear_system.h"
#include "rille/numeric.h"
#include <float.h>

static rille_dtype in_double(rille_dtype dtype) {
    return rille_dtype_promote(dtype, RILLE_FLOAT64);
}

static double epsilon_of(rille_dtype dtype) {
    return rille_dtype_inexact(dtype) == in_double(dtype) ? DBL_EPSILON : FLT_EPSILON;
}

static rille_status check_shape(const rille_array *a, bool square, rille_error *err) {
    const int rank = a->shape.rank;
    if (rank < 2 || (square ? a->shape.length[rank - 1] != a->shape.length[rank - 2] : rank > 2))
        return RILLE_INVALID(err, "expected a %smatrix, got shape %s", square ? "square " : "",
                             rille_shape_phrase(a->shape).text);
    if (a->size == 0 || a->size > INT32_MAX)
        return RILLE_INVALID(err, "shape %s is outside the limits of 1 to 2^31 - 1 elements",
                             rille_shape_phrase(a->shape).text);
    return RILLE_OK;
}

/* LAPACK counts its workspace in 32 bits, and writes out of bounds when the count wraps. The limit
 * holds on a GPU too, so that a script runs on both. */
static rille_status check_workspace(const rille_array *a, int64_t words, const char *limit,
                                    rille_error *err) {
    if (words <= INT32_MAX) return RILLE_OK;
    return RILLE_INVALID(err, "shape %s needs more workspace than LAPACK can count; %s",
                         rille_shape_phrase(a->shape).text, limit);
}

/* That of dsyevd, which is a little more than zheevd's. */
static rille_status check_eigh_size(const rille_array *a, rille_error *err) {
    const int64_t n = a->shape.length[a->shape.rank - 1];
    return check_workspace(a, 2 * n * n + 6 * n + 1, "a side is at most 32766", err);
}

/* That of dgesdd, which first takes a QR factorisation of a tall matrix, or zgesdd's real one. */
static rille_status check_svd_size(const rille_array *a, rille_dtype dtype, rille_error *err) {
    const int64_t n = rille_smaller(a->shape.length[0], a->shape.length[1]), m = a->size / n;
    if (rille_dtype_kind(dtype) == RILLE_KIND_COMPLEX)
        return check_workspace(a, n * rille_larger(5 * n + 7, 2 * m + 2 * n + 1),
                               "a complex matrix has a shorter side of at most 20723, and up to "
                               "about 2^30 elements",
                               err);
    if (m >= n * 11 / 6)
        return check_workspace(a, 4 * n * n + 7 * n,
                               "the shorter side of so long a matrix is at most 23169", err);
    return check_workspace(a, 3 * n * n + 7 * n, "the shorter side is at most 26753", err);
}

static rille_status count_not_finite(const rille_array *a, rille_scalar *count, rille_error *err) {
    return rille_total("logical_not(isfinite(a))", RILLE_TERMS({"a", a}), count, err);
}

static rille_status check_finite(const rille_array *a, rille_error *err) {
    rille_scalar bad;
    RILLE_TRY(count_not_finite(a, &bad, err));
    if (bad.integer > 0) return RILLE_INVALID(err, "the matrix holds NaN or infinity");
    return RILLE_OK;
}

/* Only a right-hand side that is not finite excuses such an answer. */
static rille_status check_overflow(const rille_array *x, const rille_array *b, rille_error *err) {
    rille_scalar bad;
    RILLE_TRY(count_not_finite(x, &bad, err));
    if (bad.integer == 0) return RILLE_OK;
    RILLE_TRY(count_not_finite(b, &bad, err));
    if (bad.integer > 0) return RILLE_OK;
    return RILLE_INVALID(err, "the answer is too large for %s; %s", rille_dtype_name(x->dtype),
                         x->dtype == in_double(x->dtype) ? "choose other units"
                                                         : "compute it in double precision");
}

/* The lower triangle is what counts. An upper one that is neither empty nor its mirror image shows
 * that the caller means another matrix. */
static rille_status check_hermitian(const rille_array *a, rille_error *err) {
    const int rank = a->shape.rank;
    const int64_t side = a->shape.length[rank - 1];
    int order[RILLE_MAX_RANK];
    RILLE_OWNED rille_array *column = NULL, *row = NULL, *mirror = NULL, *size = NULL;
    rille_scalar filled, unlike;
    for (int k = 0; k < rank; k++) order[k] = k < rank - 2 ? k : 2 * rank - 3 - k;
    RILLE_TRY(rille_array_transpose(a, order, &mirror, err));
    RILLE_TRY(rille_array_sequence(a->context, RILLE_INT64, side, rille_scalar_integer(0),
                                   rille_scalar_integer(1), &column, err));
    RILLE_TRY(rille_array_add_axis(column, 1, &row, err));
    RILLE_TRY(rille_sum_formula("abs(a / n)", RILLE_TERMS({"a", a}, {"n", NULL, (double)side}),
                                3U << rille_larger(rank - 2, 0), &size, err));
    RILLE_TRY(rille_total("logical_and(gt(j, i), ne(a, 0))",
                          RILLE_TERMS({"a", a}, {"i", row}, {"j", column}), &filled, err));
    RILLE_TRY(rille_total("gt(abs(a / 2 - conj(b / 2)), e * size)",
                          RILLE_TERMS({"a", a}, {"b", mirror}, {"size", size},
                                      {"e", NULL, sqrt(epsilon_of(a->dtype))}),
                          &unlike, err));
    if (filled.integer == 0 || unlike.integer == 0) return RILLE_OK;
    return RILLE_INVALID(err, "the matrix is not Hermitian; give its mean with its conjugate "
                              "transpose, or its lower triangle with zeros above");
}

/* A copy of [..., row][column] as [matrix][column][row]. */
static rille_status by_columns(const rille_array *array, rille_context *context, rille_dtype dtype,
                               rille_array **out, rille_error *err) {
    const int rank = array->shape.rank;
    const int64_t *length = array->shape.length;
    RILLE_OWNED rille_array *copy = NULL;
    RILLE_TRY(rille_array_check_device(array, context, err));
    RILLE_TRY(rille_array_copy_axis_last(array, rank - 2, dtype, &copy, err));
    RILLE_TRY(rille_array_move(&copy, context, err));
    return rille_array_regroup(copy,
                               RILLE_SHAPE(rille_shape_span(array->shape, 0, rank - 2),
                                           length[rank - 1], length[rank - 2]),
                               out, err);
}

static rille_status by_rows(const rille_array *columns, rille_dtype dtype, rille_shape shape,
                            rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *rows = NULL;
    RILLE_TRY(rille_array_restore_axis(columns, 1, dtype, &rows, err));
    return rille_array_regroup(rows, shape, out, err);
}

/* Replaces each matrix of a stack by its eigenvectors. */
static rille_status diagonalise_each(rille_array *a, rille_array *values, rille_error *err) {
    for (int64_t k = 0; k < a->shape.length[0]; k++) {
        RILLE_OWNED rille_array *matrix = NULL, *own = NULL;
        int info = 0;
        RILLE_TRY(rille_interrupt_check(a->context, err));
        RILLE_TRY(rille_array_pick(a, 0, k, &matrix, err));
        RILLE_TRY(rille_array_pick(values, 0, k, &own, err));
        RILLE_TRY(RILLE_KERNELS(dense, a->context)->eigh(matrix, own, &info, err));
        if (info != 0)
            return RILLE_INVALID(err, "the eigenvalues of matrix %lld did not converge",
                                 (long long)k + 1);
    }
    return RILLE_OK;
}

static rille_status unsuitable(const rille_array *a, const rille_array *b, rille_error *err) {
    return RILLE_INVALID(err, "a right-hand side of shape %s does not suit a matrix of shape %s",
                         rille_shape_phrase(b->shape).text, rille_shape_phrase(a->shape).text);
}

/* Brings *a and *b to one stack of matrices, with a vector as one column. */
static rille_status match_stacks(rille_array **a, rille_array **b, rille_error *err) {
    RILLE_OWNED rille_array *matrices = *a, *sides = *b, *columns = NULL;
    *a = *b = NULL;
    rille_shape own = matrices->shape, given = sides->shape, stack;
    if (given.rank == 1) given.length[given.rank++] = 1;
    own.rank -= 2;
    given.rank -= 2;
    const int64_t rows = own.length[own.rank];
    if (given.rank < 0 || given.length[given.rank] != rows || sides->size == 0 ||
        sides->size > INT32_MAX || rille_shape_broadcast(own, given, &stack, err) != RILLE_OK)
        return unsuitable(matrices, sides, err);
    if (sides->shape.rank == 1) RILLE_TRY(rille_array_add_axis(sides, 1, &columns, err));
    stack.rank += 2;
    stack.length[stack.rank - 2] = stack.length[stack.rank - 1] = rows;
    RILLE_TRY(rille_array_broadcast(matrices, stack, a, err));
    stack.length[stack.rank - 1] = given.length[given.rank + 1];
    return rille_array_broadcast(columns ? columns : sides, stack, b, err);
}

rille_status rille_solve(const rille_array *a, const rille_array *b, rille_array **out,
                         rille_error *err) {
    const rille_dtype dtype = rille_dtype_inexact(rille_dtype_promote(a->dtype, b->dtype));
    RILLE_OWNED rille_array *matrices = rille_array_retain(a), *sides = rille_array_retain(b);
    RILLE_OWNED rille_array *columns = NULL, *right = NULL, *x = NULL, *answer = NULL;
    RILLE_TRY(check_shape(a, true, err));
    RILLE_TRY(match_stacks(&matrices, &sides, err));
    RILLE_TRY(check_finite(a, err));
    RILLE_TRY(by_columns(matrices, a->context, in_double(dtype), &columns, err));
    RILLE_TRY(by_columns(sides, a->context, in_double(dtype), &right, err));
    RILLE_TRY(rille_solve_stack(columns, right, epsilon_of(a->dtype), &x, err));
    rille_shape shape = sides->shape;
    shape.rank -= b->shape.rank == 1;
    RILLE_TRY(by_rows(x, dtype, shape, &answer, err));
    RILLE_TRY(check_overflow(answer, b, err));
    return rille_array_give(&answer, out);
}

rille_status rille_inverse(const rille_array *a, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *identity = NULL, *flat = NULL, *diagonal = NULL;
    RILLE_TRY(check_shape(a, true, err));
    const int64_t n = a->shape.length[a->shape.rank - 1];
    RILLE_TRY(rille_array_zeros(a->context, a->dtype, RILLE_SHAPE(n, n), &identity, err));
    RILLE_TRY(rille_array_regroup(identity, RILLE_SHAPE(n * n), &flat, err));
    RILLE_TRY(rille_array_slice(flat, 0, 0, n, n + 1, &diagonal, err));
    RILLE_TRY(
        rille_array_assign(diagonal, (rille_operand){.number = rille_scalar_integer(1)}, err));
    return rille_solve(a, identity, out, err);
}

rille_status rille_eigh(const rille_array *a, rille_array **values, rille_array **vectors,
                        rille_error *err) {
    const rille_dtype dtype = rille_dtype_inexact(a->dtype);
    RILLE_OWNED rille_array *columns = NULL, *exact = NULL, *shaped = NULL, *rounded = NULL;
    RILLE_TRY(check_shape(a, true, err));
    RILLE_TRY(check_eigh_size(a, err));
    RILLE_TRY(check_finite(a, err));
    RILLE_TRY(check_hermitian(a, err));
    RILLE_TRY(by_columns(a, a->context, in_double(dtype), &columns, err));
    RILLE_TRY(rille_array_create(a->context, RILLE_FLOAT64,
                                 RILLE_SHAPE(columns->shape.length[0], columns->shape.length[1]),
                                 &exact, err));
    RILLE_TRY(diagonalise_each(columns, exact, err));
    rille_shape shape = a->shape;
    shape.rank--;
    RILLE_TRY(rille_array_regroup(exact, shape, &shaped, err));
    RILLE_TRY(rille_array_prepare(shaped, a->context, rille_dtype_part(dtype), &rounded, err));
    RILLE_TRY(by_rows(columns, dtype, a->shape, vectors, err));
    return rille_array_give(&rounded, values);
}

/* a = u s vh, with the conjugates of u's columns as the rows of uh, and of vh's rows as v's
 * columns. */
typedef struct {
    rille_array *uh, *s, *v;
} decomposition;

static void release_decomposition(decomposition *parts) {
    rille_array_release(parts->uh);
    rille_array_release(parts->s);
    rille_array_release(parts->v);
}

static rille_status conjugate(const rille_array *matrix, bool transposed, rille_array **out,
                              rille_error *err) {
    RILLE_OWNED rille_array *view = NULL;
    RILLE_TRY(rille_array_move_axis(matrix, 0, transposed, &view, err));
    return rille_compute("conj(x)", RILLE_TERMS({"x", view}), out, err);
}

/* A wide matrix is decomposed as its transpose, which swaps the two factors. */
static rille_status decompose(const rille_array *a, rille_dtype dtype, decomposition *parts,
                              rille_error *err) {
    const bool wide = a->shape.length[0] < a->shape.length[1];
    const int64_t longer = a->shape.length[wide], shorter = a->shape.length[!wide];
    RILLE_OWNED rille_array *columns = NULL, *u = NULL, *vh = NULL;
    RILLE_TRY(rille_array_copy_axis_last(a, wide, dtype, &columns, err));
    RILLE_TRY(rille_array_create(a->context, dtype, RILLE_SHAPE(shorter, longer), &u, err));
    RILLE_TRY(rille_array_create(a->context, dtype, RILLE_SHAPE(shorter, shorter), &vh, err));
    RILLE_TRY(rille_array_create(a->context, RILLE_FLOAT64, RILLE_SHAPE(shorter), &parts->s, err));
    int info = 0;
    RILLE_TRY(RILLE_KERNELS(dense, a->context)->svd(columns, u, parts->s, vh, &info, err));
    if (info != 0) return RILLE_INVALID(err, "the singular values did not converge");
    RILLE_TRY(conjugate(wide ? vh : u, wide, &parts->uh, err));
    return conjugate(wide ? u : vh, wide, &parts->v, err);
}

/* Counts the singular values above a share of the largest. */
static rille_status find_rank(const decomposition *parts, double cutoff, int64_t *rank,
                              rille_error *err) {
    RILLE_OWNED rille_array *fetched = NULL;
    RILLE_TRY(rille_array_fetch(parts->s, RILLE_FLOAT64, &fetched, err));
    const double *s = (const double *)fetched->data;
    for (*rank = 0; *rank < fetched->size && s[*rank] > cutoff * s[0];) ++*rank;
    return RILLE_OK;
}

/* x = columns pinv(scaled) rows b, where either scale may be NULL. The pseudoinverse keeps `rank`
 * singular values. */
static rille_status apply_pseudoinverse(const decomposition *parts, int64_t rank,
                                        const rille_array *rows, const rille_array *columns,
                                        const rille_array *b, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *place = NULL, *left = NULL, *right = NULL, *projected = NULL;
    RILLE_OWNED rille_array *by_row = NULL, *by_column = NULL;
    if (rows) RILLE_TRY(rille_array_regroup(rows, RILLE_SHAPE(rows->size), &by_row, err));
    if (columns)
        RILLE_TRY(rille_array_regroup(columns, RILLE_SHAPE(columns->size, 1), &by_column, err));
    RILLE_TRY(rille_array_offsets(b->context, parts->s->shape, NULL, &place, err));
    if (rows)
        RILLE_TRY(
            rille_compute("uh * r", RILLE_TERMS({"uh", parts->uh}, {"r", by_row}), &left, err));
    RILLE_TRY(rille_matmul(rows ? left : parts->uh, b, &projected, err));
    RILLE_TRY(rille_compute("where(lt(k, rank), v / s * c, 0)",
                            RILLE_TERMS({"k", place}, {"rank", .number = (double)rank},
                                        {"s", parts->s}, {"v", parts->v}, {"c", by_column, 1}),
                            &right, err));
    return rille_matmul(right, projected, out, err);
}

/* A matrix with its rows, its columns or both scaled to unit sums, and its decomposition. */
typedef struct {
    rille_array *rows, *columns;
    decomposition parts;
} balanced;

static void release_balanced(balanced *self) {
    rille_array_release(self->rows);
    rille_array_release(self->columns);
    release_decomposition(&self->parts);
}

static rille_status balance(const rille_array *a, rille_dtype dtype, bool with_rows,
                            bool with_columns, balanced *out, rille_error *err) {
    RILLE_OWNED rille_array *scaled = NULL;
    if (with_rows) RILLE_TRY(rille_find_scales(a, NULL, 1, &out->rows, err));
    if (with_columns) RILLE_TRY(rille_find_scales(a, out->rows, 0, &out->columns, err));
    RILLE_TRY(rille_compute("a * r * c",
                            RILLE_TERMS({"a", a}, {"r", out->rows, 1}, {"c", out->columns, 1}),
                            &scaled, err));
    return decompose(scaled, dtype, &out->parts, err);
}

/* Small singular values may come from the units of rows or columns alone, and must then not be cut
 * off. At full rank, scaling a tall matrix's columns or a wide one's rows does not change x, so
 * that is tried. Otherwise *x stays NULL, unless the rank that was found is plainly too low. */
static rille_status solve_balanced(const rille_array *a, const rille_array *b, rille_dtype dtype,
                                   double cutoff, int64_t *rank, rille_array **x,
                                   rille_error *err) {
    const int64_t m = a->shape.length[0], n = a->shape.length[1];
    __attribute__((cleanup(release_balanced))) balanced harmless = {0}, both = {0};
    int64_t found;
    RILLE_TRY(balance(a, dtype, m <= n, m >= n, &harmless, err));
    RILLE_TRY(find_rank(&harmless.parts, cutoff, &found, err));
    if (found == rille_smaller(m, n)) {
        *rank = found;
        return apply_pseudoinverse(&harmless.parts, found, harmless.rows, harmless.columns, b, x,
                                   err);
    }
    /* Any scaling moves the singular values a little, and so some across the cutoff. */
    RILLE_TRY(find_rank(&harmless.parts, 10 * cutoff, &found, err));
    if (found <= *rank && m != n) {
        RILLE_TRY(balance(a, dtype, true, true, &both, err));
        RILLE_TRY(find_rank(&both.parts, sqrt(cutoff), &found, err));
    }
    if (found <= *rank) return RILLE_OK;
    return RILLE_INVALID(
        err,
        "the matrix has a rank of %lld or more, but its rows or columns differ so much in size "
        "that only %lld shows; scale them alike, or give rcond to drop the small ones",
        (long long)found, (long long)*rank);
}

/* The elements' own rounding, or that of the decomposition in double precision. Only the second
 * grows with the longer side; else a long fit in float32 would lose sound singular values. */
static double default_cutoff(const rille_array *a) {
    const int64_t m = a->shape.length[0], n = a->shape.length[1];
    return fmax(epsilon_of(a->dtype) * sqrt((double)rille_smaller(m, n)),
                DBL_EPSILON * (double)rille_larger(m, n));
}

rille_status rille_lstsq(const rille_array *a, const rille_array *b, double cutoff,
                         rille_array **out, rille_array **singular_values, int64_t *rank,
                         rille_error *err) {
    const rille_dtype dtype = rille_dtype_inexact(rille_dtype_promote(a->dtype, b->dtype));
    __attribute__((cleanup(release_decomposition))) decomposition parts = {0};
    RILLE_OWNED rille_array *x = NULL, *values = NULL, *answer = NULL;
    RILLE_TRY(check_shape(a, false, err));
    RILLE_TRY(check_svd_size(a, dtype, err));
    if (b->shape.rank < 1 || b->shape.rank > 2 || b->shape.length[0] != a->shape.length[0] ||
        b->size == 0)
        return unsuitable(a, b, err);
    RILLE_TRY(check_finite(a, err));
    RILLE_TRY(decompose(a, in_double(dtype), &parts, err));
    const bool is_given = cutoff >= 0;
    if (!is_given) cutoff = default_cutoff(a);
    int64_t clear; /* singular values that no scaling would much improve */
    RILLE_TRY(find_rank(&parts, cutoff, rank, err));
    RILLE_TRY(find_rank(&parts, 1e-3, &clear, err));
    if (!is_given && clear < parts.s->size)
        RILLE_TRY(solve_balanced(a, b, in_double(dtype), cutoff, rank, &x, err));
    if (!x) RILLE_TRY(apply_pseudoinverse(&parts, *rank, NULL, NULL, b, &x, err));
    RILLE_TRY(rille_array_prepare(parts.s, a->context, rille_dtype_part(dtype), &values, err));
    RILLE_TRY(rille_array_prepare(x, a->context, dtype, &answer, err));
    RILLE_TRY(check_overflow(answer, b, err));
    RILLE_TRY(rille_array_give(&answer, out));
    return rille_array_give(&values, singular_values);
}
