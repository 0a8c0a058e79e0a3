/* The inside of a wide-field imager, and the weighted samples that it images. */
#ifndef RILLE_IMAGING_WIDE_FIELD_H
#define RILLE_IMAGING_WIDE_FIELD_H

#include "imaging/settings.h"
#include "numeric/work.h"
#include "rille/clean.h"

/* What an image is to be, from its options. */
typedef struct {
    rille_gridder_opts field;
    rille_sample_opts samples;
    int weighting; /* a choice of that option */
    double robust;
    double taper; /* radians; 0 for none */
} rille_image_request;

rille_status rille_image_request_read(const rille_visibilities *vis,
                                      const rille_imaging_settings *settings,
                                      const rille_options *options, rille_image_request *request,
                                      rille_error *err);

#define RILLE_SMALLER_PIXEL "use a smaller pixel" /* the cure for samples that do not fit */

/* Few samples cannot tell their noise by their scatter, so their weights may have to. */
enum { RILLE_FEW_SAMPLES = 300 };

/* One product of some visibilities. The arrays are [row][channel], and the weights are 0 for a
 * sample that is left out. */
typedef struct {
    rille_array *values;
    rille_array *natural; /* the data's own weights */
    rille_array *weights; /* for imaging */
    double total;         /* of those */
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    bool has_weights; /* the samples are few, and the data have weights other than 1 */
} rille_samples;

/* weights.c */

void rille_samples_clear(rille_samples *samples);
#define RILLE_LOCAL_SAMPLES(name)                                                                  \
    __attribute__((cleanup(rille_samples_clear))) rille_samples name = {0}
/* There may be none. */
rille_status rille_samples_weigh(const rille_visibilities *vis, const rille_image_request *request,
                                 rille_samples *samples, rille_error *err);
/* Fails with the reason why an image has no samples. `cure` is for those that do not fit. */
rille_status rille_samples_explain_none(const rille_visibilities *vis, rille_sample_opts opts,
                                        double outside, const char *cure, rille_error *err);
/* u, v or w of each sample, in wavelengths. */
rille_array *rille_samples_coordinate(rille_work *work, const rille_array *uvw,
                                      const rille_array *frequency, int axis);

/* pixels.c: each row's distance from the centre, as a column; or on axis 1 each column's. */
rille_array *rille_image_offsets(rille_work *work, rille_shape shape, int axis, rille_dtype dtype);

/* direct.c: the exact sum for some pixels, in float64. NULL for the values gives the PSF. */

typedef struct {
    int64_t first, step, count; /* along one axis, from 0 */
} rille_pixel_range;

rille_status rille_dirty_direct(const rille_visibilities *vis, const rille_samples *samples,
                                const rille_array *values, const rille_gridder_opts *field,
                                const rille_pixel_range region[2], rille_array **out,
                                rille_error *err);

/* wide_field.c */

/* What CLEAN needs that follows from the weights alone. */
typedef struct {
    rille_array *weights; /* that it is for; NULL if there is none */
    rille_array *psf;
    rille_array *wide; /* of twice the size, with `psf` in its middle, and 0 for NaN */
    rille_beam fitted; /* zeros until it is needed */
} rille_responses;
void rille_responses_clear(rille_responses *responses);

struct rille_imager {
    rille_image_request request;
    const rille_array *uvw, *frequency; /* the gridder's copies, which no caller can change */
    rille_samples samples;              /* of the data that it was made for */
    rille_array *used;                  /* which of them the gridder has */
    rille_gridder *gridder;
    rille_gridder *predictor;  /* the gridder of all samples, flagged or not, once it is needed */
    rille_responses responses; /* kept between the rounds of self-calibration */
};

/* rille_imager_create, for options of that group. */
rille_status rille_imager_open(const rille_visibilities *vis, const char *group,
                               const rille_options *options, rille_imager **out, rille_error *err);
/* Points *samples to the imager's own if `vis` is NULL, and else to `room`, which it fills. */
rille_status rille_imager_samples(const rille_imager *imager, const rille_visibilities *vis,
                                  rille_samples *room, const rille_samples **samples,
                                  rille_error *err);
/* The normalised image of values [row][channel], or of ones if that is NULL. */
rille_array *rille_samples_image(rille_work *work, const rille_gridder *gridder, rille_dtype dtype,
                                 const rille_samples *samples, const rille_array *values);

/* dirty.c: as rille_imaging_dirty or rille_imaging_psf, but all NaN if no sample is usable. */
rille_status rille_imaging_plane(const rille_visibilities *vis, const rille_options *options,
                                 bool is_psf, rille_array **image, double *tally, rille_error *err);

#endif
