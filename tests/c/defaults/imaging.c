/* DEVICE FOLDER: images the visibilities in the folder, with no option but the size and the pixel,
 * and writes the results there. */
#include "exchange.h"

static void make_snapshot(const rille_visibilities *vis, const rille_options *options) {
    rille_snapshot *imager;
    rille_snapshots made = {0};
    MUST(rille_snapshot_create(vis, options, rille_array_context(vis->data), &imager, &err));
    MUST(rille_snapshot_run(imager, vis, 0, 1, 0, &made, &err));
    save("snapshot.npy", made.images);
    rille_snapshots_clear(&made);
    rille_snapshot_destroy(imager);
}

static void make_images(const rille_visibilities *vis, const rille_options *options) {
    rille_array *image;
    rille_cleaned result;
    rille_info *info;
    MUST(rille_imaging_dirty(vis, options, &image, NULL, &err));
    save("dirty.npy", image);
    rille_array_release(image);
    MUST(rille_info_create(&info, &err));
    MUST(rille_imaging_clean(vis, options, &result, info, &err));
    save("restored.npy", result.restored);
    printf("%s %.0f", rille_stop_name(rille_info_stop(info)),
           rille_info_number(info, "iterations"));
    rille_cleaned_clear(&result);
    rille_info_destroy(info);
}

/* The gridder alone, with no weights: a point at the phase centre has the visibility 1. */
static void check_gridder(const rille_visibilities *vis, rille_options *options) {
    rille_gridder *gridder;
    rille_array *values, *point = upload(rille_array_context(vis->data), RILLE_FLOAT64,
                                         (rille_shape){2, {1, 1}}, (double[]){1});
    MUST(rille_options_set_number(options, "size", 1, &err));
    MUST(rille_gridder_create(vis->uvw, vis->frequency, NULL, options, &gridder, &err));
    MUST(rille_gridder_degrid(gridder, point, &values, &err));
    EXPECT(fabs(element(values, 0) - 1) < 1e-9);
    rille_array_release(values);
    rille_array_release(point);
    rille_gridder_destroy(gridder);
}

int main(int count, char **words) {
    static const char *const names[] = {"data.npy",     "weight.npy",   "uvw.npy",      "time.npy",
                                        "antenna1.npy", "antenna2.npy", "frequency.npy"};
    rille_visibilities vis = {.products = {rille_product_find("I")}};
    rille_array **const arrays[] = {&vis.data,     &vis.weight,   &vis.uvw,      &vis.time,
                                    &vis.antenna1, &vis.antenna2, &vis.frequency};
    rille_context *context = start(count, words);
    rille_options *options;
    rille_array *image;
    for (int k = 0; k < 7; k++) *arrays[k] = load(names[k], context);
    MUST(rille_options_create("imaging", &options, &err));
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "'size' is required");
    MUST(rille_options_set_number(options, "size", 48, &err));
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "'pixel' is required");
    REFUSED(rille_options_set_flag(options, "grids", true, &err), "only Lua has");
    MUST(rille_options_set_number(options, "pixel", 4e-4, &err));
    make_snapshot(&vis, options);
    make_images(&vis, options);
    check_gridder(&vis, options);
    rille_array *region =
        upload(context, RILLE_FLOAT64, (rille_shape){1, {6}}, (double[]){0.5, 1, 1, 0, 1, 1});
    MUST(rille_options_set_array(options, "region", region, &err));
    rille_array_release(region);
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "whole numbers");
    MUST(rille_array_assign(vis.frequency, (rille_operand){0}, &err));
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "must be positive");
    MUST(rille_options_set_choice(options, "per", "time", &err));
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "does not take the option");
    rille_options_destroy(options);
    for (int k = 0; k < 7; k++) rille_array_release(*arrays[k]);
    return 0;
}
