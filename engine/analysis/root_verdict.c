/* Whether a closed bracket holds a root. A change of sign may also be a pole or a jump, or the
 * noise of rounding. So the function is followed outwards from it: at a root it grows steadily on
 * both sides. */
#include "analysis/root.h"

enum { MOST_STEPS = 60 }; /* outwards, each 16 times as far */

#define SPAN "(high - low)"
#define STEP "abs(fa - fb)"
#define OUTCOME(s)                                                                                 \
    RILLE_BRACKET(s), {"low", (s)->low}, {"high", (s)->high}, {"best", (s)->best},                 \
        {"rough", (s)->rough}, {                                                                   \
        "inf", .number = INFINITY                                                                  \
    }

typedef struct {
    const rille_array *is_root, *is_pole; /* the second may be NULL, for none */
    const rille_array *error; /* infinite where f stays near 0 over most of the first bracket */
} finding;

/* The function at a distance to each side of the best point, with the signs that make both positive
 * round a root. A side beyond the first bracket is infinite: it has no more to show. */
static void sample_both_sides(rille_work *outer, const rille_root_search *s,
                              const rille_array *distance, const rille_array *sides[2]) {
    for (int k = 0; k < 2; k++) {
        RILLE_INNER_WORK(work, outer);
        const rille_term side = {"side", .number = 2 * k - 1};
        const rille_array *x =
            RILLE_EVALUATE(work, "best + side * d", {"best", s->best}, side, {"d", distance});
        const rille_array *inside =
            RILLE_EVALUATE(work, "x > low && x < high", OUTCOME(s), {"x", x});
        x = RILLE_EVALUATE(work, "where(inside, x, best)", OUTCOME(s), {"inside", inside},
                           {"x", x});
        const rille_array *value = rille_root_value(work, s, x);
        sides[k] = RILLE_EVALUATE(outer, "where(inside, side * rising * f, inf)", OUTCOME(s), side,
                                  {"inside", inside}, {"rising", s->rising}, {"f", value});
    }
}

/* Steps outwards until the function has grown on both sides twice running, as noise seldom does.
 * The root then lies within the distance. Gives whether it grew from the start. */
static rille_array *follow_outwards(rille_work *outer, const rille_root_search *s,
                                    const rille_array *wanted, rille_array **distance) {
    RILLE_OWNED rille_array *left = NULL, *right = NULL, *streak = NULL, *is_prompt = NULL;
    for (int steps = 0; steps <= MOST_STEPS; steps++) {
        RILLE_INNER_WORK(work, outer);
        const rille_array *sides[2],
            *is_open = RILLE_EVALUATE(work, "wanted && streak < 2", {"wanted", wanted},
                                      {"streak", streak});
        if (!(RILLE_SUM_OF(work, "open", {"open", is_open}) > 0)) break;
        if (steps > 0)
            RILLE_UPDATE(work, distance, "where(open, 16 * d, d)", {"open", is_open},
                         {"d", *distance});
        sample_both_sides(work, s, *distance, sides);
        if (steps > 0) {
            const rille_array *has_grown =
                RILLE_EVALUATE(work, "minimum(l, r) > 0 && l2 >= l * 5 / 4 && r2 >= r * 5 / 4",
                               {"l", left}, {"r", right}, {"l2", sides[0]}, {"r2", sides[1]});
            const rille_term open = {"open", is_open}, grown = {"grown", has_grown};
            RILLE_UPDATE(work, &is_prompt, "prompt && (grown || !open)", open, grown,
                         {"prompt", is_prompt, 1});
            RILLE_UPDATE(work, &streak, "where(open, where(grown, streak + 1, 0), streak)", open,
                         grown, {"streak", streak});
        }
        rille_work_keep(work, &left, sides[0]);
        rille_work_keep(work, &right, sides[1]);
    }
    return rille_work_share(outer, is_prompt);
}

/* A function that does not grow at once still has a root if its step there is mere rounding: tiny
 * beside its change over a hundredth of x. One that is rounded to a few digits is level beside its
 * step, and has more such steps on both sides. */
static void examine_step(rille_work *work, const rille_root_search *s, const rille_array *size,
                         const rille_array *nearest, finding *found) {
    const rille_array *far[2], *near[2];
    sample_both_sides(
        work, s,
        RILLE_EVALUATE(work, "minimum(size / 100, " SPAN " / 4)", OUTCOME(s), {"size", size}), far);
    sample_both_sides(work, s, nearest, near);
    const rille_array *around =
        RILLE_EVALUATE(work, "minimum(abs(l), abs(r))", {"l", far[0]}, {"r", far[1]});
    const rille_term *terms =
        RILLE_TERMS(RILLE_BRACKET(s), {"root", found->is_root}, {"around", around}, {"l", near[0]},
                    {"r", near[1]}, {"rounding", .number = fmax(1e-4, 1000 * s->epsilon)});
    found->is_root = rille_work_formula(work,
                                        "root || " STEP " <= rounding * around || (l + r == " STEP
                                        " && 2 * " STEP " <= around)",
                                        terms);
    found->is_pole = rille_work_formula(work, STEP " > 100 * around", terms);
}

/* A first bracket may be too tight to step outwards in. Then the last must have its slope. */
#define HAS_ROOM "distance < " SPAN " / 2"
#define IS_IN_LINE STEP " / change <= 4 * " WIDTH " / " SPAN
#define IS_PLACED "prompt || " HAS_ROOM " || " SPAN " < size / 100"
/* Noise can look straight over three points, so an early end claims no more than was asked. */
#define ROUGH_ERROR "maximum(" WIDTH ", tolerance * abs(best))"

static finding examine(rille_work *work, const rille_root_search *s, const rille_array *closed) {
    const rille_array *wanted =
        RILLE_EVALUATE(work, "closed && !rough", OUTCOME(s), {"closed", closed});
    if (!(RILLE_SUM_OF(work, "wanted", {"wanted", wanted}) > 0))
        return (finding){closed, NULL, RILLE_EVALUATE(work, ROUGH_ERROR, OUTCOME(s))};
    const rille_array *size =
        RILLE_EVALUATE(work, "maximum(abs(best), tiny * minimum(" SPAN ", 1))", OUTCOME(s),
                       {"tiny", .number = 1e-8});
    const rille_array *nearest = RILLE_EVALUATE(
        work, "where(best == 0, size, abs(best)) * epsilon * 4", OUTCOME(s), {"size", size});
    RILLE_OWNED rille_array *distance = rille_array_retain(nearest);
    const rille_array *is_prompt = follow_outwards(work, s, wanted, &distance);
    const rille_term *terms =
        RILLE_TERMS(OUTCOME(s), {"value", s->value}, {"change", s->change}, {"prompt", is_prompt},
                    {"distance", distance}, {"size", size});
    finding found = {rille_work_formula(
        work, "value == 0 || rough || (prompt && (" HAS_ROOM " || " IS_IN_LINE "))", terms)};
    found.error = rille_work_formula(work,
                                     "where(rough, " ROUGH_ERROR ", where(" IS_PLACED
                                     ", minimum(distance, " SPAN "), inf))",
                                     terms);
    if (RILLE_SUM_OF(work, "closed && !root", {"closed", closed}, {"root", found.is_root}) > 0)
        examine_step(work, s, size, nearest, &found);
    found.is_root =
        RILLE_EVALUATE(work, "closed && root", {"closed", closed}, {"root", found.is_root});
    found.is_pole =
        RILLE_EVALUATE(work, "closed && pole", {"closed", closed}, {"pole", found.is_pole});
    return found;
}

#define IS_NAN "(isnan(signs) || isnan(value))"
#define IS_FOUND "(root && isfinite(error))"

/* The gravest first. */
static const struct {
    const char *formula;
    rille_stop stop;
    const char *message;
} failures[] = {
    {IS_NAN, RILLE_STOP_NOT_FINITE,
     "the function is NaN in the bracket; choose one within its domain"},
    {"signs > 0", RILLE_STOP_NO_ROOT, "the function has the same sign at both ends of the bracket"},
    {"!over", RILLE_STOP_ITERATION_LIMIT, "raise max_iterations, or narrow the bracket"},
    {"pole && !root", RILLE_STOP_SINGULAR, "the sign changes at a pole"},
    {"!root", RILLE_STOP_NO_ROOT, "the function jumps across zero"},
    {"!" IS_FOUND, RILLE_STOP_INACCURATE,
     "the function is zero or mere noise over much of the bracket; narrow it"}};

rille_array *rille_root_verdict(rille_work *outer, const rille_root_search *s, rille_info *info) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *closed =
        RILLE_EVALUATE(work, "signs <= 0 && over && !" IS_NAN, {"signs", s->signs},
                       {"over", s->over}, {"value", s->value});
    const finding found = examine(work, s, closed);
    const rille_term *terms =
        RILLE_TERMS({"signs", s->signs}, {"over", s->over}, {"value", s->value}, {"best", s->best},
                    {"root", found.is_root}, {"pole", found.is_pole}, {"error", found.error},
                    {"inf", .number = INFINITY}, {"nan", .number = NAN});
    int k = 0;
    while (k < RILLE_COUNT_OF(failures) &&
           !(rille_work_total(work, failures[k].formula, terms) > 0))
        k++;
    info->stop = k < RILLE_COUNT_OF(failures) ? failures[k].stop : RILLE_STOP_CONVERGED;
    if (k < RILLE_COUNT_OF(failures))
        rille_error_set(&info->advice, "%s%s", failures[k].message,
                        rille_length(closed) > 1 ? "; info.found says which elements have a root"
                                                 : "");
    rille_info_set_array(info, "value", s->value);
    rille_info_set_array(info, "found", rille_work_formula(work, IS_FOUND, terms));
    rille_info_set_array(info, "error",
                         rille_work_formula(work, "where(" IS_FOUND ", error, inf)", terms));
    return rille_work_formula(outer, "where(root || !over, best, nan)", terms);
}
