/* Weighted means of visibilities, over channels and over time. */
#ifndef RILLE_AVERAGE_H
#define RILLE_AVERAGE_H

#include "rille/options.h"
#include "rille/radio.h"

/* Visibilities with what shows their scans and spectral windows. An average may close the gaps
 * between those, so it labels each row and channel with a number for its own. Each of these four
 * may be NULL, and is else on the device of the data. */
typedef struct {
    rille_visibilities vis;
    rille_array *exposure;      /* [row], in seconds */
    rille_array *scan;          /* [row], integers */
    rille_array *channel_width; /* [channel] */
    rille_array *window;        /* [channel], integers */
} rille_labelled_visibilities;
/* Releases all its arrays, and leaves it zeroed. */
RILLE_API void rille_labelled_visibilities_clear(rille_labelled_visibilities *set);

/* The options are "channels" and "seconds" of the module "radio", of which one or both must be set.
 * Flagged and non-finite samples take no part, weights add up, and no mean spans two scans or
 * windows. Antennas keep their numbers, which must not be negative. `out` gets new references, and
 * shares with `given` the arrays that do not change. Drop them with the call above. */
RILLE_API rille_status rille_visibilities_average(const rille_labelled_visibilities *given,
                                                  const rille_options *options,
                                                  rille_labelled_visibilities *out,
                                                  rille_error *err);

#endif
