/* Taylor polycrystals of cubic grains that slip by a power law, and their texture files.
 * An orientation is a unit quaternion (w, x, y, z) that takes crystal components to the sample's.
 */
#ifndef RILLE_CRYSTAL_H
#define RILLE_CRYSTAL_H

#include "rille/spectral.h"
#include "rille/stop.h"

#define RILLE_CRYSTAL_VALUES 9
#define RILLE_TAYLOR_MAX_STEPS 1000000
#define RILLE_DIRECT_ACCURACY 0.1 /* the usual limits for a run's error */
#define RILLE_SPECTRAL_ACCURACY 0.25

typedef struct {
    bool is_bcc;   /* {110}<111> slip, and not {111}<110> */
    double m;      /* rate sensitivity, from 0.002 to 1 */
    double gdot0;  /* reference slip rate */
    double s0;     /* the first slip resistance */
    double h0;     /* ds = h0 (1 - s / s_s)^a d(slip) */
    double s_s, a; /* s_s may be infinite, and is at least s0 unless h0 is 0 */
} rille_material;

RILLE_API rille_status rille_material_check(const rille_material *material, rille_error *err);

/* Solves single crystals under stretching D / |D|. `orientations` is [grain][4], and `directions`
 * is [k][3][3], symmetric and traceless with norm 1; grain i takes direction i mod k. The result is
 * [grain][9], in the orientations' type: stress 00, 11, 12, 02, 01 over s (|D| / gdot0)^m; then
 * plastic spin 01, 12, 02 and total slip, over |D|. A grain that does not converge is NaN. */
RILLE_API rille_status rille_crystal_respond(const rille_material *material,
                                             const rille_array *orientations,
                                             const rille_array *directions, rille_array **out,
                                             rille_error *err);

typedef struct {
    const rille_array *orientations; /* [grain][4] */
    const rille_array *weights;      /* [grain], adding up to 1 */
    const rille_array *resistance;   /* [grain], or NULL for the material's s0 */
} rille_grains;

typedef struct {
    rille_material material;
    rille_dtype dtype;            /* float32 or float64; with a database, its own */
    const rille_array *gradients; /* of velocity, [step][3][3], on any device; a trace is dropped */
    const rille_array *durations; /* [step] */
    /* NULL solves each grain directly. Else it has those nine values, with the stresses times
     * database_gdot0^-m, over the Bunge angles in D's principal frame and D's own angle. */
    rille_series *database;
    double database_gdot0;
    rille_lookup_opts lookup;
    double accuracy; /* the largest mean or flow error that counts as converged; 0 for the model's
                        usual one */
    /* That of the run which this one continues, so that the error counts from its start; or NULL.
     */
    const rille_array *reference;
} rille_taylor_opts;

/* The columns of a history. */
enum {
    RILLE_TAYLOR_STRESS = 0, /* nine: the mean deviator at the step's end */
    RILLE_TAYLOR_FACTOR = 9,
    RILLE_TAYLOR_FAILURES, /* how many grains did not converge */
    RILLE_TAYLOR_COLUMNS
};

/* Starts zeroed; drop its content with rille_taylor_result_clear, after a failure too. */
typedef struct {
    rille_array *orientations, *resistance; /* after the last step, in the grains' order */
    rille_array *failed;                    /* bool [grain]: in any step */
    rille_array *history;                   /* float64 [step][column], on the CPU */
    rille_lookup_report lookup;
    /* Some of the grains are also solved directly, and more exactly in time. The errors are against
     * that reference, and so cover the steps, the precision and a database's truncation. */
    double error;           /* of the mean stress, relative to its size, at the worst step */
    int64_t worst_step;     /* from 0 */
    double mean_error;      /* the same, averaged over the strain */
    double free_error;      /* the part of that from grains with fewer than five systems slipping */
    double flow_error;      /* of the stress along D, at its worst step */
    double texture_error;   /* the mean angle by which the last orientations are off, in radians */
    rille_array *reference; /* those grains at the end */
    rille_stop
        reason; /* the iteration limit if any grain failed, else by the mean and flow errors */
} rille_taylor_result;

RILLE_API rille_status rille_taylor_run(const rille_grains *grains, const rille_taylor_opts *opts,
                                        rille_taylor_result *result, rille_error *err);
RILLE_API void rille_taylor_result_clear(rille_taylor_result *result);

typedef enum {
    RILLE_TEXTURE_VPSC,
    RILLE_TEXTURE_ANG,
    RILLE_TEXTURE_CTF,
    RILLE_TEXTURE_EULER, /* plain columns, with an optional weight */
    RILLE_TEXTURE_QUATERNIONS
} rille_texture_format;

typedef struct {
    rille_texture_format format;
    bool in_degrees; /* the angles' unit, in place of what the file or its format says */
    bool in_radians; /* likewise; plain Euler angles need one of the two, or a heading's unit */
    bool partial;    /* read a map that has fewer points than its grid */
    int64_t block;   /* of a VPSC file, from 1; 0 is the last */
    int phase;       /* of a map or a table; negative if it has only one */
    double min_confidence; /* of an .ang map's points */
} rille_texture_opts;

typedef struct {
    int64_t blocks;
    int64_t dropped; /* points of a map that are unindexed, doubtful or of another phase */
    int64_t missing; /* points that a map's header promises, and the file lacks */
    int64_t surplus; /* rows of a VPSC block beyond its count, which are not read */
    bool has_resistance;
} rille_texture_facts;

/* Gives float64 rows on the CPU: Bunge angles in radians, or a quaternion; then a weight; and
 * then a slip resistance, if the facts say so. */
RILLE_API rille_status rille_texture_read(const char *path, const rille_texture_opts *opts,
                                          rille_array **rows, rille_texture_facts *facts,
                                          rille_error *err);
/* Writes rows of Bunge angles, a weight and perhaps a slip resistance as a VPSC file. */
RILLE_API rille_status rille_texture_write(const char *path, const rille_array *rows,
                                           rille_error *err);

#endif
