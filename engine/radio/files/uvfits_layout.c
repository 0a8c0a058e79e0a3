/* What the primary header says about a row, and reading a row's parameters by it. */
#include "radio/files/uvfits.h"
#include <string.h>

#define MJD_ZERO 2400000.5

static const char *const parameter_names[UVFITS_MEANINGS] = {
    "UU",       "VV",     "WW",      "DATE",   "BASELINE", "ANTENNA1", "ANTENNA2",
    "SUBARRAY", "SOURCE", "FREQSEL", "INTTIM", "WEIGHT",   "SCALE"};
static const char *const axis_names[UVFITS_AXES] = {"COMPLEX", "STOKES", "FREQ", "IF", "RA", "DEC"};

/* Writers add a projection after a dash, and some call the second date _DATE. */
static int find_name(const char *const *names, int count, const char *text) {
    text += *text == '_';
    const size_t length = strcspn(text, "- ");
    for (int k = 0; k < count; k++)
        if (strlen(names[k]) == length && strncasecmp(names[k], text, length) == 0) return k;
    return -1;
}

static rille_status read_parameters(fitsfile *file, rille_uvfits_layout *layout, rille_error *err) {
    for (int k = 0; k < layout->parameter_count; k++) {
        const rille_fits_word type = rille_fits_text(file, "PTYPE", k + 1);
        const int meaning = layout->meaning[k] =
            find_name(parameter_names, UVFITS_MEANINGS, type.text);
        if (meaning < 0) continue;
        if (strcasestr(type.text, "NCP"))
            return RILLE_INVALID(
                err, "its baselines are in the NCP projection (%s); only SIN is read", type.text);
        layout->scale[k] = rille_fits_number(file, "PSCAL", k + 1, 1);
        layout->zero[meaning] += rille_fits_number(file, "PZERO", k + 1, 0);
        layout->present[meaning] = true;
    }
    const bool by_antenna = layout->present[UVFITS_ANTENNA1] && layout->present[UVFITS_ANTENNA2];
    for (int meaning = 0; meaning <= (by_antenna ? UVFITS_DATE : UVFITS_BASELINE); meaning++)
        if (!layout->present[meaning])
            return RILLE_INVALID(err, "its rows have no %s parameter", parameter_names[meaning]);
    return RILLE_OK;
}

static rille_status check_axes(const rille_uvfits_axis *axes, rille_error *err) {
    for (int kind = UVFITS_COMPLEX; kind <= UVFITS_FREQ; kind++)
        if (axes[kind].stride == 0)
            return RILLE_INVALID(err, "it has no %s axis", axis_names[kind]);
    if (axes[UVFITS_COMPLEX].length < 2 || axes[UVFITS_COMPLEX].length > 3)
        return RILLE_INVALID(err, "its COMPLEX axis has length %lld, not 2 or 3",
                             (long long)axes[UVFITS_COMPLEX].length);
    if (axes[UVFITS_STOKES].length > RILLE_RADIO_MAX_PRODUCTS)
        return RILLE_INVALID(err, "it has more than %d products", RILLE_RADIO_MAX_PRODUCTS);
    return RILLE_OK;
}

static rille_status read_axes(fitsfile *file, int rank, const LONGLONG *lengths,
                              rille_uvfits_layout *layout, rille_error *err) {
    for (int kind = 0; kind < UVFITS_AXES; kind++)
        layout->axes[kind] = (rille_uvfits_axis){1, 0, NAN, 1, 1};
    layout->row_length = 1;
    for (int n = 2; n <= rank; n++) {
        const rille_fits_word type = rille_fits_text(file, "CTYPE", n);
        const int kind = find_name(axis_names, UVFITS_AXES, type.text);
        const double length = (double)lengths[n - 1];
        if (length < 1 ||
            (length > 1 && (kind < 0 || kind > UVFITS_IF || layout->axes[kind].stride != 0)))
            return RILLE_INVALID(err, "axis %d ('%s') has length %.0f, which UVFITS does not allow",
                                 n, type.text, length);
        RILLE_TRY(rille_fits_check_length(file, length * (double)layout->row_length, err));
        if (kind == UVFITS_FREQ) layout->frequency_axis = n;
        if (kind >= 0 && layout->axes[kind].stride == 0)
            layout->axes[kind] = (rille_uvfits_axis){
                (int64_t)length, layout->row_length, rille_fits_number(file, "CRVAL", n, NAN),
                rille_fits_number(file, "CRPIX", n, 1), rille_fits_number(file, "CDELT", n, 1)};
        layout->row_length *= (int64_t)length;
    }
    return check_axes(layout->axes, err);
}

rille_status rille_uvfits_read_layout(fitsfile *file, rille_uvfits_layout *layout,
                                      rille_error *err) {
    /* Looking keys up could find a second card of the name, and not the one that cfitsio uses. */
    LONGLONG lengths[RILLE_FITS_AXES] = {-1};
    long groups = 0, per_group = 0;
    int bitpix, rank, status = 0;
    fits_read_imghdrll(file, RILLE_FITS_AXES, &(int){0}, &bitpix, &rank, lengths, &per_group,
                       &groups, &(int){0}, &status);
    RILLE_TRY(rille_fits_check(status, err));
    if (rille_fits_text(file, "GROUPS", 0).text[0] != 'T' || lengths[0] != 0)
        return RILLE_INVALID(
            err,
            "it is FITS but not UVFITS, since it has no random groups; rille.load reads images");
    const double rows = (double)groups, parameters = (double)per_group;
    if (rows < 1) return RILLE_INVALID(err, "it has no rows");
    if (parameters < 0 || parameters > RILLE_UVFITS_PARAMETERS)
        return RILLE_INVALID(err, "a row has at most %d parameters, not %.0f",
                             RILLE_UVFITS_PARAMETERS, parameters);
    *layout = (rille_uvfits_layout){bitpix, (int)parameters};
    RILLE_TRY(read_parameters(file, layout, err));
    RILLE_TRY(read_axes(file, rank, lengths, layout, err));
    RILLE_TRY(rille_fits_check_length(
        file, rows * (parameters + (double)layout->row_length) * abs(layout->bitpix) / 8, err));
    layout->rows = (int64_t)rows;
    return RILLE_OK;
}

/* -1 for what cannot be a label. */
static int label(double value) { return value > -0.5 && value < 0x1p30 ? (int)(value + 0.5) : -1; }

static void decode_antennas(const rille_uvfits_layout *layout, const double *values,
                            rille_uvfits_row *row) {
    const double code = values[UVFITS_BASELINE];
    const int whole = label(floor(code)), wide = whole > 65535;
    row->antennas[0] = wide ? (whole - 65536) / 2048 : whole / 256;
    row->antennas[1] = wide ? (whole - 65536) % 2048 : whole % 256;
    row->subarray = label(100 * (code - floor(code))) + 1;
    if (layout->present[UVFITS_ANTENNA1] && layout->present[UVFITS_ANTENNA2]) {
        row->antennas[0] = label(values[UVFITS_ANTENNA1]);
        row->antennas[1] = label(values[UVFITS_ANTENNA2]);
    }
    if (layout->present[UVFITS_SUBARRAY]) row->subarray = label(values[UVFITS_SUBARRAY]);
    if (row->subarray < 1) row->subarray = 1;
}

rille_status rille_uvfits_read_row(fitsfile *file, const rille_uvfits_layout *layout, int64_t group,
                                   rille_uvfits_row *row, rille_error *err) {
    double stored[RILLE_UVFITS_PARAMETERS], values[UVFITS_MEANINGS];
    int status = 0;
    RILLE_TRY(rille_fits_check(
        fits_read_grppar_dbl(file, group + 1, 1, layout->parameter_count, stored, &status), err));
    memcpy(values, layout->zero, sizeof values);
    values[UVFITS_DATE] -= MJD_ZERO; /* first, so that the fraction of the day keeps its digits */
    for (int k = 0; k < layout->parameter_count; k++)
        if (layout->meaning[k] >= 0) values[layout->meaning[k]] += stored[k] * layout->scale[k];
    *row = (rille_uvfits_row){group,
                              .time = values[UVFITS_DATE] * 86400,
                              .exposure = values[UVFITS_EXPOSURE],
                              .weight = layout->present[UVFITS_WEIGHT] ? values[UVFITS_WEIGHT] : 1,
                              .scale = layout->present[UVFITS_SCALE] ? values[UVFITS_SCALE] : 1,
                              .source = label(values[UVFITS_SOURCE]),
                              .setup = label(values[UVFITS_SETUP])};
    for (int axis = 0; axis < 3; axis++)
        row->uvw[axis] = values[UVFITS_U + axis] * RILLE_LIGHT_SPEED;
    decode_antennas(layout, values, row);
    for (int k = 0; k < 2; k++)
        if (row->antennas[k] < 0 || row->antennas[k] >= RILLE_UVFITS_ANTENNAS ||
            row->subarray > RILLE_UVFITS_SUBARRAYS)
            return RILLE_INVALID(
                err, "row %lld: antenna numbers run from 0 to %d, and subarrays to %d",
                (long long)group + 1, RILLE_UVFITS_ANTENNAS - 1, RILLE_UVFITS_SUBARRAYS);
    return RILLE_OK;
}
