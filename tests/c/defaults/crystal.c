/* Deforms grains with no options but the load, by the direct model and from a new database, and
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

static rille_series *make_database(rille_context *context) {
    rille_options *options;
    rille_series *series;
    MUST(rille_options_create("crystal", &options, &err));
    MUST(rille_options_set_number(options, "size", 8, &err));
    MUST(rille_crystal_database(context, options, &series, &err));
    rille_options_destroy(options);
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
    rille_series *database = make_database(context);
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
