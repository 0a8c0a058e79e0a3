/* Writing Matrix Market files, with digits enough to read back every bit. */
#include "expr/copy.h"
#include "io/file.h"
#include "sparse/csr.h"
#include <zlib.h>

typedef struct {
    const rille_sparse *matrix; /* NULL for a vector */
    const rille_array *values;
    int block;
} content;

static rille_status write_blocks(gzFile file, const content *what, rille_error *err) {
    const rille_csr pattern = rille_csr_of(what->matrix);
    const int size = what->block, area = size * size;
    gzprintf(file, "%d %d %lld\n", pattern.rows * size, what->matrix->block_columns * size,
             (long long)what->values->size);
    for (int32_t row = 0; row < pattern.rows; row++) {
        if (row % 1024 == 0)
            RILLE_TRY(rille_progress_report(NULL, "writing", row, pattern.rows, err));
        for (int64_t k = (int64_t)pattern.start[row] * area;
             k < (int64_t)pattern.start[row + 1] * area; k++)
            gzprintf(file, "%d %d %.17g\n", row * size + (int)(k % area) / size + 1,
                     pattern.column[k / area] * size + (int)(k % size) + 1,
                     ((const double *)what->values->data)[k]);
    }
    return rille_progress_report(NULL, "writing", pattern.rows, pattern.rows, err);
}

static rille_status write_vector(gzFile file, const content *what, rille_error *err) {
    const int64_t count = what->values->size;
    gzprintf(file, "%lld 1\n", (long long)count);
    for (int64_t k = 0; k < count; k++) {
        if (k % 65536 == 0) RILLE_TRY(rille_progress_report(NULL, "writing", k, count, err));
        gzprintf(file, "%.17g\n", ((const double *)what->values->data)[k]);
    }
    return rille_progress_report(NULL, "writing", count, count, err);
}

static rille_status write_file(const char *path, const void *given, rille_error *err) {
    RILLE_C_LOCALE;
    const content *what = given;
    gzFile file = gzopen(path, "wbeT"); /* plain: a .gz is packed afterwards */
    if (!file) return rille_file_failure(err);
    gzprintf(file, "%%%%MatrixMarket matrix %s real general\n",
             what->matrix ? "coordinate" : "array");
    if (what->block > 1)
        gzprintf(file, "%% ISTL_STRUCT blocked %d %d\n", what->block,
                 what->matrix ? what->block : 1);
    const rille_status status = (what->matrix ? write_blocks : write_vector)(file, what, err);
    int fault;
    gzerror(file, &fault);
    return gzclose(file) != Z_OK || fault != Z_OK ? rille_file_failure(err) : status;
}

static rille_status save(const char *path, const rille_sparse *matrix, const rille_array *values,
                         int block, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_TRY(rille_array_fetch(values, RILLE_FLOAT64, &host, err));
    const content what = {matrix, host, block};
    return rille_error_about(path, rille_file_replace(path, write_file, &what, err), err);
}

rille_status rille_market_write(const char *path, const rille_sparse *matrix, rille_error *err) {
    return save(path, matrix, matrix->values, matrix->block, err);
}

rille_status rille_market_write_vector(const char *path, const rille_array *vector, int block,
                                       rille_error *err) {
    if (vector->shape.rank != 1)
        return RILLE_INVALID(err, "Matrix Market takes a sparse matrix or a vector");
    RILLE_TRY(rille_sparse_check_shape((int64_t[]){vector->size, vector->size}, block, err));
    return save(path, NULL, vector, block, err);
}
