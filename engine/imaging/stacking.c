/* Running a gridder, a group of planes at a time. The image is the sum over the planes of their
 * Fourier transforms times exp(-2 pi i w (n - 1)); gridder.c has the paper. Rows and columns are
 * transformed in bands that stay in the cache, and rows that no sample touches are skipped. */
#include "expr/copy.h"
#include "expr/formula.h"
#include "imaging/kernels.h"
#include "numeric/fft.h"
#include <omp.h>

/* A GPU needs large bands, and of one size, since each size has a plan. */
enum { GPU_ROW_BANDS = 4, GPU_COLUMN_BANDS = 4, CPU_LINES_EACH = 16, CPU_SAMPLES = 1 << 20 };

typedef struct {
    int32_t first, end; /* the end is not among them */
} row_range;

typedef struct {
    const rille_gridder *gridder;
    rille_context *context;
    rille_error *err;
    bool is_back; /* from the image to the samples */
    int32_t band_rows, band_columns;
    int64_t cell_bytes;
    rille_array *planes;                 /* [plane of the group][v][u] */
    rille_array *columns;                /* [x][v]: one plane, transformed along u */
    rille_array *row_band, *column_band; /* room for the transforms of some lines */
    rille_array *image, *values;         /* the former is [x][y] */
    row_range filled;                    /* the rows of `columns` that may not be zero */
} stacker;

static void release_stacker(stacker *run) {
    RILLE_RELEASE(run->planes, run->columns, run->row_band, run->column_band, run->image,
                  run->values);
}

static rille_dtype complex_type(const rille_gridder *gridder) {
    return gridder->geometry.is_double ? RILLE_COMPLEX128 : RILLE_COMPLEX64;
}

/* Going back, the bands are padded with zeros that no transform overwrites. */
static rille_status start(stacker *run, rille_error *err) {
    rille_context *context = run->gridder->context;
    const rille_geometry *g = &run->gridder->geometry;
    const rille_dtype dtype = complex_type(run->gridder);
    const bool is_host = rille_context_is_host(context);
    run->context = context, run->err = err;
    run->cell_bytes = rille_dtype_size(dtype);
    run->band_rows = is_host ? CPU_LINES_EACH * omp_get_max_threads() : g->nv / GPU_ROW_BANDS;
    run->band_columns = is_host ? run->band_rows : (int32_t)rille_parts(g->nx, GPU_COLUMN_BANDS);
    RILLE_TRY(rille_array_create(context, dtype, RILLE_SHAPE(run->gridder->group, g->nv, g->nu),
                                 &run->planes, err));
    RILLE_TRY(rille_array_zeros(context, dtype, RILLE_SHAPE(g->nx, g->nv), &run->columns, err));
    RILLE_TRY(
        rille_array_zeros(context, dtype, RILLE_SHAPE(run->band_rows, g->nu), &run->row_band, err));
    return rille_array_zeros(context, dtype, RILLE_SHAPE(run->band_columns, g->nv),
                             &run->column_band, err);
}

static const rille_plane_start *start_of(const stacker *run, int64_t plane) {
    const int64_t held =
        rille_larger(0, rille_smaller(plane, run->gridder->geometry.last_start + 1));
    return (const rille_plane_start *)run->gridder->starts->data + held;
}

/* In whole bands. */
static row_range rows_of(const stacker *run, int64_t plane) {
    const rille_geometry *g = &run->gridder->geometry;
    int64_t first = g->nv, end = 0;
    for (const rille_plane_start *own = start_of(run, plane - g->depth + 1);
         own < start_of(run, plane + 1); own++) {
        if (own->end_row == 0) continue;
        first = rille_smaller(first, own->end_row > g->nv ? 0 : own->first_row);
        end = rille_larger(end, own->end_row);
    }
    if (end == 0) return (row_range){0, 0};
    end = rille_smaller(rille_parts(end, run->band_rows) * run->band_rows, g->nv);
    return (row_range){(int32_t)(first - first % run->band_rows), (int32_t)end};
}

static char *row_in(const stacker *run, int64_t held_plane, int64_t row) {
    const rille_geometry *g = &run->gridder->geometry;
    return run->planes->data + (held_plane * g->nv + row) * g->nu * run->cell_bytes;
}

/* From the grid's side to the band, or back. */
static rille_status transform(const stacker *run, void *lines, rille_array *band, int64_t count) {
    const rille_transform shape = {run->is_back ? RILLE_FFT_FORWARD : RILLE_FFT_INVERSE,
                                   1,
                                   run->gridder->geometry.is_double,
                                   {band->shape.length[1]},
                                   count};
    return RILLE_KERNELS(fft, band->context)
        ->execute(band->context, &shape, run->is_back ? band->data : lines,
                  run->is_back ? lines : band->data, run->err);
}

static rille_status transform_rows(stacker *run, int64_t held_plane, row_range rows) {
    const rille_geometry *g = &run->gridder->geometry;
    for (int32_t first = 0; first < g->nv; first += run->band_rows) {
        const bool is_used = first >= rows.first && first < rows.end,
                   is_stale = first >= run->filled.first && first < run->filled.end;
        const rille_turn_job job = {g->nx,
                                    g->nu,
                                    g->nv,
                                    first,
                                    (int32_t)rille_smaller(run->band_rows, g->nv - first),
                                    g->is_double,
                                    run->is_back,
                                    is_used ? run->row_band->data : NULL,
                                    run->columns->data};
        char *lines = row_in(run, held_plane, first);
        if (is_used && !run->is_back)
            RILLE_TRY(transform(run, lines, run->row_band, job.row_count));
        if (is_used || is_stale) RILLE_TRY(RILLE_RUN(gridding, run->context, run->err, turn, &job));
        if (is_used && run->is_back) RILLE_TRY(transform(run, lines, run->row_band, job.row_count));
    }
    if (!run->is_back) run->filled = rows;
    return RILLE_OK;
}

static rille_status transform_columns(const stacker *run, int64_t plane) {
    const rille_geometry *g = &run->gridder->geometry;
    for (int64_t first = 0; first < g->nx; first += run->band_columns) {
        const rille_screen_job job = {g->ny,
                                      g->nv,
                                      (int32_t)rille_smaller(run->band_columns, g->nx - first),
                                      g->is_double,
                                      run->is_back,
                                      g->first_w + (double)plane * g->w_step,
                                      (const double *)run->gridder->drops->data + first * g->ny,
                                      run->column_band->data,
                                      run->image->data + first * g->ny * run->cell_bytes / 2};
        char *lines = run->columns->data + first * g->nv * run->cell_bytes;
        if (run->is_back) RILLE_TRY(RILLE_RUN(gridding, run->context, run->err, screen, &job));
        RILLE_TRY(transform(run, lines, run->column_band, job.column_count));
        if (!run->is_back) RILLE_TRY(RILLE_RUN(gridding, run->context, run->err, screen, &job));
    }
    return RILLE_OK;
}

static rille_status clear_rows(const stacker *run, int64_t held_plane, row_range rows) {
    const rille_context *context = run->gridder->context;
    char *first = row_in(run, held_plane, rows.first);
    return context->device.backend->clear(context->stream, first,
                                          row_in(run, held_plane, rows.end) - first, run->err);
}

/* Spreads or gathers the samples that touch a group of planes. */
static rille_status visit_samples(const stacker *run, int64_t first_plane, int64_t planes) {
    const rille_gridder *gridder = run->gridder;
    const int64_t end = start_of(run, first_plane + planes)->first,
                  piece = rille_context_is_host(gridder->context) ? CPU_SAMPLES : INT32_MAX;
    for (int64_t first = start_of(run, first_plane - gridder->geometry.depth + 1)->first;
         first < end; first += piece) {
        const rille_visit_job job = {gridder->geometry,
                                     (const int64_t *)gridder->order->data + first,
                                     rille_smaller(piece, end - first),
                                     first_plane,
                                     planes,
                                     run->values->data,
                                     run->planes->data};
        RILLE_TRY(run->is_back ? RILLE_RUN(gridding, run->context, run->err, gather, &job)
                               : RILLE_RUN(gridding, run->context, run->err, spread, &job));
        RILLE_TRY(rille_interrupt_check(run->context, run->err));
    }
    return RILLE_OK;
}

static rille_status stack_group(stacker *run, int64_t first, int64_t count) {
    for (int64_t k = 0; k < count && !run->is_back; k++)
        RILLE_TRY(clear_rows(run, k, rows_of(run, first + k)));
    if (!run->is_back) RILLE_TRY(visit_samples(run, first, count));
    for (int64_t k = 0; k < count; k++) {
        const row_range rows = rows_of(run, first + k);
        if (rows.end > 0 && run->is_back) RILLE_TRY(transform_columns(run, first + k));
        if (rows.end > 0) RILLE_TRY(transform_rows(run, k, rows));
        if (rows.end > 0 && !run->is_back) RILLE_TRY(transform_columns(run, first + k));
        RILLE_TRY(rille_progress_report(run->context, "w planes", first + k + 1,
                                        run->gridder->planes, run->err));
    }
    return run->is_back ? visit_samples(run, first, count) : RILLE_OK;
}

static rille_status stack(stacker *run, rille_error *err) {
    const int64_t planes = run->gridder->planes, group = run->gridder->group;
    RILLE_TRY(start(run, err));
    for (int64_t first = 0; first < planes; first += group)
        RILLE_TRY(stack_group(run, first, rille_smaller(group, planes - first)));
    return RILLE_OK;
}

static rille_shape samples_shape(const rille_gridder *gridder) {
    return RILLE_SHAPE(gridder->uvw->shape.length[0], gridder->frequency->size);
}

static rille_status check_shape(const char *name, const rille_array *array, rille_shape shape,
                                rille_error *err) {
    if (rille_shape_equal(array->shape, shape)) return RILLE_OK;
    return RILLE_INVALID(err, "the %s have shape %s, but the plan is for %s", name,
                         rille_shape_phrase(array->shape).text, rille_shape_phrase(shape).text);
}

rille_status rille_gridder_grid(const rille_gridder *gridder, const rille_array *values,
                                rille_array **image, rille_error *err) {
    __attribute__((cleanup(release_stacker))) stacker run = {gridder};
    RILLE_OWNED rille_array *turned = NULL;
    const rille_array *corrections = gridder->corrections;
    RILLE_TRY(check_shape("values", values, samples_shape(gridder), err));
    RILLE_TRY(
        rille_array_prepare(values, gridder->context, complex_type(gridder), &run.values, err));
    RILLE_TRY(rille_array_zeros(gridder->context, corrections->dtype, corrections->shape,
                                &run.image, err));
    RILLE_TRY(stack(&run, err));
    RILLE_TRY(rille_compute("sum * correction",
                            RILLE_TERMS({"sum", run.image}, {"correction", corrections}),
                            &run.image, err));
    RILLE_TRY(rille_array_transpose(run.image, NULL, &turned, err));
    return rille_array_copy(turned, turned->dtype, image, err);
}

rille_status rille_gridder_degrid(const rille_gridder *gridder, const rille_array *image,
                                  rille_array **values, rille_error *err) {
    __attribute__((cleanup(release_stacker))) stacker run = {gridder, .is_back = true};
    RILLE_OWNED rille_array *turned = NULL;
    const rille_array *corrections = gridder->corrections;
    RILLE_TRY(
        check_shape("pixels", image, RILLE_SHAPE(gridder->geometry.ny, gridder->geometry.nx), err));
    if (rille_dtype_kind(image->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "an image must be real");
    RILLE_TRY(rille_array_transpose(image, NULL, &turned, err));
    RILLE_TRY(rille_array_create(gridder->context, corrections->dtype, corrections->shape,
                                 &run.image, err));
    RILLE_TRY(rille_compute("where(isnan(correction), 0, pixel * correction)",
                            RILLE_TERMS({"pixel", turned}, {"correction", corrections}), &run.image,
                            err));
    RILLE_TRY(rille_array_zeros(gridder->context, complex_type(gridder), samples_shape(gridder),
                                &run.values, err));
    RILLE_TRY(stack(&run, err));
    return rille_array_give(&run.values, values);
}
