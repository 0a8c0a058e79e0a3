/* Moving entries to other places: diagonals, submatrices, other blocks, and grids of matrices. */
#include "expr/copy.h"
#include "sparse/builder.h"
#include <stdlib.h>

/* How many entries (i, i + offset) there are. One past a corner has none, and the next is refused.
 */
static rille_status diagonal_length(const int64_t shape[2], int64_t offset, int64_t *length,
                                    rille_error *err) {
    if (offset < -shape[0] || offset > shape[1])
        return RILLE_INVALID(err,
                             "a matrix of shape %lldx%lld has no diagonal with the offset %lld",
                             (long long)shape[0], (long long)shape[1], (long long)offset);
    *length = offset < 0 ? rille_smaller(shape[0] + offset, shape[1])
                         : rille_smaller(shape[0], shape[1] - offset);
    return RILLE_OK;
}

typedef struct {
    int64_t count, columns;
    int block;
    const rille_sparse_band *bands;
    rille_array **values; /* of each band, on the host */
} band_list;

static void clear_bands(band_list *list) {
    for (int64_t n = 0; list->values && n < list->count; n++) rille_array_release(list->values[n]);
    free((void *)list->values);
}

static void band_terms(const void *given, int32_t block_row, rille_built_row *row) {
    const band_list *list = given;
    for (int within = 0; within < list->block; within++)
        for (int64_t n = 0; n < list->count; n++) {
            const int64_t i = (int64_t)block_row * list->block + within,
                          j = i + list->bands[n].offset;
            if (j < 0 || j >= list->columns) continue;
            const int64_t place = list->values[n]->shape.rank ? rille_smaller(i, j) : 0;
            const double value = ((const double *)list->values[n]->data)[place];
            /* Zeros mark the ends of a grid's lines. Stored, they would chain all rows together. */
            if (value != 0 || i == j) rille_built_row_add(row, within, (int32_t)j, value);
        }
}

static rille_status fetch_band(rille_sparse_band band, const int64_t shape[2], rille_array **out,
                               rille_error *err) {
    int64_t length;
    RILLE_TRY(diagonal_length(shape, band.offset, &length, err));
    if (band.values->shape.rank > 0 && !rille_shape_equal(band.values->shape, RILLE_SHAPE(length)))
        return RILLE_INVALID(
            err, "the diagonal with the offset %lld takes one number or %lld, but has the shape %s",
            (long long)band.offset, (long long)length, rille_shape_phrase(band.values->shape).text);
    if (rille_dtype_kind(band.values->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "a sparse matrix is real");
    return rille_array_fetch(band.values, RILLE_FLOAT64, out, err);
}

rille_status rille_sparse_from_diagonals(const rille_sparse_band *bands, int64_t count,
                                         const int64_t shape[2], int block, rille_sparse **out,
                                         rille_error *err) {
    __attribute__((cleanup(clear_bands))) band_list list = {count, shape[1], block, bands};
    rille_build build = {{shape[0], shape[1]}, block, NULL, RILLE_FLOAT64, 0, band_terms, &list};
    RILLE_TRY(rille_sparse_check_shape(shape, block, err));
    RILLE_TRY(rille_context_shared("cpu", &build.context, err));
    RILLE_TRY(rille_host_allocate(count, sizeof(rille_array *), (void *)&list.values, err));
    for (int64_t n = 0; n < count; n++)
        RILLE_TRY(fetch_band(bands[n], shape, &list.values[n], err));
    build.terms = count * shape[0];
    return rille_sparse_build(&build, out, err);
}

rille_status rille_sparse_diagonal(const rille_sparse *matrix, int64_t offset, rille_array **out,
                                   rille_error *err) {
    RILLE_HOST_MATRIX rille_host_matrix host = {0};
    RILLE_OWNED rille_array *found = NULL, *typed = NULL;
    const int64_t size = matrix->block;
    int64_t length;
    RILLE_TRY(diagonal_length(rille_build_like(matrix).shape, offset, &length, err));
    RILLE_TRY(rille_host_matrix_fetch(matrix, matrix->block, &host, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(length), &found, err));
#pragma omp parallel for if (length > 20000)
    for (int64_t n = 0; n < length; n++) {
        const int64_t i = n + rille_larger(-offset, 0), j = i + offset;
        const int32_t k = rille_csr_find(&host.csr, (int32_t)(i / size), (int32_t)(j / size));
        ((double *)found->data)[n] =
            k < 0 ? 0 : host.csr.values[(k * size + i % size) * size + j % size];
    }
    RILLE_TRY(rille_array_fetch(found, matrix->values->dtype, &typed, err));
    return rille_array_to(typed, matrix->values->context, out, err);
}

typedef struct {
    const rille_host_matrix *matrix;
    int block;               /* of the result */
    const int32_t *rows;     /* the old row of each new one; NULL if they are the same */
    const rille_csr *places; /* the new columns of each old one; NULL likewise */
} selection;

static void selected_terms(const void *given, int32_t block_row, rille_built_row *row) {
    const selection *chosen = given;
    const rille_csr *csr = &chosen->matrix->csr, *places = chosen->places;
    const int size = chosen->matrix->block;
    for (int within = 0; within < chosen->block; within++) {
        const int32_t own = block_row * chosen->block + within,
                      i = chosen->rows ? chosen->rows[own] : own;
        for (int64_t k = csr->start[i / size]; k < csr->start[i / size + 1]; k++)
            for (int c = 0; c < size; c++) {
                const double value = csr->values[(k * size + i % size) * size + c];
                const int32_t j = csr->column[k] * size + c;
                if (!places)
                    rille_built_row_add(row, within, j, value);
                else
                    for (int32_t n = places->start[j]; n < places->start[j + 1]; n++)
                        rille_built_row_add(row, within, places->column[n], value);
            }
    }
}

static rille_status build_selection(const rille_sparse *matrix, selection chosen, rille_build build,
                                    rille_sparse **out, rille_error *err) {
    RILLE_HOST_MATRIX rille_host_matrix host = {0};
    RILLE_TRY(rille_host_matrix_fetch(matrix, matrix->block, &host, err));
    chosen.matrix = &host;
    build.block = chosen.block, build.add_terms = selected_terms, build.operands = &chosen;
    return rille_sparse_build(&build, out, err);
}

rille_status rille_sparse_reblock(const rille_sparse *matrix, int block, rille_sparse **out,
                                  rille_error *err) {
    return build_selection(matrix, (selection){.block = block}, rille_build_like(matrix), out, err);
}

/* Whether each run of `block` positions lies within one block. */
static bool takes_whole_blocks(const int32_t *positions, int64_t count, int block) {
    bool is_whole = count % block == 0;
    for (int64_t n = 0; is_whole && n < count; n++)
        is_whole = positions[n] == positions[n - n % block] / block * block + (int)(n % block);
    return is_whole;
}

rille_status rille_sparse_submatrix(const rille_sparse *matrix, const rille_array *rows,
                                    const rille_array *columns, int base, rille_sparse **out,
                                    rille_error *err) {
    RILLE_SCRATCH int32_t *old_rows = NULL, *old_columns = NULL;
    RILLE_CSR rille_csr places = {0};
    rille_build build = rille_build_like(matrix);
    bool is_whole = true;
    if (rows) {
        RILLE_TRY(rille_fetch_indices(rows, base, build.shape[0], "rows", &old_rows, err));
        is_whole &= takes_whole_blocks(old_rows, rows->size, matrix->block);
        build.shape[0] = rows->size;
    }
    if (columns) {
        RILLE_TRY(rille_fetch_indices(columns, base, build.shape[1], "columns", &old_columns, err));
        RILLE_TRY(
            rille_csr_group(old_columns, columns->size, (int32_t)build.shape[1], &places, err));
        is_whole &= takes_whole_blocks(old_columns, columns->size, matrix->block);
        build.shape[1] = columns->size;
    }
    const selection chosen = {NULL, is_whole ? matrix->block : 1, old_rows,
                              columns ? &places : NULL};
    return build_selection(matrix, chosen, build, out, err);
}

typedef struct {
    const rille_sparse_tile *tiles;
    int32_t count, rows; /* of the tiles, and of the grid */
    int block;
    int64_t *edges[2];           /* the scalar row, or column, at which each of the grid's begins */
    rille_csr by_row;            /* the tiles in each row of the grid */
    rille_host_matrix *matrices; /* of each tile */
} mosaic;

static void clear_mosaic(mosaic *self) {
    for (int32_t n = 0; self->matrices && n < self->count; n++)
        rille_host_matrix_clear(&self->matrices[n]);
    RILLE_FREE(self->edges[0], self->edges[1], self->matrices);
    rille_csr_clear(&self->by_row);
}

/* Sets the edges along an axis on which the grid has `places`. */
static rille_status measure(mosaic *self, int axis, int32_t places, rille_error *err) {
    const char *name = axis ? "column" : "row";
    RILLE_TRY(RILLE_ALLOCATE((int64_t)places + 1, &self->edges[axis], err));
    int64_t *lengths = self->edges[axis] + 1;
    for (const rille_sparse_tile *tile = self->tiles; tile < self->tiles + self->count; tile++) {
        const int32_t place = axis ? tile->column : tile->row;
        const int64_t length = rille_sparse_length(tile->matrix, axis);
        if (place < 0 || place >= places)
            return RILLE_INVALID(err, "the grid has no %s %lld", name, (long long)place + 1);
        if (lengths[place] && lengths[place] != length)
            return RILLE_INVALID(err,
                                 "the matrix in row %d and column %d has %lld %ss, but another in "
                                 "that %s has %lld",
                                 tile->row + 1, tile->column + 1, (long long)length, name, name,
                                 (long long)lengths[place]);
        lengths[place] = length;
    }
    for (int32_t place = 0; place < places; place++) {
        if (!lengths[place])
            return RILLE_INVALID(err, "%s %d has no matrix, so its size is unknown", name,
                                 place + 1);
        lengths[place] += lengths[place - 1];
    }
    return RILLE_OK;
}

static void mosaic_terms(const void *given, int32_t block_row, rille_built_row *row) {
    const mosaic *self = given;
    int32_t low = 0;
    for (int32_t high = self->rows; high - low > 1;) {
        const int32_t middle = low + (high - low) / 2;
        *(self->edges[0][middle] / self->block <= block_row ? &low : &high) = middle;
    }
    const int32_t own = block_row - (int32_t)(self->edges[0][low] / self->block);
    for (int32_t k = self->by_row.start[low]; k < self->by_row.start[low + 1]; k++) {
        const int32_t n = self->by_row.column[k];
        rille_built_row_add_row(row, &self->matrices[n], own,
                                (int32_t)(self->edges[1][self->tiles[n].column] / self->block), 1);
    }
}

rille_status rille_sparse_stack(const rille_sparse_tile *tiles, int32_t count,
                                const int32_t grid[2], rille_sparse **out, rille_error *err) {
    __attribute__((cleanup(clear_mosaic))) mosaic self = {tiles, count, grid[0]};
    RILLE_SCRATCH int32_t *rows = NULL;
    if (count < 1 || grid[0] < 1 || grid[1] < 1) return RILLE_INVALID(err, "there is no matrix");
    rille_build build = rille_build_like(tiles[0].matrix);
    for (int axis = 0; axis < 2; axis++) {
        RILLE_TRY(measure(&self, axis, grid[axis], err));
        build.shape[axis] = self.edges[axis][grid[axis]];
    }
    RILLE_TRY(RILLE_ALLOCATE(count, &rows, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &self.matrices, err));
    for (int32_t n = 0; n < count; n++) {
        RILLE_TRY(rille_build_include(&build, tiles[n].matrix, err));
        self.block = rille_common_divisor(self.block, tiles[n].matrix->block);
        rows[n] = tiles[n].row;
    }
    RILLE_TRY(rille_csr_group(rows, count, grid[0], &self.by_row, err));
    for (int32_t n = 0; n < count; n++)
        RILLE_TRY(rille_host_matrix_fetch(tiles[n].matrix, self.block, &self.matrices[n], err));
    build.block = self.block, build.add_terms = mosaic_terms, build.operands = &self;
    return rille_sparse_build(&build, out, err);
}
