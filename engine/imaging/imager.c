/* Making a snapshot imager: all that depends on geometry alone. */
#include "imaging/imager.h"
#include "imaging/settings.h"
#include "numeric/work.h"
#include <stdlib.h>

/* A GPU needs large chunks to hide its launches, and a CPU to keep its threads busy; but FFTW likes
 * planes that fit the cache. */
enum { GPU_CHUNK_BYTES = 1 << 30, CPU_CHUNK_BYTES = 256 << 20, FFTW_CHUNK_BYTES = 32 << 20 };

rille_status rille_imaging_check(const rille_visibilities *vis, rille_error *err) {
    RILLE_TRY(rille_visibilities_check(vis, err));
    if (!vis->uvw) return RILLE_INVALID(err, "the visibilities have no uvw");
    if (vis->data->size > 0) return RILLE_OK;
    return RILLE_INVALID(err, "the visibilities have no rows or no channels");
}

rille_status rille_imaging_check_frequencies(const rille_array *frequency, rille_error *err) {
    rille_scalar wrong;
    RILLE_OWNED rille_array *on_host = NULL; /* where no kernel need be compiled */
    RILLE_TRY(rille_array_fetch(frequency, RILLE_FLOAT64, &on_host, err));
    RILLE_TRY(rille_total("!(f > 0 && isfinite(f))", RILLE_TERMS({"f", on_host}), &wrong, err));
    return wrong.integer == 0 ? RILLE_OK
                              : RILLE_INVALID(err, "frequencies must be positive and finite");
}

rille_status rille_imaging_check_size(const int64_t size[2], rille_error *err) {
    for (int axis = 0; axis < 2; axis++)
        if (size[axis] < 1 || size[axis] > RILLE_IMAGING_MAX_SIDE)
            return RILLE_INVALID(err, "an image has 1 to %d pixels a side, not %lld",
                                 RILLE_IMAGING_MAX_SIDE, (long long)size[axis]);
    return RILLE_OK;
}

static rille_status read_options(const rille_options *options, rille_snapshot_opts *opts,
                                 rille_error *err) {
    rille_imaging_settings given;
    double pixel[2];
    RILLE_TRY(rille_imaging_settings_read("SnapshotOptions", options, &given, err));
    if (given.weighting == rille_weighting_briggs)
        return RILLE_INVALID(err, "a snapshot's weighting is natural or uniform");
    *opts = (rille_snapshot_opts){.uniform = given.weighting == rille_weighting_uniform,
                                  given.per == rille_per_time || given.per == rille_per_both,
                                  given.per == rille_per_channel || given.per == rille_per_both,
                                  given.chunk,
                                  rille_imaging_sample_opts(&given)};
    RILLE_TRY(rille_imaging_size(&given, opts->size, err));
    RILLE_TRY(rille_imaging_pair("cell", given.cell, given.cells, opts->cell, err));
    RILLE_TRY(rille_imaging_pair("pixel", given.pixel, given.pixels, pixel, err));
    if (pixel[0] == 0) return RILLE_OK;
    if (opts->cell[0] > 0) return RILLE_INVALID(err, "give cell or pixel, not both");
    for (int axis = 0; axis < 2; axis++) {
        opts->cell[axis] = 1 / ((double)opts->size[axis] * pixel[axis]);
        if (!isnormal(opts->cell[axis]))
            return RILLE_INVALID(err, "a pixel of %g radians gives no cell", pixel[axis]);
    }
    return RILLE_OK;
}

/* A row that is wholly flagged may hold any uvw. */
static rille_status choose_cell(const rille_visibilities *vis, const rille_baselines *baselines,
                                rille_snapshot_opts *opts, rille_error *err) {
    RILLE_OWNED rille_array *by_row = NULL, *flagged = NULL;
    if (vis->flag) {
        const rille_reduce_opts within_rows = {.axes = 1U << 1 | 1U << 2};
        RILLE_TRY(rille_array_reduce(vis->flag, RILLE_REDUCE_ALL, &within_rows, &by_row, err));
        RILLE_TRY(rille_array_fetch(by_row, RILLE_BOOL, &flagged, err));
    }
    opts->cell[0] = opts->cell[1] =
        rille_cell_fitting(baselines, flagged ? (const uint8_t *)flagged->data : NULL, opts->size);
    return RILLE_OK;
}

static rille_cell_fft choose_fft(const rille_snapshot *imager, const rille_visibilities *vis) {
    rille_cell_fft fft = {imager->opts.size[0], imager->opts.size[1], .lanes = 1,
                          .is_double = vis->data->dtype == RILLE_COMPLEX128};
    RILLE_KERNELS(snapshot, imager->context)->plan_fft(imager->context, &fft);
    return fft;
}

/* The imager's own FFT goes through all the waves for each set of rows, so they must not be many.
 */
static bool own_fft_pays(const rille_snapshot *imager) {
    const rille_cell_fft *fft = &imager->own_fft;
    const int64_t images = imager->tables.step_count * imager->images_per_step;
    return images >= RILLE_KERNELS(snapshot, imager->context)->fewest_images &&
           imager->tables.most_cells <= 4 * fft->rows * fft->nx;
}

static rille_status build_tables(rille_snapshot *imager, const rille_visibilities *vis,
                                 rille_error *err) {
    RILLE_LOCAL_HELD(held);
    RILLE_OWNED rille_array *times = NULL;
    rille_snapshot_opts *opts = &imager->opts;
    rille_baselines baselines;
    RILLE_TRY(rille_array_fetch(vis->time, RILLE_FLOAT64, &times, err));
    RILLE_TRY(rille_baselines_open(vis, &opts->samples, times->context, &held, &baselines, err));
    if (opts->cell[0] == 0) RILLE_TRY(choose_cell(vis, &baselines, opts, err));
    imager->images_per_step = opts->per_channel ? baselines.channels : 1;
    imager->own_fft = choose_fft(imager, vis);
    RILLE_TRY(rille_cell_tables_build(&baselines, (const double *)times->data, opts,
                                      &imager->own_fft, imager->context, &imager->tables, err));
    if (!own_fft_pays(imager)) imager->own_fft.rows = 0;
    const rille_time_step *steps = (const rille_time_step *)imager->tables.host_steps->data;
    RILLE_TRY(rille_array_create_host(RILLE_INT64, RILLE_SHAPE(imager->tables.step_count),
                                      &imager->first_rows, err));
    for (int64_t k = 0; k < imager->tables.step_count; k++)
        ((int64_t *)imager->first_rows->data)[k] = steps[k].first_row;
    return RILLE_OK;
}

/* exp(-2 pi i k (size / 2) / size), which moves the origin to the centre pixel. */
static rille_status make_turns(int64_t size, rille_context *context, rille_array **out,
                               rille_error *err) {
    RILLE_TRY(rille_array_create_host(RILLE_COMPLEX128, RILLE_SHAPE(size), out, err));
    for (int64_t k = 0; k < size; k++) {
        const double angle = -2 * RILLE_PI * (double)(k * (size / 2) % size) / (double)size;
        ((rille_complex128 *)(*out)->data)[k] =
            (rille_complex128){cos(angle), size % 2 ? sin(angle) : 0};
    }
    return rille_array_move(out, context, err);
}

/* An image needs its values, and for a library's FFT its half plane and as much again. Room for its
 * pixels is counted too, as a chunk is what the user gets at a time. One that comes from the host
 * needs its samples as well. Chunks hold whole times where they can. */
static int64_t choose_chunk(const rille_snapshot *imager, const rille_visibilities *vis) {
    const int64_t images = imager->tables.step_count * imager->images_per_step;
    const int64_t plane =
        imager->opts.size[0] * (imager->opts.size[1] / 2 + 1) * rille_dtype_size(vis->data->dtype);
    const int64_t cells = imager->tables.most_slots * rille_dtype_size(vis->data->dtype);
    int64_t each = (imager->own_fft.rows ? plane : 2 * plane) + cells;
    if (vis->data->context != imager->context)
        each += plane + 2 * rille_array_bytes(vis->data) / images;
    const int64_t on_cpu = imager->own_fft.rows ? CPU_CHUNK_BYTES : FFTW_CHUNK_BYTES;
    const int64_t budget =
        rille_smaller(rille_context_is_host(imager->context) ? on_cpu : GPU_CHUNK_BYTES,
                      rille_context_memory(imager->context, false).limit / 4);
    const int64_t chunk =
        rille_larger(1, rille_smaller(budget / each, RILLE_SNAPSHOT_LARGEST_CHUNK));
    const int64_t unit = chunk >= imager->images_per_step ? imager->images_per_step : 1;
    const int64_t even_share = rille_parts(images / unit, rille_parts(images / unit, chunk / unit));
    return even_share * unit;
}

static rille_status fill(rille_snapshot *imager, const rille_visibilities *vis, rille_error *err) {
    rille_snapshot_opts *opts = &imager->opts;
    imager->geometry = (rille_visibilities){.uvw = rille_array_retain(vis->uvw),
                                            .time = rille_array_retain(vis->time),
                                            .antenna1 = rille_array_retain(vis->antenna1),
                                            .antenna2 = rille_array_retain(vis->antenna2),
                                            .frequency = rille_array_retain(vis->frequency)};
    RILLE_TRY(rille_visibilities_product(vis, opts->samples.product, &opts->samples.product, err));
    RILLE_TRY(build_tables(imager, vis, err));
    if (opts->chunk == 0) opts->chunk = choose_chunk(imager, vis);
    RILLE_TRY(make_turns(opts->size[0], imager->context, &imager->turn_y, err));
    return make_turns(opts->size[1], imager->context, &imager->turn_x, err);
}

rille_status rille_snapshot_create(const rille_visibilities *vis, const rille_options *options,
                                   rille_context *context, rille_snapshot **out, rille_error *err) {
    rille_snapshot *imager;
    rille_snapshot_opts opts;
    RILLE_TRY(rille_imaging_check(vis, err));
    RILLE_TRY(read_options(options, &opts, err));
    RILLE_TRY(rille_imaging_check_frequencies(vis->frequency, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &imager, err));
    *imager = (rille_snapshot){rille_context_retain(context), opts};
    const rille_status status = fill(imager, vis, err);
    if (status == RILLE_OK)
        *out = imager;
    else
        rille_snapshot_destroy(imager);
    return status;
}

void rille_snapshot_destroy(rille_snapshot *imager) {
    if (!imager) return;
    const rille_visibilities *kept = &imager->geometry;
    RILLE_RELEASE(kept->uvw, kept->time, kept->antenna1, kept->antenna2, kept->frequency,
                  imager->first_rows, imager->turn_y, imager->turn_x);
    rille_cell_tables_clear(&imager->tables);
    rille_context_release(imager->context);
    free(imager);
}

rille_snapshot_plan rille_snapshot_describe(const rille_snapshot *imager) {
    const rille_snapshot_opts *opts = &imager->opts;
    return (rille_snapshot_plan){
        imager->tables.step_count,      imager->images_per_step, opts->chunk,
        {opts->cell[0], opts->cell[1]}, opts->samples.product,   imager->tables.outside};
}

const rille_array *rille_snapshot_first_rows(const rille_snapshot *imager) {
    return imager->first_rows;
}

rille_status rille_imaging_check_same(const char *what, const rille_array *planned,
                                      const rille_array *given, rille_error *err) {
    if (planned == given) return RILLE_OK;
    RILLE_WORK(work, planned->context, err);
    const rille_array *moved = RILLE_STEP(work, rille_array_to, given, planned->context);
    if (!rille_shape_equal(planned->shape, given->shape) ||
        RILLE_SUM_OF(work, "a != b && (a == a || b == b)", {"a", planned}, {"b", moved}) > 0)
        RILLE_REFUSE(work,
                     "these visibilities differ from the imager's in their %s; make a new imager",
                     what);
    return rille_work_status(work);
}

/* Where the time rises from one row to the next. */
static rille_array *time_changes(rille_work *work, const rille_array *time) {
    return RILLE_EVALUATE(work, "sign(later - earlier)",
                          {"earlier", rille_work_part(work, time, 0, 0, time->size - 1)},
                          {"later", rille_work_part(work, time, 0, 1, time->size - 1)});
}

static rille_status check_times(const rille_snapshot *imager, const rille_array *time,
                                rille_error *err) {
    if (!imager->opts.per_time || time == imager->geometry.time) return RILLE_OK;
    if (!imager->tables.in_time_order)
        return rille_imaging_check_same("times", imager->geometry.time, time, err);
    RILLE_WORK(work, imager->context, err);
    const rille_array *planned = time_changes(work, imager->geometry.time),
                      *given = time_changes(work, time);
    return given ? rille_imaging_check_same("rows for each time", planned, given, err)
                 : rille_work_status(work);
}

rille_status rille_snapshot_check_geometry(const rille_snapshot *imager,
                                           const rille_visibilities *vis, rille_error *err) {
    RILLE_TRY(rille_imaging_check(vis, err));
    RILLE_TRY(rille_imaging_check_same("uvw", imager->geometry.uvw, vis->uvw, err));
    RILLE_TRY(
        rille_imaging_check_same("frequencies", imager->geometry.frequency, vis->frequency, err));
    RILLE_TRY(rille_imaging_check_same("antennas", imager->geometry.antenna1, vis->antenna1, err));
    RILLE_TRY(rille_imaging_check_same("antennas", imager->geometry.antenna2, vis->antenna2, err));
    return check_times(imager, vis->time, err);
}
