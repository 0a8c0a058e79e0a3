/* Calibrates the arrays in a folder, for tests/gains/from_c_spec.lua to compare with Lua:
 *
 *     defaults_gains DEVICE FOLDER [OPTION VALUE]...
 *
 * It writes gains.npy and measures.npy there, and prints the rest of the record. */
#include "exchange.h"

/* A call that is refused leaves a record that does not say "converged". */
static void expect_refusals(rille_gains_solver *solver, const rille_gains_problem *problem,
                            rille_info *info) {
    rille_options *options = read_options("gains", (char *[]){"solint", "1", NULL});
    rille_array *none = NULL, *misshapen = problem->vis->data;
    REFUSED(rille_gains_solve(solver, problem, options, &none, info, &err), "does not take");
    REFUSED(rille_gains_solve(solver, problem, NULL, &misshapen, info, &err), "of shape");
    REFUSED(rille_options_set_choice(options, "mode", "fulljones", &err), "'full_jones'");
    rille_visibilities swapped = *problem->vis;
    swapped.antenna1 = problem->vis->antenna2, swapped.antenna2 = problem->vis->antenna1;
    const rille_gains_problem other = {&swapped, problem->model};
    REFUSED(rille_gains_solve(solver, &other, NULL, &none, info, &err), "other baselines");
    swapped = *problem->vis;
    MUST(rille_array_copy(swapped.antenna2, RILLE_FLOAT64, &swapped.time, &err));
    REFUSED(rille_gains_solve(solver, &other, NULL, &none, info, &err), "share their times");
    rille_array_release(swapped.time);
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
    save("gains.npy", gains);
    save("measures.npy", rille_info_array(info, "measures"));
    printf("%s %g %a [%s]", rille_stop_name(rille_info_stop(info)),
           rille_info_number(info, "iterations"), rille_info_number(info, "error"),
           rille_info_message(info));
    expect_refusals(solver, problem, info);
    rille_info_destroy(info);
    rille_array_release(gains);
}

int main(int count, char **words) {
    rille_context *context = start(count, words);
    const rille_visibilities vis = load_visibilities(context);
    rille_array *model = load("model.npy", context), *antennas = load("antennas.npy", context);
    rille_options *options = read_options("gains", words + 3);
    rille_gains_solver *solver;
    MUST(rille_gains_solver_create(&vis, (int)element(antennas, 0),
                                   (int)rille_array_shape(model).length[0], options, context,
                                   &solver, &err));
    rille_options_destroy(options);
    solve_twice(solver, &(rille_gains_problem){&vis, model});
    rille_gains_solver_destroy(solver);
    rille_array_release(model);
    rille_array_release(antennas);
    rille_observation_clear(&(rille_observation){vis});
    EXPECT(rille_context_memory(context, false).live == 0);
    return 0;
}
