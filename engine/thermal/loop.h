/* The inside of an integrator. */
#ifndef RILLE_THERMAL_LOOP_H
#define RILLE_THERMAL_LOOP_H

#include "expr/runner.h"
#include "thermal/batch.h"
#include "thermal/rules.h"

enum { RILLE_LOOP_LANES = 64, RILLE_LOOP_WARPS = 4 /* that share an item of a small batch */ };

struct rille_integrator {
    int references;
    rille_loop_opts opts;
    rille_signature signature;
    bool is_fixed; /* in any axis */
    int output_count;
    bool is_complex[RILLE_THERMAL_MAX_OUTPUTS];
    rille_stage stage;
    rille_runner runner; /* a GPU's integrator needs it to name a bad node */
    rille_rule_table table;
    rille_arena arena;
    void *kernel;
    rille_loop_job job; /* all that is the same for every batch */
};

/* integrator.c. The relative error that rounding may leave in an integrand of that type. */
double rille_loop_rounding(rille_dtype real);

/* Work of the caller's own, which gives whether the result is still wanted. A brief batch on a GPU
 * is started first, so that the two overlap; `table` is then the one that will hold its results,
 * and else NULL. */
typedef struct {
    bool (*run)(void *user, const rille_array *table);
    void *user;
} rille_interlude;

/* request.c. rille_integrate and rille_request_finish without a record. The table's rows are each
 * component's value; 0 where the item succeeded; and if no axis has a fixed rule, each component's
 * error, each one's absolute integral, and the number of nodes. The interlude may be NULL; if
 * it declines, there is no table. */
rille_status rille_integrate_table(rille_integrator *loop, const rille_operand *operands,
                                   const rille_interlude *interlude, rille_batch_result *result,
                                   rille_error *err);
rille_status rille_request_table(rille_request *request, rille_batch_result *result,
                                 rille_error *err);
const rille_integrator *rille_request_integrator(const rille_request *request);

/* program.c. Builds the stage, and notes in the job what the integrand's form shows. */
rille_status rille_integrator_program(rille_integrator *self, const rille_integrand *integrand,
                                      rille_error *err);
/* The whole source of its kernel; release it with free. */
RILLE_PRIVATE rille_status rille_integrator_source(const rille_integrator *self, char **out,
                                                   rille_error *err);

/* loop_cpu.c. With `is_cancelled` it heeds that, and not interrupts. */
rille_status rille_loop_run_cpu(const rille_integrator *loop, const rille_loop_job *job,
                                const bool *is_cancelled, rille_error *err);

typedef struct {
    bool is_found;
    double at[RILLE_AXES]; /* the coordinates of the node */
} rille_loop_fault;

/* Integrates the first item, stores nothing, and notes the first node whose value is not finite. */
rille_status rille_loop_find_fault(const rille_integrator *loop, const rille_loop_job *job,
                                   rille_loop_fault *fault, rille_error *err);

/* diagnosis.c. Says why the worst item of a finished batch failed. */
rille_status rille_loop_diagnose(const rille_integrator *loop, const rille_batch *batch,
                                 const rille_loop_job *job, const rille_rule_table *chosen,
                                 rille_batch_result *result, rille_error *err);

#endif
