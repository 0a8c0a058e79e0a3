/* Writing UVFITS: the header, and the rows as random groups. */
#include "core/complex.h"
#include "expr/copy.h"
#include "radio/files/uvfits_writer.h"
#include <ctype.h>
#include <erfa.h>
#include <erfam.h>
#include <string.h>

/* One number cannot name a baseline of antennas past 255. Two readers extend it in different ways,
 * so it is then left out. */
static const char *const parameters[] = {"UU",       "VV",       "WW",       "DATE",   "DATE",
                                         "ANTENNA1", "ANTENNA2", "SUBARRAY", "INTTIM", "BASELINE"};
enum { FIRST_DATE = 3, MOST_IN_BASELINE = 255 };

static int parameter_count(const writer *self) {
    return RILLE_COUNT_OF(parameters) - (self->highest_number > MOST_IN_BASELINE);
}

static void close_writer(writer *self) {
    rille_fits_close(&self->file);
    rille_observation_clear(&self->host);
}

static rille_status fetch_arrays(writer *self, rille_error *err) {
    const rille_visibilities *from = &self->given->vis;
    rille_visibilities *to = &self->host.vis;
    const struct {
        const rille_array *from;
        rille_array **to;
        rille_dtype dtype;
    } fields[] = {{from->data, &to->data, from->data->dtype},
                  {from->weight, &to->weight, RILLE_FLOAT64},
                  {from->flag, &to->flag, RILLE_BOOL},
                  {from->uvw, &to->uvw, RILLE_FLOAT64},
                  {from->time, &to->time, RILLE_FLOAT64},
                  {from->antenna1, &to->antenna1, RILLE_INT64},
                  {from->antenna2, &to->antenna2, RILLE_INT64},
                  {from->frequency, &to->frequency, RILLE_FLOAT64},
                  {self->given->channel_width, &self->host.channel_width, RILLE_FLOAT64},
                  {self->given->exposure, &self->host.exposure, RILLE_FLOAT64}};
    for (int k = 0; k < RILLE_COUNT_OF(fields); k++)
        if (fields[k].from)
            RILLE_TRY(rille_array_fetch(fields[k].from, fields[k].dtype, fields[k].to, err));
    return RILLE_OK;
}

static rille_status order_products(writer *self, rille_error *err) {
    const int *codes = self->given->vis.products;
    for (int k = 0; k < self->products; k++) {
        int place = 0;
        for (int other = 0; other < self->products; other++)
            place += abs(codes[other]) < abs(codes[k]) || (codes[other] == -codes[k] && other < k);
        self->order[place] = k;
    }
    for (int k = 2; k < self->products; k++)
        if (code_at(self, k) - code_at(self, k - 1) != code_at(self, 1) - code_at(self, 0))
            return RILLE_INVALID(err, "UVFITS cannot hold this choice of products; select others");
    return RILLE_OK;
}

/* In a band, the channels are evenly spaced, and that spacing is their width. */
static bool fits_bands(const writer *self) {
    const double *frequency = reals(self->host.vis.frequency),
                 *width = self->host.channel_width ? reals(self->host.channel_width) : NULL;
    bool fits = self->channels % self->band_channels == 0;
    for (int64_t k = 0; k < self->channels && fits; k++) {
        const int64_t along = k % self->band_channels;
        const double spacing = band_spacing(self, k - along);
        fits = fabs(frequency[k - along] + (double)along * spacing - frequency[k]) <=
                   1e-13 * frequency[k] &&
               (!width || fabs(fabs(width[k] / spacing) - 1) < 1e-4);
    }
    return fits;
}

/* An integration time that is not known is taken as the shortest step. */
static rille_status survey_times(writer *self, rille_error *err) {
    const double *time = reals(self->host.vis.time);
    double first = time[0], step = INFINITY;
    for (int64_t k = 0; k < self->rows; k++) {
        if (!(time[k] >= 0 && time[k] < 1e11))
            return RILLE_INVALID(err, "row %lld has the time %g", (long long)k + 1, time[k]);
        if (k > 0 && time[k] != time[k - 1]) step = fmin(step, fabs(time[k] - time[k - 1]));
        first = fmin(first, time[k]);
    }
    self->day = floor(first / ERFA_DAYSEC);
    self->integration = isfinite(step) ? step : 1;
    return RILLE_OK;
}

static rille_status check_antennas(writer *self, rille_error *err) {
    bool taken[MOST_NUMBER + 1] = {false};
    for (int64_t k = 0; k < self->given->antennas.count; k++) {
        const rille_antenna *antenna = &self->given->antennas.items[k];
        if (antenna->number < 1 || antenna->number > MOST_NUMBER || taken[antenna->number])
            return RILLE_INVALID(err, "UVFITS needs antennas with distinct numbers from 1 to %d",
                                 MOST_NUMBER);
        if (!rille_fits_is_printable(antenna->name))
            return RILLE_INVALID(err,
                                 "the name of antenna %lld is not printable ASCII, as FITS needs",
                                 (long long)k + 1);
        taken[antenna->number] = true;
        if (antenna->number > self->highest_number) self->highest_number = antenna->number;
    }
    for (int64_t k = 0; k < 2 * self->rows; k++) {
        const int64_t place =
            ((int64_t *)(k % 2 ? self->host.vis.antenna2 : self->host.vis.antenna1)->data)[k / 2];
        if (place < 0 || place >= self->given->antennas.count)
            return RILLE_INVALID(err, "row %lld has an antenna that is not listed",
                                 (long long)k / 2 + 1);
        self->has_rows[self->given->antennas.items[place].number] = true;
    }
    return RILLE_OK;
}

static void write_header(writer *self) {
    const rille_observation *given = self->given;
    static const char *const names[] = {"COMPLEX", "STOKES", "FREQ", "IF", "RA", "DEC"};
    const double values[] = {1, code_at(self, 0),      reals(self->host.vis.frequency)[0],
                             1, given->ra * ERFA_DR2D, given->dec * ERFA_DR2D},
                 steps[] = {1,
                            self->products > 1     ? code_at(self, 1) - code_at(self, 0)
                            : code_at(self, 0) < 0 ? -1
                                                   : 1,
                            band_spacing(self, 0),
                            1,
                            1,
                            1};
    long lengths[] = {
        0, 3, self->products, self->band_channels, self->channels / self->band_channels, 1, 1};
    fits_write_grphdr(
        self->file, true, given->vis.data->dtype == RILLE_COMPLEX128 ? DOUBLE_IMG : FLOAT_IMG,
        RILLE_COUNT_OF(lengths), lengths, parameter_count(self), self->rows, true, &self->status);
    for (int k = 0; k < RILLE_COUNT_OF(names); k++) {
        put_text(self, "CTYPE", k + 2, names[k]);
        put_real(self, "CRVAL", k + 2, values[k]);
        put_real(self, "CDELT", k + 2, steps[k]);
        put_real(self, "CRPIX", k + 2, 1);
    }
    for (int k = 0; k < parameter_count(self); k++) {
        put_text(self, "PTYPE", k + 1, parameters[k]);
        put_real(self, "PSCAL", k + 1, 1);
        put_real(self, "PZERO", k + 1, k == FIRST_DATE ? ERFA_DJM0 + self->day : 0);
    }
    put_text(self, "OBJECT", 0, or_unknown(given->object));
    put_text(self, "TELESCOP", 0, or_unknown(given->telescope));
    put_text(self, "INSTRUME", 0, or_unknown(given->telescope));
    put_text(self, "DATE-OBS", 0, date_of(self, &(double){0}).text);
    const bool is_jansky = strcasecmp(given->unit, "Jy") == 0;
    put_text(self, "BUNIT", 0, is_jansky ? "JY" : *given->unit ? given->unit : "UNCALIB");
    if (*given->spectral_frame) put_text(self, "SPECSYS", 0, given->spectral_frame);
    if (given->rest_frequency > 0) put_real(self, "RESTFREQ", 0, given->rest_frequency);
    char frame[sizeof given->frame]; /* pyuvdata takes it only in lower case */
    for (size_t k = 0; k < sizeof frame; k++)
        frame[k] = (char)tolower((unsigned char)given->frame[k]);
    put_text(self, "RADESYS", 0, frame);
    put_real(self, "EPOCH", 0, given->equinox);
    put_text(self, "ORIGIN", 0, "Rille " RILLE_VERSION);
}

static int number_at(const writer *self, const rille_array *places, int64_t row) {
    return self->given->antennas.items[((const int64_t *)places->data)[row]].number;
}

/* The date is split, so that two float32 numbers hold it to a nanosecond. */
static void write_parameters(writer *self, int64_t row) {
    const rille_visibilities *vis = &self->host.vis;
    const double *uvw = reals(vis->uvw) + 3 * row,
                 days = (reals(vis->time)[row] - self->day * ERFA_DAYSEC) / ERFA_DAYSEC;
    const int p = number_at(self, vis->antenna1, row), q = number_at(self, vis->antenna2, row);
    double values[] = {uvw[0] / RILLE_LIGHT_SPEED,
                       uvw[1] / RILLE_LIGHT_SPEED,
                       uvw[2] / RILLE_LIGHT_SPEED,
                       (float)days,
                       days - (float)days,
                       p,
                       q,
                       1,
                       self->host.exposure ? reals(self->host.exposure)[row] : self->integration,
                       256 * p + q};
    fits_write_grppar_dbl(self->file, row + 1, 1, parameter_count(self), values, &self->status);
}

static rille_status write_rows(writer *self, rille_error *err) {
    const rille_visibilities *vis = &self->host.vis;
    const int64_t samples = self->channels * self->products;
    RILLE_SCRATCH double *stored = NULL;
    RILLE_TRY(RILLE_ALLOCATE(3 * samples, &stored, err));
    for (int64_t row = 0; row < self->rows && self->status == 0; row++) {
        for (int64_t k = 0; k < samples; k++) {
            const int64_t at =
                row * samples + k - k % self->products + self->order[k % self->products];
            const rille_complex128 value =
                rille_z_load(vis->data->data, vis->data->dtype == RILLE_COMPLEX128, at);
            const double weight = vis->weight ? reals(vis->weight)[at] : 1;
            stored[3 * k] = value.re;
            stored[3 * k + 1] = value.im;
            stored[3 * k + 2] = vis->flag && vis->flag->data[at] ? -fabs(weight) : weight;
        }
        write_parameters(self, row);
        fits_write_img_dbl(self->file, row + 1, 1, 3 * samples, stored, &self->status);
        RILLE_TRY(row % 4096 == 0
                      ? rille_progress_report(NULL, "writing visibilities", row, self->rows, err)
                      : rille_interrupt_check(NULL, err));
    }
    return rille_progress_report(NULL, "writing visibilities", self->rows, self->rows, err);
}

static rille_status check_observation(const rille_observation *given, rille_error *err) {
    RILLE_TRY(rille_visibilities_check(&given->vis, err));
    if (given->vis.data->size == 0) return RILLE_INVALID(err, "there are no samples to write");
    if (!given->vis.uvw || !isfinite(given->ra + given->dec))
        return RILLE_INVALID(err, "UVFITS needs visibilities with uvw and a centre");
    if (given->channel_width && given->channel_width->size != given->vis.frequency->size)
        return RILLE_INVALID(err, "channel_width needs one value for each channel");
    if (given->exposure && given->exposure->size != given->vis.time->size)
        return RILLE_INVALID(err, "exposure needs one value for each row");
    return rille_fits_is_printable(given->object) && rille_fits_is_printable(given->unit) &&
                   rille_fits_is_printable(given->telescope)
               ? RILLE_OK
               : RILLE_INVALID(
                     err, "FITS needs the object, the telescope and the unit in printable ASCII");
}

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    RILLE_C_LOCALE;
    const rille_observation *given = content;
    RILLE_TRY(check_observation(given, err));
    const int64_t *shape = given->vis.data->shape.length;
    __attribute__((cleanup(close_writer)))
    writer self = {given, .rows = shape[0], shape[1], shape[2]};
    RILLE_TRY(fetch_arrays(&self, err));
    RILLE_TRY(order_products(&self, err));
    RILLE_TRY(survey_times(&self, err));
    RILLE_TRY(check_antennas(&self, err));
    self.band_channels = self.channels;
    while (self.band_channels > 1 && !fits_bands(&self)) self.band_channels--;
    RILLE_TRY(rille_fits_create(path, &self.file, err));
    write_header(&self);
    RILLE_TRY(write_rows(&self, err));
    rille_uvfits_write_tables(&self);
    RILLE_TRY(rille_fits_check(self.status, err));
    return rille_fits_finish(&self.file, path, err);
}

rille_status rille_uvfits_write(const char *path, const rille_observation *observation,
                                rille_error *err) {
    return rille_error_about(path, rille_file_replace(path, write_file, observation, err), err);
}
