/* Running a snapshot imager, a chunk of images at a time. An image is the inverse FFT of the sums
 * of W V in each uv cell, over the sum of the weights W. Working memory comes from the pool, so
 * after the first call it costs nothing, and between calls others may use it. */
#include "imaging/snapshot.h"
#include "expr/copy.h"
#include "expr/fold.h"
#include "imaging/imager.h"
#include "numeric/fft.h"

void rille_snapshots_clear(rille_snapshots *snapshots) {
    RILLE_RELEASE(snapshots->images, snapshots->tallies, snapshots->grid, snapshots->weight_grid);
    *snapshots = (rille_snapshots){0};
}

static rille_status allocate_results(const rille_snapshot *imager, rille_context *context,
                                     rille_dtype dtype, int64_t count, bool with_grids,
                                     rille_snapshots *out, rille_error *err) {
    const rille_shape shape = RILLE_SHAPE(count, imager->opts.size[0], imager->opts.size[1]);
    RILLE_TRY(rille_array_create(context, rille_dtype_part(dtype), shape, &out->images, err));
    RILLE_TRY(rille_array_create(context, RILLE_FLOAT64,
                                 RILLE_SHAPE(count, RILLE_IMAGING_TALLY_COLUMNS), &out->tallies,
                                 err));
    if (!with_grids) return RILLE_OK;
    RILLE_TRY(rille_array_zeros(context, dtype, shape, &out->grid, err));
    return rille_array_zeros(context, rille_dtype_part(dtype), shape, &out->weight_grid, err);
}

static rille_status slice_results(const rille_snapshots *all, int64_t first, int64_t count,
                                  rille_snapshots *part, rille_error *err) {
    RILLE_TRY(rille_array_slice(all->images, 0, first, count, 1, &part->images, err));
    RILLE_TRY(rille_array_slice(all->tallies, 0, first, count, 1, &part->tallies, err));
    if (!all->grid) return RILLE_OK;
    RILLE_TRY(rille_array_slice(all->grid, 0, first, count, 1, &part->grid, err));
    return rille_array_slice(all->weight_grid, 0, first, count, 1, &part->weight_grid, err);
}

static rille_status copy_result(rille_array *to, const rille_array *from, rille_error *err) {
    if (!to) return RILLE_OK;
    if (to->context == from->context) return rille_array_assign(to, (rille_operand){from}, err);
    return rille_array_transfer(to, from, err);
}

/* Chooses the rows and channels that the job's images need, and gives how many rows. A chunk within
 * one time leaves out the other channels, unless that would copy data that could be read in place.
 */
static int64_t choose_slab(const rille_snapshot *imager, const rille_visibilities *vis,
                           rille_snapshot_job *job) {
    const rille_time_step *steps = (const rille_time_step *)imager->tables.host_steps->data;
    const int64_t first = job->first_image / job->images_per_step;
    const int64_t last = (job->first_image + job->image_count - 1) / job->images_per_step;
    int64_t end = 0;
    job->first_row = INT64_MAX;
    for (int64_t time = first; time <= last; time++) {
        job->first_row = rille_smaller(job->first_row, steps[time].first_row);
        end = rille_larger(end, steps[time].first_row + steps[time].row_span);
    }
    const bool in_place =
        vis->data->context == imager->context && rille_array_is_contiguous(vis->data);
    const bool narrow = job->per_channel && first == last && !in_place;
    job->first_channel = narrow ? job->first_image % job->images_per_step : 0;
    job->channels = narrow ? job->image_count : vis->data->shape.length[1];
    job->spacing = job->per_channel ? job->channels : 1;
    return end - job->first_row;
}

static rille_status open_slab(const rille_snapshot *imager, const rille_visibilities *vis,
                              rille_snapshot_job *job, rille_held *held, rille_error *err) {
    RILLE_LOCAL_HELD(views);
    const int64_t rows = choose_slab(imager, vis, job);
    rille_visibilities slab = *vis;
    rille_array **arrays[] = {&slab.data, &slab.weight, &slab.flag};
    for (int k = 0; k < RILLE_COUNT_OF(arrays); k++) {
        RILLE_OWNED rille_array *some_rows = NULL;
        if (!*arrays[k]) continue;
        RILLE_TRY(rille_array_slice(*arrays[k], 0, job->first_row, rows, 1, &some_rows, err));
        RILLE_TRY(rille_array_slice(some_rows, 1, job->first_channel, job->channels, 1,
                                    &views.arrays[k], err));
        *arrays[k] = views.arrays[k];
    }
    return rille_sample_source_open(&slab, imager->opts.samples.product, imager->context, held,
                                    &job->source, err);
}

static rille_snapshot_job start_job(const rille_snapshot *imager, int64_t first,
                                    const rille_snapshots *out) {
    const rille_cell_tables *tables = &imager->tables;
    return (rille_snapshot_job){
        .steps = (const rille_time_step *)tables->steps->data,
        .tables = (const rille_cell_table *)tables->tables->data,
        .cells = (const rille_cell *)tables->cells->data,
        .entries = (const uint32_t *)tables->entries->data,
        .images_per_step = imager->images_per_step,
        .place_bits = (tables->band > 1 ? 1U << RILLE_BAND_SHIFT : 0) - 2,
        .band = tables->band,
        .per_channel = imager->opts.per_channel,
        .uniform = imager->opts.uniform,
        .first_image = first,
        .image_count = out->images->shape.length[0],
        .ny = imager->opts.size[0],
        .nx = imager->opts.size[1],
        .turn_y = (const rille_complex128 *)imager->turn_y->data,
        .turn_x = (const rille_complex128 *)imager->turn_x->data,
        .parts = rille_parts(rille_larger(1, tables->most_cells),
                             RILLE_KERNELS(snapshot, imager->context)->cells_per_part),
        .lists = {.waves = (const rille_wave *)tables->waves->data,
                  .most_slots = tables->most_slots,
                  .images = out->images->data},
        .grid = out->grid ? out->grid->data : NULL,
        .weight_grid = out->grid ? out->weight_grid->data : NULL,
        .tallies = (double *)out->tallies->data};
}

static rille_status transform_planes(const rille_array *planes, rille_array *images,
                                     rille_error *err) {
    const int64_t *shape = images->shape.length;
    const bool is_double = images->dtype == RILLE_FLOAT64;
    const rille_transform transform = {
        RILLE_FFT_REAL_INVERSE, 2, is_double, {shape[1], shape[2]}, shape[0]};
    return RILLE_KERNELS(fft, images->context)
        ->execute(images->context, &transform, planes->data, images->data, err);
}

/* For an FFT that may mix two images. Each plane goes in with a size of 1, or as zeros if it is not
 * finite, and its image takes the size back. So neither an empty image's NaN nor a bright one's
 * rounding reaches another. That is cheaper than a complex transform. */
static rille_status transform_apart(rille_array *planes, rille_array *images, rille_error *err) {
    RILLE_OWNED rille_array *sizes = NULL, *factors = NULL;
    RILLE_TRY(rille_sum_formula("abs(real(z)) + abs(imag(z))", RILLE_TERMS({"z", planes}),
                                1U << 1 | 1U << 2, &sizes, err));
    RILLE_TRY(rille_compute("1 / size", RILLE_TERMS({"size", sizes}), &factors, err));
    RILLE_TRY(rille_compute("where(factor > 0 && isfinite(factor), z * factor, 0)",
                            RILLE_TERMS({"z", planes}, {"factor", factors}), &planes, err));
    RILLE_TRY(transform_planes(planes, images, err));
    return rille_compute("x * size", RILLE_TERMS({"x", images}, {"size", sizes}), &images, err);
}

static rille_status through_planes(const rille_snapshot *imager, rille_snapshot_job job,
                                   rille_dtype dtype, rille_array *images, rille_error *err) {
    RILLE_OWNED rille_array *planes = NULL;
    rille_context *context = imager->context;
    RILLE_TRY(rille_array_zeros(
        context, dtype, RILLE_SHAPE(job.image_count, job.ny, job.nx / 2 + 1), &planes, err));
    job.planes = planes->data;
    RILLE_TRY(RILLE_KERNELS(snapshot, context)->fill_planes(context, &job, err));
    return rille_fft_may_pair(context, job.nx, job.image_count)
               ? transform_apart(planes, images, err)
               : transform_planes(planes, images, err);
}

/* `out` is in the imager's context. */
static rille_status make_images(const rille_snapshot *imager, const rille_visibilities *vis,
                                int64_t first, const rille_snapshots *out, rille_error *err) {
    rille_context *context = imager->context;
    const rille_snapshot_kernels *kernels = RILLE_KERNELS(snapshot, context);
    rille_snapshot_job job = start_job(imager, first, out);
    const int64_t count = job.image_count;
    RILLE_LOCAL_HELD(slab);
    RILLE_OWNED rille_array *totals = NULL, *values = NULL, *spans = NULL;
    RILLE_TRY(open_slab(imager, vis, &job, &slab, err));
    RILLE_TRY(rille_array_create(context, RILLE_FLOAT64,
                                 RILLE_SHAPE(count, job.parts, RILLE_TOTALS), &totals, err));
    RILLE_TRY(rille_array_create(context, vis->data->dtype,
                                 RILLE_SHAPE(count * job.lists.most_slots + 1), &values, err));
    RILLE_TRY(rille_array_create(context, RILLE_UINT8, RILLE_SHAPE(count, sizeof(rille_wave_span)),
                                 &spans, err));
    job.totals = (rille_snapshot_totals *)totals->data;
    job.lists.values = values->data;
    job.lists.spans = (rille_wave_span *)spans->data;
    RILLE_TRY(kernels->list_values(context, &job, err));
    if (imager->own_fft.rows > 0 && imager->own_fft.is_double == job.source.is_double)
        return kernels->run_fft(context, &imager->own_fft, &job.lists, count, err);
    return through_planes(imager, job, vis->data->dtype, out->images, err);
}

/* Writes in place unless the result is elsewhere, or starts where an FFT cannot write. */
static rille_status run_chunk(const rille_snapshot *imager, const rille_visibilities *vis,
                              int64_t first, const rille_snapshots *out, rille_error *err) {
    if (out->images->context == imager->context && (uintptr_t)out->images->data % 16 == 0)
        return make_images(imager, vis, first, out, err);
    __attribute__((cleanup(rille_snapshots_clear))) rille_snapshots made = {0};
    RILLE_TRY(allocate_results(imager, imager->context, vis->data->dtype,
                               out->images->shape.length[0], out->grid, &made, err));
    RILLE_TRY(make_images(imager, vis, first, &made, err));
    RILLE_TRY(copy_result(out->images, made.images, err));
    RILLE_TRY(copy_result(out->tallies, made.tallies, err));
    RILLE_TRY(copy_result(out->grid, made.grid, err));
    return copy_result(out->weight_grid, made.weight_grid, err);
}

rille_status rille_snapshot_run(rille_snapshot *imager, const rille_visibilities *vis,
                                int64_t first, int64_t count, unsigned extras, rille_snapshots *out,
                                rille_error *err) {
    const int64_t images = imager->tables.step_count * imager->images_per_step;
    if (first < 0 || count < 0 || count > images - first)
        return RILLE_INVALID(err, "there are only %lld images", (long long)images);
    RILLE_TRY(rille_snapshot_check_geometry(imager, vis, err));
    if (!rille_context_is_host(vis->data->context))
        RILLE_TRY(rille_array_check_device(vis->data, imager->context, err));
    rille_context *context = extras & RILLE_SNAPSHOT_STAY ? imager->context : vis->data->context;
    RILLE_TRY(allocate_results(imager, context, vis->data->dtype, count,
                               extras & RILLE_SNAPSHOT_GRIDS, out, err));
    for (int64_t done = 0; done < count;) {
        __attribute__((cleanup(rille_snapshots_clear))) rille_snapshots part = {0};
        const int64_t length = rille_smaller(imager->opts.chunk, count - done);
        RILLE_TRY(slice_results(out, done, length, &part, err));
        RILLE_TRY(run_chunk(imager, vis, first + done, &part, err));
        done += length;
        RILLE_TRY(rille_progress_report(context, "imaging", done, count, err));
    }
    return RILLE_OK;
}
