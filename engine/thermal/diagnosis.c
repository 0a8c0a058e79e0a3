/* Saying why an item failed. A bad node is found by integrating the item again, on the CPU. */
#include "expr/copy.h"
#include "thermal/loop.h"
#include <stdio.h>

/* Makes the item's parameters those of all. */
static rille_status fetch_parameters(const rille_integrator *loop, const rille_batch *batch,
                                     int64_t item, uint64_t *words, rille_error *err) {
    int parts = 0;
    for (int k = 0; k < loop->signature.count; k++) parts += 1 + loop->signature.is_complex[k];
    for (; parts > 0; parts--, words += 2) {
        const double *values;
        memcpy(&values, words, sizeof values);
        if (values)
            RILLE_TRY(rille_batch_read(batch, words + 1, values + item * (int64_t)words[1],
                                       sizeof *values, err));
        *words = 0;
    }
    return RILLE_OK;
}

static rille_status fetch_tables(const rille_stage *stage, rille_arena *host, uint64_t *words,
                                 rille_error *err) {
    for (int k = 0; k < RILLE_GRAPH_MAX_ARRAYS; k++) {
        RILLE_OWNED rille_array *table = NULL;
        if (!stage->tables[k]) continue;
        RILLE_TRY(rille_array_fetch(stage->tables[k], stage->tables[k]->dtype, &table, err));
        RILLE_TRY(rille_arena_hold(host, table, words + stage->table_slot[k], err));
    }
    return RILLE_OK;
}

static rille_status name_node(const rille_integrator *loop, const rille_batch *batch,
                              rille_loop_job *job, int64_t item, rille_error *about,
                              rille_error *err) {
    __attribute__((cleanup(rille_arena_clear))) rille_arena host = {0};
    rille_loop_fault fault = {false};
    rille_rule_choice choice;
    char angles[80] = "";
    RILLE_TRY(fetch_tables(&loop->stage, &host, job->words, err));
    if (job->choices)
        RILLE_TRY(rille_batch_read(batch, &choice, job->choices + item, sizeof choice, err));
    job->choices = job->choices ? &choice : NULL;
    const rille_status status = rille_loop_find_fault(loop, job, &fault, err);
    job->choices = NULL;
    if (loop->opts.angles > 0)
        snprintf(angles, sizeof angles, ", cos_theta = %.6g, phi = %.6g",
                 fault.at[RILLE_AT_COS_THETA], fault.at[RILLE_AT_PHI]);
    if (fault.is_found)
        rille_error_set(about, "the integrand is not finite at q = %.6g, q0 = %s%.6g%s%s",
                        fault.at[RILLE_AT_Q], fault.at[RILLE_AT_Q0] != 0 ? "±" : "",
                        fault.at[RILLE_AT_Q0], angles,
                        job->is_open && fault.at[RILLE_AT_Q] > rille_parameter(job->words, 0)
                            ? "; if the range ends before that, give x_extent"
                            : "");
    else
        rille_error_set(about, "the constant or the sum is not finite, or a complex divisor is "
                               "above 1e120; if so, choose smaller units");
    return status;
}

rille_status rille_loop_diagnose(const rille_integrator *loop, const rille_batch *batch,
                                 const rille_loop_job *job, const rille_rule_table *chosen,
                                 rille_batch_result *result, rille_error *err) {
    static const struct {
        rille_stop reason;
        const char *text;
    } causes[] = {
        [RILLE_LOOP_TOO_COLD] =
            {RILLE_STOP_INACCURATE,
             "at so low a T, rounding hides the derivative by T; use a higher T"},
        [RILLE_LOOP_STAGNATION] =
            {RILLE_STOP_STAGNATION,
             "finer nodes do not bring the error down; the integral may diverge at a "
             "pole or at large q0, or rounding may need a looser tolerance"},
        [RILLE_LOOP_LIMIT] = {RILLE_STOP_ITERATION_LIMIT,
                              "the tolerance was not met within max_nodes; raise either"},
        [RILLE_LOOP_DIVERGED] = {RILLE_STOP_DIVERGED,
                                 "the integrand does not die out at large q; give it a "
                                 "regulator, or give x_extent for a cutoff"},
        [RILLE_LOOP_SINGULAR] =
            {RILLE_STOP_SINGULAR,
             "there is a delta function that cannot be summed: at T = 0, where two edges meet, or "
             "in a peak as narrow as rounding; raise T, or move the edges apart"},
        [RILLE_LOOP_NOT_FINITE] = {RILLE_STOP_NOT_FINITE, ""},
        [RILLE_LOOP_BAD_SCALE] = {RILLE_STOP_BAD_INPUT, ""},
        [RILLE_LOOP_BAD_TEMPERATURE] = {RILLE_STOP_BAD_INPUT, ""}};
    int64_t item;
    int outcome;
    RILLE_TRY(rille_batch_find_worst(batch, job->components, &item, &outcome, err));
    result->reason = loop->is_fixed ? RILLE_STOP_FIXED_RULE : RILLE_STOP_CONVERGED;
    if (outcome == RILLE_LOOP_MET) return RILLE_OK;
    rille_loop_job own = *job;
    rille_error cause;
    result->reason = causes[outcome].reason;
    rille_error_set(&cause, "%s", causes[outcome].text);
    own.nodes = loop->table.nodes, own.chosen_nodes = chosen->nodes;
    RILLE_TRY(fetch_parameters(loop, batch, item, own.words, err));
    if (outcome == RILLE_LOOP_NOT_FINITE)
        RILLE_TRY(name_node(loop, batch, &own, item, &cause, err));
    const double k = rille_parameter(own.words, 0);
    if (outcome == RILLE_LOOP_BAD_SCALE && !(k > 0))
        rille_error_set(&cause, "k must be positive, not %g", k);
    if (outcome == RILLE_LOOP_BAD_SCALE && k > 0)
        rille_error_set(
            &cause, "in this precision, k must be from %.1g to %.1g, not %g; choose other units",
            2 * job->least_scale, 0.5 / job->least_scale, k);
    if (outcome == RILLE_LOOP_BAD_TEMPERATURE)
        rille_error_set(&cause, "T must be 0 or more, not %g", rille_parameter(own.words + 2, 0));
    rille_error_set(&result->about, "%s%s", rille_batch_item_phrase(batch, item).text,
                    cause.message);
    return RILLE_OK;
}
