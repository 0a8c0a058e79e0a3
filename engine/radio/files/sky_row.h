/* What a row of a sky model means. Each column is taken as DP3 takes it, or refused. */
#ifndef RILLE_RADIO_SKY_ROW_H
#define RILLE_RADIO_SKY_ROW_H

#include "radio/files/sky_format.h"

/* In J2000. A coordinate that the row leaves empty is NaN. */
rille_status rille_sky_row_position(const rille_sky_row *row, double *ra, double *dec,
                                    rille_error *err);
/* Fills all of a zeroed component but its direction. */
rille_status rille_sky_row_component(const rille_sky_format *format, const rille_sky_row *row,
                                     rille_component *component, rille_error *err);

#endif
