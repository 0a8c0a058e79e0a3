/* What a row of a sky model means. Each column is taken as DP3 takes it, or refused. */
#include "radio/files/sky_format.h"
#include "radio/predict.h"
#include <string.h>

static const char *const *const names = rille_sky_column_names;

/* An empty field leaves the value as it is. */
static rille_status read_number(const rille_sky_row *row, int column, double *value,
                                rille_error *err) {
    return rille_error_about(names[column], rille_sky_number(row->text[column], value, err), err);
}

static rille_status read_truth(const rille_sky_row *row, int column, bool *value,
                               rille_error *err) {
    return rille_error_about(names[column], rille_sky_truth(row->text[column], value, err), err);
}

/* From the columns of hours or degrees, minutes and seconds, which start at `first`. DP3 takes the
 * sign from a first part that is not 0, and else adds the others with their own. A sign anywhere
 * else would put the source in one place for DP3 and in another for its reader. */
static rille_status read_parts(const rille_sky_row *row, int first, bool is_declination,
                               double *radians, rille_error *err) {
    const bool is_hours = *row->text[first + RILLE_SKY_HOURS];
    const int lead = first + (is_hours ? RILLE_SKY_HOURS : RILLE_SKY_DEGREES);
    double whole = NAN, minutes = 0, seconds = 0;
    RILLE_TRY(read_number(row, lead, &whole, err));
    RILLE_TRY(read_number(row, first + RILLE_SKY_MINUTES, &minutes, err));
    RILLE_TRY(read_number(row, first + RILLE_SKY_SECONDS, &seconds, err));
    if (isnan(whole)) return RILLE_OK;
    const bool has_minus = minutes < 0 || seconds<0, has_plus = minutes> 0 || seconds > 0;
    if (whole != 0 ? has_minus : has_plus && (has_minus || signbit(whole)))
        return RILLE_INVALID(
            err,
            "the sign of %s is ambiguous; write -2, 30, 10, but 0, -30, -10 within "
            "one unit below zero",
            names[lead]);
    const double size = fabs(whole) + minutes / 60 + seconds / 3600;
    const double degrees = (whole < 0 ? -size : size) * (is_hours ? 15 : 1);
    if (fabs(minutes) > 60 || fabs(seconds) > 60 || !rille_sky_is_in_range(degrees, is_declination))
        return RILLE_INVALID(err, "%s with its minutes and seconds is out of range", names[lead]);
    *radians = degrees * RILLE_PI / 180;
    return RILLE_OK;
}

static rille_status read_coordinate(const rille_sky_row *row, int whole, int parts, double *radians,
                                    rille_error *err) {
    const bool is_declination = whole == RILLE_COLUMN_DEC;
    *radians = NAN;
    if (!*row->text[whole]) return read_parts(row, parts, is_declination, radians, err);
    return rille_error_about(names[whole],
                             rille_sky_angle(row->text[whole], is_declination, radians, err), err);
}

/* ICRS is J2000 to within 0.03 arcseconds, and is taken so for a phase centre too. */
rille_status rille_sky_row_position(const rille_sky_row *row, double *ra, double *dec,
                                    rille_error *err) {
    const char *frame = row->text[RILLE_COLUMN_FRAME];
    if (*frame && strcasecmp(frame, "J2000") != 0 && strcasecmp(frame, "ICRS") != 0)
        return RILLE_INVALID(err, "RefType is '%.40s'; convert the positions to J2000", frame);
    RILLE_TRY(read_coordinate(row, RILLE_COLUMN_RA, RILLE_COLUMN_RA_H, ra, err));
    return read_coordinate(row, RILLE_COLUMN_DEC, RILLE_COLUMN_DEC_H, dec, err);
}

static rille_status read_shape(const rille_sky_format *format, const rille_sky_row *row,
                               rille_component *to, rille_error *err) {
    const char *type = row->text[RILLE_COLUMN_TYPE];
    const bool is_gaussian = strcasecmp(type, "GAUSSIAN") == 0;
    if (!is_gaussian && *type && strcasecmp(type, "POINT") != 0)
        return RILLE_INVALID(err, "Type is POINT or GAUSSIAN, not '%.40s'", type);
    if (is_gaussian && !format->has[RILLE_COLUMN_MAJOR])
        return RILLE_INVALID(err, "a GAUSSIAN needs the column MajorAxis");
    double major = 1, minor = 1, orientation = 1; /* the format's own defaults */
    RILLE_TRY(read_number(row, RILLE_COLUMN_MAJOR, &major, err));
    RILLE_TRY(read_number(row, RILLE_COLUMN_MINOR, &minor, err));
    RILLE_TRY(read_number(row, RILLE_COLUMN_ORIENTATION, &orientation, err));
    to->major = major * (is_gaussian * RILLE_PI / 648000);
    to->minor = minor * (is_gaussian * RILLE_PI / 648000);
    to->orientation = orientation * (is_gaussian * RILLE_PI / 180);
    return read_truth(row, RILLE_COLUMN_ABSOLUTE, &to->absolute, err);
}

static rille_status read_spectrum(const rille_sky_row *row, rille_component *to, rille_error *err) {
    bool is_logarithmic = true;
    for (int stokes = 0; stokes < RILLE_STOKES; stokes++)
        RILLE_TRY(read_number(row, RILLE_COLUMN_I + stokes, &to->flux[stokes], err));
    RILLE_TRY(read_number(row, RILLE_COLUMN_FREQUENCY, &to->reference_frequency, err));
    RILLE_TRY(rille_error_about(names[RILLE_COLUMN_TERMS],
                                rille_sky_terms(row->text[RILLE_COLUMN_TERMS], to, err), err));
    RILLE_TRY(read_truth(row, RILLE_COLUMN_LOGARITHMIC, &is_logarithmic, err));
    to->polynomial = !is_logarithmic;
    if (to->term_count > 0 && !(to->reference_frequency > 0))
        return RILLE_INVALID(err, "a SpectralIndex needs a ReferenceFrequency above 0");
    return RILLE_OK;
}

/* Turns Q and U at a wavelength into a fraction of I and the angle at a wavelength of 0. A
 * wavelength of NaN stands for that of the reference frequency. */
static rille_status derotate(rille_component *to, double wavelength, rille_error *err) {
    double intensity = to->flux[0];
    if (isnan(wavelength) && !(to->reference_frequency > 0))
        return RILLE_INVALID(err, "a RotationMeasure with Q and U needs a ReferenceWavelength or a "
                                  "ReferenceFrequency");
    if (isnan(wavelength)) {
        wavelength = RILLE_LIGHT_SPEED / to->reference_frequency;
    } else if (to->term_count > 0) {
        /* DP3 finds I there as if the polynomial's terms were logarithmic ones. */
        if (to->polynomial || wavelength == 0)
            return RILLE_INVALID(err,
                                 "a ReferenceWavelength goes with a spectrum only if it is above "
                                 "0 and LogarithmicSI is true; give Q and U at the "
                                 "ReferenceFrequency instead");
        intensity = rille_component_intensity(to, RILLE_LIGHT_SPEED / wavelength);
    }
    to->polarised_fraction = hypot(to->flux[1], to->flux[2]) / intensity;
    to->polarisation_angle =
        atan2(to->flux[2], to->flux[1]) / 2 - to->rotation_measure * wavelength * wavelength;
    to->flux[1] = to->flux[2] = 0;
    if (isfinite(to->polarised_fraction) && isfinite(to->polarisation_angle)) return RILLE_OK;
    return RILLE_INVALID(err,
                         "with a RotationMeasure, Q and U are fractions of I, which cannot be 0");
}

/* Q and U are flat, unless the row has a RotationMeasure. Even one of 0 makes them follow I. */
static rille_status read_polarisation(const rille_sky_row *row, rille_component *to,
                                      rille_error *err) {
    double wavelength = NAN;
    RILLE_TRY(read_number(row, RILLE_COLUMN_MEASURE, &to->rotation_measure, err));
    RILLE_TRY(read_number(row, RILLE_COLUMN_ANGLE, &to->polarisation_angle, err));
    RILLE_TRY(read_number(row, RILLE_COLUMN_FRACTION, &to->polarised_fraction, err));
    RILLE_TRY(read_number(row, RILLE_COLUMN_WAVELENGTH, &wavelength, err));
    const bool has_stokes = to->flux[1] != 0 || to->flux[2] != 0;
    if (wavelength < 0) return RILLE_INVALID(err, "a ReferenceWavelength cannot be negative");
    if (has_stokes && (to->polarised_fraction != 0 || to->polarisation_angle != 0))
        return RILLE_INVALID(err,
                             "give Q and U, or PolarizedFraction and PolarizationAngle, not both");
    if (to->polarised_fraction != 0 && wavelength > 0)
        return RILLE_INVALID(err, "a PolarizationAngle is that at a wavelength of 0; with a "
                                  "ReferenceWavelength, give Q and U");
    const bool varies =
        to->rotation_measure != 0 || (*row->text[RILLE_COLUMN_MEASURE] && to->term_count > 0);
    return has_stokes && varies ? derotate(to, wavelength, err) : RILLE_OK;
}

rille_status rille_sky_row_component(const rille_sky_format *format, const rille_sky_row *row,
                                     rille_component *component, rille_error *err) {
    RILLE_TRY(read_shape(format, row, component, err));
    RILLE_TRY(rille_sky_row_position(row, &component->ra, &component->dec, err));
    const char *missing = isnan(component->ra)          ? "Ra"
                          : isnan(component->dec)       ? "Dec"
                          : !*row->text[RILLE_COLUMN_I] ? "I"
                                                        : NULL;
    if (missing)
        return RILLE_INVALID(err, "'%.60s' has no %s", row->text[RILLE_COLUMN_NAME], missing);
    RILLE_TRY(read_spectrum(row, component, err));
    return read_polarisation(row, component, err);
}
