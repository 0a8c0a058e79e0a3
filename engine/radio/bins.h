/* Which channels, and which times, an average takes together. Such a set is a *bin*. */
#ifndef RILLE_RADIO_BINS_H
#define RILLE_RADIO_BINS_H

#include "radio/groups.h"
#include "rille/average.h"

/* Each array has a value for each channel, or for each distinct time, and is on the device of the
 * data. It belongs to the work that made it. */
typedef struct {
    const rille_array *number;  /* of the bin, as int64; it rises */
    const rille_array *label;   /* of the window or the scan, from 1, as int32; NULL for only one */
    const rille_array *width;   /* of a channel; NULL if it is not known */
    const rille_array *middle;  /* the time midway through the bin */
    const rille_array *of_rows; /* the place of each row's time among the distinct ones */
    double cadence; /* the least time between two steps of a scan, if there are several; or 0 */
} rille_bins;

/* Bins are counted afresh in each spectral window, and in each scan. */
rille_bins rille_bin_channels(rille_work *work, const rille_labelled_visibilities *set,
                              int64_t size);
rille_bins rille_bin_times(rille_work *work, const rille_labelled_visibilities *set,
                           double seconds);

#endif
