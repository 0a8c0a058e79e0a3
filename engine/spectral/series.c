/* Making a series: checking and truncating its rows, and dealing its datasets into bands. */
#include "spectral/series.h"
#include "expr/copy.h"
#include "spectral/rows.h"
#include <stdlib.h>

rille_status rille_spectral_check_grid(const rille_spectral_grid *grid, rille_error *err) {
    if (grid->shape.rank < 1 || grid->shape.rank > RILLE_MAX_RANK)
        return RILLE_INVALID(err, "a grid has 1 to %d axes, not %d", RILLE_MAX_RANK,
                             grid->shape.rank);
    double keys = 1;
    for (int axis = 0; axis < grid->shape.rank; axis++) {
        const int64_t length = grid->shape.length[axis];
        const double period = grid->ends[axis] - grid->starts[axis];
        if (length < 1 || length > RILLE_SPECTRAL_MAX_LENGTH)
            return RILLE_INVALID(err, "axis %d has %lld samples, and may have 1 to 2^24", axis + 1,
                                 (long long)length);
        if (!(period > 0 && rille_is_finite(period)))
            return RILLE_INVALID(err, "axis %d runs from %g to %g; its end must be above its start",
                                 axis + 1, grid->starts[axis], grid->ends[axis]);
        keys *= (double)length + 1;
    }
    return keys < 0x1p63 ? RILLE_OK : RILLE_INVALID(err, "a grid has fewer than 2^63 points");
}

static rille_status check_shapes(rille_spectral_rows list, int axes, rille_error *err) {
    const rille_shape numbers = list.numbers->shape, values = list.coefficients->shape;
    if (rille_dtype_kind(list.numbers->dtype) != RILLE_KIND_INTEGER)
        return RILLE_INVALID(err, "wave numbers must be integers, not %s",
                             rille_dtype_name(list.numbers->dtype));
    if (numbers.rank == 2 && values.rank == 2 && numbers.length[1] == axes &&
        numbers.length[0] == values.length[0] && values.length[1] > 0)
        return RILLE_OK;
    return RILLE_INVALID(err, "wave numbers of %s and coefficients of %s do not fit %d axes",
                         rille_shape_phrase(numbers).text, rille_shape_phrase(values).text, axes);
}

static rille_status check_values(rille_spectral_rows list, rille_shape grid, rille_error *err) {
    for (int64_t at = 0; at < list.numbers->size; at++) {
        const int axis = (int)(at % grid.rank);
        const int64_t number = ((const int64_t *)list.numbers->data)[at],
                      most = axis == grid.rank - 1 ? grid.length[axis] / 2 : grid.length[axis] - 1;
        if (number < 0 || number > most)
            return RILLE_INVALID(err, "row %lld has wave number %lld on axis %d, not 0 to %lld",
                                 (long long)(at / grid.rank) + 1, (long long)number, axis + 1,
                                 (long long)most);
    }
    for (int64_t at = 0; at < list.coefficients->size; at++)
        if (!rille_z_is_finite(((const rille_complex128 *)list.coefficients->data)[at]))
            return RILLE_INVALID(err, "row %lld has a coefficient that is not finite",
                                 (long long)(at / list.coefficients->shape.length[1]) + 1);
    return RILLE_OK;
}

/* The next dataset to be dealt. */
typedef struct {
    const rille_spectral_rows *list;
    int64_t column;
} cursor;

/* Fetches up to `most` datasets of one list. The arena keeps them. */
static rille_status fetch_part(cursor *next, int64_t most, rille_arena *held,
                               rille_spectral_rows *part, rille_error *err) {
    RILLE_OWNED rille_array *numbers = NULL, *columns = NULL, *coefficients = NULL;
    const int64_t width = next->list->coefficients->shape.length[1],
                  count = rille_smaller(most, width - next->column);
    void *unused;
    RILLE_TRY(rille_array_fetch(next->list->numbers, RILLE_INT64, &numbers, err));
    RILLE_TRY(
        rille_array_slice(next->list->coefficients, 1, next->column, count, 1, &columns, err));
    RILLE_TRY(rille_array_fetch(columns, RILLE_COMPLEX128, &coefficients, err));
    RILLE_TRY(rille_arena_hold(held, numbers, &unused, err));
    RILLE_TRY(rille_arena_hold(held, coefficients, &unused, err));
    *part = (rille_spectral_rows){numbers, coefficients};
    next->column += count;
    if (next->column == width) *next = (cursor){next->list + 1};
    return RILLE_OK;
}

static rille_status make_band(rille_series *series, int64_t index, cursor *next, rille_error *err) {
    __attribute__((cleanup(rille_arena_clear))) rille_arena held = {0};
    rille_spectral_rows parts[RILLE_BAND];
    int count = 0;
    for (int64_t left = rille_smaller(RILLE_BAND, series->datasets - index * RILLE_BAND); left > 0;
         left -= parts[count++].coefficients->shape.length[1]) {
        RILLE_TRY(fetch_part(next, left, &held, &parts[count], err));
        RILLE_TRY(check_values(parts[count], series->grid.shape, err));
    }
    series->bands[index].device_memory.context = series->context;
    return rille_band_make(&series->bands[index], series->grid.shape, count, parts, err);
}

static rille_status make_bands(rille_series *series, rille_error *err) {
    const int64_t count = rille_parts(series->datasets, RILLE_BAND);
    RILLE_TRY(RILLE_ALLOCATE(count, &series->bands, err));
    series->band_count = count;
    cursor next = {series->lists};
    for (int64_t band = 0; band < count; band++) RILLE_TRY(make_band(series, band, &next, err));
    return RILLE_OK;
}

static rille_status take_lists(rille_series *series, const rille_spectral_rows *lists,
                               const double *lost, const rille_spectral_settings *limits,
                               rille_error *err) {
    const rille_shape shape = series->grid.shape;
    RILLE_TRY(RILLE_ALLOCATE(series->list_count, &series->lists, err));
    RILLE_TRY(RILLE_ALLOCATE(series->datasets, &series->lost, err));
    RILLE_TRY(RILLE_ALLOCATE(series->datasets, &series->errors, err));
    for (int64_t set = 0; lost && set < series->datasets; set++) series->lost[set] = lost[set];
    for (int64_t k = 0, set = 0; k < series->list_count; k++) {
        RILLE_TRY(rille_rows_truncate(lists[k], shape.length[shape.rank - 1], limits,
                                      series->lost + set, series->errors + set, &series->lists[k],
                                      err));
        set += lists[k].coefficients->shape.length[1];
    }
    return RILLE_OK;
}

rille_status rille_series_make(const rille_spectral_grid *grid, int64_t list_count,
                               const rille_spectral_rows *lists, const double *lost,
                               rille_context *context, const rille_spectral_settings *settings,
                               rille_series **out, rille_error *err) {
    int64_t datasets = 0;
    for (int64_t list = 0; list < list_count; list++) {
        RILLE_TRY(check_shapes(lists[list], grid->shape.rank, err));
        datasets += lists[list].coefficients->shape.length[1];
    }
    if (datasets == 0) return RILLE_INVALID(err, "there are no datasets");
    rille_series *series;
    RILLE_TRY(RILLE_ALLOCATE(1, &series, err));
    *series = (rille_series){rille_context_retain(context),
                             *grid,
                             settings->dtype == rille_dtype_float32 ? RILLE_FLOAT32 : RILLE_FLOAT64,
                             datasets,
                             .memory = rille_budget_of(settings->memory),
                             list_count};
    rille_status status = take_lists(series, lists, lost, settings, err);
    if (status == RILLE_OK) status = make_bands(series, err);
    if (status == RILLE_OK)
        *out = series;
    else
        rille_series_destroy(series);
    return status;
}

rille_status rille_series_create(const rille_spectral_grid *grid, int64_t list_count,
                                 const rille_spectral_rows *lists, const double *lost,
                                 rille_context *context, const rille_options *options,
                                 rille_series **out, rille_error *err) {
    rille_spectral_settings settings;
    RILLE_TRY(rille_spectral_settings_read("SeriesOptions", options, &settings, err));
    RILLE_TRY(rille_spectral_check_grid(grid, err));
    return rille_series_make(grid, list_count, lists, lost, context, &settings, out, err);
}

const rille_spectral_rows *rille_series_lists(const rille_series *series, int64_t *count) {
    *count = series->list_count;
    return series->lists;
}

rille_status rille_series_describe(const rille_series *series, rille_info *facts,
                                   rille_error *err) {
    const rille_spectral_grid *grid = &series->grid;
    int64_t rows = 0;
    for (int64_t k = 0; k < series->list_count; k++)
        rows = rille_larger(rows, series->lists[k].numbers->shape.length[0]);
    rille_info_start(facts, &rille_spectral_module, "SeriesFacts");
    rille_info_set_text(facts, "dtype", rille_dtype_name(series->dtype));
    rille_info_set_number(facts, "rows", (double)rows);
    RILLE_TRY(
        rille_info_set_list(facts, "starts", RILLE_FLOAT64, grid->shape.rank, grid->starts, err));
    RILLE_TRY(rille_info_set_list(facts, "ends", RILLE_FLOAT64, grid->shape.rank, grid->ends, err));
    RILLE_TRY(
        rille_info_set_list(facts, "lost", RILLE_FLOAT64, series->datasets, series->lost, err));
    return rille_info_set_list(facts, "errors", RILLE_FLOAT64, series->datasets, series->errors,
                               err);
}

void rille_series_forget(rille_series *series) {
    for (int64_t band = 0; band < series->band_count; band++)
        rille_band_forget(&series->bands[band]);
}

void rille_series_destroy(rille_series *series) {
    if (!series) return;
    rille_series_forget(series);
    for (int64_t band = 0; band < series->band_count; band++) {
        rille_arena_clear(&series->bands[band].host_memory);
        rille_arena_clear(&series->bands[band].device_memory);
    }
    free(series->bands);
    rille_rows_free(series->lists, series->list_count);
    free(series->lost);
    free(series->errors);
    rille_context_release(series->context);
    free(series);
}
