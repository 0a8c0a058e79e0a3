/* Writing UVFITS: the rows as random groups, then tables of antennas (AN) and of bands (FQ). */
#include "core/complex.h"
#include "expr/copy.h"
#include "radio/uvfits.h"
#include <ctype.h>
#include <erfa.h>
#include <erfam.h>
#include <string.h>

static const char *const parameters[] = {"UU",       "VV",       "WW",       "DATE",     "DATE",
                                         "BASELINE", "ANTENNA1", "ANTENNA2", "SUBARRAY", "INTTIM"};
enum { FIRST_DATE = 3, MOST_NUMBER = 2047 };

typedef struct {
    const rille_observation *given;
    rille_observation host; /* its arrays, on the CPU and in known types */
    int64_t rows, channels, products, band_channels;
    int order[RILLE_MAX_PRODUCTS]; /* of the products in the file */
    double day, integration;       /* the MJD of the first midnight; seconds */
    int highest_number;
    fitsfile *file;
    int status;
} writer;

static void close_writer(writer *self) {
    rille_fits_close(&self->file);
    rille_observation_clear(&self->host);
}

static const double *reals(const rille_array *array) { return (const double *)array->data; }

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
                  {self->given->channel_width, &self->host.channel_width, RILLE_FLOAT64}};
    for (int k = 0; k < RILLE_COUNT_OF(fields); k++)
        if (fields[k].from)
            RILLE_TRY(rille_array_fetch(fields[k].from, fields[k].dtype, fields[k].to, err));
    return RILLE_OK;
}

static int code_at(const writer *self, int64_t place) {
    return self->given->vis.products[self->order[place]];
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

static double band_spacing(const writer *self, int64_t first) {
    const double *frequency = reals(self->host.vis.frequency) + first;
    const int64_t last = self->band_channels - 1;
    if (last > 0) return (frequency[last] - frequency[0]) / (double)last;
    return self->host.channel_width ? reals(self->host.channel_width)[first] : 1;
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

/* Visibilities do not know their integration time, so it is taken as the shortest step. */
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
    }
    return RILLE_OK;
}

/* These write KEY, or KEYn if n is not 0. */
static void put_text(writer *self, const char *key, int n, const char *text) {
    char name[FLEN_KEYWORD];
    snprintf(name, sizeof name, "%s%.0d", key, n);
    fits_update_key_str(self->file, name, text, NULL, &self->status);
}

static void put_real(writer *self, const char *key, int n, double value) {
    char name[FLEN_KEYWORD];
    snprintf(name, sizeof name, "%s%.0d", key, n);
    fits_update_key_dbl(self->file, name, value, -17, NULL, &self->status);
}

static void put_whole(writer *self, const char *key, int64_t value) {
    fits_update_key_lng(self->file, key, value, NULL, &self->status);
}

static const char *or_unknown(const char *name) { return *name ? name : "UNKNOWN"; }

static rille_fits_word date_of(const writer *self, double *leap_seconds) {
    rille_fits_word date;
    int year, month, day;
    eraJd2cal(ERFA_DJM0, self->day, &year, &month, &day, &(double){0});
    eraDat(year, month, day, 0, leap_seconds);
    snprintf(date.text, sizeof date.text, "%04d-%02d-%02d", year, month, day);
    return date;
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
    fits_write_grphdr(self->file, true,
                      given->vis.data->dtype == RILLE_COMPLEX128 ? DOUBLE_IMG : FLOAT_IMG,
                      RILLE_COUNT_OF(lengths), lengths, RILLE_COUNT_OF(parameters), self->rows,
                      true, &self->status);
    for (int k = 0; k < RILLE_COUNT_OF(names); k++) {
        put_text(self, "CTYPE", k + 2, names[k]);
        put_real(self, "CRVAL", k + 2, values[k]);
        put_real(self, "CDELT", k + 2, steps[k]);
        put_real(self, "CRPIX", k + 2, 1);
    }
    for (int k = 0; k < RILLE_COUNT_OF(parameters); k++) {
        put_text(self, "PTYPE", k + 1, parameters[k]);
        put_real(self, "PSCAL", k + 1, 1);
        put_real(self, "PZERO", k + 1, k == FIRST_DATE ? ERFA_DJM0 + self->day : 0);
    }
    put_text(self, "OBJECT", 0, or_unknown(given->object));
    put_text(self, "TELESCOP", 0, or_unknown(given->telescope));
    put_text(self, "INSTRUME", 0, or_unknown(given->telescope));
    put_text(self, "DATE-OBS", 0, date_of(self, &(double){0}).text);
    put_text(self, "BUNIT", 0, "UNCALIB");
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
                       self->highest_number > 255 ? 65536 + 2048 * p + q : 256 * p + q,
                       p,
                       q,
                       1,
                       self->integration};
    fits_write_grppar_dbl(self->file, row + 1, 1, RILLE_COUNT_OF(values), values, &self->status);
}

static rille_status write_rows(writer *self, rille_error *err) {
    const rille_visibilities *vis = &self->host.vis;
    const int64_t samples = self->channels * self->products;
    RILLE_SCRATCH double *stored = NULL;
    RILLE_TRY(rille_host_allocate(3 * samples, sizeof *stored, &stored, err));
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
                      ? rille_progress_report("writing visibilities", row, self->rows, err)
                      : rille_interrupt_check(err));
    }
    return rille_progress_report("writing visibilities", self->rows, self->rows, err);
}

static void write_array_keys(writer *self) {
    static const char *const zeros[] = {"POLARX", "POLARY", "UT1UTC", "DATUTC"}, *const axes[] = {
                                                                                     "ARRAYX",
                                                                                     "ARRAYY",
                                                                                     "ARRAYZ"};
    double leap_seconds;
    put_whole(self, "EXTVER", 1);
    for (int k = 0; k < 3; k++)
        put_real(self, axes[k], 0, isnan(self->given->origin[k]) ? 0 : self->given->origin[k]);
    for (int k = 0; k < RILLE_COUNT_OF(zeros); k++) put_real(self, zeros[k], 0, 0);
    put_text(self, "RDATE", 0, date_of(self, &leap_seconds).text);
    put_real(self, "IATUTC", 0, leap_seconds);
    put_real(self, "GSTIA0", 0, eraGst06a(ERFA_DJM0, self->day, ERFA_DJM0, self->day) * ERFA_DR2D);
    put_real(self, "DEGPDY", 0, 360.98564736629);
    put_real(self, "FREQ", 0, reals(self->host.vis.frequency)[0]);
    put_text(self, "TIMESYS", 0, "UTC");
    put_text(self, "ARRNAM", 0, or_unknown(self->given->telescope));
    put_text(self, "XYZHAND", 0, "RIGHT");
    put_text(self, "FRAME", 0, "ITRF");
    put_text(self, "POLTYPE", 0, code_at(self, 0) < -4 ? "X-Y LIN" : "APPROX");
    put_whole(self, "NUMORB", 0);
    put_whole(self, "NOPCAL", 0);
    put_whole(self, "NO_IF", self->channels / self->band_channels);
    put_whole(self, "FREQID", 1);
}

/* Columns that are not written stay zero. */
static void write_antennas(writer *self) {
    const rille_antenna_list *antennas = &self->given->antennas;
    int64_t longest = 8;
    for (int64_t k = 0; k < antennas->count; k++)
        longest = rille_larger(longest, (int64_t)strlen(antennas->items[k].name));
    char name_form[24], *names[] = {"ANNAME", "STABXYZ", "NOSTA",  "POLTYA", "POLTYB",
                                    "POLAA",  "POLAB",   "MNTSTA", "STAXOF"},
                        *forms[] = {name_form, "3D", "1J", "1A", "1A", "1E", "1E", "1J", "1E"};
    const bool is_linear = code_at(self, 0) < -4;
    snprintf(name_form, sizeof name_form, "%lldA", (long long)longest);
    fits_create_tbl(self->file, BINARY_TBL, antennas->count, RILLE_COUNT_OF(names), names, forms,
                    NULL, "AIPS AN", &self->status);
    write_array_keys(self);
    for (int64_t row = 1; row <= antennas->count; row++) {
        rille_antenna antenna = antennas->items[row - 1];
        if (isnan(antenna.position[0])) memset(antenna.position, 0, sizeof antenna.position);
        /* As bytes, since some readers keep the blanks with which text is padded. */
        fits_write_tblbytes(self->file, row, 1, (LONGLONG)strlen(antenna.name),
                            (unsigned char *)antenna.name, &self->status);
        fits_write_col_dbl(self->file, 2, row, 1, 3, antenna.position, &self->status);
        fits_write_col_int(self->file, 3, row, 1, 1, &antenna.number, &self->status);
        fits_write_col_str(self->file, 4, row, 1, 1, (char *[]){is_linear ? "X" : "R"},
                           &self->status);
        fits_write_col_str(self->file, 5, row, 1, 1, (char *[]){is_linear ? "Y" : "L"},
                           &self->status);
        for (int k = 0; k < 2; k++) {
            double degrees = isnan(antenna.feed_angles[k]) ? 90 * (is_linear && k == 1)
                                                           : antenna.feed_angles[k] * ERFA_DR2D;
            fits_write_col_dbl(self->file, 6 + k, row, 1, 1, &degrees, &self->status);
        }
        fits_write_col_int(self->file, 8, row, 1, 1, &antenna.mount, &self->status);
    }
}

/* Widths are float32, as casacore needs them, unless that would move the later channels of a band.
 */
static void write_bands(writer *self) {
    const int64_t bands = self->channels / self->band_channels;
    const double *frequency = reals(self->host.vis.frequency);
    bool is_narrow = true;
    for (int64_t band = 0; band < bands; band++) {
        const double spacing = band_spacing(self, band * self->band_channels);
        is_narrow &= (float)spacing == spacing;
    }
    char forms[3][24], *names[] = {"FRQSEL", "IF FREQ", "CH WIDTH", "TOTAL BANDWIDTH", "SIDEBAND"};
    for (int k = 0; k < 3; k++)
        snprintf(forms[k], sizeof forms[k], "%lld%c", (long long)bands, "DEJ"[k]);
    fits_create_tbl(self->file, BINARY_TBL, 1, RILLE_COUNT_OF(names), names,
                    (char *[]){"1J", forms[0], forms[is_narrow], forms[1], forms[2]}, NULL,
                    "AIPS FQ", &self->status);
    put_whole(self, "EXTVER", 1);
    put_whole(self, "NO_IF", bands);
    fits_write_col_int(self->file, 1, 1, 1, 1, &(int){1}, &self->status);
    for (int64_t band = 0; band < bands; band++) {
        const double spacing = band_spacing(self, band * self->band_channels);
        double values[] = {frequency[band * self->band_channels] - frequency[0], spacing,
                           fabs(spacing) * (double)self->band_channels, spacing < 0 ? -1 : 1};
        for (int k = 0; k < RILLE_COUNT_OF(values); k++)
            fits_write_col_dbl(self->file, k + 2, 1, band + 1, 1, &values[k], &self->status);
    }
}

static rille_status check_observation(const rille_observation *given, rille_error *err) {
    RILLE_TRY(rille_visibilities_check(&given->vis, err));
    if (given->vis.data->size == 0) return RILLE_INVALID(err, "there are no samples to write");
    if (!given->vis.uvw || !isfinite(given->ra + given->dec))
        return RILLE_INVALID(err, "UVFITS needs visibilities with uvw and a centre");
    if (given->channel_width && given->channel_width->size != given->vis.frequency->size)
        return RILLE_INVALID(err, "channel_width needs one value for each channel");
    return rille_fits_is_printable(given->object) && rille_fits_is_printable(given->telescope)
               ? RILLE_OK
               : RILLE_INVALID(err, "FITS needs the object and the telescope in printable ASCII");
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
    write_antennas(&self);
    if (self.band_channels < self.channels) write_bands(&self);
    RILLE_TRY(rille_fits_check(self.status, err));
    return rille_fits_finish(&self.file, path, err);
}

rille_status rille_uvfits_write(const char *path, const rille_observation *observation,
                                rille_error *err) {
    return rille_error_about(path, rille_file_replace(path, write_file, observation, err), err);
}
