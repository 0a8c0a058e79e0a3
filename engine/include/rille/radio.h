/* Visibilities, their files, and the geometry of an array. Angles are radians, lengths metres,
 * frequencies hertz, and times UTC seconds since MJD 0. */
#ifndef RILLE_RADIO_H
#define RILLE_RADIO_H

#include "rille/array.h"

#define RILLE_LIGHT_SPEED 299792458.0
#define RILLE_RADIO_MAX_PRODUCTS 4

/* Products have the codes of FITS: 1 to 4 are I Q U V, -1 to -4 RR LL RL LR, -5 to -8 XX YY XY YX.
 */
RILLE_API int rille_product_find(const char *name); /* in any letter case; 0 if there is none */
RILLE_API const char *rille_product_name(int code); /* NULL if there is none */

/* Arrays on one device, which the structure does not own. */
typedef struct {
    rille_array *data;                      /* [row][channel][product], complex */
    rille_array *weight, *flag;             /* of the same shape, real and bool; each may be NULL */
    rille_array *uvw;                       /* [row][3], antenna 1 less antenna 2; may be NULL */
    rille_array *time;                      /* [row] */
    rille_array *antenna1, *antenna2;       /* [row], integers */
    rille_array *frequency;                 /* [channel] */
    int products[RILLE_RADIO_MAX_PRODUCTS]; /* 0 after the last */
} rille_visibilities;

/* Checks that shapes, types and devices agree. */
RILLE_API rille_status rille_visibilities_check(const rille_visibilities *vis, rille_error *err);

/* Scans, from the distinct times in rising order, and spectral windows, from the channels in
 * theirs. Each ends at a gap; docs/visibilities.md has the rules. `exposure` is the longest of any
 * row, or 0, and `width` may be NULL. `starts` gets, as int64 on the CPU, the first position of
 * each and then the count of all. Drop it with rille_array_release. */
RILLE_API rille_status rille_find_scans(const rille_array *times, double exposure,
                                        rille_array **starts, rille_error *err);
RILLE_API rille_status rille_find_windows(const rille_array *frequency, const rille_array *width,
                                          rille_array **starts, rille_error *err);

/* Which samples count, beyond being unflagged and finite and having a positive weight. */
typedef struct {
    int product; /* stored, or a Stokes parameter of two stored; 0 for I or the only one */
    double min_uv, max_uv; /* in wavelengths: min_uv < length <= max_uv */
    bool autocorrelations;
} rille_sample_opts;
RILLE_API rille_sample_opts rille_sample_defaults(void); /* no limits, no autocorrelations */

/* The code that opts->product comes to for these visibilities. */
RILLE_API rille_status rille_visibilities_product(const rille_visibilities *vis, int requested,
                                                  int *product, rille_error *err);
/* One product as complex128 values and float64 weights, [row][channel]. Both are 0 for a sample
 * that does not count. Drop both with rille_array_release. */
RILLE_API rille_status rille_visibilities_samples(const rille_visibilities *vis,
                                                  const rille_sample_opts *opts,
                                                  rille_array **values, rille_array **weights,
                                                  rille_error *err);

typedef struct {
    char name[64];
    int number;            /* the file's own label */
    double position[3];    /* NaN if unknown */
    double feed_angles[2]; /* radians from north through east; NaN if unknown */
    int mount;             /* AIPS's code; 0 is alt-azimuth */
    double diameter;       /* 0 if unknown */
    char feeds[3];         /* "XY" or "RL", in the order of their angles; empty if unknown */
} rille_antenna;

/* Starts zeroed; release `items` with free. */
typedef struct {
    rille_antenna *items;
    int64_t count, capacity;
} rille_antenna_list;

/* Lines of "name east north height [index]", put in the order of their indices if they have any. */
RILLE_API rille_status rille_antennas_read(const char *path, rille_antenna_list *antennas,
                                           rille_error *err);
/* Lines of "index ampX phaseX ampY phaseY ...", in degrees, as complex128 [antenna][2] on the CPU.
 */
RILLE_API rille_status rille_gains_read_text(const char *path, rille_array **out, rille_error *err);

/* What a file holds. Starts zeroed; drop it with rille_observation_clear, after a failure too. */
typedef struct {
    rille_visibilities vis;     /* owned here; antenna1 and antenna2 are places in `antennas` */
    rille_array *channel_width; /* [channel], negative where frequency falls */
    rille_antenna_list antennas;
    /* The array's centre in the ITRF; NaN if unknown. Positions are from it, on axes that are
     * turned to its longitude. */
    double origin[3];
    double ra, dec; /* of the phase centre; NaN if the file has none */
    double equinox; /* in years */
    char frame[8];  /* "ICRS", "FK5" or "FK4" */
    char object[72], telescope[72];
    char unapplied[16];      /* tables of calibration that were not applied, as "CL SN" */
    rille_array *exposure;   /* [row], in seconds; may be NULL */
    double time_offset;      /* seconds by which the file's own times are ahead of UTC */
    double rest_frequency;   /* of a spectral line; 0 if there is none */
    char spectral_frame[12]; /* of the frequencies, as FITS names it; empty if unknown */
    char unit[72];           /* of the data; empty if unknown */
    bool is_moving;          /* the phase centre follows a body of the solar system */
} rille_observation;
RILLE_API void rille_observation_clear(rille_observation *observation);

typedef struct {
    int64_t first_channel, last_channel; /* inclusive, over all IFs; negatives count from the end */
    const char *source;                  /* a name or a number; needed if there are several */
    int setup;                           /* a FREQSEL number, likewise; 0 for none */
} rille_uvfits_opts;
RILLE_API rille_uvfits_opts rille_uvfits_defaults(void); /* all channels */

/* A stored weight of 0 or less becomes a flag, beside the weight's magnitude. The newest table of
 * flags is applied. */
RILLE_API rille_status rille_uvfits_read(const char *path, const rille_uvfits_opts *opts,
                                         rille_context *context, rille_observation *out,
                                         rille_error *err);

/* Antennas need distinct numbers from 1 to 2047. Products are put in the order of their codes, and
 * channels that are not evenly spaced into several IFs. A flag becomes a negative weight.
 * Positions are written as geocentric, which leaves out an antenna that has none and no rows. */
RILLE_API rille_status rille_uvfits_write(const char *path, const rille_observation *observation,
                                          rille_error *err);

/* Says in a few words what a file holds beyond what rille_uvfits_write writes, and so what writing
 * over it would lose besides its samples; or gives "". */
RILLE_API void rille_uvfits_surplus(const char *path, char *text, size_t size);

/* The seconds by which a time scale is ahead of UTC at a time of its own. It knows UTC, UT1 (taken
 * as UTC), TAI, GPS, TT and TDB, and their older names. */
RILLE_API rille_status rille_time_offset(const char *scale, double time, double *offset,
                                         rille_error *err);

typedef struct {
    double latitude, longitude; /* geodetic; east is positive */
} rille_site;

/* Where it is in the ITRF, at the height of the ellipsoid. */
RILLE_API void rille_site_origin(rille_site site, double origin[3]);

/* Both take UT1 as UTC, and leave out polar motion and aberration: good to half an arcminute. */

/* The zenith in the ICRS, and the position angle of local north there. */
RILLE_API rille_status rille_site_zenith(rille_site site, double time, double *ra, double *dec,
                                         double *north, rille_error *err);
/* The rotation from local (east, north, height) to (u, v, w) for an ICRS phase centre. */
RILLE_API rille_status rille_site_uvw_axes(rille_site site, double time, double ra, double dec,
                                           double axes[3][3], rille_error *err);

#endif
