/* The inside of a snapshot imager, and checks that all imaging shares. */
#ifndef RILLE_IMAGING_IMAGER_H
#define RILLE_IMAGING_IMAGER_H

#include "imaging/snapshot.h"

struct rille_snapshot {
    rille_context *context;
    rille_snapshot_opts opts;    /* with the cell, the chunk and the product filled in */
    rille_visibilities geometry; /* retained, without data, weight and flag */
    rille_cell_tables tables;
    int64_t images_per_step;
    rille_cell_fft own_fft;       /* with no rows if the images go through the library's */
    rille_array *first_rows;      /* of each time step, on the CPU */
    rille_array *turn_y, *turn_x; /* the phase factors that centre an image */
};

/* Refuses visibilities that cannot be imaged. */
rille_status rille_imaging_check(const rille_visibilities *vis, rille_error *err);
/* This one waits for the device. */
rille_status rille_imaging_check_frequencies(const rille_array *frequency, rille_error *err);
rille_status rille_imaging_check_size(const int64_t size[2], rille_error *err);
/* Refuses labels that differ from those which an imager was made for. */
rille_status rille_imaging_check_same(const char *what, const rille_array *planned,
                                      const rille_array *given, rille_error *err);

/* Refuses visibilities that the imager's tables do not describe. */
rille_status rille_snapshot_check_geometry(const rille_snapshot *imager,
                                           const rille_visibilities *vis, rille_error *err);

#endif
