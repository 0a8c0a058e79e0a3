/* The header of a sky model, which makesourcedb calls its format: the columns, and their defaults.
 */
#ifndef RILLE_RADIO_SKY_FORMAT_H
#define RILLE_RADIO_SKY_FORMAT_H

#include "radio/files/sky_fields.h"

/* Each column's constant, and its name in a header. Up to Orientation, these are also the columns
 * of a file that has no header. A coordinate's parts are hours, degrees, minutes and seconds. */
#define RILLE_SKY_COLUMNS(X)                                                                       \
    X(NAME, "Name")                                                                                \
    X(TYPE, "Type")                                                                                \
    X(RA, "Ra")                                                                                    \
    X(DEC, "Dec")                                                                                  \
    X(I, "I")                                                                                      \
    X(Q, "Q")                                                                                      \
    X(U, "U")                                                                                      \
    X(V, "V")                                                                                      \
    X(MAJOR, "MajorAxis")                                                                          \
    X(MINOR, "MinorAxis")                                                                          \
    X(ORIENTATION, "Orientation")                                                                  \
    X(PATCH, "Patch")                                                                              \
    X(FREQUENCY, "ReferenceFrequency")                                                             \
    X(TERMS, "SpectralIndex")                                                                      \
    X(LOGARITHMIC, "LogarithmicSI")                                                                \
    X(ABSOLUTE, "OrientationIsAbsolute")                                                           \
    X(MEASURE, "RotationMeasure")                                                                  \
    X(ANGLE, "PolarizationAngle")                                                                  \
    X(FRACTION, "PolarizedFraction")                                                               \
    X(WAVELENGTH, "ReferenceWavelength")                                                           \
    X(FRAME, "RefType")                                                                            \
    X(RA_H, "Rah")                                                                                 \
    X(RA_D, "Rad")                                                                                 \
    X(RA_M, "Ram")                                                                                 \
    X(RA_S, "Ras")                                                                                 \
    X(DEC_H, "Dech")                                                                               \
    X(DEC_D, "Decd")                                                                               \
    X(DEC_M, "Decm")                                                                               \
    X(DEC_S, "Decs")

#define RILLE_SKY_CONSTANT(constant, name) RILLE_COLUMN_##constant,
typedef enum { RILLE_SKY_COLUMNS(RILLE_SKY_CONSTANT) RILLE_SKY_COLUMN_COUNT } rille_sky_column;
#undef RILLE_SKY_CONSTANT

extern const char *const rille_sky_column_names[RILLE_SKY_COLUMN_COUNT];

/* The places of a coordinate's parts, from its column of hours. */
enum { RILLE_SKY_HOURS, RILLE_SKY_DEGREES, RILLE_SKY_MINUTES, RILLE_SKY_SECONDS, RILLE_SKY_PARTS };

enum { RILLE_SKY_DEFAULT_BYTES = 512 };

typedef struct {
    int count;                      /* of a row's fields; a fixed column has none */
    int meaning[RILLE_TEXT_FIELDS]; /* the column of each field; -1 for one that is ignored */
    bool has[RILLE_SKY_COLUMN_COUNT];
    char defaults[RILLE_SKY_COLUMN_COUNT][RILLE_SKY_DEFAULT_BYTES];
} rille_sky_format;

/* The text of each column: the row's field, or else the default, or else "". */
typedef struct {
    const char *text[RILLE_SKY_COLUMN_COUNT];
} rille_sky_row;

/* That of a file without a header. */
void rille_sky_default_format(rille_sky_format *format);
/* The column that a header's field names, or -1. */
int rille_sky_find_column(const char *field);
/* The columns in "format = ..." or "(...) = format", or NULL. It cuts the line after them. */
char *rille_sky_find_column_list(char *line);
/* Whether fields name both coordinates, and so are a header. */
bool rille_sky_names_a_position(const rille_text_fields *fields);
rille_status rille_sky_read_format(const rille_text_fields *fields, rille_sky_format *format,
                                   rille_error *err);
/* The row points into both the fields and the format. */
rille_status rille_sky_fill_row(const rille_sky_format *format, const rille_text_fields *fields,
                                rille_sky_row *row, rille_error *err);

/* sky_row.c */

/* In J2000. A coordinate that the row leaves empty is NaN. */
rille_status rille_sky_row_position(const rille_sky_row *row, double *ra, double *dec,
                                    rille_error *err);
/* Fills all of a zeroed component but its direction. */
rille_status rille_sky_row_component(const rille_sky_format *format, const rille_sky_row *row,
                                     rille_component *component, rille_error *err);

#endif
