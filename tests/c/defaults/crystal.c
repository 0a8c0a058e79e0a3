/* Deforms grains with no options but the load, by the direct model and from a database's rows, and
 * solves them once as single crystals. */
#include "exchange.h"

static void deform(const rille_grains *grains, const rille_options *options,
                   const char *stress_path, const char *texture_path, rille_info *info) {
    rille_taylor_result result = {0};
    MUST(rille_taylor_run(grains, options, &result, info, &err));
    save(stress_path, result.stress), save(texture_path, result.orientations);
    printf("%s %s %a %s\n", rille_info_text(info, "model"), rille_stop_name(rille_info_stop(info)),
           rille_info_number(info, "error"), rille_info_message(info));
    rille_taylor_result_clear(&result);
}

static rille_series *load_database(rille_context *context) {
    const double turn = 2 * 3.141592653589793;
    const rille_spectral_grid grid = {{4, {8, 8, 8, 8}}, .ends = {turn, turn, turn, turn}};
    rille_array *numbers = load("numbers.npy", context),
                *coefficients = load("coefficients.npy", context);
    rille_series *series;
    MUST(rille_series_create(&grid, 1, &(rille_spectral_rows){numbers, coefficients}, NULL, context,
                             NULL, &series, &err));
    rille_array_release(numbers), rille_array_release(coefficients);
    return series;
}

static void respond(const rille_array *orientations, rille_info *info) {
    rille_array *direction = load("direction.npy", rille_array_context(orientations)), *values,
                *slip;
    MUST(rille_crystal_respond(orientations, direction, NULL, &values, info, &err));
    MUST(rille_array_pick(values, 1, RILLE_CRYSTAL_VALUES - 1, &slip, &err));
    save("slip.npy", slip);
    printf("%s\n", rille_stop_name(rille_info_stop(info)));
    rille_array_release(direction), rille_array_release(values), rille_array_release(slip);
}

int main(int argc, char **argv) {
    rille_context *context = start(argc, argv);
    rille_array *orientations = load("quaternions.npy", context),
                *weights = load("weights.npy", context), *gradient = load("L.npy", context);
    const rille_grains grains = {orientations, weights};
    rille_series *database = load_database(context);
    rille_options *options;
    rille_info *info;
    MUST(rille_info_create(&info, &err));
    MUST(rille_options_create("crystal", &options, &err));
    MUST(rille_options_set_array(options, "L", gradient, &err));
    MUST(rille_options_set_number(options, "dt", 10, &err));
    MUST(rille_options_set_number(options, "steps", 4, &err));
    deform(&grains, options, "direct_stress.npy", "direct_texture.npy", info);
    MUST(rille_options_set_series(options, "database", database, &err));
    deform(&grains, options, "spectral_stress.npy", "spectral_texture.npy", info);
    respond(orientations, info);
    rille_options_destroy(options);
    rille_info_destroy(info);
    rille_series_destroy(database);
    rille_array_release(orientations), rille_array_release(weights), rille_array_release(gradient);
    return EXIT_SUCCESS;
}
