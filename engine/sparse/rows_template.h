/* The CPU's sweeps and products, for blocks of type STORED and vectors of type REAL. NAMED makes a
 * function's name. On the CPU each row is a slice. */

/* sum += block x */
RILLE_SIZED void NAMED(add_block)(int size, const STORED *block, const REAL *x, double *sum) {
    RILLE_UNROLL
    for (int e = 0; e < size; e++) {
        double product = block[(ptrdiff_t)e * size] * (double)x[0];
        RILLE_UNROLL
        for (int k = 1; k < size; k++) product += block[e * size + k] * (double)x[k];
        sum[e] += product;
    }
}

/* A sweep's newest result comes last, since the sum has to wait for it. */
RILLE_SIZED void NAMED(add_triangle)(int size, const rille_slicing *layout,
                                     const rille_blocks *blocks, int side, int64_t row,
                                     const REAL *x, double *sum) {
    const int32_t first = layout->slices[row].start[side], width = layout->slices[row].width[side];
    for (int32_t k = 0; k < width; k++) {
        const int64_t slot = side == RILLE_LOWER ? first + k : first + width - 1 - k;
        const STORED *block = (const STORED *)blocks->triangle[side] + slot * size * size;
        NAMED(add_block)(size, block, x + (int64_t)layout->column[side][slot] * size, sum);
    }
}

RILLE_SIZED void NAMED(sweep_row)(int size, const rille_sweep_job *job, int side, int64_t row) {
    const STORED *inverse = (const STORED *)job->factors.diagonal + row * size * size;
    const REAL *from = (const REAL *)job->from + row * size;
    REAL *to = (REAL *)job->to + row * size, rest[6];
    double sum[6] = {0}, result[6] = {0};
    NAMED(add_triangle)(size, &job->layout, &job->factors, side, row, job->to, sum);
    RILLE_UNROLL
    for (int e = 0; e < size; e++)
        rest[e] = (REAL)(side == RILLE_LOWER ? from[e] - sum[e] : sum[e]);
    NAMED(add_block)(size, inverse, rest, result);
    RILLE_UNROLL
    for (int e = 0; e < size; e++)
        to[e] = (REAL)(side == RILLE_LOWER ? result[e] : to[e] - result[e]);
}

static void NAMED(sweep)(const rille_sweep_job *job) {
    const int64_t rows = job->layout.rows;
    RILLE_WITH_SIZE(job->layout.block, {
        for (int64_t row = 0; row < rows; row++) NAMED(sweep_row)(size, job, RILLE_LOWER, row);
        for (int64_t row = rows - 1; row >= 0; row--) NAMED(sweep_row)(size, job, RILLE_UPPER, row);
    });
}

#ifdef WITH_PRODUCTS
RILLE_SIZED void NAMED(multiply_row)(int size, const rille_product_job *job, int64_t row) {
    const STORED *diagonal = (const STORED *)job->blocks.diagonal + row * size * size;
    double sum[6] = {0};
    NAMED(add_triangle)(size, &job->layout, &job->blocks, RILLE_LOWER, row, job->x, sum);
    NAMED(add_block)(size, diagonal, (const REAL *)job->x + row * size, sum);
    NAMED(add_triangle)(size, &job->layout, &job->blocks, RILLE_UPPER, row, job->x, sum);
    RILLE_UNROLL
    for (int e = 0; e < size; e++) rille_store(job->to, job->to_single, row * size + e, sum[e]);
}

RILLE_SIZED void NAMED(subtract_pressures)(int size, const rille_product_job *job, int64_t row) {
    const rille_slice *slice = &job->layout.slices[row];
    for (int64_t e = 0; e < size; e++) {
        const int64_t within = e * size + job->pressure;
        double sum = ((const STORED *)job->blocks.diagonal)[row * size * size + within] *
                     job->pressures[row];
        for (int side = 0; side < 2; side++)
            for (int64_t slot = slice->start[side]; slot < slice->start[side] + slice->width[side];
                 slot++)
                sum += ((const STORED *)job->blocks.triangle[side])[slot * size * size + within] *
                       job->pressures[job->layout.column[side][slot]];
        rille_store(job->to, job->to_single, row * size + e,
                    ((const REAL *)job->x)[row * size + e] - sum);
    }
}

static void NAMED(multiply)(const rille_product_job *job, int64_t first, int64_t end) {
    RILLE_WITH_SIZE(job->layout.block, {
        for (int64_t row = first; row < end && job->pressures; row++)
            NAMED(subtract_pressures)(size, job, row);
        for (int64_t row = first; row < end && !job->pressures; row++)
            NAMED(multiply_row)(size, job, row);
    });
}

RILLE_SIZED void NAMED(multiply_bsr_row)(int size, const rille_sparse *matrix, const REAL *x,
                                         REAL *y, int64_t row) {
    const int32_t *start = (const int32_t *)matrix->start->data,
                  *column = (const int32_t *)matrix->column->data;
    double sum[6] = {0};
    for (int64_t k = start[row]; k < start[row + 1]; k++) {
        const STORED *block = (const STORED *)matrix->values->data + k * size * size;
        NAMED(add_block)(size, block, x + (int64_t)column[k] * size, sum);
    }
    for (int e = 0; e < size; e++) y[row * size + e] = (REAL)sum[e];
}

static void NAMED(multiply_bsr)(const rille_sparse *matrix, const void *x, void *y, int64_t first,
                                int64_t end) {
    RILLE_WITH_SIZE(matrix->block, for (int64_t row = first; row < end; row++)
                                       NAMED(multiply_bsr_row)(size, matrix, x, y, row));
}
#endif

#undef STORED
#undef REAL
#undef NAMED
#undef WITH_PRODUCTS
