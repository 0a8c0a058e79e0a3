/* What the two halves of the UVFITS writer share. */
#ifndef RILLE_RADIO_UVFITS_WRITER_H
#define RILLE_RADIO_UVFITS_WRITER_H

#include "radio/files/uvfits.h"
#include <erfa.h>
#include <erfam.h>

enum { MOST_NUMBER = 2047 }; /* of an antenna */

typedef struct {
    const rille_observation *given;
    rille_observation host; /* its arrays, on the CPU and in known types */
    int64_t rows, channels, products, band_channels;
    int order[RILLE_RADIO_MAX_PRODUCTS]; /* of the products in the file */
    double day, integration;             /* the MJD of the first midnight; seconds */
    int highest_number;
    bool has_rows[MOST_NUMBER + 1]; /* by antenna number */
    fitsfile *file;
    int status;
} writer;

static inline const double *reals(const rille_array *array) { return (const double *)array->data; }

static inline int code_at(const writer *self, int64_t place) {
    return self->given->vis.products[self->order[place]];
}

static inline double band_spacing(const writer *self, int64_t first) {
    const double *frequency = reals(self->host.vis.frequency) + first;
    const int64_t last = self->band_channels - 1;
    if (last > 0) return (frequency[last] - frequency[0]) / (double)last;
    return self->host.channel_width ? reals(self->host.channel_width)[first] : 1;
}

/* These write KEY, or KEYn if n is not 0. */
static inline void put_text(writer *self, const char *key, int n, const char *text) {
    char name[FLEN_KEYWORD];
    snprintf(name, sizeof name, "%s%.0d", key, n);
    fits_update_key_str(self->file, name, text, NULL, &self->status);
}

static inline void put_real(writer *self, const char *key, int n, double value) {
    char name[FLEN_KEYWORD];
    snprintf(name, sizeof name, "%s%.0d", key, n);
    fits_update_key_dbl(self->file, name, value, -17, NULL, &self->status);
}

static inline void put_whole(writer *self, const char *key, int64_t value) {
    fits_update_key_lng(self->file, key, value, NULL, &self->status);
}

static inline const char *or_unknown(const char *name) { return *name ? name : "UNKNOWN"; }

static inline rille_fits_word date_of(const writer *self, double *leap_seconds) {
    rille_fits_word date;
    int year, month, day;
    eraJd2cal(ERFA_DJM0, self->day, &year, &month, &day, &(double){0});
    eraDat(year, month, day, 0, leap_seconds);
    snprintf(date.text, sizeof date.text, "%04d-%02d-%02d", year, month, day);
    return date;
}

/* Those of antennas and of bands, after the rows. */
void rille_uvfits_write_tables(writer *self);

#endif
