/* The sample of a run's own grains by which its error is found. The run's model and the reference
 * both take it through the steps. A small texture is its own sample. From a large one grains are
 * drawn by weight, in *groups*, whose scatter shows how well the sample stands for the whole. */
#ifndef RILLE_CRYSTAL_SAMPLE_H
#define RILLE_CRYSTAL_SAMPLE_H

#include "crystal/reference.h"

enum { RILLE_GROUP = 32 }; /* grains; a GPU sums no fewer together */

/* Starts zeroed. */
typedef struct {
    const rille_taylor_opts *opts;
    int64_t count, groups;
    bool is_whole;
    rille_working_set set; /* for the run's model, unless the sample is the whole */
    rille_reference_grain *grains;
    rille_reference_sums *sums; /* [step of a batch][group] */
    /* Relative errors of the mean stress so far. */
    double error;         /* the largest, */
    int64_t worst_step;   /* and where */
    double flow_error;    /* the largest of its part along D, which does not jump as grains turn */
    double summed_error;  /* over the strain, */
    double summed_free;   /* its part that rounding decides, */
    double summed_strain; /* and that strain */
} rille_sample;
void rille_sample_clear(rille_sample *sample);

/* A batch has at most `most_steps`. */
rille_status rille_sample_make(const rille_grains *grains, const rille_taylor_opts *opts,
                               int64_t most_steps, rille_sample *sample, rille_error *err);
/* Takes the reference through a batch of steps. It needs only the host, so a GPU works meanwhile.
 */
rille_status rille_sample_follow(const rille_context *context, rille_sample *sample,
                                 const rille_loading *loads, int64_t first, int64_t count,
                                 rille_error *err);
/* Compares step k of that batch with the model's sums: [group][sum], or the run's own if the sample
 * is the whole. */
void rille_sample_compare(rille_sample *sample, const rille_loading *loads, int64_t first,
                          int64_t k, const double *sums);
/* Fills the errors, and the result's reference. It comes after the result's orientations. */
rille_status rille_sample_finish(const rille_sample *sample, rille_taylor_result *result,
                                 rille_taylor_outcome *outcome, rille_error *err);

#endif
