/* Averages the arrays in a folder, for tests/radio/from_c_spec.lua to compare with Lua:
 *
 *     defaults_radio DEVICE FOLDER [OPTION VALUE]...
 *
 * Each array of the result replaces the file of its name, and the names are printed. */
#include "exchange.h"

static void report(const char *name, const rille_array *array) {
    if (!array) return;
    char path[64];
    snprintf(path, sizeof path, "%s.npy", name);
    save(path, array);
    printf("%s ", name);
}

int main(int count, char **words) {
    rille_context *context = start(count, words);
    rille_labelled_visibilities given = {load_visibilities(context)}, mean;
    rille_options *options = read_options("radio", words + 3);
    given.vis.uvw = load("uvw.npy", context);
    REFUSED(rille_visibilities_average(&given, NULL, &mean, &err), "channels, seconds or both");
    given.window = given.vis.uvw;
    REFUSED(rille_visibilities_average(&given, options, &mean, &err), "for each channel");
    given.window = NULL;
    MUST(rille_visibilities_average(&given, options, &mean, &err));
    report("antenna1", mean.vis.antenna1), report("antenna2", mean.vis.antenna2);
    report("channel_width", mean.channel_width), report("data", mean.vis.data);
    report("exposure", mean.exposure), report("flag", mean.vis.flag);
    report("frequency", mean.vis.frequency), report("scan", mean.scan),
        report("time", mean.vis.time);
    report("uvw", mean.vis.uvw), report("weight", mean.vis.weight), report("window", mean.window);
    rille_labelled_visibilities_clear(&mean);
    rille_labelled_visibilities_clear(&given);
    rille_options_destroy(options);
    EXPECT(rille_context_memory(context, false).live == 0);
    return 0;
}
