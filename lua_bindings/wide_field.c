/* Wide-field images and CLEAN. Their options arrive as the engine takes them. */
#include "contract.h"
#include "imaging/clean.h"
#include "radio.h"

#define IMAGER "rille.imager_handle"
#define CLEANED "rille.clean_result"

static int release_imager(lua_State *L) {
    rille_imager **box = luaL_checkudata(L, 1, IMAGER);
    rille_imager_destroy(*box);
    *box = NULL;
    return 0;
}

static int release_cleaned(lua_State *L) {
    rille_cleaned_clear(luaL_checkudata(L, 1, CLEANED));
    return 0;
}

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
static int core_imager(lua_State *L) {
    lua_settop(L, 2);
    rille_imager **box = push_object(L, IMAGER, sizeof(void *));
    rille_info *facts = push_info(L);
    const rille_options *options = imaging_options(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    rille_error err;
    check(L, rille_imager_create(&vis, options, box, &err), &err);
    check(L, rille_imager_describe(*box, facts, tally, &err), &err);
    lua_pushvalue(L, 3);
    push_fields(L, facts);
    return 2 + push_tally(L, tally);
}

/* (imager, visibilities or nil, whether to give the PSF) gives the pixels and their tally. */
static int core_imager_image(lua_State *L) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_visibilities *vis = other_data(L, 2, &(rille_visibilities){0});
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    rille_error err;
    check(L,
          (lua_toboolean(L, 3) ? rille_imager_psf : rille_imager_dirty)(check_handle(L, 1, IMAGER),
                                                                        vis, box, tally, &err),
          &err);
    return 1 + push_tally(L, tally);
}

/* (visibilities, options, whether to give the PSF), likewise. */
static int core_image_plane(lua_State *L) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_options *options = imaging_options(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
    rille_error err;
    check(L, rille_imaging_plane(&vis, options, lua_toboolean(L, 3), box, tally, &err), &err);
    lua_pushvalue(L, 4);
    return 1 + push_tally(L, tally);
}

/* (imager, model) */
static int core_imager_predict(lua_State *L) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, rille_imager_predict(check_handle(L, 1, IMAGER), check_array(L, 2), box, &err), &err);
    return 1;
}

/* (visibilities, options, model) */
static int core_predict_image(lua_State *L) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_options *options = imaging_options(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    rille_error err;
    check(L, rille_imaging_predict(check_array(L, 3), &vis, options, box, &err), &err);
    lua_pushvalue(L, 4);
    return 1;
}

static int core_image_noise(lua_State *L) {
    lua_settop(L, 1);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, rille_image_noise(check_array(L, 1), box, &err), &err);
    unwrap_scalar(L);
    return 1;
}

/* (visibilities, the user's options, how many samples do not fit, the cure for those) fails. */
static int core_explain_no_samples(lua_State *L) {
    const rille_sample_opts opts = check_sample_opts(L, 2);
    const double outside = check_number(L, 3, "the count");
    const char *cure = check_string(L, 4, "the cure");
    const rille_visibilities vis = check_visibilities(L, 1);
    rille_error err;
    check(L, rille_samples_explain_none(&vis, opts, outside, cure, &err), &err);
    return 0;
}

static int core_check_clean(lua_State *L) {
    rille_error err;
    check(L, rille_clean_check(imaging_options(L, 1), &err), &err);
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
static int core_clean(lua_State *L) {
    lua_settop(L, 3);
    rille_cleaned *result = push_object(L, CLEANED, sizeof *result);
    lua_toclose(L, -1);
    rille_info *info = push_info(L);
    const rille_options *options = imaging_options(L, 3);
    const rille_visibilities *vis = other_data(L, 2, &(rille_visibilities){0});
    rille_error err;
    check(L, rille_imager_clean(check_handle(L, 1, IMAGER), vis, options, result, info, &err),
          &err);
    push_cleaned(L, result);
    push_record(L, info);
    return 2;
}

void open_wide_field(lua_State *L) {
    define_type(L, IMAGER, release_imager);
    define_type(L, CLEANED, release_cleaned);
    set_guarded(L, (luaL_Reg[]){{"imager", core_imager},
                                {"imager_image", core_imager_image},
                                {"image_plane", core_image_plane},
                                {"imager_predict", core_imager_predict},
                                {"predict_image", core_predict_image},
                                {"image_noise", core_image_noise},
                                {"explain_no_samples", core_explain_no_samples},
                                {"check_clean", core_check_clean},
                                {"clean", core_clean},
                                {NULL}});
}
