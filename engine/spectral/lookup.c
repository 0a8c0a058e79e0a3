/* Values of a series at points, on and off the grid:
 *
 *     f(x) = the sum over the rows of w Re(c exp(2 pi i k . t)),
 *
 * where t is x as a share of each period. It is summed, or read from a table; choice.c says which.
 */
#include "expr/copy.h"
#include "spectral/series.h"
#include "spectral/settings.h"

#define PIECE_SECONDS 0.25 /* of a sum, between looks for an interrupt */

_Static_assert((int)RILLE_LOOKUP_SUM == rille_method_sum &&
                   (int)RILLE_LOOKUP_SLICE == rille_method_slice &&
                   (int)RILLE_LOOKUP_TABLE == rille_method_table,
               "the methods are in one order");

/* The fields of LookupInfo in options.def. */
typedef struct {
    rille_lookup_method method;
    int order;
    double error, bound;
    bool was_kept;
    int64_t bytes;
} lookup_report;

const char *rille_lookup_method_name(rille_lookup_method method) {
    return rille_module_row(&rille_spectral_module, RILLE_ROW_OPTION, "method")->words[method];
}

rille_lookup_job rille_lookup_job_of(const rille_series *series, const rille_array *points,
                                     void *results) {
    const rille_spectral_grid *grid = &series->grid;
    rille_lookup_job job = {
        {points->data, points->dtype, grid->shape.rank, .count = points->shape.length[0]},
        series->bands[0].on_device,
        .results = results,
        series->datasets,
        series->dtype == RILLE_FLOAT64};
    for (int axis = 0; axis < grid->shape.rank; axis++) {
        job.points.length[axis] = (int32_t)grid->shape.length[axis];
        job.points.start[axis] = grid->starts[axis];
        job.points.period[axis] = grid->ends[axis] - grid->starts[axis];
    }
    return job;
}

static rille_status name_fault(const rille_array *array, const rille_points *points, int64_t at,
                               rille_error *err) {
    rille_scalar value;
    RILLE_TRY(rille_array_item(array, at, &value, err));
    const long long point = at / points->axes + 1;
    const int axis = (int)(at % points->axes);
    if (!points->on_grid)
        return RILLE_INVALID(err, "point %lld is at %g on axis %d; coordinates must be finite",
                             point, value.re, axis + 1);
    return RILLE_INVALID(
        err, "point %lld has index %g on axis %d, not a whole number from %d to %d%s", point,
        value.re, axis + 1, points->base, points->base + points->length[axis] - 1,
        value.re == 0 ? "; give base = 0 if indices count from 0" : "");
}

static void bind_band(rille_lookup_job *job, const rille_band *band,
                      const rille_table_layout *layout) {
    job->waves = band->on_device;
    job->layout = *layout;
    for (int set = 0; set < band->waves.width; set++) job->units[set] = (float)band->units[set];
}

/* A whole table serves any points. If the last lookup read one, this one most likely will too, and
 * the survey reads it for the first band. */
static void foresee_table(const rille_band *band, rille_lookup_method method,
                          rille_lookup_job *job) {
    const rille_kept_table *whole = &band->kept[0][0];
    if (!band->has_read_table || !whole->is_filled || !job->points.on_grid ||
        (method != RILLE_LOOKUP_CHEAPEST && method != RILLE_LOOKUP_TABLE) ||
        rille_table_cells(&whole->job.layout, band->waves.axes) >= 0x1p32)
        return;
    bind_band(job, band, &whole->job.layout);
    job->table = whole->job.table;
}

static rille_status find_demand(const rille_series *series, const rille_array *array,
                                const rille_lookup_job *job, rille_demand *demand,
                                rille_error *err) {
    const rille_points *points = &job->points;
    rille_survey survey = {0};
    RILLE_TRY(RILLE_RUN(spectral, series->context, err, survey, job, &survey));
    if (survey.fault) return name_fault(array, points, array->size - (int64_t)survey.fault, err);
    demand->on_grid = points->on_grid;
    demand->points = (double)points->count;
    demand->varying = survey.varying;
    for (int axis = 0; axis < points->axes; axis++)
        demand->origin[axis] = rille_turn_of(points, axis, survey.first[axis]);
    return RILLE_OK;
}

static rille_status sum_in_pieces(const rille_series *series, const rille_band *band,
                                  rille_lookup_job job, double seconds, rille_error *err) {
    const int64_t count = job.points.count,
                  piece =
                      rille_parts(rille_parts(count, (int64_t)(seconds / PIECE_SECONDS) + 1), 512) *
                      512;
    for (int64_t done = 0; done < count; done += piece) {
        job.points.count = rille_smaller(piece, count - done);
        RILLE_TRY(RILLE_RUN(spectral, series->context, err, sum, &job, band));
        if (piece >= count) break;
        job.points.data = (const char *)job.points.data +
                          job.points.count * job.points.axes * rille_dtype_size(job.points.dtype);
        job.results =
            (char *)job.results + job.points.count * job.datasets * rille_dtype_size(series->dtype);
        RILLE_TRY(rille_context_sync(series->context, err));
        RILLE_TRY(
            rille_progress_report(series->context, "lookup", done + job.points.count, count, err));
    }
    return RILLE_OK;
}

/* A table that is within the budget may still not fit beside the user's arrays. */
static rille_status prepare_band(rille_series *series, rille_band *band, rille_demand demand,
                                 rille_choice *choice, const void **table, bool *was_kept,
                                 rille_error *err) {
    if (rille_band_kept_bytes(band) > rille_band_budget(series, band, &demand.opts))
        rille_band_forget(band);
    RILLE_TRY(rille_band_choose(series, band, &demand, choice, err));
    const bool is_sum = choice->method == RILLE_LOOKUP_SUM;
    *was_kept = *was_kept && !is_sum && rille_table_is_kept(band, &demand, choice);
    if (is_sum) return RILLE_OK;
    const rille_status status = rille_table_provide(series, band, &demand, choice, table, err);
    if (status != RILLE_ENOMEM) return status;
    rille_band_forget(band);
    if (demand.opts.method != RILLE_LOOKUP_CHEAPEST || !demand.on_grid) return status;
    demand.opts.method = RILLE_LOOKUP_SUM;
    return rille_band_choose(series, band, &demand, choice, err);
}

static rille_status read_band(const rille_series *series, const rille_band *band,
                              const rille_lookup_job *job, const rille_choice *choice,
                              rille_error *err) {
    if (choice->method == RILLE_LOOKUP_SUM)
        return sum_in_pieces(series, band, *job, choice->seconds, err);
    if (job->points.on_grid) return RILLE_RUN(spectral, series->context, err, gather, job);
    return RILLE_RUN(spectral, series->context, err, interpolate, job, job->points.count);
}

static rille_status look_up_bands(rille_series *series, rille_lookup_job job,
                                  const rille_demand *demand, lookup_report *report,
                                  rille_error *err) {
    report->was_kept = true;
    for (rille_band *band = series->bands; band < series->bands + series->band_count; band++) {
        const bool is_foreseen = band == series->bands && job.table;
        rille_choice choice;
        RILLE_TRY(prepare_band(series, band, *demand, &choice, &job.table, &report->was_kept, err));
        bind_band(&job, band, &choice.layout);
        band->has_read_table = demand->on_grid && choice.method == RILLE_LOOKUP_TABLE;
        if (!(is_foreseen && band->has_read_table))
            RILLE_TRY(read_band(series, band, &job, &choice, err));
        if (band == series->bands) report->method = choice.method, report->order = job.layout.order;
        report->error = fmax(report->error, choice.error);
        report->bound = fmax(report->bound, rille_spline_bound(band, &choice.layout));
        report->bytes += rille_band_kept_bytes(band);
        job.results =
            (char *)job.results + (int64_t)job.waves.width * rille_dtype_size(series->dtype);
    }
    return RILLE_OK;
}

static rille_status prepare_points(const rille_series *series, const rille_array *given,
                                   rille_array **out, rille_error *err) {
    const int axes = series->grid.shape.rank;
    const rille_kind kind = rille_dtype_kind(given->dtype);
    if (given->shape.rank != 2 || given->shape.length[1] != axes)
        return RILLE_INVALID(err, "the points have shape %s, but each needs %d values, one an axis",
                             rille_shape_phrase(given->shape).text, axes);
    if (kind != RILLE_KIND_INTEGER && kind != RILLE_KIND_REAL)
        return RILLE_INVALID(err, "the points must be real, not %s",
                             rille_dtype_name(given->dtype));
    return rille_array_prepare(given, series->context,
                               given->dtype == RILLE_UINT8 ? RILLE_INT32 : given->dtype, out, err);
}

/* A negative base means coordinates. */
static rille_status look_up(rille_series *series, const rille_array *given, int base,
                            const rille_lookup_opts *opts, rille_array **out, lookup_report *report,
                            rille_error *err) {
    RILLE_OWNED rille_array *points = NULL, *results = NULL;
    RILLE_TRY(rille_check_lookup_opts(opts, err));
    RILLE_TRY(prepare_points(series, given, &points, err));
    RILLE_TRY(rille_array_create(series->context, series->dtype,
                                 RILLE_SHAPE(points->shape.length[0], series->datasets), &results,
                                 err));
    if (results->size == 0) return rille_array_give(&results, out);
    rille_lookup_job job = rille_lookup_job_of(series, points, results->data);
    job.points.on_grid = base >= 0;
    job.points.base = base;
    rille_demand demand = {*opts};
    foresee_table(series->bands, opts->method, &job);
    RILLE_TRY(find_demand(series, points, &job, &demand, err));
    RILLE_TRY(look_up_bands(series, job, &demand, report, err));
    return rille_array_give(&results, out);
}

static rille_status look_up_and_record(rille_series *series, const rille_array *points,
                                       bool on_grid, const rille_options *options,
                                       rille_array **out, rille_info *info, rille_error *err) {
    rille_spectral_settings settings;
    lookup_report report = {RILLE_LOOKUP_SUM};
    rille_info_start(info, &rille_spectral_module, "LookupInfo");
    RILLE_TRY(rille_spectral_settings_read(
        on_grid ? "DatabaseLookupOptions" : "DatabaseEvaluateOptions", options, &settings, err));
    if (!rille_options_has(options, "base")) settings.base = rille_options_first(options);
    const rille_lookup_opts opts = {settings.method, fmax(settings.tolerance, 0),
                                    rille_budget_of(settings.memory)};
    RILLE_TRY(look_up(series, points, on_grid ? settings.base : -1, &opts, out, &report, err));
    rille_info_set_text(info, "method", rille_lookup_method_name(report.method));
    rille_info_set_number(info, "order", report.order);
    rille_info_set_number(info, "error", report.error);
    rille_info_set_number(info, "bound", report.bound);
    rille_info_set_number(info, "reused", report.was_kept);
    rille_info_set_number(info, "bytes", (double)report.bytes);
    info->stop = RILLE_STOP_CONVERGED;
    return rille_info_end(info, RILLE_OK);
}

rille_status rille_series_lookup(rille_series *series, const rille_array *indices,
                                 const rille_options *options, rille_array **out, rille_info *info,
                                 rille_error *err) {
    return look_up_and_record(series, indices, true, options, out, info, err);
}

rille_status rille_series_evaluate(rille_series *series, const rille_array *coordinates,
                                   const rille_options *options, rille_array **out,
                                   rille_info *info, rille_error *err) {
    return look_up_and_record(series, coordinates, false, options, out, info, err);
}
