/* Builds a series with no options and with a tolerance, and looks values up in each. */
#include "exchange.h"

static void use(rille_series *series, const char *values_path, const char *between_path,
                rille_context *context) {
    rille_array *indices = load("indices.npy", context), *x = load("x.npy", context), *values,
                *between;
    rille_info *info;
    MUST(rille_info_create(&info, &err));
    MUST(rille_series_lookup(series, indices, NULL, &values, info, &err));
    printf("%s ", rille_info_text(info, "method"));
    MUST(rille_series_evaluate(series, x, NULL, &between, info, &err));
    printf("%s ", rille_stop_name(rille_info_stop(info)));
    MUST(rille_series_describe(series, info, &err));
    printf("%g\n", rille_info_number(info, "rows"));
    save(values_path, values), save(between_path, between);
    save("errors.npy", rille_info_array(info, "errors"));
    rille_array_release(indices), rille_array_release(x);
    rille_array_release(values), rille_array_release(between);
    rille_info_destroy(info);
    rille_series_destroy(series);
}

int main(int argc, char **argv) {
    rille_context *context = start(argc, argv);
    rille_array *a = load("a.npy", context), *b = load("b.npy", context);
    const rille_array *samples[] = {a, b};
    rille_series *series;
    rille_options *options;
    MUST(rille_series_build(2, samples, NULL, context, NULL, &series, &err));
    use(series, "values.npy", "between.npy", context);
    MUST(rille_options_create("spectral", &options, &err));
    MUST(rille_options_set_number(options, "tolerance", 0.5, &err));
    MUST(rille_series_build(2, samples, NULL, context, options, &series, &err));
    use(series, "rough_values.npy", "rough_between.npy", context);
    rille_options_destroy(options);
    rille_array_release(a), rille_array_release(b);
    return EXIT_SUCCESS;
}
