/* Wide-field images and CLEAN. Their options arrive as the engine takes them. */
#include "contract.h"
#include "imaging/clean.h"
#include "radio.h"

#define IMAGER "rille.imager_handle"
#define CLEANED "rille.clean_result"

HANDLE_TYPE(IMAGER, rille_imager_destroy)
STRUCT_TYPE(CLEANED, rille_cleaned_clear)

static const rille_options *imaging_options(lua_State *L, int table) {
    return push_options(L, table, &rille_imaging_module)->options;
}

/* NULL for nil. */
static const rille_visibilities *other_data(lua_State *L, int index, rille_visibilities *room) {
    if (lua_isnil(L, index)) return NULL;
    *room = check_visibilities(L, index);
    return room;
}

static int push_tally(lua_State *L, const double *tally) {
    lua_pushinteger(L, (lua_Integer)tally[RILLE_IMAGING_TALLY_SAMPLES]);
    lua_pushnumber(L, tally[RILLE_IMAGING_TALLY_WEIGHT]);
    lua_pushinteger(L, (lua_Integer)tally[RILLE_IMAGING_TALLY_OUTSIDE]);
    return RILLE_IMAGING_TALLY_COLUMNS;
}

/* (visibilities, options) gives the imager, its facts and its tally. */
BINDING(imager) {
    lua_settop(L, 2);
    rille_imager **box = push_object(L, IMAGER, sizeof(void *));
    rille_info *facts = push_info(L);
    const rille_options *options = imaging_options(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    CALL(L, rille_imager_create, &vis, options, box);
    CALL(L, rille_imager_describe, *box, facts, tally);
    lua_pushvalue(L, 3);
    push_fields(L, facts);
    return 2 + push_tally(L, tally);
}

/* (imager, visibilities or nil, whether to give the PSF) gives the pixels and their tally. */
BINDING(imager_image) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_visibilities *vis = other_data(L, 2, &(rille_visibilities){0});
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    CALL(L, lua_toboolean(L, 3) ? rille_imager_psf : rille_imager_dirty, check_handle(L, 1, IMAGER),
         vis, box, tally);
    return 1 + push_tally(L, tally);
}

/* (visibilities, options, whether to give the PSF), likewise. */
BINDING(image_plane) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_options *options = imaging_options(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    CALL(L, rille_imaging_plane, &vis, options, lua_toboolean(L, 3), box, tally);
    lua_pushvalue(L, 4);
    return 1 + push_tally(L, tally);
}

/* (imager, model) */
BINDING(imager_predict) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, rille_imager_predict, check_handle(L, 1, IMAGER), check_array(L, 2), box);
    return 1;
}

/* (visibilities, options, model) */
BINDING(predict_image) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_options *options = imaging_options(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_imaging_predict, check_array(L, 3), &vis, options, box);
    lua_pushvalue(L, 4);
    return 1;
}

BINDING(image_noise) {
    lua_settop(L, 1);
    rille_array **box = push_array(L);
    CALL(L, rille_image_noise, check_array(L, 1), box);
    unwrap_scalar(L);
    return 1;
}

/* (visibilities, the user's options, how many samples do not fit, the cure for those) fails. */
BINDING(explain_no_samples) {
    const rille_sample_opts opts = check_sample_opts(L, 2);
    const double outside = check_number(L, 3, "the count");
    const char *cure = check_string(L, 4, "the cure");
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_samples_explain_none, &vis, opts, outside, cure);
    return 0;
}

BINDING(check_clean) {
    CALL(L, rille_clean_check, imaging_options(L, 1));
    return 0;
}

/* A table of the arrays and the beam, with the tally as its list. */
static void push_cleaned(lua_State *L, rille_cleaned *result) {
    lua_newtable(L);
#define GIVE(name) give_array(L, #name, &result->name)
    GIVE(restored), GIVE(model), GIVE(residual), GIVE(dirty), GIVE(psf);
    GIVE(flux), GIVE(scale), GIVE(y), GIVE(x);
#undef GIVE
    for (int k = push_tally(L, result->tally); k > 0; k--) lua_rawseti(L, -1 - k, k);
    lua_newtable(L);
    set_number(L, "major", result->beam.major);
    set_number(L, "minor", result->beam.minor);
    set_number(L, "angle", result->beam.angle);
    lua_setfield(L, -2, "beam");
}

/* (imager, visibilities or nil, options) gives the result and the record. */
BINDING(clean) {
    lua_settop(L, 3);
    rille_cleaned *result = push_object(L, CLEANED, sizeof *result);
    lua_toclose(L, -1);
    rille_info *info = push_info(L);
    const rille_options *options = imaging_options(L, 3);
    const rille_visibilities *vis = other_data(L, 2, &(rille_visibilities){0});
    CALL(L, rille_imager_clean, check_handle(L, 1, IMAGER), vis, options, result, info);
    push_cleaned(L, result);
    push_record(L, info);
    return 2;
}
