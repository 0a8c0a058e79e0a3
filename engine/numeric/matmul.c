/* NumPy's matmul: c_ij = the sum over k of a_ik b_kj, for stacks of matrices that broadcast. */
#include "expr/copy.h"
#include "expr/fold.h"
#include "numeric/dense.h"
#include "rille/numeric.h"

static int64_t from_end(const rille_array *array, int back) {
    return array->shape.length[array->shape.rank - back];
}

static rille_shape with_matrix(rille_shape stack, int64_t rows, int64_t columns) {
    stack.length[stack.rank++] = rows;
    stack.length[stack.rank++] = columns;
    return stack;
}

static rille_shape stack_of(const rille_array *array) {
    rille_shape stack = array->shape;
    stack.rank -= 2;
    return stack;
}

/* As contiguous [batch or 1][row][column]. */
static rille_status flatten_stack(const rille_array *array, rille_shape stack,
                                  rille_context *context, rille_dtype dtype, rille_array **out,
                                  rille_error *err) {
    const int64_t rows = from_end(array, 2), columns = from_end(array, 1);
    if (array->size == rows * columns) stack = stack_of(array);
    RILLE_OWNED rille_array *repeated = NULL, *packed = NULL;
    RILLE_TRY(rille_array_broadcast(array, with_matrix(stack, rows, columns), &repeated, err));
    RILLE_TRY(rille_array_prepare(repeated, context, dtype, &packed, err));
    return rille_array_regroup(
        packed, RILLE_SHAPE(rille_shape_span(stack, 0, stack.rank), rows, columns), out, err);
}

/* BLAS has no integers, so they go through the expression engine, which keeps them exact. */
static rille_status multiply_whole(const rille_array *a, const rille_array *b, rille_array *c,
                                   rille_error *err) {
    RILLE_OWNED rille_array *left = NULL, *right = NULL, *sums = NULL, *product = NULL;
    RILLE_TRY(rille_array_add_axis(a, 3, &left, err));
    RILLE_TRY(rille_array_add_axis(b, 1, &right, err));
    RILLE_TRY(
        rille_sum_formula("a * b", RILLE_TERMS({"a", left}, {"b", right}), 1U << 2, &sums, err));
    RILLE_TRY(rille_array_regroup(sums, c->shape, &product, err));
    return rille_array_assign(c, (rille_operand){product}, err);
}

static rille_status multiply(const rille_array *a, const rille_array *b, rille_shape stack,
                             rille_array **out, rille_error *err) {
    const rille_dtype dtype = rille_dtype_promote(a->dtype, b->dtype);
    const int64_t batch = rille_shape_span(stack, 0, stack.rank), inner = from_end(a, 1);
    const int64_t rows = from_end(a, 2), columns = from_end(b, 1);
    if (rille_larger(rille_larger(batch, inner), rille_larger(rows, columns)) > INT32_MAX)
        return RILLE_INVALID(err, "a side or a stack of matrices is at most 2^31 - 1 long");
    RILLE_OWNED rille_array *left = NULL, *right = NULL;
    RILLE_TRY(rille_array_check_device(b, a->context, err));
    RILLE_TRY(rille_array_create(a->context, dtype, RILLE_SHAPE(batch, rows, columns), out, err));
    if ((*out)->size == 0 || inner == 0) return rille_array_clear(*out, err);
    RILLE_TRY(flatten_stack(a, stack, a->context, dtype, &left, err));
    RILLE_TRY(flatten_stack(b, stack, a->context, dtype, &right, err));
    if (rille_dtype_kind(dtype) < RILLE_KIND_REAL) return multiply_whole(left, right, *out, err);
    return RILLE_KERNELS(dense, a->context)->multiply(left, right, *out, err);
}

static rille_status as_matrix(const rille_array *array, int missing_axis, rille_array **out,
                              rille_error *err) {
    if (array->shape.rank == 0) return RILLE_INVALID(err, "an operand has no axes; use * to scale");
    if (array->shape.rank == 1) return rille_array_add_axis(array, missing_axis, out, err);
    *out = rille_array_retain(array);
    return RILLE_OK;
}

rille_status rille_matmul(const rille_array *a, const rille_array *b, rille_array **out,
                          rille_error *err) {
    RILLE_OWNED rille_array *left = NULL, *right = NULL, *product = NULL;
    RILLE_TRY(as_matrix(a, 0, &left, err));
    RILLE_TRY(as_matrix(b, 1, &right, err));
    if (from_end(left, 1) != from_end(right, 2))
        return RILLE_INVALID(err, "shapes %s and %s do not chain: %lld columns meet %lld rows",
                             rille_shape_phrase(a->shape).text, rille_shape_phrase(b->shape).text,
                             (long long)from_end(left, 1), (long long)from_end(right, 2));
    rille_shape shape;
    RILLE_TRY(rille_shape_broadcast(stack_of(left), stack_of(right), &shape, err));
    RILLE_TRY(multiply(left, right, shape, &product, err));
    if (a->shape.rank > 1) shape.length[shape.rank++] = from_end(left, 2);
    if (b->shape.rank > 1) shape.length[shape.rank++] = from_end(right, 1);
    return rille_array_regroup(product, shape, out, err);
}
