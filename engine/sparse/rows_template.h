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
                                     const REAL *x, int ahead, double *sum) {
    const int64_t first = layout->start[side][row], width = layout->start[side][row + 1] - first;
    const int32_t *column = layout->column[side] + first;
    const STORED *values =
        (const STORED *)blocks->triangle[side] + (int64_t)layout->home[side][row] * size * size;
    for (int64_t turn = 0; turn < width; turn++) {
        const int64_t k = side == RILLE_LOWER ? turn : width - 1 - turn;
        fetch_ahead(values + k * size * size, size * size * (int)sizeof *values, ahead);
        NAMED(add_block)(size, values + k * size * size, x + (int64_t)column[k] * size, sum);
    }
}

RILLE_SIZED void NAMED(sweep_row)(int size, const rille_sweep_job *job, int side, int64_t row) {
    const STORED *inverse = (const STORED *)job->factors.diagonal + row * size * size;
    const REAL *from = (const REAL *)job->from + row * size;
    REAL *to = (REAL *)job->to + row * size, rest[RILLE_SPARSE_MAX_BLOCK];
    double sum[RILLE_SPARSE_MAX_BLOCK] = {0}, result[RILLE_SPARSE_MAX_BLOCK] = {0};
    const int ahead = side == RILLE_LOWER ? FETCH_AHEAD : -FETCH_AHEAD;
    fetch_ahead(inverse, size * size * (int)sizeof *inverse, ahead);
    NAMED(add_triangle)(size, &job->layout, &job->factors, side, row, job->to, ahead, sum);
    RILLE_UNROLL
    for (int e = 0; e < size; e++)
        rest[e] = (REAL)(side == RILLE_LOWER ? from[e] - sum[e] : sum[e]);
    NAMED(add_block)(size, inverse, rest, result);
    RILLE_UNROLL
    for (int e = 0; e < size; e++)
        to[e] = (REAL)(side == RILLE_LOWER ? result[e] : to[e] - result[e]);
}

static void NAMED(sweep)(const void *given, int side, int32_t first, int32_t end) {
    const rille_sweep_job job = *(const rille_sweep_job *)given;
    RILLE_WITH_SIZE(job.layout.block, {
        for (int64_t row = first; row < end && side == RILLE_LOWER; row++)
            NAMED(sweep_row)(size, &job, RILLE_LOWER, row);
        for (int64_t row = end - 1; row >= first && side == RILLE_UPPER; row--)
            NAMED(sweep_row)(size, &job, RILLE_UPPER, row);
    });
}

#ifdef WITH_PRODUCTS
RILLE_SIZED void NAMED(multiply_row)(int size, const rille_product_job *job, int64_t row) {
    const STORED *diagonal = (const STORED *)job->blocks.diagonal + row * size * size;
    double sum[RILLE_SPARSE_MAX_BLOCK] = {0};
    NAMED(add_triangle)(size, &job->layout, &job->blocks, RILLE_LOWER, row, job->x, 0, sum);
    NAMED(add_block)(size, diagonal, (const REAL *)job->x + row * size, sum);
    NAMED(add_triangle)(size, &job->layout, &job->blocks, RILLE_UPPER, row, job->x, 0, sum);
    RILLE_UNROLL
    for (int e = 0; e < size; e++) rille_store(job->to, job->to_single, row * size + e, sum[e]);
}

/* sum += block[:, pressure] times a cell's pressure */
RILLE_SIZED void NAMED(add_pressure)(int size, const rille_product_job *job, const void *blocks,
                                     int64_t which, int64_t cell, double *sum) {
    const STORED *column = (const STORED *)blocks + which * size * size + job->pressure;
    RILLE_UNROLL
    for (int e = 0; e < size; e++) sum[e] += column[(ptrdiff_t)e * size] * job->pressures[cell];
}

RILLE_SIZED void NAMED(subtract_pressures)(int size, const rille_product_job *job, int64_t row) {
    const rille_slicing *layout = &job->layout;
    double sum[RILLE_SPARSE_MAX_BLOCK] = {0};
    NAMED(add_pressure)(size, job, job->blocks.diagonal, row, row, sum);
    for (int side = 0; side < 2; side++)
        for (int64_t slot = layout->start[side][row]; slot < layout->start[side][row + 1]; slot++) {
            const void *blocks = job->blocks.triangle[side];
            NAMED(add_pressure)(size, job, blocks, slot, layout->column[side][slot], sum);
        }
    RILLE_UNROLL
    for (int e = 0; e < size; e++)
        rille_store(job->to, job->to_single, row * size + e,
                    ((const REAL *)job->x)[row * size + e] - sum[e]);
}

static void NAMED(multiply)(const rille_product_job *given, int64_t first, int64_t end) {
    const rille_product_job job = *given;
    RILLE_WITH_SIZE(job.layout.block, {
        for (int64_t row = first; row < end && job.pressures; row++)
            NAMED(subtract_pressures)(size, &job, row);
        for (int64_t row = first; row < end && !job.pressures; row++)
            NAMED(multiply_row)(size, &job, row);
    });
}

RILLE_SIZED void NAMED(multiply_bsr_row)(int size, const rille_sparse *matrix, const REAL *x,
                                         REAL *y, int64_t row) {
    const int32_t *start = (const int32_t *)matrix->start->data,
                  *column = (const int32_t *)matrix->column->data;
    double sum[RILLE_SPARSE_MAX_BLOCK] = {0};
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
