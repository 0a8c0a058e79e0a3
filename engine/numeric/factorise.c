/* Linear systems, eigenvalues and least squares, by LAPACK's factorisations. With the singular
 * value decomposition a = u s v^H, the shortest x that minimises |a x - b| is v inv(s) u^H b, where
 * singular values below a cutoff are left out (Golub and Reinsch 1970, Numer. Math. 14, 403). */
#include "numeric/dense.h"
#include "numeric/linear_system.h"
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

static bool is_finite(rille_work *work, const rille_array *a) {
    return RILLE_SUM_OF(work, "!isfinite(a)", {"a", a}) == 0;
}

static void check_finite(rille_work *work, const rille_array *a) {
    if (!is_finite(work, a)) RILLE_REFUSE(work, "the matrix holds NaN or infinity");
}

/* Only a right-hand side that is not finite excuses such an answer. */
static void check_overflow(rille_work *work, const rille_array *x, const rille_array *b) {
    if (is_finite(work, x) || !is_finite(work, b)) return;
    RILLE_REFUSE(work, "the answer is too large for %s; %s", rille_dtype_name(x->dtype),
                 x->dtype == in_double(x->dtype) ? "choose other units"
                                                 : "compute it in double precision");
}

/* The lower triangle is what counts. An upper one that is neither empty nor its mirror image shows
 * that the caller means another matrix. */
static void check_hermitian(rille_work *outer, const rille_array *a) {
    RILLE_INNER_WORK(work, outer);
    const int rank = a->shape.rank;
    const int64_t side = a->shape.length[rank - 1];
    const rille_array *mirror = RILLE_STEP(work, rille_array_move_axis, a, rank - 2, rank - 1),
                      *column = RILLE_STEP(work, rille_array_offsets, a->context, RILLE_SHAPE(side),
                                           NULL),
                      *row = RILLE_STEP(work, rille_array_offsets, a->context, RILLE_SHAPE(side, 1),
                                        NULL),
                      *size = RILLE_SUM_ALONG(work, 3U << rille_larger(rank - 2, 0), "abs(a / n)",
                                              {"a", a}, {"n", NULL, (double)side});
    if (RILLE_SUM_OF(work, "j > i && a != 0", {"a", a}, {"i", row}, {"j", column}) > 0 &&
        RILLE_SUM_OF(work, "abs(a / 2 - conj(b / 2)) > e * size", {"a", a}, {"b", mirror},
                     {"size", size}, {"e", NULL, sqrt(epsilon_of(a->dtype))}) > 0)
        RILLE_REFUSE(work, "the matrix is not Hermitian; give its mean with its conjugate "
                           "transpose, or its lower triangle with zeros above");
}

/* A copy of [..., row][column] as [matrix][column][row], in double precision. */
static rille_array *by_columns(rille_work *outer, const rille_array *array, rille_dtype dtype) {
    RILLE_INNER_WORK(work, outer);
    const int rank = array->shape.rank;
    const int64_t *length = array->shape.length,
                  count = rille_shape_span(array->shape, 0, rank - 2);
    RILLE_DO(work, rille_array_check_device(array, work->context, work->err));
    const rille_array *copy =
        RILLE_STEP(work, rille_array_copy_axis_last, array, rank - 2, in_double(dtype));
    copy = RILLE_STEP(work, rille_array_to, copy, work->context);
    return RILLE_STEP(outer, rille_array_regroup, copy,
                      RILLE_SHAPE(count, length[rank - 1], length[rank - 2]));
}

static rille_array *by_rows(rille_work *work, const rille_array *columns, rille_dtype dtype,
                            rille_shape shape) {
    const rille_array *rows = RILLE_STEP(work, rille_array_restore_axis, columns, 1, dtype);
    return RILLE_STEP(work, rille_array_regroup, rows, shape);
}

/* Replaces each matrix of a stack by its eigenvectors, and gives the eigenvalues. */
static rille_array *diagonalise_each(rille_work *outer, rille_array *a) {
    rille_array *values = RILLE_STEP(outer, rille_array_create, a->context, RILLE_FLOAT64,
                                     RILLE_SHAPE(a->shape.length[0], a->shape.length[1]));
    for (int64_t k = 0; rille_work_ok(outer) && k < a->shape.length[0]; k++) {
        RILLE_INNER_WORK(work, outer);
        rille_array *matrix = rille_work_pick(work, a, 0, k),
                    *own = rille_work_pick(work, values, 0, k);
        int info = 0;
        RILLE_DO(work, rille_interrupt_check(work->context, work->err));
        RILLE_DO(work, RILLE_KERNELS(dense, work->context)->eigh(matrix, own, &info, work->err));
        if (info != 0)
            RILLE_REFUSE(work, "the eigenvalues of matrix %lld did not converge", (long long)k + 1);
    }
    return values;
}

static rille_status unsuitable(const rille_array *a, const rille_array *b, rille_error *err) {
    return RILLE_INVALID(err, "a right-hand side of shape %s does not suit a matrix of shape %s",
                         rille_shape_phrase(b->shape).text, rille_shape_phrase(a->shape).text);
}

/* Broadcasts a and b to one stack of matrices, with a vector as one column. */
static rille_status match_stacks(const rille_array *a, const rille_array *b, rille_array **matrices,
                                 rille_array **sides, rille_error *err) {
    RILLE_OWNED rille_array *column = NULL;
    rille_shape own = a->shape, given = b->shape, stack;
    if (given.rank == 1) given.length[given.rank++] = 1;
    own.rank -= 2;
    given.rank -= 2;
    const int64_t rows = own.length[own.rank];
    if (given.rank < 0 || given.length[given.rank] != rows || b->size == 0 || b->size > INT32_MAX ||
        rille_shape_broadcast(own, given, &stack, err) != RILLE_OK)
        return unsuitable(a, b, err);
    if (b->shape.rank == 1) RILLE_TRY(rille_array_add_axis(b, 1, &column, err));
    stack.rank += 2;
    stack.length[stack.rank - 2] = stack.length[stack.rank - 1] = rows;
    RILLE_TRY(rille_array_broadcast(a, stack, matrices, err));
    stack.length[stack.rank - 1] = given.length[given.rank + 1];
    return rille_array_broadcast(column ? column : b, stack, sides, err);
}

rille_status rille_solve(const rille_array *a, const rille_array *b, rille_array **out,
                         rille_error *err) {
    const rille_dtype dtype = rille_dtype_inexact(rille_dtype_promote(a->dtype, b->dtype));
    RILLE_OWNED rille_array *matrices = NULL, *sides = NULL;
    RILLE_TRY(check_shape(a, true, err));
    RILLE_TRY(match_stacks(a, b, &matrices, &sides, err));
    RILLE_WORK(work, a->context, err);
    check_finite(work, a);
    const rille_array *columns = by_columns(work, matrices, dtype),
                      *x = rille_solve_stack(work, columns, by_columns(work, sides, dtype),
                                             epsilon_of(a->dtype));
    rille_shape shape = sides->shape;
    shape.rank -= b->shape.rank == 1;
    x = by_rows(work, x, dtype, shape);
    check_overflow(work, x, b);
    return rille_work_give(work, x, out);
}

rille_status rille_inverse(const rille_array *a, rille_array **out, rille_error *err) {
    RILLE_TRY(check_shape(a, true, err));
    RILLE_WORK(work, a->context, err);
    const int64_t n = a->shape.length[a->shape.rank - 1];
    const rille_array *identity = RILLE_STEP(work, rille_array_zeros, a->context, a->dtype,
                                             RILLE_SHAPE(n, n)),
                      *flat = rille_work_flat(work, identity);
    rille_array *diagonal = RILLE_STEP(work, rille_array_slice, flat, 0, 0, n, n + 1);
    RILLE_ASSIGN(work, diagonal, "one", {"one", .number = 1});
    return rille_work_give(work, RILLE_STEP(work, rille_solve, a, identity), out);
}

rille_status rille_eigh(const rille_array *a, rille_array **values, rille_array **vectors,
                        rille_error *err) {
    const rille_dtype dtype = rille_dtype_inexact(a->dtype);
    RILLE_TRY(check_shape(a, true, err));
    RILLE_TRY(check_eigh_size(a, err));
    RILLE_WORK(work, a->context, err);
    check_finite(work, a);
    check_hermitian(work, a);
    rille_shape shape = a->shape;
    shape.rank--;
    rille_array *columns = by_columns(work, a, dtype), *found = diagonalise_each(work, columns);
    found = rille_work_as(work, RILLE_STEP(work, rille_array_regroup, found, shape),
                          rille_dtype_part(dtype));
    rille_work_give(work, by_rows(work, columns, dtype, a->shape), vectors);
    return rille_work_give(work, found, values);
}

/* rows a columns = u s vh, for a matrix a whose rows or columns may have been scaled. */
typedef struct {
    const rille_array *uh;             /* the conjugates of u's columns, as rows */
    const rille_array *s;              /* falling */
    const rille_array *v;              /* the conjugates of vh's rows, as columns */
    const rille_array *rows, *columns; /* the scales; NULL for none */
} decomposition;

/* A wide matrix is decomposed as its transpose, which swaps the two factors. */
static decomposition decompose(rille_work *outer, const rille_array *a, rille_dtype dtype) {
    if (!rille_work_ok(outer)) return (decomposition){0};
    RILLE_INNER_WORK(work, outer);
    const bool wide = a->shape.length[0] < a->shape.length[1];
    const int64_t longer = a->shape.length[wide], shorter = a->shape.length[!wide];
    rille_array *columns = RILLE_STEP(work, rille_array_copy_axis_last, a, wide, dtype),
                *u = RILLE_STEP(work, rille_array_create, a->context, dtype,
                                RILLE_SHAPE(shorter, longer)),
                *vh = RILLE_STEP(work, rille_array_create, a->context, dtype,
                                 RILLE_SHAPE(shorter, shorter)),
                *s = RILLE_STEP(outer, rille_array_create, a->context, RILLE_FLOAT64,
                                RILLE_SHAPE(shorter));
    int info = 0;
    RILLE_DO(work, RILLE_KERNELS(dense, a->context)->svd(columns, u, s, vh, &info, work->err));
    if (info != 0) RILLE_REFUSE(work, "the singular values did not converge");
    const rille_array *uh = rille_work_share(outer, rille_conjugate(work, wide ? vh : u, wide));
    return (decomposition){uh, s,
                           rille_work_share(outer, rille_conjugate(work, wide ? u : vh, wide))};
}

/* Counts the singular values above a share of the largest. */
static int64_t find_rank(rille_work *work, decomposition parts, double cutoff) {
    const rille_array *fetched = rille_work_fetch(work, parts.s, RILLE_FLOAT64);
    const double *s = fetched ? (const double *)fetched->data : NULL;
    int64_t rank = 0;
    while (rank < rille_length(fetched) && s[rank] > cutoff * s[0]) rank++;
    return rank;
}

/* x = columns pinv(scaled) rows b. The pseudoinverse keeps `rank` singular values. */
static rille_array *apply_pseudoinverse(rille_work *outer, decomposition parts, int64_t rank,
                                        const rille_array *b) {
    if (!parts.s) return NULL;
    RILLE_INNER_WORK(work, outer);
    if (parts.rows)
        parts.uh = RILLE_EVALUATE(work, "uh * r", {"uh", parts.uh},
                                  {"r", rille_work_flat(work, parts.rows)});
    if (parts.columns) parts.columns = RILLE_STEP(work, rille_array_transpose, parts.columns, NULL);
    const rille_array *place =
                          RILLE_STEP(work, rille_array_offsets, b->context, parts.s->shape, NULL),
                      *projected = RILLE_STEP(work, rille_matmul, parts.uh, b),
                      *right = RILLE_EVALUATE(work, "where(k < rank, v / s * c, 0)", {"k", place},
                                              {"rank", .number = (double)rank}, {"s", parts.s},
                                              {"v", parts.v}, {"c", parts.columns, 1});
    return RILLE_STEP(outer, rille_matmul, right, projected);
}

/* Decomposes a matrix with its rows, its columns or both scaled to unit sums. */
static decomposition balance(rille_work *outer, const rille_array *a, rille_dtype dtype,
                             bool with_rows, bool with_columns) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *rows = with_rows ? rille_find_scales(outer, a, NULL, 1) : NULL,
                      *columns = with_columns ? rille_find_scales(outer, a, rows, 0) : NULL,
                      *scaled = RILLE_EVALUATE(work, "a * r * c", {"a", a}, {"r", rows, 1},
                                               {"c", columns, 1});
    const decomposition parts = decompose(outer, scaled, dtype);
    return (decomposition){parts.uh, parts.s, parts.v, rows, columns};
}

/* Small singular values may come from the units of rows or columns alone, and must then not be cut
 * off. At full rank, scaling a tall matrix's columns or a wide one's rows does not change x, so
 * that is tried. Otherwise it gives NULL, unless the rank that was found is plainly too low. */
static rille_array *solve_balanced(rille_work *outer, const rille_array *a, const rille_array *b,
                                   rille_dtype dtype, double cutoff, int64_t *rank) {
    RILLE_INNER_WORK(work, outer);
    const int64_t m = a->shape.length[0], n = a->shape.length[1];
    const decomposition harmless = balance(work, a, dtype, m <= n, m >= n);
    if (find_rank(work, harmless, cutoff) == rille_smaller(m, n)) {
        *rank = rille_smaller(m, n);
        return apply_pseudoinverse(outer, harmless, *rank, b);
    }
    /* Any scaling moves the singular values a little, and so some across the cutoff. */
    int64_t found = find_rank(work, harmless, 10 * cutoff);
    if (found <= *rank && m != n)
        found = find_rank(work, balance(work, a, dtype, true, true), sqrt(cutoff));
    if (found > *rank)
        RILLE_REFUSE(
            work,
            "the matrix has a rank of %lld or more, but its rows or columns differ so much in size "
            "that only %lld shows; scale them alike, or give rcond to drop the small ones",
            (long long)found, (long long)*rank);
    return NULL;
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
    RILLE_TRY(check_shape(a, false, err));
    RILLE_TRY(check_svd_size(a, dtype, err));
    if (b->shape.rank < 1 || b->shape.rank > 2 || b->shape.length[0] != a->shape.length[0] ||
        b->size == 0)
        return unsuitable(a, b, err);
    RILLE_WORK(work, a->context, err);
    check_finite(work, a);
    const decomposition parts = decompose(work, a, in_double(dtype));
    const bool is_given = cutoff >= 0;
    if (!is_given) cutoff = default_cutoff(a);
    *rank = find_rank(work, parts, cutoff);
    const rille_array *x = NULL;
    /* No scaling would much improve singular values that are within a factor of 1000. */
    if (!is_given && find_rank(work, parts, 1e-3) < rille_length(parts.s))
        x = solve_balanced(work, a, b, in_double(dtype), cutoff, rank);
    x = rille_work_as(work, x ? x : apply_pseudoinverse(work, parts, *rank, b), dtype);
    check_overflow(work, x, b);
    rille_work_give(work, rille_work_as(work, parts.s, rille_dtype_part(dtype)), singular_values);
    return rille_work_give(work, x, out);
}
