/* A graph made ready for nested loops. Each step knows which loops it depends on, so that it can be
 * computed outside the others.
 *
 * Building it optimises as array arithmetic may not. Complex arithmetic becomes real, equal steps
 * are shared even if their signs differ, sums are regrouped so that more can be hoisted, and a
 * quotient becomes a product with a reciprocal. */
#ifndef RILLE_EXPR_STAGE_H
#define RILLE_EXPR_STAGE_H

#include "expr/parameters.h"
#include "expr/program.h"
#include "expr/size.h"

enum { RILLE_STAGE_STEPS = 16384, RILLE_STAGE_OUTPUTS = 208, RILLE_LOOP_SETS = 11 };

/* The leaves: a value that the caller's loop sets, and one that an item of the batch has. */
enum { RILLE_STEP_COORDINATE = RILLE_NODE_OFFSETS, RILLE_STEP_PARAMETER = RILLE_NODE_ARRAY };

/* One more than a step's number, with the sign that its value is to take; 0 is zero. */
typedef int rille_ref;

typedef struct {
    rille_ref re, im;
    bool is_known;
    rille_size size;
} rille_ref_pair;

/* Starts zeroed but for `real`, `context` and `err`. Building keeps its first failure in `status`.
 */
typedef struct {
    rille_dtype real;       /* of coordinates, parameters and outputs */
    rille_context *context; /* where copies of the tables go */
    rille_error *err;
    rille_status status;
    rille_step *steps;
    int64_t capacity;
    int step_count, word_count, output_count;
    uint64_t words[RILLE_STAGE_WORDS]; /* those of the parameters come first */
    rille_array *tables[RILLE_GRAPH_MAX_ARRAYS];
    uint16_t table_slot[RILLE_GRAPH_MAX_ARRAYS];
    uint16_t outputs[RILLE_STAGE_OUTPUTS];

    /* The level at which the steps of each set of loops are computed. One level may run *across*
     * the rest, along an axis of its own. Those of its values that others use are *spread*. */
    int level_of[RILLE_LOOP_SETS], across;
    bool *is_spread;
    int spread_count;
    bool *is_kept; /* beyond its level: a coordinate, an output, or another level's operand */
} rille_stage;
RILLE_PRIVATE void rille_stage_clear(rille_stage *stage);

static inline int rille_stage_level(const rille_stage *stage, int step) {
    return stage->level_of[stage->steps[step].loops];
}

/* stage.c. Coordinates are made first, and then keep their numbers; parameters come next. */
rille_ref rille_stage_coordinate(rille_stage *stage, int loops);
rille_ref rille_stage_parameter(rille_stage *stage);
rille_ref rille_stage_constant(rille_stage *stage, rille_dtype dtype, rille_scalar value);
rille_ref rille_stage_sum(rille_stage *stage, rille_ref a, rille_ref b);
rille_ref rille_stage_product(rille_stage *stage, rille_ref a, rille_ref b);
/* A steep divisor, such as an exponential, often reaches the ends of the range. Its step has that
 * in its slot, so that a GPU does not try the quick reciprocal first. */
enum { RILLE_STEEP_DIVISOR = 1, RILLE_MERGED_DIVISOR /* see below */ };
rille_ref rille_stage_reciprocal(rille_stage *stage, rille_dtype dtype, rille_ref a, bool is_steep);
rille_ref rille_stage_abs(rille_stage *stage, rille_ref a);
/* With this in its slot, a float64 function may be less exact. A GPU takes a logarithm to within
 * 2e-7, in far less code; the CPU takes tanh and cosh to 3.5 ulp, in half the time. */
enum { RILLE_ROUGH_FUNCTION = 1 };
/* Any other step, whose operands have these types. */
rille_ref rille_stage_step(rille_stage *stage, rille_step step, const rille_ref *operands,
                           const rille_dtype *dtypes);
rille_ref rille_stage_look_up(rille_stage *stage, const rille_array *table, int place,
                              rille_ref position);
void rille_stage_output(rille_stage *stage, rille_ref value);
void rille_stage_set_output(rille_stage *stage, int k, rille_ref value);
/* Drops what no output needs. */
rille_status rille_stage_finish(rille_stage *stage);
/* With `across` at -1, no level runs across. */
void rille_stage_arrange(rille_stage *stage, const int *level_of, int across);

/* stage_fractions.c. The float64 step `sum` over one denominator, or 0 if that saves nothing in the
 * loop that has the bit `loop`. The steps that this adds to that loop get `own_loops`. Products of
 * denominators have less range than the sum, so a run of those steps says if it is in doubt. */
rille_ref rille_stage_merge_fractions(rille_stage *stage, int sum, int loop, int own_loops);

/* lower.c. `known` has an entry for each node of the graph, preset for its inputs. It keeps what
 * has been lowered. The result is in the stage's own precision. */
rille_ref_pair rille_stage_lower(rille_stage *stage, const rille_graph *graph,
                                 rille_ref_pair *known, rille_node node);
/* Makes parameters of the nodes: two in a row for a complex one. */
void rille_stage_bind(rille_stage *stage, const rille_graph *graph, int count,
                      const rille_node *nodes, rille_ref_pair *known);

#endif
