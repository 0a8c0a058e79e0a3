/* Averages the arrays in a folder, for tests/radio/from_c_spec.lua to compare with Lua:
 *
 *     defaults_radio DEVICE FOLDER [OPTION VALUE]...
 *
 * Each array of the result replaces the file of its name, and the names are printed. */
#include "visibilities.h"

static void save(const char *name, const rille_array *array) {
    if (!array) return;
    MUST(rille_npy_write(path_of(name), array, &err));
    printf("%s ", name);
}

int main(int count, char **words) {
    EXPECT(count >= 3 && count % 2 == 1);
    folder = words[2];
    MUST(rille_context_create(words[1], 0, &context, &err));
    rille_labelled_visibilities given = {load_visibilities()}, mean;
    rille_options *options = read_options("radio", words + 3);
    given.vis.uvw = load("uvw");
    REFUSED(rille_visibilities_average(&given, NULL, &mean, &err), "channels, seconds or both");
    given.window = given.vis.uvw;
    REFUSED(rille_visibilities_average(&given, options, &mean, &err), "for each channel");
    given.window = NULL;
    MUST(rille_visibilities_average(&given, options, &mean, &err));
    save("antenna1", mean.vis.antenna1), save("antenna2", mean.vis.antenna2);
    save("channel_width", mean.channel_width), save("data", mean.vis.data);
    save("exposure", mean.exposure), save("flag", mean.vis.flag);
    save("frequency", mean.vis.frequency), save("scan", mean.scan), save("time", mean.vis.time);
    save("uvw", mean.vis.uvw), save("weight", mean.vis.weight), save("window", mean.window);
    rille_labelled_visibilities_clear(&mean);
    rille_labelled_visibilities_clear(&given);
    rille_options_destroy(options);
    EXPECT(rille_context_memory(context, false).live == 0);
    rille_context_release(context);
    return 0;
}
