/* The imagers' options as a structure, and what follows from them. */
#ifndef RILLE_IMAGING_SETTINGS_H
#define RILLE_IMAGING_SETTINGS_H

#include "imaging/gridder.h"

enum { RILLE_SNAPSHOT_LARGEST_CHUNK = 32768 };

#define RILLE_MODULE imaging
#define RILLE_ROWS "imaging/options.def"
#include "core/settings_template.h"

/* {y, x} from an option that is one number or two. Both are 0 if it has not been set. */
rille_status rille_imaging_pair(const char *name, double one, const rille_array *two,
                                double pair[2], rille_error *err);
rille_status rille_imaging_size(const rille_imaging_settings *settings, int64_t size[2],
                                rille_error *err);
rille_sample_opts rille_imaging_sample_opts(const rille_imaging_settings *settings);
/* All but the size. The precision follows `data`, which is the type of the visibilities. */
rille_status rille_imaging_gridding(const rille_imaging_settings *settings,
                                    const rille_options *options, rille_dtype data,
                                    rille_gridder_opts *opts, rille_error *err);

#endif
