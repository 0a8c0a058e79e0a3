/* The table of flags (FG). Each entry names a source, a subarray, a set-up, a baseline or an
 * antenna, and ranges of time, IFs and channels; 0 stands for all. AIPS uses the newest version. */
#include "radio/files/uvfits.h"
#include <erfa.h>
#include <erfam.h>
#include <float.h>
#include <stdlib.h>

typedef struct {
    double source, subarray, setup, antennas[2];
    double days[2];               /* since the reference day began */
    double bands[2], channels[2]; /* inclusive, from 1 */
    char products[RILLE_RADIO_MAX_PRODUCTS];
} entry;

typedef struct {
    double days; /* since the reference day began */
    int64_t row;
} dated_row;

static int by_date(const void *first, const void *second) {
    const double one = ((const dated_row *)first)->days, other = ((const dated_row *)second)->days;
    return (one > other) - (one < other);
}

static bool find_newest_table(fitsfile *file) {
    int newest = 0;
    double highest = -INFINITY;
    for (int hdu = 1; (hdu = rille_uvfits_find_table(file, "AIPS FG", hdu + 1));) {
        const double version = rille_fits_number(file, "EXTVER", 0, 1);
        if (version >= highest) highest = version, newest = hdu;
    }
    return newest && fits_movabs_hdu(file, newest, NULL, &(int){0}) == 0;
}

/* As a modified Julian date. */
static rille_status read_reference_day(fitsfile *file, double *day, rille_error *err) {
    int year, month, date, hour, minute, status = 0;
    fits_movabs_hdu(file, 1, NULL, &status);
    rille_fits_word text = rille_fits_text(file, "DATE-OBS", 0);
    if (fits_str2time(text.text, &year, &month, &date, &hour, &minute, &(double){0}, &status) ==
            0 &&
        eraCal2jd(year, month, date, &(double){0}, day) == 0)
        return RILLE_OK;
    return RILLE_INVALID(err, "its table of flags counts days from DATE-OBS, which is missing");
}

static void read_range(fitsfile *file, const char *column, int64_t row, double range[2]) {
    for (int k = 0; k < 2; k++) range[k] = rille_fits_cell(file, column, row, k, 0);
}

static entry read_entry(fitsfile *file, int64_t row) {
    entry own = {rille_fits_cell(file, "SOURCE", row, 0, 0),
                 rille_fits_cell(file, "SUBARRAY", row, 0, 0),
                 rille_fits_cell(file, "FREQ ID", row, 0, 0), .products = {1, 1, 1, 1}};
    int column, type, status = 0;
    read_range(file, "ANTS", row, own.antennas);
    read_range(file, "TIME RANGE", row, own.days);
    read_range(file, "IFS", row, own.bands);
    read_range(file, "CHANS", row, own.channels);
    if (own.days[0] == 0 && own.days[1] == 0) own.days[0] = -DBL_MAX, own.days[1] = DBL_MAX;
    fits_get_colnum(file, CASEINSEN, "PFLAGS", &column, &status);
    if (fits_get_coltype(file, column, &type, &(long){0}, &(long){0}, &status) == 0 && type == TBIT)
        fits_read_col_bit(file, column, row + 1, 1, RILLE_RADIO_MAX_PRODUCTS, own.products,
                          &status);
    return own;
}

/* A row's own key is 0 in a file that has only one. */
static bool names(double wanted, int key) { return !(wanted > 0) || key == 0 || wanted == key; }

static bool covers(const entry *own, const rille_uvfits_row *row) {
    const int p = row->antennas[0], q = row->antennas[1];
    return names(own->source, row->source) && names(own->subarray, row->subarray) &&
           names(own->setup, row->setup) &&
           ((names(own->antennas[0], p) && names(own->antennas[1], q)) ||
            (names(own->antennas[0], q) && names(own->antennas[1], p)));
}

/* The positions from 0 that a range covers along an axis; the end is not among them. */
static int64_t start_of(const double range[2], int64_t length) {
    return (int64_t)fmin(fmax(range[0], 1), (double)length + 1) - 1;
}

static int64_t end_of(const double range[2], int64_t length) {
    return range[1] >= 1 ? (int64_t)fmin(range[1], (double)length) : length;
}

static void flag_row(const entry *own, const rille_uvfits_layout *layout, int64_t row,
                     int64_t first_channel, rille_array *flag) {
    const int64_t bands = layout->axes[UVFITS_IF].length,
                  per_band = layout->axes[UVFITS_FREQ].length, channels = flag->shape.length[1],
                  products = flag->shape.length[2];
    for (int64_t band = start_of(own->bands, bands); band < end_of(own->bands, bands); band++) {
        const int64_t base = band * per_band - first_channel,
                      end = rille_smaller(channels, base + end_of(own->channels, per_band));
        for (int64_t k = rille_larger(0, base + start_of(own->channels, per_band)); k < end; k++)
            for (int product = 0; product < products; product++)
                if (own->products[product])
                    flag->data[(row * channels + k) * products + product] = 1;
    }
}

static int64_t first_not_before(const dated_row *dated, int64_t count, double days) {
    int64_t low = 0;
    for (int64_t high = count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (dated[middle].days < days)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

rille_status rille_uvfits_apply_flags(fitsfile *file, const rille_uvfits_layout *layout,
                                      const rille_uvfits_row *rows, int64_t first_channel,
                                      rille_array *flag, rille_error *err) {
    if (!find_newest_table(file)) return RILLE_OK;
    RILLE_SCRATCH dated_row *dated = NULL;
    const int64_t count = flag->shape.length[0];
    double day;
    RILLE_TRY(read_reference_day(file, &day, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &dated, err));
    for (int64_t k = 0; k < count; k++)
        dated[k] = (dated_row){fmax(rows[k].time / ERFA_DAYSEC - day, -DBL_MAX), k};
    qsort(dated, count, sizeof *dated, by_date);
    find_newest_table(file);
    for (int64_t k = 0, entries = rille_uvfits_table_rows(file); k < entries; k++) {
        const entry own = read_entry(file, k);
        /* The limits are float32, and are often the very times of rows. */
        const double from = own.days[0] - FLT_EPSILON * fabs(own.days[0]),
                     to = own.days[1] + FLT_EPSILON * fabs(own.days[1]);
        for (int64_t at = first_not_before(dated, count, from); at < count && dated[at].days <= to;
             at++)
            if (covers(&own, &rows[dated[at].row]))
                flag_row(&own, layout, dated[at].row, first_channel, flag);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}
