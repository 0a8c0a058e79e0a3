/* Making sparse matrices, and multiplying by them. */
#include "expr/copy.h"
#include "sparse/builder.h"
#include <stdlib.h>
#include <string.h>

void rille_sparse_destroy(rille_sparse *matrix) {
    if (!matrix) return;
    RILLE_RELEASE(matrix->start, matrix->column, matrix->device_start, matrix->device_column,
                  matrix->values);
    free(matrix);
}

rille_sparse_parts rille_sparse_describe(const rille_sparse *matrix) {
    return (rille_sparse_parts){matrix->start->size - 1, matrix->block_columns, matrix->block,
                                matrix->start,           matrix->column,        matrix->values};
}

rille_status rille_sparse_check_shape(const int64_t shape[2], int block, rille_error *err) {
    if (block < 1 || block > RILLE_SPARSE_MAX_BLOCK)
        return RILLE_INVALID(err, "blocks have a size of 1 to %d, not %d", RILLE_SPARSE_MAX_BLOCK,
                             block);
    for (int axis = 0; axis < 2; axis++) {
        const char *name = axis ? "columns" : "rows";
        if (shape[axis] < 1 || shape[axis] >= INT32_MAX)
            return RILLE_INVALID(err, "a sparse matrix has 1 to 2^31 - 2 %s, not %lld", name,
                                 (long long)shape[axis]);
        if (shape[axis] % block != 0)
            return RILLE_INVALID(err, "%lld %s cannot be cut into blocks of %d",
                                 (long long)shape[axis], name, block);
    }
    return RILLE_OK;
}

rille_status rille_sparse_check_blocks(int64_t blocks, rille_error *err) {
    if (blocks < INT32_MAX) return RILLE_OK;
    return RILLE_INVALID(err,
                         "a sparse matrix has fewer than 2^31 blocks, but this would have %lld",
                         (long long)blocks);
}

rille_status rille_sparse_with(const rille_sparse *matrix, const rille_array *values,
                               rille_sparse **out, rille_error *err) {
    const rille_shape shape = RILLE_SHAPE(matrix->column->size, matrix->block, matrix->block);
    const bool is_flat = values->shape.rank == 1 && values->size == rille_shape_span(shape, 0, 3);
    if (!is_flat && !rille_shape_equal(values->shape, shape))
        return RILLE_INVALID(err, "the values have shape %s, but the pattern needs %s",
                             rille_shape_phrase(values->shape).text,
                             rille_shape_phrase(shape).text);
    if (rille_dtype_kind(values->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "a sparse matrix is real");
    RILLE_SPARSE rille_sparse *made = NULL;
    RILLE_OWNED rille_array *packed = NULL;
    rille_context *context = values->context;
    RILLE_TRY(RILLE_ALLOCATE(1, &made, err));
    *made = (rille_sparse){matrix->block, matrix->block_columns, rille_array_retain(matrix->start),
                           rille_array_retain(matrix->column)};
    RILLE_TRY(
        rille_array_prepare(values, context, rille_dtype_inexact(values->dtype), &packed, err));
    RILLE_TRY(rille_array_regroup(packed, shape, &made->values, err));
    const bool is_there = matrix->values && matrix->values->context == context;
    RILLE_TRY(rille_array_to(is_there ? matrix->device_start : matrix->start, context,
                             &made->device_start, err));
    RILLE_TRY(rille_array_to(is_there ? matrix->device_column : matrix->column, context,
                             &made->device_column, err));
    *out = made;
    made = NULL;
    return RILLE_OK;
}

static rille_status from_pattern(const rille_csr *csr, int64_t block_columns, int block,
                                 const rille_array *values, rille_sparse **out, rille_error *err) {
    rille_context *host;
    RILLE_OWNED rille_array *start = NULL;
    RILLE_OWNED rille_array *column = NULL;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    RILLE_TRY(rille_array_from_host(host, RILLE_INT32, RILLE_SHAPE(csr->rows + 1), csr->start,
                                    &start, err));
    RILLE_TRY(rille_array_from_host(host, RILLE_INT32, RILLE_SHAPE(rille_csr_entries(csr)),
                                    csr->column, &column, err));
    return rille_sparse_with(&(rille_sparse){block, (int32_t)block_columns, start, column}, values,
                             out, err);
}

rille_status rille_sparse_from_csr(const rille_csr *csr, int64_t block_columns, int block,
                                   rille_sparse **out, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL;
    RILLE_TRY(rille_array_create_host(
        RILLE_FLOAT64, RILLE_SHAPE(rille_csr_entries(csr), block, block), &values, err));
    if (csr->values && values->size > 0)
        memcpy(values->data, csr->values, rille_array_bytes(values));
    return from_pattern(csr, block_columns, block, values, out, err);
}

/* The rows are taken as they are. *unsorted is the first whose columns do not rise, or -1. */
static rille_status from_rows(const rille_array *start, const rille_array *column,
                              const rille_array *values, int64_t block_columns, int base,
                              rille_sparse **out, int32_t *unsorted, rille_error *err) {
    RILLE_CSR rille_csr csr = {0};
    const int block =
        values->shape.rank == 3 ? (int)rille_smaller(values->shape.length[1], INT32_MAX) : 1;
    const int64_t shape[] = {rille_smaller(start->size - 1, INT32_MAX) * block,
                             rille_smaller(rille_larger(block_columns, 0), INT32_MAX) * block};
    RILLE_TRY(rille_sparse_check_shape(shape, block, err));
    RILLE_TRY(rille_fetch_starts(start, base, column->size, &csr.start, err));
    RILLE_TRY(rille_fetch_indices(column, base, block_columns, "col", &csr.column, err));
    csr.rows = (int32_t)start->size - 1;
    *unsorted = -1;
    for (int32_t row = 0; row < csr.rows && *unsorted < 0; row++)
        for (int32_t k = csr.start[row] + 1; k < csr.start[row + 1]; k++)
            if (csr.column[k] <= csr.column[k - 1]) *unsorted = row;
    return from_pattern(&csr, block_columns, block, values, out, err);
}

rille_status rille_sparse_create(const rille_array *start, const rille_array *column,
                                 const rille_array *values, int64_t block_columns, int base,
                                 rille_sparse **out, rille_error *err) {
    RILLE_SPARSE rille_sparse *given = NULL;
    int32_t unsorted;
    RILLE_TRY(from_rows(start, column, values, block_columns, base, &given, &unsorted, err));
    if (unsorted < 0) return rille_sparse_with(given, given->values, out, err);
    return RILLE_INVALID(err,
                         "the columns of block row %d must rise without repeats; "
                         "rille_sparse_create_unsorted takes any",
                         unsorted + 1);
}

static void own_terms(const void *matrix, int32_t block_row, rille_built_row *row) {
    rille_built_row_add_row(row, matrix, block_row, 0, 1);
}

rille_status rille_sparse_create_unsorted(const rille_array *start, const rille_array *column,
                                          const rille_array *values, int64_t block_columns,
                                          int base, rille_sparse **out, bool *is_reordered,
                                          rille_error *err) {
    RILLE_SPARSE rille_sparse *given = NULL;
    RILLE_HOST_MATRIX rille_host_matrix host = {0};
    int32_t unsorted;
    RILLE_TRY(from_rows(start, column, values, block_columns, base, &given, &unsorted, err));
    *is_reordered = unsorted >= 0;
    if (unsorted < 0) return rille_sparse_with(given, given->values, out, err);
    RILLE_TRY(rille_host_matrix_fetch(given, given->block, &host, err));
    rille_build build = rille_build_like(given);
    build.add_terms = own_terms, build.operands = &host;
    return rille_sparse_build(&build, out, err);
}

rille_status rille_sparse_from_triplets(const rille_triplets *list, const int64_t shape[2],
                                        int block, rille_sparse **out, rille_error *err) {
    RILLE_CSR rille_csr csr = {0};
    RILLE_TRY(rille_triplets_compress(list, shape[0] / block, block, &csr, err));
    return rille_sparse_from_csr(&csr, shape[1] / block, block, out, err);
}

rille_status rille_sparse_assemble(const rille_array *row, const rille_array *column,
                                   const rille_array *values, const int64_t shape[2], int block,
                                   int base, rille_sparse **out, rille_error *err) {
    RILLE_TRY(rille_sparse_check_shape(shape, block, err));
    if (column->size != row->size || values->size != row->size)
        return RILLE_INVALID(err, "there are %lld rows, %lld columns and %lld values",
                             (long long)row->size, (long long)column->size,
                             (long long)values->size);
    RILLE_SCRATCH int32_t *rows = NULL;
    RILLE_SCRATCH int32_t *columns = NULL;
    RILLE_OWNED rille_array *numbers = NULL;
    RILLE_TRIPLETS rille_triplets list = {0};
    RILLE_TRY(rille_fetch_indices(row, base, shape[0], "row", &rows, err));
    RILLE_TRY(rille_fetch_indices(column, base, shape[1], "col", &columns, err));
    RILLE_TRY(rille_array_fetch(values, RILLE_FLOAT64, &numbers, err));
    for (int64_t k = 0; k < row->size; k++)
        RILLE_TRY(rille_triplets_add(&list, rows[k], columns[k], ((const double *)numbers->data)[k],
                                     err));
    return rille_sparse_from_triplets(&list, shape, block, out, err);
}

rille_status rille_sparse_operand(const rille_array *array, rille_context *context,
                                  rille_dtype dtype, int64_t count, const char *what,
                                  rille_array **out, rille_error *err) {
    if (array->size != count)
        return RILLE_INVALID(err, "%s has %lld elements, but needs %lld", what,
                             (long long)array->size, (long long)count);
    if (rille_dtype_kind(array->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "%s must be real", what);
    return rille_array_prepare(array, context, dtype, out, err);
}

static rille_status multiply_vector(const rille_sparse *matrix, const rille_array *x,
                                    rille_array **out, rille_error *err) {
    rille_context *context = matrix->values->context;
    const rille_dtype dtype = matrix->values->dtype;
    const rille_shape shape = RILLE_SHAPE((matrix->start->size - 1) * matrix->block);
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *y = NULL;
    RILLE_TRY(rille_sparse_operand(x, context, dtype,
                                   (int64_t)matrix->block_columns * matrix->block, "the vector",
                                   &packed, err));
    if (matrix->column->size == 0) return rille_array_zeros(context, dtype, shape, out, err);
    RILLE_TRY(rille_array_create(context, dtype, shape, &y, err));
    RILLE_TRY(RILLE_KERNELS(sparse, context)->multiply_bsr(matrix, packed, y, err));
    return rille_array_give(&y, out);
}

rille_status rille_sparse_multiply(const rille_sparse *matrix, const rille_array *x,
                                   rille_array **out, rille_error *err) {
    const int64_t *length = x->shape.length;
    if (x->shape.rank != 2 || length[0] != (int64_t)matrix->block_columns * matrix->block ||
        length[1] == 1)
        return multiply_vector(matrix, x, out, err);
    RILLE_OWNED rille_array *y = NULL;
    RILLE_TRY(rille_array_create(matrix->values->context, matrix->values->dtype,
                                 RILLE_SHAPE((matrix->start->size - 1) * matrix->block, length[1]),
                                 &y, err));
    for (int64_t k = 0; k < length[1]; k++) {
        RILLE_OWNED rille_array *from = NULL;
        RILLE_OWNED rille_array *to = NULL;
        RILLE_OWNED rille_array *product = NULL;
        RILLE_TRY(rille_interrupt_check(y->context, err));
        RILLE_TRY(rille_array_pick(x, 1, k, &from, err));
        RILLE_TRY(rille_array_pick(y, 1, k, &to, err));
        RILLE_TRY(multiply_vector(matrix, from, &product, err));
        RILLE_TRY(rille_array_assign(to, (rille_operand){product}, err));
    }
    return rille_array_give(&y, out);
}
