/* Roots within brackets, by Chandrupatla's method (1997, Advances in Engineering Software 28, 145):
 * inverse quadratic interpolation through the last three points where that is safe, and else
 * bisection. It is safe where phi^2 < xi and (1 - phi)^2 < 1 - xi, with xi = (a - b) / (c - b) and
 * phi the same ratio of the function's values. */
#include "analysis/root.h"

enum { USUAL_ITERATIONS = 12 }; /* most searches have ended by then */

#define POINTS(s)                                                                                  \
    RILLE_BRACKET(s), {"c", (s)->c}, { "fc", (s)->fc }

static bool is_number(const rille_array *array) {
    return array->shape.rank == 0 && rille_context_is_host(array->context);
}

/* A copy, since the function may use its array again. */
static rille_array *call(rille_work *work, const rille_root_search *search, const rille_array *x) {
    RILLE_OWNED rille_array *value = NULL;
    RILLE_DO(work, search->f(x, &value, search->user, work->err));
    if (!value) RILLE_REFUSE(work, "the function gave no value");
    return RILLE_STEP(work, rille_array_copy, value, rille_dtype_inexact(value->dtype));
}

static rille_array *bring(rille_work *work, rille_array *array) {
    return array && is_number(array) ? RILLE_STEP(work, rille_array_to, array, work->context)
                                     : array;
}

rille_array *rille_root_value(rille_work *work, const rille_root_search *search,
                              const rille_array *x) {
    return bring(work, call(work, search, x));
}

/* The search goes to the device of its arrays, and a number among the ends takes the other's type.
 */
static void begin(rille_work *work, rille_root_search *s, const rille_array *const ends[2]) {
    rille_array *x[2], *f[2];
    for (int k = 0; k < 2; k++) {
        const rille_array *model = is_number(ends[k]) && !is_number(ends[!k]) ? ends[!k] : ends[k];
        x[k] = RILLE_STEP(work, rille_array_copy, ends[k], rille_dtype_inexact(model->dtype));
        f[k] = call(work, s, x[k]);
    }
    if (!rille_work_ok(work)) return;
    const rille_array *const all[] = {f[1], f[0], x[1], x[0]};
    for (int k = 0; k < 4; k++)
        if (!is_number(all[k])) work->context = all[k]->context;
    const bool is_single = x[0]->dtype == RILLE_FLOAT32
                               ? f[0]->dtype == RILLE_FLOAT32 || is_number(f[0])
                               : f[0]->dtype == RILLE_FLOAT32 && is_number(x[0]);
    s->epsilon = is_single ? 0x1p-22 : 0x1p-51;
    rille_work_keep(work, &s->a, bring(work, x[0]));
    rille_work_keep(work, &s->b, bring(work, x[1]));
    rille_work_keep(work, &s->fa, bring(work, f[0]));
    rille_work_keep(work, &s->fb, bring(work, f[1]));
    rille_work_keep(work, &s->c, s->b);
    rille_work_keep(work, &s->fc, s->fb);
    const rille_term *terms = RILLE_TERMS(RILLE_BRACKET(s));
    rille_work_update(work, &s->low, "minimum(a, b)", terms);
    rille_work_update(work, &s->high, "maximum(a, b)", terms);
    rille_work_update(work, &s->rising, "sign((sign(fb) - sign(fa)) * (b - a))", terms);
    rille_work_update(work, &s->change, "abs(fb - fa)", terms);
    rille_work_update(work, &s->signs, "sign(fa) * sign(fb)", terms);
}

/* Halving takes three steps for each decade. So where the ends have one sign and lie decades apart,
 * the decades are halved in place of x. An end at 0 counts as 1e-20 of the other. */
static rille_array *halve_decades(rille_work *work, const rille_root_search *s,
                                  const rille_array *x, const rille_array *is_safe) {
    const rille_array *near = RILLE_EVALUATE(work, "minimum(abs(a), abs(b))", RILLE_BRACKET(s)),
                      *far = RILLE_EVALUATE(work, "maximum(abs(a), abs(b))", RILLE_BRACKET(s));
    return RILLE_EVALUATE(work,
                          "where(sign(a) * sign(b) >= 0 && near < far / 1000 && !safe, "
                          "sign(a + b) * where(near == 0, far * tiny, sqrt(near) * sqrt(far)), x)",
                          RILLE_BRACKET(s), {"near", near}, {"far", far}, {"safe", is_safe},
                          {"x", x}, {"tiny", .number = 1e-10});
}

/* `least` is the share of the bracket that a step must cover. Halving never reaches a root at 0, so
 * 0 is tried once a bracket around it is `slight`. Rounding can put a point on an end, where it
 * would tell nothing. */
static rille_array *next_point(rille_work *work, const rille_root_search *s,
                               const rille_array *least, const rille_array *slight, bool is_slow) {
    const rille_array *xi = RILLE_EVALUATE(work, "(a - b) / (c - b)", POINTS(s)),
                      *phi = RILLE_EVALUATE(work, "(fa - fb) / (fc - fb)", POINTS(s));
    const rille_array *is_safe = RILLE_EVALUATE(
        work, "square(phi) < xi && square(1 - phi) < 1 - xi", {"xi", xi}, {"phi", phi});
    const rille_array *x = RILLE_EVALUATE(
        work,
        "a + clip(where(safe, fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) "
        "* fb / (fc - fb), half), least, 1 - least) * (b - a)",
        POINTS(s), {"safe", is_safe}, {"least", least});
    if (is_slow) x = halve_decades(work, s, x, is_safe);
    return RILLE_EVALUATE(work,
                          "where(over, best, where(slight && sign(a) * sign(b) < 0, 0, "
                          "where(sign(x - a) * sign(x - b) < 0, x, a / 2 + b / 2)))",
                          RILLE_BRACKET(s), {"x", x}, {"slight", slight}, {"over", s->over},
                          {"best", s->best});
}

/* Takes in a new point, except where the search is over. */
static void narrow(rille_work *work, rille_root_search *s, const rille_array *x) {
    const rille_array *fx = rille_root_value(work, s, x);
    const rille_array *same =
        RILLE_EVALUATE(work, "sign(fx) == sign(fa)", {"fx", fx}, {"fa", s->fa});
    rille_array **const old[2][3] = {{&s->a, &s->b, &s->c}, {&s->fa, &s->fb, &s->fc}};
    static const char *const moves[] = {"where(over, a, x)", "where(over || same, b, a)",
                                        "where(over, c, where(same, a, b))"};
    for (int row = 0; row < 2; row++) {
        const rille_term *terms =
            RILLE_TERMS({"a", *old[row][0]}, {"b", *old[row][1]}, {"c", *old[row][2]},
                        {"x", row == 0 ? x : fx}, {"over", s->over}, {"same", same});
        const rille_array *moved[3];
        for (int k = 0; k < 3; k++) moved[k] = rille_work_formula(work, moves[k], terms);
        for (int k = 0; k < 3; k++) rille_work_keep(work, old[row][k], moved[k]);
    }
}

#define SHARE "(abs(best) / " WIDTH ")"

/* Sets `best`, `value` and `rough`, and gives the share of the bracket that a step must cover. A
 * bracket may close at the tolerance only where the last three points lie near one line, as they do
 * not round a jump or a pole. */
static rille_array *measure(rille_work *work, rille_root_search *s) {
    RILLE_UPDATE(work, &s->best, "where(abs(fa) >= abs(fb), b, a)", RILLE_BRACKET(s));
    RILLE_UPDATE(work, &s->value, "where(abs(fa) >= abs(fb), fb, fa)", RILLE_BRACKET(s));
    const rille_term *terms = RILLE_TERMS(POINTS(s), {"best", s->best});
    if (s->tolerance <= s->epsilon) return rille_work_formula(work, "epsilon * " SHARE, terms);
    rille_work_update(work, &s->rough,
                      "tolerance * " SHARE " >= half && abs(c - a) <= 1000 * " WIDTH " && "
                      "abs((fa - fb) / (a - b) * ((c - a) / (fc - fa)) - 1) < 1 / 10",
                      terms);
    return rille_work_formula(
        work, "where(tolerance * " SHARE " < half, tolerance * " SHARE ", epsilon * " SHARE ")",
        terms);
}

#define IS_POLE "(slight && abs(value) > at_ends && a * b == 0)"
#define IS_OPEN "(signs <= 0 && least < half && abs(value) > 0)"

/* Narrows each bracket until it is as small as rounding allows, or meets the tolerance. */
static int close_in(rille_work *outer, rille_root_search *s, int limit) {
    const rille_array *at_ends =
        RILLE_EVALUATE(outer, "maximum(abs(fa), abs(fb))", RILLE_BRACKET(s));
    const rille_array *slight_width =
        RILLE_EVALUATE(outer, WIDTH " * tiny", RILLE_BRACKET(s), {"tiny", .number = 0x1p-50});
    for (int iterations = 0;; iterations++) {
        RILLE_INNER_WORK(work, outer);
        RILLE_DO(work, rille_interrupt_check(work->context, work->err));
        const rille_array *least = measure(work, s),
                          *slight = RILLE_EVALUATE(work, WIDTH " < w", RILLE_BRACKET(s),
                                                   {"w", slight_width});
        RILLE_UPDATE(work, &s->over, IS_POLE " || rough || !" IS_OPEN, RILLE_BRACKET(s),
                     {"slight", slight}, {"value", s->value}, {"at_ends", at_ends},
                     {"rough", s->rough}, {"signs", s->signs}, {"least", least});
        const bool any_is_open = RILLE_SUM_OF(work, "!over", {"over", s->over}) > 0;
        if (!any_is_open || iterations == limit) return iterations;
        narrow(work, s, next_point(work, s, least, slight, iterations >= USUAL_ITERATIONS));
    }
}

static void clear_search(rille_root_search *s) {
    RILLE_RELEASE(s->low, s->high, s->rising, s->change, s->signs, s->a, s->b, s->c, s->fa, s->fb,
                  s->fc, s->best, s->value, s->over, s->rough);
}

rille_status rille_root(rille_elementwise f, void *user, const rille_array *low,
                        const rille_array *high, const rille_options *options, rille_array **x,
                        rille_info *info, rille_error *err) {
    rille_analysis_settings settings;
    rille_info_start(info, &rille_analysis_module, "RootInfo");
    RILLE_TRY(rille_analysis_settings_read("RootOptions", options, &settings, err));
    __attribute__((cleanup(clear_search))) rille_root_search search = {f, user, settings.tolerance};
    RILLE_WORK(work, low->context, err);
    begin(work, &search, (const rille_array *const[]){low, high});
    rille_info_set_number(info, "iterations", close_in(work, &search, settings.max_iterations));
    const rille_array *roots = rille_root_verdict(work, &search, info);
    return rille_info_end(info, rille_work_give(work, roots, x));
}
