/* The parts of CLEAN. Each does nothing once its work has failed. */
#ifndef RILLE_IMAGING_CLEAN_H
#define RILLE_IMAGING_CLEAN_H

#include "imaging/wide_field.h"

/* The PSF's outskirts only steer the minor cycle, so they need little accuracy. */
#define RILLE_PSF_EPSILON 1e-4
enum { RILLE_MOST_SCALES = 16 };

/* pixels.c */

rille_array *rille_image_window(rille_work *work, const rille_array *image, int64_t top,
                                int64_t left, const int64_t size[2]);
rille_array *rille_kernel_spectrum(rille_work *work, const rille_array *kernel);
rille_array *rille_spectrum_kernel(rille_work *work, const rille_array *spectrum);
rille_array *rille_image_spectrum(rille_work *work, const rille_array *image);
/* An image convolved with a kernel, from the spectra of the two. */
rille_array *rille_convolve(rille_work *work, const rille_array *of_image,
                            const rille_array *of_kernel);

/* beam.c */

/* Gives false if the PSF's main lobe is too small to say. */
bool rille_beam_fit(rille_work *work, const rille_array *psf, const double pixel[2],
                    rille_beam *beam);
/* A model in Jy per pixel as Jy per beam. */
rille_array *rille_beam_smooth(rille_work *work, const rille_array *model, rille_beam beam,
                               const double pixel[2]);

/* peaks.c */

typedef struct {
    double gain;      /* the share of a peak that is taken */
    double threshold; /* it stops at a peak no larger, or at twice the first */
    int64_t most_iterations;
} rille_peaks_opts;

/* Hogbom's CLEAN on a list of pixels, for up to 20,000 iterations. The first wins a tie. `offsets`
 * are their places in an image as wide as `psf`, which is 1 at its centre and reaches from each of
 * them to all the others. All are contiguous, and in the work's context. Gives the flux that each
 * has lost; it, the values and the PSF are float64. */
rille_array *rille_clean_peaks(rille_work *work, const rille_array *values,
                               const rille_array *offsets, const rille_array *psf,
                               const rille_peaks_opts *opts, int64_t *iterations);

/* minor_cycle.c */

typedef struct {
    double width;          /* the full one, in pixels; 0 for a point */
    double bias;           /* the factor on its peaks */
    rille_array *spectrum; /* of its shape, whose sum is 1; NULL for a point */
    rille_array *psf;      /* smoothed twice by that shape, with a peak of 1 */
    double response;       /* what that peak was */
    rille_array *fluxes;   /* of its components, as an image */
    rille_array *saved;    /* those at the last checkpoint */
    rille_array *mask;     /* the automatic one, or NULL */
} rille_scale;

/* Starts zeroed but for its first two fields. */
typedef struct {
    const rille_imaging_settings *settings;
    const rille_array *mask; /* where the caller allows components; NULL for everywhere */
    int count;
    rille_scale scales[RILLE_MOST_SCALES];
    rille_array *psf_spectrum;
    rille_array *model, *saved_model; /* now, and at the last checkpoint */
    int64_t iterations, saved_iterations;
    rille_scale *chosen; /* the scale whose peak counts for most */
    rille_array *seen;   /* the residual as that scale sees it */
    double peak;         /* of that, with its bias */
} rille_minor_cycle;

/* `psf` is a kernel, and the widths rise. */
void rille_minor_start(rille_work *work, rille_minor_cycle *self, const rille_array *psf,
                       const double *widths, int count, double beam_pixels);
void rille_minor_clear(rille_minor_cycle *self);
/* Sets the last three fields. */
void rille_minor_choose(rille_work *work, rille_minor_cycle *self, const rille_array *residual,
                        bool heeds_own_masks);
/* From the choice for that residual, cleans down to a goal, or until the iterations are spent or
 * the peak has doubled. It first sets a checkpoint, to which rille_minor_undo goes back. */
void rille_minor_run(rille_work *work, rille_minor_cycle *self, const rille_array *residual,
                     double goal);
void rille_minor_undo(rille_work *work, rille_minor_cycle *self);
/* From now on each scale may have components only where it has some; or else again anywhere. */
void rille_minor_freeze_masks(rille_work *work, rille_minor_cycle *self, bool freezes);

/* thermal_noise.c. Variances are those of a sample of weight 1, in its real part. */

typedef struct {
    rille_array *places;         /* of the samples that count, flat; NULL until it is started */
    rille_array *weight;         /* of each, as the data give it */
    rille_array *is_mirrored;    /* whether each is taken at -u and -v, and so conjugated */
    rille_array *first, *second; /* of each pair of neighbours */
    double to_image;             /* the variance of a pixel, for a variance of 1 */
    bool is_plain;               /* the samples are many, or have borne out their weights */
    bool has_weights;            /* the samples are few, but enough to test weights other than 1 */
    rille_array *is_short;       /* then, whether each is among the shorter half of the baselines */
    double first_power;          /* and the mean of their squares */
} rille_noise_estimator;

typedef struct {
    double thermal;     /* the image's noise, or a bound on it that falls as emission is removed */
    double mean_square; /* of the samples */
    double excess;      /* the part of that which is beyond the thermal noise */
} rille_noise_reading;

void rille_noise_start(rille_work *work, rille_noise_estimator *self, const rille_imager *imager,
                       const rille_samples *samples);
void rille_noise_clear(rille_noise_estimator *self);
/* Of the samples [row][channel] that a model image leaves. */
rille_noise_reading rille_noise_read(rille_work *work, rille_noise_estimator *self,
                                     const rille_array *residual, const rille_array *model);
/* The noise of the image that the weights state, while a residual could still bear that out; or 0.
 */
double rille_noise_unproven(rille_work *work, const rille_noise_estimator *self,
                            const rille_array *model);
/* Whether the weights explain why CLEAN cannot lower the residual of a few samples. */
bool rille_noise_explains_rest(const rille_noise_estimator *self, double scatter,
                               double mean_square);

/* major_cycle.c */

typedef struct {
    const rille_imager *imager;
    const rille_samples *samples;
    const rille_array *dirty;
    rille_imaging_settings settings; /* with `sigma` filled in */
    bool has_auto_mask;
    bool is_cautious; /* the scatter counts as noise, whatever it is made of */
} rille_clean_problem;

/* Gives the residual image, and fills the record but for its time. */
rille_array *rille_major_cycles(rille_work *work, const rille_clean_problem *problem,
                                rille_minor_cycle *minor, rille_info *info);

/* clean.c: finds any slip in the options of rille_imaging_clean, before the work. */
rille_status rille_clean_check(const rille_options *options, rille_error *err);

#endif
