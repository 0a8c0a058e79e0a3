/* Fourier series, and lookups in them. */
#include "contract.h"
#include "spectral/settings.h"

#define SERIES "rille.series_handle"

static int release_series(lua_State *L) {
    rille_series **box = luaL_checkudata(L, 1, SERIES);
    rille_series_destroy(*box);
    *box = NULL;
    return 0;
}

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
static int core_build_series(lua_State *L) {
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
    rille_error err;
    check(L, rille_series_build(count, samples, lost, context, options, box, &err), &err);
    lua_pushvalue(L, 5);
    return 1;
}

/* ({shape, starts, ends}, a list of {numbers, coefficients}, losses or nil, options, device) */
static int core_series(lua_State *L) {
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
    rille_error err;
    check(L, rille_series_create(&grid, count, lists, lost, context, options, box, &err), &err);
    lua_pushvalue(L, 6);
    return 1;
}

static void set_array(lua_State *L, const char *key, const rille_array *array) {
    rille_array **box = push_array(L);
    *box = rille_array_retain(array);
    lua_setfield(L, -2, key);
}

/* Gives the facts and the lists of a new series, which no finaliser can reach yet. */
static int core_series_facts(lua_State *L) {
    rille_info *facts = push_info(L);
    rille_error err;
    int64_t count;
    check(L, rille_series_describe(check_series(L, 1), facts, &err), &err);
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
static int core_look_up(lua_State *L) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 3, &rille_spectral_module)->options;
    rille_error err;
    check(L,
          (lua_toboolean(L, 4) ? rille_series_lookup : rille_series_evaluate)(
              check_series(L, 1), check_array(L, 2), options, box, info, &err),
          &err);
    lua_pushvalue(L, 5);
    push_record(L, info);
    return 2;
}

static int core_start_afresh(lua_State *L) {
    rille_series_start_afresh(check_series(L, 1));
    return 0;
}

static int core_forget_tables(lua_State *L) {
    rille_series_forget(check_series(L, 1));
    return 0;
}

void open_spectral(lua_State *L) {
    define_type(L, SERIES, release_series);
    set_guarded(L, (luaL_Reg[]){{"series", core_series},
                                {"build_series", core_build_series},
                                {"series_facts", core_series_facts},
                                {"look_up", core_look_up},
                                {"start_afresh", core_start_afresh},
                                {"forget_tables", core_forget_tables},
                                {NULL}});
}
