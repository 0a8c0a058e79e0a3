/* The sharp features of an integrand, read from its graph. Nodes alone can pass over a narrow peak
 * or window, but the arguments of the functions that make it show it from afar.
 *
 * An *edge* is where the integrand has a step or a kink: some function, its *level*, is 0 there. A
 * soft edge, such as tanh(level / width), is a step only when its width is 0, and is then *cold*.
 *
 * The integrator looks along each axis with three functions, which it never integrates:
 * - The *signature* is constant between edges, and differs from one side of an edge to the other.
 * - The *contour* is the sum of log(level^2 + width^2) over the peaks and soft edges. Near each it
 * has a logarithm's spike, however narrow that feature is and whatever stands beside it.
 * - The *landscape* also has the logarithm of each divisor. Against log q it is a straight line
 * beyond the last of the integrand's scales. */
#ifndef RILLE_THERMAL_FEATURES_H
#define RILLE_THERMAL_FEATURES_H

#include "expr/formula.h"
#include "rille/thermal.h"
#include "thermal/job.h"

/* Sets of the coordinates that a node depends on. */
enum {
    RILLE_ON_Q = 1 << RILLE_AT_Q,
    RILLE_ON_Q0 = 1 << RILLE_AT_Q0,
    RILLE_ON_ANGLES = 1 << RILLE_AT_COS_THETA | 1 << RILLE_AT_PHI,
    RILLE_ON_SPACE = RILLE_ON_Q | RILLE_ON_ANGLES
};

/* What the form of a node shows. */
typedef struct {
    uint64_t parameters;          /* a bit for each that it depends on */
    uint8_t axes, imaginary_axes; /* that it depends on, and that its imaginary part does */
    int8_t sign;                  /* 1 if it is never negative, -1 if never positive, else 0 */
    bool is_steep;                /* it may overflow, as a rising exponential does */
} rille_form;

typedef enum { RILLE_STEP, RILLE_KINK, RILLE_SOFT_EDGE, RILLE_PEAK } rille_feature_kind;

typedef struct {
    rille_feature_kind kind;
    rille_node source; /* the node that has it */
    rille_node level;
    rille_node width; /* of a soft edge or a peak */
    rille_node side;  /* of a step or a kink: it changes there, and nowhere else */
    bool is_loose;    /* a soft edge that derivatives see only while it is wide enough to resolve */
} rille_feature;

static inline bool rille_is_hard(const rille_feature *edge) {
    return edge->kind == RILLE_STEP || edge->kind == RILLE_KINK;
}

/* An integrand under study. It starts zeroed; clear it after a failure too. */
typedef struct {
    const rille_integrand *integrand;
    rille_graph graph; /* an extended copy of the integrand's */
    rille_form forms[RILLE_EXTENDED_NODES];
    int form_count;
    rille_feature *features;
    int64_t feature_count, capacity;
    rille_node landscape; /* so far */
    /* True where a delta function cannot be summed: two edges meet that a derivative moves at
     * different speeds, or a peak is too narrow for the spacing of floats. */
    rille_node clash;
    bool tests_frequency; /* for equality with a number that is not 0, which rounding would spoil */
} rille_study;

/* forms.c */
rille_form rille_form_of(rille_study *study, rille_node node);
const rille_profile *rille_profile_of(const rille_study *study, rille_node node);

static inline int rille_axes_of(rille_study *study, rille_node node) {
    return rille_form_of(study, node).axes;
}

/* By value, since adding a node moves the others. After a failure it is of no kind. */
static inline rille_graph_node rille_node_at(const rille_study *study, rille_node node) {
    return node == RILLE_NO_NODE ? (rille_graph_node){-1} : study->graph.nodes[node];
}

static inline bool rille_is_of_kind(const rille_study *study, rille_node node, rille_kind kind) {
    return rille_dtype_kind(rille_node_at(study, node).dtype) == kind;
}

enum { RILLE_DEEPEST_FACTOR = 6 }; /* a product is taken apart no further */

/* peaks.c. Each adds the features of the node `source`: of a steep function's argument, of an
 * edge's level, and of a divisor or what is under a root. */
void rille_add_argument(rille_study *study, rille_feature_kind kind, rille_node source,
                        rille_node argument);
void rille_add_window(rille_study *study, rille_node source, rille_node level);
void rille_add_near_zeros(rille_study *study, rille_node source, rille_node node);
/* The size of the terms of a sum that depend on no coordinate. */
rille_node rille_constant_part(rille_study *study, rille_node sum);

/* features.c. A failure stays in the graph. */
void rille_add_feature(rille_study *study, rille_feature feature);
rille_node rille_add_logarithm(rille_graph *graph, rille_node sum, rille_node x, bool may_overflow);
void rille_study_features(rille_study *study);
void rille_study_clear(rille_study *study);

typedef struct {
    rille_node signature, contour, landscape;
    rille_node core_width; /* of the narrowest peak at q = 0, which the contour leaves out */
} rille_lookouts;
/* lookouts.c. It also tells the job what depends on which axis. Call it after the derivatives have
 * been made.
 */
rille_lookouts rille_study_lookouts(rille_study *study, rille_loop_job *job);

/* derivatives.c. The outputs, in the order that rille/thermal.h gives, and the constant of each.
 * With a `cutoff`, the range ends at that multiple of k. Gives their count. */
int rille_study_outputs(rille_study *study, double dimension, double cutoff, rille_node *values,
                        rille_node *constants);

#endif
