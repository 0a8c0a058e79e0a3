/* Which channels, and which times, an average takes together. Such a set is a *bin*. */
#ifndef RILLE_RADIO_BINS_H
#define RILLE_RADIO_BINS_H

#include "radio/groups.h"
#include "rille/average.h"

/* Each array has a value for each channel, or for each distinct time, and is on the device of the
 * data. It starts zeroed. */
typedef struct {
    rille_array *number; /* of the bin, as int64; it rises */
    rille_array *label; /* of the window or the scan, from 1, as int32; NULL if there is only one */
    rille_array *width; /* of a channel; NULL if it is not known */
    rille_array *middle;  /* the time midway through the bin */
    rille_array *of_rows; /* the place of each row's time among the distinct ones */
    double cadence; /* the least time between two steps of a scan, if there are several; or 0 */
} rille_bins;
void rille_bins_clear(rille_bins *bins);
#define RILLE_BINS __attribute__((cleanup(rille_bins_clear))) rille_bins

/* Bins are counted afresh in each spectral window, and in each scan. */
rille_status rille_bin_channels(const rille_labelled_visibilities *set, int64_t size,
                                rille_bins *bins, rille_error *err);
rille_status rille_bin_times(const rille_labelled_visibilities *set, double seconds,
                             rille_bins *bins, rille_error *err);

#endif
