/* Writing the tables of antennas (AN) and of bands (FQ). */
#include "radio/files/uvfits_writer.h"
#include <string.h>

/* CASA adds STABXYZ to the array's centre without turning its axes, as the memo would have it. Only
 * a centre of 0 means the same to every reader. */
static void write_array_keys(writer *self) {
    static const char *const zeros[] = {"ARRAYX", "ARRAYY", "ARRAYZ", "POLARX",
                                        "POLARY", "UT1UTC", "DATUTC"};
    double leap_seconds;
    put_whole(self, "EXTVER", 1);
    for (int k = 0; k < RILLE_COUNT_OF(zeros); k++) put_real(self, zeros[k], 0, 0);
    put_text(self, "RDATE", 0, date_of(self, &leap_seconds).text);
    put_real(self, "IATUTC", 0, leap_seconds);
    put_real(self, "GSTIA0", 0, eraGst06a(ERFA_DJM0, self->day, ERFA_DJM0, self->day) * ERFA_DR2D);
    put_real(self, "DEGPDY", 0, 360.98564736629);
    put_real(self, "FREQ", 0, reals(self->host.vis.frequency)[0]);
    put_text(self, "TIMESYS", 0, "UTC"); /* the memo's spelling, and then that of AIPS and CASA */
    put_text(self, "TIMSYS", 0, "UTC");
    put_text(self, "ARRNAM", 0, or_unknown(self->given->telescope));
    put_text(self, "XYZHAND", 0, "RIGHT");
    put_text(self, "FRAME", 0, "ITRF");
    put_text(self, "POLTYPE", 0, code_at(self, 0) < -4 ? "X-Y LIN" : "APPROX");
    put_whole(self, "NUMORB", 0);
    put_whole(self, "NOPCAL", 0);
    put_whole(self, "NO_IF", self->channels / self->band_channels);
    put_whole(self, "FREQID", 1);
}

enum { ANNAME = 1, STABXYZ, NOSTA, POLTYA, POLAA = POLTYA + 2, MNTSTA = POLAA + 2, DIAMETER };

/* Readers take the mean of all the positions for the array's, so a placeholder would move it. */
static bool is_listed(const writer *self, const rille_antenna *antenna, bool any_is_placed) {
    return self->has_rows[antenna->number] || !isnan(antenna->position[0]) || !any_is_placed;
}

/* The products say what the feeds are, unless the antennas differ among themselves. */
static const char *feeds_of(const writer *self, const rille_antenna *antenna, bool are_mixed) {
    if (*antenna->feeds && (are_mixed || code_at(self, 0) > 0)) return antenna->feeds;
    return code_at(self, 0) < -4 ? "XY" : "RL";
}

static void write_antenna(writer *self, int64_t row, rille_antenna antenna, const char *feeds) {
    if (isnan(antenna.position[0]))
        memset(antenna.position, 0, sizeof antenna.position);
    else if (!isnan(self->given->origin[0]))
        rille_uvfits_to_geocentric(self->given->origin, antenna.position);
    /* As bytes, since some readers keep the blanks with which text is padded. */
    fits_write_tblbytes(self->file, row, ANNAME, (LONGLONG)strlen(antenna.name),
                        (unsigned char *)antenna.name, &self->status);
    fits_write_col_dbl(self->file, STABXYZ, row, 1, 3, antenna.position, &self->status);
    fits_write_col_int(self->file, NOSTA, row, 1, 1, &antenna.number, &self->status);
    for (int k = 0; k < 2; k++) {
        char kind[] = {feeds[k], '\0'};
        double degrees = isnan(antenna.feed_angles[k]) ? 90 * (feeds[k] == 'Y')
                                                       : antenna.feed_angles[k] * ERFA_DR2D;
        fits_write_col_str(self->file, POLTYA + k, row, 1, 1, (char *[]){kind}, &self->status);
        fits_write_col_dbl(self->file, POLAA + k, row, 1, 1, &degrees, &self->status);
    }
    fits_write_col_int(self->file, MNTSTA, row, 1, 1, &antenna.mount, &self->status);
    fits_write_col_dbl(self->file, DIAMETER, row, 1, 1, &antenna.diameter, &self->status);
}

/* STAXOF is not written, and stays zero. */
static void write_antennas(writer *self) {
    const rille_antenna *first = self->given->antennas.items,
                        *end = first + self->given->antennas.count;
    int64_t longest = 8, count = 0;
    bool any_is_placed = false, has_linear = false, has_circular = false;
    for (const rille_antenna *antenna = first; antenna < end; antenna++) {
        longest = rille_larger(longest, (int64_t)strlen(antenna->name));
        any_is_placed |= !isnan(antenna->position[0]);
        has_linear |= self->has_rows[antenna->number] && antenna->feeds[0] == 'X';
        has_circular |= self->has_rows[antenna->number] && antenna->feeds[0] == 'R';
    }
    for (const rille_antenna *antenna = first; antenna < end; antenna++)
        count += is_listed(self, antenna, any_is_placed);
    char name_form[24];
    char *names[] = {"ANNAME", "STABXYZ", "NOSTA",  "POLTYA",   "POLTYB",
                     "POLAA",  "POLAB",   "MNTSTA", "DIAMETER", "STAXOF"};
    char *forms[] = {name_form, "3D", "1J", "1A", "1A", "1E", "1E", "1J", "1E", "1E"};
    snprintf(name_form, sizeof name_form, "%lldA", (long long)longest);
    fits_create_tbl(self->file, BINARY_TBL, count, RILLE_COUNT_OF(names), names, forms, NULL,
                    "AIPS AN", &self->status);
    write_array_keys(self);
    int64_t row = 0;
    for (const rille_antenna *antenna = first; antenna < end; antenna++)
        if (is_listed(self, antenna, any_is_placed))
            write_antenna(self, ++row, *antenna,
                          feeds_of(self, antenna, has_linear && has_circular));
}

/* Widths are float32, as the memo and CASA need them. The header has the first band's exactly. */
static void write_bands(writer *self) {
    const int64_t bands = self->channels / self->band_channels;
    const double *frequency = reals(self->host.vis.frequency);
    char forms[3][24], *names[] = {"FRQSEL", "IF FREQ", "CH WIDTH", "TOTAL BANDWIDTH", "SIDEBAND"};
    for (int k = 0; k < 3; k++)
        snprintf(forms[k], sizeof forms[k], "%lld%c", (long long)bands, "DEJ"[k]);
    fits_create_tbl(self->file, BINARY_TBL, 1, RILLE_COUNT_OF(names), names,
                    (char *[]){"1J", forms[0], forms[1], forms[1], forms[2]}, NULL, "AIPS FQ",
                    &self->status);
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

void rille_uvfits_write_tables(writer *self) {
    write_antennas(self);
    if (self->band_channels < self->channels) write_bands(self);
}
