/* DEVICE FOLDER: images the visibilities in the folder, with no option but the size and the pixel,
 * and writes the results there. */
#include "../expect.h"
#include "rille/rille.h"

static char path[4096];

static const char *file(const char *folder, const char *name) {
    snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    return path;
}

static void save(const char *folder, const char *name, const rille_array *array) {
    MUST(rille_npy_write(file(folder, name), array, &err));
}

static void make_snapshot(const rille_visibilities *vis, const rille_options *options,
                          const char *folder) {
    rille_snapshot *imager;
    rille_snapshots made = {0};
    MUST(rille_snapshot_create(vis, options, rille_array_context(vis->data), &imager, &err));
    MUST(rille_snapshot_run(imager, vis, 0, 1, 0, &made, &err));
    save(folder, "snapshot", made.images);
    rille_snapshots_clear(&made);
    rille_snapshot_destroy(imager);
}

static void make_images(const rille_visibilities *vis, const rille_options *options,
                        const char *folder) {
    rille_array *image;
    rille_cleaned result;
    rille_info *info;
    MUST(rille_imaging_dirty(vis, options, &image, NULL, &err));
    save(folder, "dirty", image);
    rille_array_release(image);
    MUST(rille_info_create(&info, &err));
    MUST(rille_imaging_clean(vis, options, &result, info, &err));
    save(folder, "restored", result.restored);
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
    static const char *const names[] = {"data",     "weight",   "uvw",      "time",
                                        "antenna1", "antenna2", "frequency"};
    rille_visibilities vis = {.products = {rille_product_find("I")}};
    rille_array **const arrays[] = {&vis.data,     &vis.weight,   &vis.uvw,      &vis.time,
                                    &vis.antenna1, &vis.antenna2, &vis.frequency};
    rille_context *context;
    rille_options *options;
    rille_array *image;
    EXPECT(count == 3);
    MUST(rille_context_shared(words[1], &context, &err));
    for (int k = 0; k < 7; k++)
        MUST(rille_npy_read(file(words[2], names[k]), context, arrays[k], &err));
    MUST(rille_options_create("imaging", &options, &err));
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "'size' is required");
    MUST(rille_options_set_number(options, "size", 48, &err));
    REFUSED(rille_imaging_dirty(&vis, options, &image, NULL, &err), "'pixel' is required");
    REFUSED(rille_options_set_flag(options, "grids", true, &err), "only Lua has");
    MUST(rille_options_set_number(options, "pixel", 4e-4, &err));
    make_snapshot(&vis, options, words[2]);
    make_images(&vis, options, words[2]);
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
