/* The keywords that say what a file's directions, frequencies, times and data mean. */
#include "radio/files/uvfits.h"
#include <stdlib.h>
#include <string.h>

static double read_equinox(fitsfile *file) {
    rille_fits_word word = rille_fits_text(file, "EQUINOX", 0);
    if (!*word.text) word = rille_fits_text(file, "EPOCH", 0);
    char *exponent = strpbrk(word.text, "Dd");
    if (exponent) *exponent = 'E';
    return strtod(word.text + strspn(word.text, "JB"), NULL);
}

/* Some writers put nonsense in the equinox. Their coordinates are J2000. In any other frame, such
 * as the apparent one that an equinox of -1 stands for, the centre counts as unknown. */
static void choose_frame(const char *system, double equinox, rille_observation *observation) {
    const bool believed = equinox >= 1900 && equinox <= 2100,
               icrs = strcasecmp(system, "ICRS") == 0, fk5 = strcasecmp(system, "FK5") == 0,
               fk4 = strcasecmp(system, "FK4") == 0 || (!*system && believed && equinox < 1984);
    observation->equinox = believed && !icrs ? equinox : fk4 ? 1950 : 2000;
    snprintf(observation->frame, sizeof observation->frame, "%s",
             icrs  ? "ICRS"
             : fk4 ? "FK4"
                   : "FK5");
    if (equinox == -1 || (*system && !icrs && !fk4 && !fk5)) observation->ra = NAN;
}

/* A PO table lists the positions of planets, and SU gives a slower motion in degrees a day. */
static bool is_moving(fitsfile *file, int source) {
    const int64_t row = rille_uvfits_find_source(file, source);
    if (row >= 0 && hypot(rille_fits_cell(file, "PMRA", row, 0, 0),
                          rille_fits_cell(file, "PMDEC", row, 0, 0)) > 1e-4)
        return true;
    const bool has_planets = rille_uvfits_find_table(file, "AIPS PO", 2);
    for (int64_t k = 0; has_planets && k < rille_uvfits_table_rows(file); k++)
        if (source == 0 || rille_fits_cell(file, "SOURCE_ID", k, 0, 0) == source) return true;
    return false;
}

static void read_centre(fitsfile *file, const rille_uvfits_layout *layout, int source,
                        rille_observation *observation) {
    const rille_fits_word system = rille_fits_text(file, "RADESYS", 0);
    double ra = layout->axes[UVFITS_RA].value, dec = layout->axes[UVFITS_DEC].value,
           equinox = read_equinox(file), rest = rille_fits_number(file, "RESTFREQ", 0, 0);
    const int64_t row = rille_uvfits_find_source(file, source);
    if (row >= 0) {
        ra = rille_fits_cell(file, "RAEPO", row, 0, ra);
        dec = rille_fits_cell(file, "DECEPO", row, 0, dec);
        equinox = rille_fits_cell(file, "EPOCH", row, 0, equinox);
        if (!(rest > 0)) rest = rille_fits_cell(file, "RESTFREQ", row, 0, 0);
    }
    observation->ra = ra * RILLE_PI / 180;
    observation->dec = dec * RILLE_PI / 180;
    observation->rest_frequency = rest > 0 && isfinite(rest) ? rest : 0;
    choose_frame(system.text, equinox, observation);
    observation->is_moving = is_moving(file, source);
}

/* By FITS's name, and then by those that older writers put after FREQ-, or that CASA uses. */
static const char *const spectral_frames[][3] = {
    {"LSRK", "LSR", "LSRK"},          {"BARYCENT", "HEL", "BARY"},
    {"TOPOCENT", "OBS", "TOPO"},      {"LSRD", "LSD", "LSRD"},
    {"GEOCENTR", "GEO", "GEO"},       {"SOURCE", "SOU", "REST"},
    {"GALACTOC", "GAL", "GALACTO"},   {"HELIOCEN", "HELIO", "HELIO"},
    {"LOCALGRP", "LGROUP", "LGROUP"}, {"CMBDIPOL", "CMB", "CMB"}};
enum { VELREF_FRAMES = 7 }; /* VELREF numbers the first of those from 1, plus 256 */

bool rille_uvfits_is_casa(const char *writer) {
    return strcasestr(writer, "casa") || strstr(writer, "AIPS++");
}

/* To AIPS and Miriad, VELREF is the frame of velocities alone, and frequencies are as observed. */
static rille_status read_spectral_frame(fitsfile *file, const rille_uvfits_layout *layout,
                                        rille_observation *observation, rille_error *err) {
    const rille_fits_word system = rille_fits_text(file, "SPECSYS", 0),
                          axis = rille_fits_text(file, "CTYPE", layout->frequency_axis),
                          writer = rille_fits_text(file, "ORIGIN", 0);
    const double code = fmod(rille_fits_number(file, "VELREF", 0, 0), 256);
    const char *suffix = axis.text + strlen("FREQ"),
               *name = *system.text ? system.text : suffix + strspn(suffix, "- ");
    if (!*name && rille_uvfits_is_casa(writer.text) && code >= 1 && code <= VELREF_FRAMES)
        name = spectral_frames[(int)code - 1][0];
    if (!*name || strcasecmp(name, "Undefined") == 0) return RILLE_OK;
    for (int k = 0; k < 3 * RILLE_COUNT_OF(spectral_frames); k++) {
        if (strcasecmp(name, spectral_frames[k / 3][k % 3]) != 0) continue;
        snprintf(observation->spectral_frame, sizeof observation->spectral_frame, "%s",
                 spectral_frames[k / 3][0]);
        return RILLE_OK;
    }
    return RILLE_INVALID(err, "its frequencies are in the frame %s, which is not known", name);
}

/* The memo's keyword is TIMESYS, and AIPS itself writes TIMSYS. */
static rille_status read_time_scale(fitsfile *file, double time, rille_observation *observation,
                                    rille_error *err) {
    rille_fits_word scale = rille_fits_text(file, "TIMESYS", 0);
    const bool has_antennas = rille_uvfits_find_table(file, "AIPS AN", 2);
    for (int k = 0; k < 2 && has_antennas; k++) {
        const rille_fits_word word = rille_fits_text(file, k ? "TIMSYS" : "TIMESYS", 0);
        if (*word.text) scale = word;
    }
    return rille_time_offset(*scale.text ? scale.text : "UTC", time, &observation->time_offset,
                             err);
}

/* The memo has no CUNIT, and its tables are in hertz whatever a writer says of the axis. */
static rille_status check_frequency_unit(fitsfile *file, int axis, rille_error *err) {
    const rille_fits_word unit = rille_fits_text(file, "CUNIT", axis);
    if (!*unit.text || strcasecmp(unit.text, "Hz") == 0) return RILLE_OK;
    return RILLE_INVALID(err, "its frequencies are in %s, but UVFITS has them in Hz", unit.text);
}

rille_status rille_uvfits_describe(fitsfile *file, const rille_uvfits_layout *layout,
                                   const rille_uvfits_row *row, rille_observation *observation,
                                   rille_error *err) {
    snprintf(observation->object, sizeof observation->object, "%s",
             rille_uvfits_source_name(file, row->source).text);
    fits_movabs_hdu(file, 1, NULL, &(int){0});
    snprintf(observation->telescope, sizeof observation->telescope, "%s",
             rille_fits_text(file, "TELESCOP", 0).text);
    snprintf(observation->unit, sizeof observation->unit, "%s",
             rille_fits_text(file, "BUNIT", 0).text);
    RILLE_TRY(check_frequency_unit(file, layout->frequency_axis, err));
    RILLE_TRY(read_spectral_frame(file, layout, observation, err));
    RILLE_TRY(read_time_scale(file, row->time, observation, err));
    fits_movabs_hdu(file, 1, NULL, &(int){0});
    read_centre(file, layout, row->source, observation);
    return RILLE_OK;
}
