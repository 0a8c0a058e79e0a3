/* Fourier series, and lookups in them. */
#include "spectral.h"

#define SERIES "rille.series"

static const char *const methods[] = {"auto", "sum", "slice", "table", NULL};

static int release_series(lua_State *L) {
    rille_series **box = luaL_checkudata(L, 1, SERIES);
    rille_series_destroy(*box);
    *box = NULL;
    return 0;
}

rille_series *check_series(lua_State *L, int index) { return check_handle(L, index, SERIES); }

rille_lookup_opts check_lookup_opts(lua_State *L, int table) {
    rille_lookup_opts opts = {.tolerance = get_number(L, table, "tolerance", 0),
                              .memory = get_integer(L, table, "memory", 0)};
    if (lua_getfield(L, table, "method") != LUA_TNIL)
        opts.method = check_choice(L, -1, "method", methods);
    lua_pop(L, 1);
    return opts;
}

void push_lookup_report(lua_State *L, rille_lookup_report report) {
    lua_createtable(L, 0, 9);
    set_string(L, "method", methods[report.method]);
    set_integer(L, "order", report.order);
    set_number(L, "error", report.error);
    set_number(L, "bound", report.bound);
    set_boolean(L, "reused", report.was_kept);
    set_integer(L, "bytes", report.bytes);
}

/* ({shape, starts, ends}, a list of {numbers, coefficients}, dtype, device) */
static int core_series(lua_State *L) {
    lua_settop(L, 4);
    rille_series **box = push_object(L, SERIES, sizeof(void *));
    const int64_t count = (int64_t)lua_rawlen(L, 2);
    rille_spectral_rows *lists = lua_newuserdatauv(L, count * sizeof *lists, 0);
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
    check(
        L,
        rille_series_create(&grid, count, lists, check_dtype(L, 3), check_context(L, 4), box, &err),
        &err);
    lua_settop(L, 5);
    return 1;
}

/* (series, points, options, base or nil for coordinates) gives the values and a report. */
static int core_look_up(lua_State *L) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    const rille_lookup_opts opts = check_lookup_opts(L, 3);
    rille_series *series = check_series(L, 1);
    const rille_array *points = check_array(L, 2);
    rille_lookup_report report;
    rille_error err;
    check(L,
          lua_isnil(L, 4) ? rille_series_evaluate(series, points, &opts, box, &report, &err)
                          : rille_series_lookup(series, points, check_small(L, 4, "base"), &opts,
                                                box, &report, &err),
          &err);
    push_lookup_report(L, report);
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
                                {"look_up", core_look_up},
                                {"start_afresh", core_start_afresh},
                                {"forget_tables", core_forget_tables},
                                {NULL}});
}
