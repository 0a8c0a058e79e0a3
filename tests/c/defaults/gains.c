/* Calibrates the arrays in a folder, for tests/gains/from_c_spec.lua to compare with Lua:
 *
 *     defaults_gains DEVICE FOLDER ANTENNAS [OPTION VALUE]...
 *
 * It writes gains.npy and measures.npy there, and prints the rest of the record. */
#include "../expect.h"
#include "rille/rille.h"

static const char *folder;
static rille_context *context;

static const char *path_of(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    return path;
}

static rille_array *load(const char *name) {
    rille_array *array;
    MUST(rille_npy_read(path_of(name), context, &array, &err));
    return array;
}

/* One product is I, and four are those of linear feeds. */
static rille_visibilities load_visibilities(void) {
    static const char *const linear[] = {"XX", "XY", "YX", "YY"};
    rille_visibilities vis = {load("data"),
                              .flag = load("flag"),
                              .time = load("time"),
                              .antenna1 = load("antenna1"),
                              .antenna2 = load("antenna2"),
                              .frequency = load("frequency")};
    const int64_t count = rille_array_shape(vis.data).length[2];
    for (int k = 0; k < count; k++)
        vis.products[k] = rille_product_find(count > 1 ? linear[k] : "I");
    return vis;
}

/* From names and values in turn, which end with NULL. Without any there are no options at all. */
static rille_options *read_options(char **words) {
    rille_options *options = NULL;
    if (*words) MUST(rille_options_create("gains", &options, &err));
    for (char *end; *words; words += 2) {
        const double number = strtod(words[1], &end);
        if (strcmp(words[1], "true") == 0)
            MUST(rille_options_set_flag(options, words[0], true, &err));
        else if (*end)
            MUST(rille_options_set_choice(options, words[0], words[1], &err));
        else
            MUST(rille_options_set_number(options, words[0], number, &err));
    }
    return options;
}

/* A call that is refused leaves a record that does not say "converged". */
static void expect_refusals(rille_gains_solver *solver, const rille_gains_problem *problem,
                            rille_info *info) {
    rille_options *options = read_options((char *[]){"solint", "1", NULL});
    rille_array *none = NULL, *misshapen = problem->vis->data;
    REFUSED(rille_gains_solve(solver, problem, options, &none, info, &err), "does not take");
    REFUSED(rille_gains_solve(solver, problem, NULL, &misshapen, info, &err), "of shape");
    REFUSED(rille_options_set_choice(options, "mode", "fulljones", &err), "'full_jones'");
    EXPECT(!none && !rille_info_converged(info));
    rille_options_destroy(options);
}

/* The second solve writes over a wiped result of the first. */
static void solve_twice(rille_gains_solver *solver, const rille_gains_problem *problem) {
    rille_array *gains = NULL;
    rille_info *info;
    MUST(rille_info_create(&info, &err));
    MUST(rille_gains_solve(solver, problem, NULL, &gains, info, &err));
    rille_array *const first = gains;
    MUST(rille_array_assign(gains, (rille_operand){.number = rille_scalar_real(0)}, &err));
    MUST(rille_gains_solve(solver, problem, NULL, &gains, info, &err));
    EXPECT(gains == first);
    MUST(rille_npy_write(path_of("gains"), gains, &err));
    MUST(rille_npy_write(path_of("measures"), rille_info_array(info, "measures"), &err));
    printf("%s %g %a [%s]", rille_stop_name(rille_info_stop(info)),
           rille_info_number(info, "iterations"), rille_info_number(info, "error"),
           rille_info_message(info));
    expect_refusals(solver, problem, info);
    rille_info_destroy(info);
    rille_array_release(gains);
}

int main(int count, char **words) {
    EXPECT(count >= 4 && count % 2 == 0);
    folder = words[2];
    MUST(rille_context_create(words[1], 0, &context, &err));
    const rille_visibilities vis = load_visibilities();
    rille_array *model = load("model");
    rille_options *options = read_options(words + 4);
    rille_gains_solver *solver;
    MUST(rille_gains_solver_create(&vis, (int)strtol(words[3], NULL, 10),
                                   (int)rille_array_shape(model).length[0], options, context,
                                   &solver, &err));
    rille_options_destroy(options);
    solve_twice(solver, &(rille_gains_problem){&vis, model});
    rille_gains_solver_destroy(solver);
    rille_array_release(model);
    rille_observation_clear(&(rille_observation){vis});
    EXPECT(rille_context_memory(context, false).live == 0);
    rille_context_release(context);
    return 0;
}
