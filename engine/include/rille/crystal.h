/* Taylor polycrystals of cubic grains that slip by a power law, and their texture files.
 * An orientation is a unit quaternion (w, x, y, z) that takes crystal components to the sample's.
 * Options are those of the module "crystal". A material is among them, as lattice, m, gdot0, s0,
 * h0, s_s and a, whose defaults are copper's. */
#ifndef RILLE_CRYSTAL_H
#define RILLE_CRYSTAL_H

#include "rille/spectral.h"

#define RILLE_CRYSTAL_VALUES 9
#define RILLE_CRYSTAL_MAX_STEPS 1000000

/* Checks the material that the options describe, and gives those seven as the facts. */
RILLE_API rille_status rille_material_describe(const rille_options *options, rille_info *facts,
                                               rille_error *err);

/* Solves single crystals under stretching D / |D|. `orientations` is [grain][4], and `directions`
 * is [k][3][3], symmetric and traceless with norm 1; grain i takes direction i mod k. The result is
 * [grain][9], in the orientations' type: stress 00, 11, 12, 02, 01 over s (|D| / gdot0)^m; then
 * plastic spin 01, 12, 02 and total slip, over |D|. A grain that does not converge is NaN, and
 * counts among the record's `failures`. */
RILLE_API rille_status rille_crystal_respond(const rille_array *orientations,
                                             const rille_array *directions,
                                             const rille_options *options, rille_array **out,
                                             rille_info *info, rille_error *err);

/* Generates a material's database for the spectral model; drop it with rille_series_destroy. Beside
 * the material it takes the options size, rows, dtype and memory. */
RILLE_API rille_status rille_crystal_database(rille_context *context, const rille_options *options,
                                              rille_series **out, rille_error *err);

typedef struct {
    const rille_array *orientations; /* [grain][4] */
    const rille_array *weights;      /* [grain], adding up to 1 */
    const rille_array *resistance;   /* [grain], or NULL for the material's s0 */
} rille_grains;

/* Starts zeroed; drop its content with rille_taylor_result_clear, after a failure too. */
typedef struct {
    rille_array *orientations;  /* after the last step, in the grains' order */
    rille_array *resistance;    /* likewise */
    rille_array *stress;        /* float64 [step][3][3] on the CPU: the mean deviator at the end */
    rille_array *taylor_factor; /* float64 [step] on the CPU: the mean during the step */
    /* Some of the grains are also solved directly, and more exactly in time, and the record's
     * errors are against those. This is their last state, for the option of a run that continues.
     */
    rille_array *reference;
} rille_taylor_result;

/* It needs the options L, whose trace is dropped, and dt; their arrays may be on any device. A
 * `database` has the nine values above, with the stresses times database_gdot0^-m, over the Bunge
 * angles in D's principal frame and D's own angle. It must have been made for this lattice and m.
 */
RILLE_API rille_status rille_taylor_run(const rille_grains *grains, const rille_options *options,
                                        rille_taylor_result *result, rille_info *info,
                                        rille_error *err);
RILLE_API void rille_taylor_result_clear(rille_taylor_result *result);

typedef enum {
    RILLE_CRYSTAL_FILE_VPSC,
    RILLE_CRYSTAL_FILE_ANG,
    RILLE_CRYSTAL_FILE_CTF,
    RILLE_CRYSTAL_FILE_EULER, /* plain columns, with an optional weight */
    RILLE_CRYSTAL_FILE_QUATERNIONS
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
