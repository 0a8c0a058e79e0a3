/* The text files of antenna positions and gains that go with correlation matrices. */
#include "core/array.h"
#include "io/form.h"
#include "rille/radio.h"
#include <stdio.h>

enum { MOST_ANTENNAS = 16384 };

static rille_status read_rows(const char *path, const rille_form *form, rille_form_file *file,
                              rille_error *err) {
    RILLE_TRY(rille_form_read(path, form, file, err));
    if (file->sheet.row_count <= MOST_ANTENNAS) return RILLE_OK;
    return RILLE_INVALID(err, "line %d: there are at most %d antennas",
                         file->sheet.rows[MOST_ANTENNAS].line, MOST_ANTENNAS);
}

/* What takes two fields to their usual unit. A unit that only prose mentions is not applied. */
static rille_status find_factor(const rille_form_file *file, int first, int second, double *factor,
                                rille_error *err) {
    const rille_form_unit *unit;
    bool is_prose;
    RILLE_TRY(rille_form_unit_of(file, first, second, &unit, &is_prose, err));
    *factor = unit ? unit->factor : 1;
    if (!is_prose || *factor == 1) return RILLE_OK;
    const rille_phrase name = rille_form_unit_name(unit);
    const rille_phrase usual = rille_form_unit_name(file->form->fields[first].units);
    if (isnan(*factor))
        return RILLE_INVALID(err,
                             "the text above its rows speaks of %s; convert the values, and head "
                             "them as in '%s (%s)'",
                             name.text, file->form->fields[first].name, usual.text);
    return RILLE_INVALID(err,
                         "the text above its rows speaks of %s; give each column's unit in a "
                         "heading, as in '%s (%s)'",
                         name.text, file->form->fields[first].name, name.text);
}

/* The row's place by its index, which must number the rows from 0 with no gap or repeat. */
static rille_status place_row(const rille_form_file *file, int64_t row, int field, bool *taken,
                              int64_t *place, rille_error *err) {
    const long long line = file->sheet.rows[row].line, count = file->sheet.row_count;
    double index = (double)row;
    if (file->place[field] >= 0) RILLE_TRY(rille_form_number(file, row, field, &index, err));
    if (!(index >= 0 && index < (double)count && index == floor(index)))
        return RILLE_INVALID(err,
                             "line %lld: the index is %g, but %lld antennas are numbered 0 to %lld",
                             line, index, count, count - 1);
    *place = (int64_t)index;
    if (taken[*place]) return RILLE_INVALID(err, "line %lld: index %g is given twice", line, index);
    taken[*place] = true;
    return RILLE_OK;
}

enum { NAME, EAST, NORTH, HEIGHT, INDEX };

static const rille_form_unit lengths[] = {{"|m|metre|metres|meter|meters|", 1},
                                          {"|km|kilometre|kilometres|kilometer|kilometers|", 1e3},
                                          {"|cm|centimetres|centimeters|", 1e-2},
                                          {"|mm|millimetres|millimeters|", 1e-3},
                                          {"|ft|feet|foot|", 0.3048},
                                          {"|miles|", 1609.344},
                                          {"|wavelengths|lambda|", NAN},
                                          {"|ns|nanoseconds|", NAN},
                                          {NULL}};

static const rille_form antenna_form = {
    {{"name", "|name|ant|antenna|antname|antennaname|station|stationname|tile|tilename|label|"},
     {"east", "|east|e|easting|x|", lengths},
     {"north", "|north|n|northing|y|", lengths},
     {"height", "|height|h|u|up|z|alt|altitude|elevation|", lengths},
     {"index", "|index|idx|"}},
    .required = 4,
    .ordered = 5,
    .is_keyed = true,
    .foreign = "|lat|latitude|lon|long|longitude|",
    .cure = "the columns name, east, north and height, in metres from a point of the site"};

/* x, y and z are also the names of coordinates from the Earth's centre. A northing on a map may be
 * as large, but its heading says so. */
static rille_status check_position(const rille_form_file *file, const double *position, int line,
                                   rille_error *err) {
    const double distance = hypot(hypot(position[0], position[1]), position[2]);
    if (!isfinite(distance)) return RILLE_INVALID(err, "line %d: the position is not finite", line);
    if (distance < 6.3e6 || distance > 6.4e6 || fabs(position[2]) < 1e4) return RILLE_OK;
    return RILLE_INVALID(err, "line %d: the position is from the Earth's centre; the file needs %s",
                         line, file->form->cure);
}

static rille_status read_antenna(const rille_form_file *file, int64_t row, const double *factors,
                                 rille_antenna *antenna, rille_error *err) {
    const int line = file->sheet.rows[row].line;
    const char *name = rille_sheet_unguard(&file->sheet, rille_form_cell(file, row, NAME));
    if (snprintf(antenna->name, sizeof antenna->name, "%s", name) >= (int)sizeof antenna->name)
        return RILLE_INVALID(err, "line %d: a name has at most %d bytes", line,
                             (int)sizeof antenna->name - 1);
    for (int axis = 0; axis < 3; axis++) {
        RILLE_TRY(rille_form_number(file, row, EAST + axis, &antenna->position[axis], err));
        antenna->position[axis] *= factors[axis / 2];
    }
    return check_position(file, antenna->position, line, err);
}

static rille_status read_antennas(const char *path, rille_antenna_list *antennas,
                                  rille_error *err) {
    RILLE_LOCAL_FORM(file);
    RILLE_SCRATCH bool *taken = NULL;
    double factors[2]; /* along the ground, and up */
    RILLE_TRY(read_rows(path, &antenna_form, &file, err));
    RILLE_TRY(find_factor(&file, EAST, NORTH, &factors[0], err));
    RILLE_TRY(find_factor(&file, file.unit[HEIGHT] ? HEIGHT : EAST, HEIGHT, &factors[1], err));
    const int64_t count = file.sheet.row_count;
    RILLE_TRY(RILLE_ALLOCATE(count, &taken, err));
    RILLE_TRY(RILLE_GROW(count, &antennas->items, &antennas->capacity, err));
    for (int64_t row = 0, place; row < count; row++) {
        RILLE_TRY(place_row(&file, row, INDEX, taken, &place, err));
        antennas->items[place] = (rille_antenna){.number = (int)place, .position = {0}, {NAN, NAN}};
        RILLE_TRY(read_antenna(&file, row, factors, &antennas->items[place], err));
    }
    antennas->count = count;
    return RILLE_OK;
}

rille_status rille_antennas_read(const char *path, rille_antenna_list *antennas, rille_error *err) {
    return rille_error_about(path, read_antennas(path, antennas, err), err);
}

enum { GAIN_INDEX, AMPLITUDE_X, PHASE_X, AMPLITUDE_Y, PHASE_Y };

/* Decibels may be of power or of voltage, so they have no factor. */
static const rille_form_unit ratios[] = {{"|linear|", 1}, {"|db|decibels|", NAN}, {NULL}};

static const rille_form gain_form = {
    {{"index", "|index|idx|ant|antenna|antennaindex|"},
     {"ampX", "|ampx|ampxx|amplitudex|amplitudexx|xamp|xxamp|gainx|", ratios},
     {"phaseX", "|phasex|phasexx|phx|phax|xphase|xxphase|", rille_form_angles},
     {"ampY", "|ampy|ampyy|amplitudey|amplitudeyy|yamp|yyamp|gainy|", ratios},
     {"phaseY", "|phasey|phaseyy|phy|phay|yphase|yyphase|", rille_form_angles}},
    .required = 5,
    .ordered = 5,
    .is_keyed = true,
    .is_open_ended = true,
    .foreign = "|re|im|real|imag|imaginary|rex|imx|realx|imagx|",
    .cure = "the columns index, ampX, phaseX, ampY and phaseY"};

static rille_status read_gain(const rille_form_file *file, int64_t row, int amplitude_field,
                              double to_degrees, rille_complex128 *gain, rille_error *err) {
    double amplitude, phase;
    RILLE_TRY(rille_form_number(file, row, amplitude_field, &amplitude, err));
    RILLE_TRY(rille_form_number(file, row, amplitude_field + 1, &phase, err));
    const double angle = phase * to_degrees * RILLE_PI / 180;
    *gain = (rille_complex128){amplitude * cos(angle), amplitude * sin(angle)};
    return RILLE_OK;
}

static rille_status read_gains(const char *path, rille_array **out, rille_error *err) {
    RILLE_LOCAL_FORM(file);
    RILLE_SCRATCH bool *taken = NULL;
    RILLE_OWNED rille_array *gains = NULL;
    double to_degrees;
    RILLE_TRY(read_rows(path, &gain_form, &file, err));
    RILLE_TRY(find_factor(&file, PHASE_X, PHASE_Y, &to_degrees, err));
    RILLE_TRY(find_factor(&file, AMPLITUDE_X, AMPLITUDE_Y, &(double){0}, err));
    const int64_t count = file.sheet.row_count;
    RILLE_TRY(RILLE_ALLOCATE(count, &taken, err));
    RILLE_TRY(rille_array_create_host(RILLE_COMPLEX128, RILLE_SHAPE(count, 2), &gains, err));
    for (int64_t row = 0, place; row < count; row++) {
        RILLE_TRY(place_row(&file, row, GAIN_INDEX, taken, &place, err));
        rille_complex128 *pair = (rille_complex128 *)gains->data + 2 * place;
        RILLE_TRY(read_gain(&file, row, AMPLITUDE_X, to_degrees, &pair[0], err));
        RILLE_TRY(read_gain(&file, row, AMPLITUDE_Y, to_degrees, &pair[1], err));
    }
    return rille_array_give(&gains, out);
}

rille_status rille_gains_read_text(const char *path, rille_array **out, rille_error *err) {
    return rille_error_about(path, read_gains(path, out, err), err);
}
