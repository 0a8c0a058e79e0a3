/* Sums, products, scaling and transposes of matrices. What keeps a pattern is an expression of the
 * values, on their device. What makes a new one is built on the host. */
#include "expr/copy.h"
#include "sparse/builder.h"

static void drop_graph(rille_graph **graph) { rille_graph_destroy(*graph); }
#define GRAPH __attribute__((cleanup(drop_graph)))

static rille_node of_array(rille_graph *graph, const rille_array *array) {
    return rille_graph_operand(graph, (rille_operand){array});
}

static rille_node of_number(rille_graph *graph, rille_scalar number) {
    return rille_graph_operand(graph, (rille_operand){NULL, number});
}

static rille_node apply(rille_graph *graph, const char *operation, rille_node a, rille_node b) {
    return rille_graph_apply(graph, rille_operation_find(operation), (rille_node[]){a, b});
}

static rille_node multiple(rille_graph *graph, double factor, const rille_sparse *matrix) {
    return apply(graph, "multiply", of_array(graph, matrix->values),
                 of_number(graph, rille_scalar_real(factor)));
}

static rille_status with_node(const rille_sparse *pattern, rille_graph *graph, rille_node node,
                              rille_sparse **out, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL;
    RILLE_TRY(rille_graph_evaluate(graph, 1, &node, &values, err));
    return rille_sparse_with(pattern, values, out, err);
}

/* The block row of each block, as int32 on the CPU. */
static rille_status block_rows_of(const rille_sparse *matrix, rille_array **out, rille_error *err) {
    const rille_csr csr = rille_csr_of(matrix);
    RILLE_TRY(rille_array_create_host(RILLE_INT32, matrix->column->shape, out, err));
    int32_t *rows = (int32_t *)(*out)->data;
#pragma omp parallel for if (csr.rows > 50000)
    for (int32_t i = 0; i < csr.rows; i++)
        for (int32_t k = csr.start[i]; k < csr.start[i + 1]; k++) rows[k] = i;
    return RILLE_OK;
}

/* Multiplies *values by the factor of each one's row, or on axis 1 by that of its column. */
static rille_status scale_axis(const rille_sparse *matrix, int axis, const rille_array *factors,
                               rille_graph *graph, rille_node *values, rille_error *err) {
    RILLE_OWNED rille_array *table = NULL, *packed = NULL, *blocks = NULL, *firsts = NULL;
    RILLE_OWNED rille_array *within = NULL;
    rille_context *context = matrix->values->context;
    const int block = matrix->block;
    RILLE_TRY(rille_sparse_operand(factors, context, matrix->values->dtype,
                                   rille_sparse_length(matrix, axis), axis ? "columns" : "rows",
                                   &packed, err));
    RILLE_TRY(rille_array_regroup(packed, RILLE_SHAPE(packed->size), &table, err));
    if (axis)
        blocks = rille_array_retain(matrix->device_column);
    else
        RILLE_TRY(block_rows_of(matrix, &blocks, err));
    RILLE_TRY(rille_array_move(&blocks, context, err));
    RILLE_TRY(rille_array_regroup(blocks, RILLE_SHAPE(blocks->size, 1, 1), &firsts, err));
    RILLE_TRY(rille_array_offsets(context, axis ? RILLE_SHAPE(block) : RILLE_SHAPE(block, 1), NULL,
                                  &within, err));
    const rille_node first = apply(graph, "multiply", of_array(graph, firsts),
                                   of_number(graph, rille_scalar_integer(block)));
    const rille_node place = apply(graph, "add", first, of_array(graph, within));
    *values = apply(graph, "multiply", *values, rille_graph_lookup(graph, table, place));
    return RILLE_OK;
}

rille_status rille_sparse_scale(const rille_sparse *matrix, double factor, const rille_array *rows,
                                const rille_array *columns, rille_sparse **out, rille_error *err) {
    GRAPH rille_graph *graph = NULL;
    RILLE_TRY(rille_graph_create(&graph, err));
    rille_node values = multiple(graph, factor, matrix);
    if (rows) RILLE_TRY(scale_axis(matrix, 0, rows, graph, &values, err));
    if (columns) RILLE_TRY(scale_axis(matrix, 1, columns, graph, &values, err));
    return with_node(matrix, graph, values, out, err);
}

typedef struct {
    rille_host_matrix a, b;
    double factor; /* on b, in a sum */
} pair;

static void clear_pair(pair *operands) {
    rille_host_matrix_clear(&operands->a);
    rille_host_matrix_clear(&operands->b);
}
#define PAIR __attribute__((cleanup(clear_pair)))

static rille_status mismatch(const rille_sparse *a, const rille_sparse *b, const char *fault,
                             rille_error *err) {
    return RILLE_INVALID(err, "the shapes %lldx%lld and %lldx%lld %s",
                         (long long)rille_sparse_length(a, 0), (long long)rille_sparse_length(a, 1),
                         (long long)rille_sparse_length(b, 0), (long long)rille_sparse_length(b, 1),
                         fault);
}

/* Fetches both operands of a sum or a product in blocks of one size, and builds it. */
static rille_status build_from_pair(const rille_sparse *a, const rille_sparse *b, double factor,
                                    rille_build build, rille_sparse **out, rille_error *err) {
    PAIR pair operands = {.factor = factor};
    const int larger = (int)rille_larger(a->block, b->block);
    const bool fits = build.shape[0] % larger == 0 && build.shape[1] % larger == 0;
    build.block = fits ? larger : rille_common_divisor(a->block, b->block);
    build.operands = &operands;
    RILLE_TRY(rille_build_include(&build, b, err));
    RILLE_TRY(rille_host_matrix_fetch(a, build.block, &operands.a, err));
    RILLE_TRY(rille_host_matrix_fetch(b, build.block, &operands.b, err));
    return rille_sparse_build(&build, out, err);
}

static void sum_terms(const void *given, int32_t i, rille_built_row *row) {
    const pair *operands = given;
    rille_built_row_add_row(row, &operands->a, i, 0, 1);
    rille_built_row_add_row(row, &operands->b, i, 0, operands->factor);
}

rille_status rille_sparse_add(const rille_sparse *a, double factor, const rille_sparse *b,
                              rille_sparse **out, rille_error *err) {
    GRAPH rille_graph *graph = NULL;
    rille_build build = rille_build_like(a);
    if (build.shape[0] != rille_sparse_length(b, 0) || build.shape[1] != rille_sparse_length(b, 1))
        return mismatch(a, b, "differ", err);
    build.add_terms = sum_terms;
    if (build.context != b->values->context || !rille_same_indices(a->start, b->start) ||
        a->column->size == 0 || !rille_same_indices(a->column, b->column))
        return build_from_pair(a, b, factor, build, out, err);
    RILLE_TRY(rille_graph_create(&graph, err));
    return with_node(a, graph,
                     apply(graph, "add", of_array(graph, a->values), multiple(graph, factor, b)),
                     out, err);
}

static void add_block_product(int size, const double *a, const double *b, double *sum) {
    for (int r = 0; r < size; r++)
        for (int m = 0; m < size; m++)
            for (int c = 0; c < size; c++) sum[r * size + c] += a[r * size + m] * b[m * size + c];
}

static void product_terms(const void *given, int32_t i, rille_built_row *row) {
    const pair *operands = given;
    const rille_csr *a = &operands->a.csr, *b = &operands->b.csr;
    const int size = operands->a.block, area = size * size;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        const int32_t j = a->column[k];
        if (size == 1) {
            rille_built_row_add_row(row, &operands->b, j, 0, a->values[k]);
            continue;
        }
        for (int64_t m = b->start[j]; m < b->start[j + 1]; m++) {
            double *sum = rille_built_row_block(row, b->column[m]);
            if (sum) add_block_product(size, a->values + k * area, b->values + m * area, sum);
        }
    }
}

rille_status rille_sparse_product(const rille_sparse *a, const rille_sparse *b, rille_sparse **out,
                                  rille_error *err) {
    rille_build build = rille_build_like(a);
    if (build.shape[1] != rille_sparse_length(b, 0))
        return mismatch(a, b, "do not fit: the first needs a column for each row of the second",
                        err);
    build.shape[1] = rille_sparse_length(b, 1);
    build.add_terms = product_terms;
    return build_from_pair(a, b, 1, build, out, err);
}

static void kron_terms(const void *given, int32_t i, rille_built_row *row) {
    const rille_csr *a = &((const pair *)given)->a.csr;
    const rille_host_matrix *b = &((const pair *)given)->b;
    const int32_t outer = i / b->csr.rows, inner = i % b->csr.rows;
    if (b->csr.start[inner] == b->csr.start[inner + 1]) return;
    for (int32_t k = a->start[outer]; k < a->start[outer + 1]; k++)
        rille_built_row_add_row(row, b, inner, a->column[k] * b->block_columns, a->values[k]);
}

rille_status rille_sparse_kron(const rille_sparse *a, const rille_sparse *b, rille_sparse **out,
                               rille_error *err) {
    PAIR pair operands = {0};
    rille_build build = rille_build_like(a);
    RILLE_TRY(rille_build_include(&build, b, err));
    for (int axis = 0; axis < 2; axis++) build.shape[axis] *= rille_sparse_length(b, axis);
    RILLE_TRY(rille_sparse_check_shape(build.shape, b->block, err));
    build.terms = a->values->size * b->column->size; /* it is below the shape's area */
    RILLE_TRY(rille_sparse_check_blocks(build.terms, err));
    RILLE_TRY(rille_host_matrix_fetch(a, 1, &operands.a, err));
    RILLE_TRY(rille_host_matrix_fetch(b, b->block, &operands.b, err));
    build.block = b->block, build.add_terms = kron_terms, build.operands = &operands;
    return rille_sparse_build(&build, out, err);
}

typedef struct {
    const rille_host_matrix *matrix;
    const rille_csr *by_column; /* the blocks of each block column */
    const int32_t *block_rows;  /* of each block */
} transposition;

static void transposed_terms(const void *given, int32_t j, rille_built_row *row) {
    const transposition *of = given;
    const int size = of->matrix->block, area = size * size;
    for (int32_t n = of->by_column->start[j]; n < of->by_column->start[j + 1]; n++) {
        const int64_t k = of->by_column->column[n];
        double *block = rille_built_row_block(row, of->block_rows[k]);
        for (int r = 0; block && r < size; r++)
            for (int c = 0; c < size; c++)
                block[c * size + r] = of->matrix->csr.values[k * area + (r * size + c)];
    }
}

rille_status rille_sparse_transpose(const rille_sparse *matrix, rille_sparse **out,
                                    rille_error *err) {
    RILLE_HOST_MATRIX rille_host_matrix host = {0};
    RILLE_CSR rille_csr by_column = {0};
    RILLE_OWNED rille_array *block_rows = NULL;
    RILLE_TRY(rille_host_matrix_fetch(matrix, matrix->block, &host, err));
    RILLE_TRY(rille_csr_group(host.csr.column, matrix->column->size, matrix->block_columns,
                              &by_column, err));
    RILLE_TRY(block_rows_of(matrix, &block_rows, err));
    const transposition operands = {&host, &by_column, (const int32_t *)block_rows->data};
    rille_build build = rille_build_like(matrix);
    for (int axis = 0; axis < 2; axis++) build.shape[axis] = rille_sparse_length(matrix, 1 - axis);
    build.add_terms = transposed_terms, build.operands = &operands;
    return rille_sparse_build(&build, out, err);
}
