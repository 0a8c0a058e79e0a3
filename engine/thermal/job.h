/* What the kernel of a loop integral is given. It compiles under NVRTC too. */
#ifndef RILLE_THERMAL_JOB_H
#define RILLE_THERMAL_JOB_H

#include "expr/parameters.h"

/* The stage's coordinates and levels. Frequencies run across. */
enum { RILLE_AT_Q, RILLE_AT_Q0, RILLE_AT_COS_THETA, RILLE_AT_PHI };
enum { RILLE_PER_ITEM, RILLE_PER_RADIUS, RILLE_PER_ANGLE, RILLE_PER_FREQUENCY, RILLE_PER_NODE };

/* A *component* is a real or an imaginary part of a result. The stage's outputs are the measure,
 * the break points, and then for each component its constant, f(q0) + f(-q0), and the sum of the
 * sizes of those two. */
enum { RILLE_MOST_BREAKS = 8, RILLE_FIRST_COMPONENT = 1 + RILLE_MOST_BREAKS };
enum { RILLE_CONSTANT_OF, RILLE_VALUE_OF, RILLE_SIZE_OF, RILLE_OUTPUTS_EACH };
#define RILLE_OUTPUT(what, component)                                                              \
    (RILLE_FIRST_COMPONENT + RILLE_OUTPUTS_EACH * (component) + (what))

#ifdef __CUDACC_RTC__
#define RILLE_EACH_COMPONENT(c, job)                                                               \
    _Pragma("unroll") for (int c = 0; c < RILLE_MOST_COMPONENTS; c++)
#define RILLE_BREAKS(job) BREAKS
#define RILLE_IS_ADAPTIVE(job) IS_ADAPTIVE
#define RILLE_IS_ENDLESS(job) IS_ENDLESS
#define RILLE_INVERSE(x) rille_reciprocal(x) /* a division is slow to compile, too */
#else
#define RILLE_BREAKS(job) ((job)->breaks)
#define RILLE_IS_ADAPTIVE(job) ((job)->is_adaptive)
#define RILLE_IS_ENDLESS(job) ((job)->is_endless)
#define RILLE_INVERSE(x) (1 / (x))
#define RILLE_MOST_COMPONENTS 64
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define RILLE_EACH_COMPONENT(c, job) for (int c = 0; c < (job)->components; c++)
#endif

typedef enum {
    RILLE_LOOP_MET,
    RILLE_LOOP_LIMIT,
    RILLE_LOOP_SINGULAR, /* the last that has a value */
    RILLE_LOOP_NOT_FINITE,
    RILLE_LOOP_BAD_SCALE,
    RILLE_LOOP_BAD_TEMPERATURE
} rille_loop_outcome;

/* `check` is the weight in a rule of lower order, whose difference gives the error. */
typedef struct {
    double node, weight, check;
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

typedef struct {
    rille_rule_place cos_theta, phi;
} rille_angle_rule;

enum { RILLE_ANGLE_LEVELS = 9 };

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
    rille_angle_rule angles[RILLE_ANGLE_LEVELS];
    int32_t components, breaks, angle_levels;
    bool has_block_each; /* on a GPU; else an item has a warp */
    bool is_adaptive, is_fermionic, is_endless;
    double extent;            /* q over k */
    double heaviest;          /* an energy to look at, or 0 */
    double tolerance, budget; /* the latter in nodes */
    double rounding;          /* relative to the size */
    uint64_t words[RILLE_STAGE_WORDS];
} rille_loop_job;

/* Over some nodes, for one component. */
typedef struct {
    double value, size;
    double radial_check, size_check; /* those two by the low radial rule */
    double error; /* of the frequencies at the nodes of both radial rules; then the whole */
} rille_loop_sums;

RILLE_ELEMENT rille_rule_node rille_stretch_node(const rille_stretch *stretch, int k) {
    const rille_rule_node own = stretch->nodes[k];
    double place = stretch->start + stretch->width * own.node, scale = stretch->width;
    if (stretch->reach != 0) {
        /* In this order nothing rounds to 0. */
        const double far = RILLE_INVERSE(1 - stretch->start - stretch->width * own.node);
        scale *= stretch->reach * far * far;
        place = stretch->beyond + stretch->reach * place * far;
    }
    const rille_rule_node node = {place, scale * own.weight, scale * own.check};
    return node;
}

#endif
