/* The table of the imagers' options, and reading those that several of them share. */
#include "expr/copy.h"
#include "imaging/imager.h"
#include "imaging/settings.h"

#include "core/module_template.h"

rille_status rille_imaging_pair(const char *name, double one, const rille_array *two,
                                double pair[2], rille_error *err) {
    RILLE_OWNED rille_array *listed = NULL;
    pair[0] = pair[1] = one;
    if (!two) return RILLE_OK;
    if (two->size != 2) return RILLE_INVALID(err, "%s is one value, or two as {y, x}", name);
    RILLE_TRY(rille_array_fetch(two, RILLE_FLOAT64, &listed, err));
    RILLE_TRY(rille_array_to_host(listed, pair, err));
    if (pair[0] > 0 && pair[1] > 0 && isfinite(pair[0] + pair[1])) return RILLE_OK;
    return RILLE_INVALID(err, "%s must be positive and finite, not {%g, %g}", name, pair[0],
                         pair[1]);
}

rille_status rille_imaging_size(const rille_imaging_settings *settings, int64_t size[2],
                                rille_error *err) {
    double sides[2];
    RILLE_TRY(rille_imaging_pair("size", settings->size, settings->sizes, sides, err));
    if (sides[0] == 0) return RILLE_INVALID(err, "option 'size' is required");
    for (int axis = 0; axis < 2; axis++) {
        if (sides[axis] != floor(sides[axis]))
            return RILLE_INVALID(err, "size must be a whole number, not %g", sides[axis]);
        size[axis] = (int64_t)fmin(sides[axis], 0x1p62);
    }
    return rille_imaging_check_size(size, err);
}

rille_sample_opts rille_imaging_sample_opts(const rille_imaging_settings *settings) {
    return (rille_sample_opts){settings->product, settings->min_uv, settings->max_uv,
                               settings->autocorrelations};
}

rille_status rille_imaging_gridding(const rille_imaging_settings *settings,
                                    const rille_options *options, rille_dtype data,
                                    rille_gridder_opts *opts, rille_error *err) {
    const bool is_single = rille_options_has(options, "dtype")
                               ? settings->dtype == rille_dtype_float32
                               : data == RILLE_COMPLEX64;
    opts->dtype = is_single ? RILLE_FLOAT32 : RILLE_FLOAT64;
    opts->epsilon = settings->epsilon > 0 ? settings->epsilon : is_single ? 1e-5 : 1e-10;
    opts->memory = (int64_t)fmin(settings->memory, 0x1p62);
    RILLE_TRY(rille_imaging_pair("pixel", settings->pixel, settings->pixels, opts->pixel, err));
    return opts->pixel[0] > 0 ? RILLE_OK : RILLE_INVALID(err, "option 'pixel' is required");
}
