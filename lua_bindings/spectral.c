/* Fourier series, and lookups in them. */
#include "contract.h"
#include "spectral/settings.h"

#define SERIES "rille.series_handle"

HANDLE_TYPE(SERIES, rille_series_destroy)

static rille_series *check_series(lua_State *L, int index) {
    return check_handle(L, index, SERIES);
}

/* From a list of numbers, or nil. It pushes their owner. */
static const double *push_losses(lua_State *L, int list) {
    const int count = lua_isnil(L, list) ? 0 : (int)lua_rawlen(L, list);
    double *lost = lua_newuserdatauv(L, count * sizeof *lost, 0);
    for (int k = 0; k < count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, list, k + 1);
        lost[k] = check_number(L, -1, "a loss");
    }
    return count > 0 ? lost : NULL;
}

/* (a list of samples, their losses, options, device) */
BINDING(build_series) {
    lua_settop(L, 4);
    rille_series **box = push_object(L, SERIES, sizeof(void *));
    const int64_t count = (int64_t)lua_rawlen(L, 1);
    const rille_array **samples = lua_newuserdatauv(L, count * sizeof(void *), 0);
    const double *lost = push_losses(L, 2);
    const rille_options *options = push_options(L, 3, &rille_spectral_module)->options;
    rille_context *context = check_context(L, 4);
    for (int64_t k = 0; k < count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, k + 1);
        samples[k] = check_array(L, -1);
    }
    CALL(L, rille_series_build, count, samples, lost, context, options, box);
    lua_pushvalue(L, 5);
    return 1;
}

/* ({shape, starts, ends}, a list of {numbers, coefficients}, losses or nil, options, device) */
BINDING(series) {
    lua_settop(L, 5);
    rille_series **box = push_object(L, SERIES, sizeof(void *));
    const int64_t count = (int64_t)lua_rawlen(L, 2);
    rille_spectral_rows *lists = lua_newuserdatauv(L, count * sizeof *lists, 0);
    const double *lost = push_losses(L, 3);
    const rille_options *options = push_options(L, 4, &rille_spectral_module)->options;
    rille_context *context = check_context(L, 5);
    lua_getfield(L, 1, "shape");
    rille_spectral_grid grid = {check_shape(L, lua_gettop(L))};
    get_numbers(L, 1, "starts", grid.starts, RILLE_MAX_RANK);
    get_numbers(L, 1, "ends", grid.ends, RILLE_MAX_RANK);
    for (int64_t k = 0; k < count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, 2, k + 1);
        const int list = lua_gettop(L);
        lists[k] = (rille_spectral_rows){get_array(L, list, "numbers"),
                                         get_array(L, list, "coefficients")};
    }
    CALL(L, rille_series_create, &grid, count, lists, lost, context, options, box);
    lua_pushvalue(L, 6);
    return 1;
}

/* Gives the facts and the lists of a new series, which no finaliser can reach yet. */
BINDING(series_facts) {
    rille_info *facts = push_info(L);
    int64_t count;
    CALL(L, rille_series_describe, check_series(L, 1), facts);
    push_fields(L, facts);
    const rille_spectral_rows *lists = rille_series_lists(check_series(L, 1), &count);
    lua_newtable(L);
    for (int64_t k = 0; k < count; k++) {
        lua_newtable(L);
        set_array(L, "numbers", lists[k].numbers);
        set_array(L, "coefficients", lists[k].coefficients);
        lua_rawseti(L, -2, k + 1);
    }
    return 2;
}

/* (series, points, options, whether they are indices) gives the values and the record. */
BINDING(look_up) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 3, &rille_spectral_module)->options;
    CALL(L, lua_toboolean(L, 4) ? rille_series_lookup : rille_series_evaluate, check_series(L, 1),
         check_array(L, 2), options, box, info);
    lua_pushvalue(L, 5);
    push_record(L, info);
    return 2;
}

BINDING(start_afresh) {
    rille_series_start_afresh(check_series(L, 1));
    return 0;
}

BINDING(forget_tables) {
    rille_series_forget(check_series(L, 1));
    return 0;
}
