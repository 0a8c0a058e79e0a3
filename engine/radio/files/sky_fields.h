/* The fields of a line of a sky model, and the values that they spell. */
#ifndef RILLE_RADIO_SKY_FIELDS_H
#define RILLE_RADIO_SKY_FIELDS_H

#include "io/text.h"
#include "rille/sky.h"

/* In place, at semicolons, commas, tabs or blanks, whichever comes first in that list. Unless
 * it is NULL, `kind` gets the name of that separator, which is a constant. */
rille_status rille_sky_split(char *line, rille_text_fields *fields, const char **kind,
                             rille_error *err);
/* Whether what follows = in a field that was split is makesourcedb's word "fixed". It skips that.
 */
bool rille_sky_take_fixed(char **value);

bool rille_sky_is_in_range(double degrees, bool is_declination);

/* Empty text leaves the value as it is. Messages leave the column's name to the caller. */
rille_status rille_sky_number(const char *text, double *value, rille_error *err);
rille_status rille_sky_truth(const char *text, bool *value, rille_error *err);
rille_status rille_sky_angle(const char *text, bool is_declination, double *radians,
                             rille_error *err);
rille_status rille_sky_terms(const char *text, rille_component *component, rille_error *err);

#endif
