/* Reading UVFITS: first every row's parameters, to choose the rows, and then their data. */
#include "radio/files/uvfits.h"
#include "expr/copy.h"
#include <string.h>

enum { ROWS_PER_REPORT = 4096 };

typedef struct {
    fitsfile *file;
    rille_uvfits_layout layout;
    rille_uvfits_row *rows;                          /* the parameters of those that are chosen */
    int64_t row_count, first_channel, channel_count; /* channels count through all the IFs */
} reader;

static void close_reader(reader *state) {
    rille_fits_close(&state->file);
    free(state->rows);
}

rille_uvfits_opts rille_uvfits_defaults(void) { return (rille_uvfits_opts){.last_channel = -1}; }

static rille_status report(const char *task, int64_t done, int64_t total, rille_error *err) {
    return done % ROWS_PER_REPORT == 0 || done == total
               ? rille_progress_report(NULL, task, done, total, err)
               : rille_interrupt_check(NULL, err);
}

static rille_status read_rows(reader *state, const rille_uvfits_opts *opts, rille_error *err) {
    state->row_count = state->layout.rows;
    RILLE_TRY(RILLE_ALLOCATE(state->row_count, &state->rows, err));
    for (int64_t k = 0; k < state->row_count; k++) {
        RILLE_TRY(rille_uvfits_read_row(state->file, &state->layout, k, &state->rows[k], err));
        RILLE_TRY(report("reading baselines", k + 1, state->row_count, err));
    }
    return rille_uvfits_choose_rows(state->file, opts, state->rows, &state->row_count, err);
}

static rille_status read_channels(reader *state, const rille_uvfits_opts *opts,
                                  rille_context *context, rille_observation *out,
                                  rille_error *err) {
    const int64_t all =
        state->layout.axes[UVFITS_IF].length * state->layout.axes[UVFITS_FREQ].length;
    const int64_t first = opts->first_channel + (opts->first_channel < 0 ? all : 0);
    const int64_t last = opts->last_channel + (opts->last_channel < 0 ? all : 0);
    if (first < 0 || last >= all || first > last)
        return RILLE_INVALID(err, "channels %lld to %lld are not among its %lld",
                             (long long)first + 1, (long long)last + 1, (long long)all);
    state->first_channel = first;
    state->channel_count = last - first + 1;
    RILLE_SCRATCH double *values = NULL;
    RILLE_TRY(RILLE_ALLOCATE(2 * all, &values, err));
    RILLE_TRY(rille_uvfits_read_channels(state->file, &state->layout, state->rows, values,
                                         values + all, err));
    const rille_shape shape = RILLE_SHAPE(state->channel_count);
    RILLE_TRY(rille_array_from_host(context, RILLE_FLOAT64, shape, values + first,
                                    &out->vis.frequency, err));
    return rille_array_from_host(context, RILLE_FLOAT64, shape, values + all + first,
                                 &out->channel_width, err);
}

static rille_status read_products(const rille_uvfits_axis *axis, int *products, rille_error *err) {
    for (int k = 0; k < axis->length; k++) {
        const double code = rille_uvfits_axis_at(axis, k, axis->step);
        products[k] = fabs(code) < 100 ? (int)lround(code) : 0;
        if (!rille_product_name(products[k]))
            return RILLE_INVALID(err, "its STOKES axis has the unknown code %g", code);
    }
    return RILLE_OK;
}

static rille_status store_parameters(const reader *state, rille_observation *out,
                                     rille_error *err) {
    rille_visibilities *vis = &out->vis;
    const int64_t count = state->row_count;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(count, 3), &vis->uvw, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(count), &vis->time, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(count), &vis->antenna1, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(count), &vis->antenna2, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(count), &out->exposure, err));
    for (int64_t k = 0; k < count; k++) {
        const rille_uvfits_row *row = &state->rows[k];
        memcpy((double *)vis->uvw->data + 3 * k, row->uvw, sizeof row->uvw);
        ((double *)vis->time->data)[k] = row->time - out->time_offset;
        ((double *)out->exposure->data)[k] = row->exposure;
        ((int32_t *)vis->antenna1->data)[k] = row->antennas[0];
        ((int32_t *)vis->antenna2->data)[k] = row->antennas[1];
    }
    return RILLE_OK;
}

static void store_real(rille_array *array, int64_t at, double value) {
    if (rille_dtype_part(array->dtype) == RILLE_FLOAT64)
        ((double *)array->data)[at] = value;
    else
        ((float *)array->data)[at] = (float)value;
}

static void store_row(const reader *state, const double *stored, int64_t row,
                      rille_visibilities *vis) {
    const rille_uvfits_axis *axes = state->layout.axes;
    const int64_t part = axes[UVFITS_COMPLEX].stride, per_band = axes[UVFITS_FREQ].length;
    const rille_uvfits_row *shared = &state->rows[row];
    const bool is_compressed = axes[UVFITS_COMPLEX].length == 2;
    int64_t at = row * state->channel_count * axes[UVFITS_STOKES].length;
    for (int64_t k = state->first_channel; k < state->first_channel + state->channel_count; k++) {
        const double *value = stored + k / per_band * axes[UVFITS_IF].stride +
                              k % per_band * axes[UVFITS_FREQ].stride;
        for (int product = 0; product < axes[UVFITS_STOKES].length; product++, at++) {
            const double *parts = value + product * axes[UVFITS_STOKES].stride;
            const double weight = is_compressed ? shared->weight : parts[2 * part],
                         scale = is_compressed ? shared->scale : 1;
            store_real(vis->data, 2 * at, scale * parts[0]);
            store_real(vis->data, 2 * at + 1, scale * parts[part]);
            store_real(vis->weight, at, isnan(weight) ? 0 : fabs(weight));
            vis->flag->data[at] =
                (char)(!(weight > 0) || (state->layout.bitpix > 0 && isnan(parts[0])));
        }
    }
}

static rille_status read_data(const reader *state, rille_visibilities *vis, rille_error *err) {
    const rille_uvfits_layout *layout = &state->layout;
    const rille_dtype dtype = layout->bitpix == DOUBLE_IMG || layout->bitpix > SHORT_IMG
                                  ? RILLE_COMPLEX128
                                  : RILLE_COMPLEX64;
    const rille_shape shape =
        RILLE_SHAPE(state->row_count, state->channel_count, layout->axes[UVFITS_STOKES].length);
    RILLE_SCRATCH double *stored = NULL;
    int any_blank, status = 0;
    RILLE_TRY(rille_array_create_host(dtype, shape, &vis->data, err));
    RILLE_TRY(rille_array_create_host(rille_dtype_part(dtype), shape, &vis->weight, err));
    RILLE_TRY(rille_array_create_host(RILLE_BOOL, shape, &vis->flag, err));
    RILLE_TRY(RILLE_ALLOCATE(layout->row_length, &stored, err));
    fits_movabs_hdu(state->file, 1, NULL, &status);
    for (int64_t k = 0; k < state->row_count; k++) {
        fits_read_img_dbl(state->file, state->rows[k].group + 1, 1, layout->row_length,
                          layout->bitpix > 0 ? NAN : 0, stored, &any_blank, &status);
        RILLE_TRY(rille_fits_check(status, err));
        store_row(state, stored, k, vis);
        RILLE_TRY(report("reading visibilities", k + 1, state->row_count, err));
    }
    return RILLE_OK;
}

static rille_status read_file(const char *path, const rille_uvfits_opts *opts,
                              rille_context *context, rille_observation *out, rille_error *err) {
    RILLE_C_LOCALE;
    __attribute__((cleanup(close_reader))) reader state = {0};
    rille_visibilities *vis = &out->vis;
    RILLE_TRY(rille_fits_open(path, &state.file, err));
    RILLE_TRY(rille_uvfits_read_layout(state.file, &state.layout, err));
    RILLE_TRY(rille_uvfits_check_tables(state.file, out->unapplied, err));
    RILLE_TRY(read_products(&state.layout.axes[UVFITS_STOKES], vis->products, err));
    RILLE_TRY(read_rows(&state, opts, err));
    RILLE_TRY(rille_uvfits_describe(state.file, &state.layout, state.rows, out, err));
    RILLE_TRY(read_channels(&state, opts, context, out, err));
    RILLE_TRY(read_data(&state, vis, err));
    RILLE_TRY(rille_uvfits_apply_flags(state.file, &state.layout, state.rows, state.first_channel,
                                       vis->flag, err));
    RILLE_TRY(rille_uvfits_read_antennas(state.file, state.rows, state.row_count, out, err));
    RILLE_TRY(store_parameters(&state, out, err));
    rille_array **arrays[] = {&vis->data, &vis->weight,   &vis->flag,     &vis->uvw,
                              &vis->time, &vis->antenna1, &vis->antenna2, &out->exposure};
    for (int k = 0; k < RILLE_COUNT_OF(arrays); k++)
        RILLE_TRY(rille_array_move(arrays[k], context, err));
    return rille_visibilities_check(vis, err);
}

rille_status rille_uvfits_read(const char *path, const rille_uvfits_opts *opts,
                               rille_context *context, rille_observation *out, rille_error *err) {
    return rille_error_about(path, read_file(path, opts, context, out, err), err);
}
