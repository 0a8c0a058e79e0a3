/* What the kernel of a loop integral is given. It compiles under NVRTC too. */
#ifndef RILLE_THERMAL_JOB_H
#define RILLE_THERMAL_JOB_H

#include "expr/parameters.h"

/* The stage's coordinates and levels. Frequencies run across. The functions that look for features
 * (see features.h) have two more sets of coordinates, each with a level of its own. */
enum { RILLE_AT_Q, RILLE_AT_Q0, RILLE_AT_COS_THETA, RILLE_AT_PHI, RILLE_AXES };
enum { RILLE_TO_SUM, RILLE_TO_LOOK, RILLE_TO_SURVEY, RILLE_COORDINATE_SETS };
enum {
    RILLE_PER_ITEM,
    RILLE_PER_RADIUS,
    RILLE_PER_ANGLE,
    RILLE_PER_FREQUENCY,
    RILLE_PER_NODE,
    RILLE_PER_LOOK,
    RILLE_PER_SURVEY,
    RILLE_PER_MERGED_NODE /* after RILLE_PER_NODE, on a GPU */
};

/* The stage's outputs. A *component* is a real or an imaginary part of a result. Each has its
 * constant, f(q0) + f(-q0), and the sum of the sizes of those two. */
enum { RILLE_MOST_BREAKS = 8 };
enum {
    RILLE_MEASURE,
    RILLE_FIRST_BREAK,
    RILLE_CORE_WIDTH = RILLE_FIRST_BREAK + RILLE_MOST_BREAKS,
    RILLE_SIGNATURE,
    RILLE_CONTOUR,
    RILLE_CLASH,
    RILLE_LANDSCAPE,
    RILLE_MERGED_VALUE, /* a lone component's, over one denominator */
    RILLE_FIRST_COMPONENT
};
enum { RILLE_CONSTANT_OF, RILLE_VALUE_OF, RILLE_SIZE_OF, RILLE_OUTPUTS_EACH };
#define RILLE_OUTPUT(what, component)                                                              \
    (RILLE_FIRST_COMPONENT + RILLE_OUTPUTS_EACH * (component) + (what))

/* Signatures are joined by Horner's rule. No small whole numbers cancel under this factor. */
#define RILLE_SIGNATURE_FACTOR 1.0471975511965976

/* The members of the job that a GPU's kernel is compiled for. RILLE_KNOWN reads one. */
#define RILLE_EACH_KNOWN(X)                                                                        \
    X(breaks)                                                                                      \
    X(angle_count)                                                                                 \
    X(is_adaptive)                                                                                 \
    X(is_open)                                                                                     \
    X(has_fixed_radii)                                                                             \
    X(has_fixed_frequencies)                                                                       \
    X(adapts_theta)                                                                                \
    X(adapts_phi)                                                                                  \
    X(is_polar)                                                                                    \
    X(is_merged)                                                                                   \
    X(edge_axes) X(spike_axes) X(is_entangled) X(has_loose_edges) X(order_in_temperature)

#ifdef __CUDACC_RTC__
#if RILLE_MOST_COMPONENTS == 1 /* even a loop of one turn is slow to compile */
#define RILLE_EACH_COMPONENT(c, job) if (constexpr int c = 0; true)
#else
#define RILLE_EACH_COMPONENT(c, job)                                                               \
    _Pragma("unroll") for (int c = 0; c < RILLE_MOST_COMPONENTS; c++)
#endif
#define RILLE_KNOWN(job, name) known_##name
#define RILLE_INVERSE(x) rille_reciprocal(x)                /* a division is slow to compile, too */
#define RILLE_ROUGH_INVERSE(x) rille_estimate_reciprocal(x) /* to 1e-6 */
#else
#define RILLE_ROUGH_INVERSE(x) (1 / (x))
#define RILLE_KNOWN(job, name) ((job)->name)
#define RILLE_INVERSE(x) (1 / (x))
#define RILLE_MOST_COMPONENTS 64
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define RILLE_EACH_COMPONENT(c, job) for (int c = 0; c < (job)->components; c++)
#endif

/* From the mildest to the gravest. */
typedef enum {
    RILLE_LOOP_MET,
    RILLE_LOOP_TOO_COLD,
    RILLE_LOOP_STAGNATION,
    RILLE_LOOP_LIMIT,
    RILLE_LOOP_DIVERGED,
    RILLE_LOOP_SINGULAR, /* the last that has a value */
    RILLE_LOOP_NOT_FINITE,
    RILLE_LOOP_BAD_SCALE,
    RILLE_LOOP_BAD_TEMPERATURE
} rille_loop_outcome;

/* `check` is the weight in a rule of lower order, whose difference gives the error. A fixed rule
 * has its own weight there. `tilt` is that difference times the node's place from -1 to 1. Two
 * rules may agree on a sum by chance, but hardly on its tilt too. */
typedef struct {
    double node, weight, check, tilt;
} rille_rule_node;

/* A *tile* is a rule of 19 nodes on (0, 1) together with one of 13. These are the tiles of the
 * adaptive table, in order. */
enum {
    RILLE_HIGH_NODES = 19,
    RILLE_LOW_NODES = 13,
    RILLE_TILE = RILLE_HIGH_NODES + RILLE_LOW_NODES
};
enum {
    RILLE_SHORTEST_BLOCK = 5, /* a block has 2 to this power frequencies, or more */
    RILLE_LONGEST_BLOCK = 27, /* beyond which it is as good as continuous */
    RILLE_BLOCK_LENGTHS = RILLE_LONGEST_BLOCK - RILLE_SHORTEST_BLOCK + 1,
    RILLE_PANEL_TILES = 0, /* four: add 1 if it follows another panel, and 2 if one follows it */
    RILLE_BLOCK_TILES = 4,
    RILLE_TAIL_TILES = RILLE_BLOCK_TILES + RILLE_BLOCK_LENGTHS,
    RILLE_ZERO_TILE = RILLE_TAIL_TILES + RILLE_BLOCK_LENGTHS, /* one node, of weight a half */
    RILLE_TILES
};

/* Nodes at start + width * node, with weights times the width. If `reach` is not 0, such a place t
 * stands for beyond + reach t / (1 - t). */
typedef struct {
    const rille_rule_node *nodes;
    int count;
    double start, width, beyond, reach;
} rille_stretch;

typedef struct {
    int32_t first, count;
} rille_rule_place;

/* An angle that is refined, or that is not used, has one node of weight 1. */
typedef struct {
    rille_rule_place cos_theta, phi;
} rille_angle_rule;

/* Outside d = 4 an angle has the weight density * sin^power. Where that is infinite at the poles,
 * the angle's distance from them goes as that of its variable to the power `crowding`. */
typedef struct {
    double density, power, crowding;
} rille_polar_weight;

/* An item's own fixed rule of frequencies. Its weights are 2 pi times those of the sum. */
typedef struct {
    rille_rule_place place;
    double scale;
} rille_rule_choice;

/* The first two parameters are k and T. The results are [row][item]: each component's value, the
 * outcome, and if the rule is adaptive the errors, the sizes and the number of nodes. */
typedef struct {
    int64_t items, first_item; /* the latter is that of a launch on a GPU */
    double *results;
    int32_t *has_failed;
    const rille_rule_node *nodes, *chosen_nodes;
    const rille_rule_choice *choices; /* NULL for `thermal` if T > 0, and else `vacuum` times k */
    rille_rule_place radial, thermal, vacuum;
    rille_angle_rule angles;
    rille_polar_weight polar[2]; /* of theta and phi */
    int32_t components, breaks, angle_count;
    bool is_merged; /* it has a RILLE_MERGED_VALUE */
    bool is_fermionic;
    bool is_adaptive; /* in any axis, or in its range */
    bool is_open;     /* it has no cutoff */
    bool has_fixed_radii, has_fixed_frequencies, adapts_theta, adapts_phi, is_polar;

    uint8_t edge_axes,
        spike_axes; /* a bit for each coordinate that the signature depends on, and the contour */
    bool is_entangled; /* an edge lies elsewhere at each frequency */
    bool has_loose_edges;
    uint8_t order_in_temperature; /* of the derivatives */

    double extent;            /* q over k: the cutoff, else where the regulators end, else 1 */
    double first_shell;       /* q over k too */
    double least_scale;       /* of k, and of 1 / k; beyond it, the measure would leave the range of
                                 floats */
    double heaviest;          /* an energy to look at, or 0 */
    double tolerance, budget; /* the latter in nodes */
    double rounding;          /* 64 times the precision's epsilon */
    double finest; /* a feature that is narrower than this, over its place, is as good as a step */
    uint64_t words[RILLE_STAGE_WORDS];
} rille_loop_job;

/* Over some nodes, for one component. */
typedef struct {
    double value, size;
    double value_check, size_check, value_tilt; /* by the low rule of the outermost axis so far */
    double frequency_gap, frequency_tilt;       /* between the frequencies' two rules */
    double error;                               /* of the axes that are finished */
} rille_loop_sums;

RILLE_ELEMENT bool rille_is_usable_scale(const rille_loop_job *job, double k) {
    return k >= job->least_scale && k * job->least_scale <= 1;
}

RILLE_ELEMENT rille_rule_node rille_stretch_node(const rille_stretch *stretch, int k) {
    const rille_rule_node own = stretch->nodes[k];
    double place = stretch->start + stretch->width * own.node, scale = stretch->width;
    if (stretch->reach != 0) {
        /* In this order nothing rounds to 0. */
        const double far = RILLE_INVERSE(1 - stretch->start - stretch->width * own.node);
        scale *= stretch->reach * far * far;
        place = stretch->beyond + stretch->reach * place * far;
    }
    const rille_rule_node node = {place, scale * own.weight, scale * own.check, scale * own.tilt};
    return node;
}

#endif
