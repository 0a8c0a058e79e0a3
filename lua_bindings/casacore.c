/* Columns of casacore's tables. A column is given as its path and a table of its other fields. */
#include "bindings.h"
#include "io/replay.h"
#include "radio/table.h"

static const rille_table_access *check_access(lua_State *L) {
    const rille_table_access *access;
    rille_error err;
    check(L, rille_table_access_get(&access, &err), &err);
    return access;
}

static const rille_array *check_on_host(lua_State *L, const rille_array *array, rille_dtype dtype) {
    if (array && (array->dtype != dtype || !rille_context_is_host(array->context) ||
                  !rille_array_is_contiguous(array) || array->size == 0))
        fail(L, "a table takes contiguous %s on the CPU", rille_dtype_name(dtype));
    return array;
}

/* Its fields are at `index`. */
static rille_table_column check_column(lua_State *L, int index) {
    rille_table_column column = {check_path(L, 1),
                                 .first_channel = get_integer(L, index, "first_channel", 0),
                                 .channel_count = get_integer(L, index, "channel_count", 0)};
    if (lua_getfield(L, index, "part") != LUA_TNIL) column.part = check_string(L, -1, "a table");
    lua_getfield(L, index, "name");
    column.name = check_string(L, -1, "a column");
    lua_pop(L, 2);
    column.rows = check_on_host(L, get_array(L, index, "rows"), RILLE_INT64);
    return column;
}

/* Gives nothing for a column that is missing. */
static int core_read_column(lua_State *L) {
    lua_settop(L, 2);
    lua_pushliteral(L, "cpu");
    rille_array **box = push_array(L);
    const rille_table_column column = check_column(L, 2);
    rille_error err;
    check(L, check_access(L)->read(&column, check_context(L, 3), box, &err), &err);
    return *box != NULL;
}

/* Gives its two angles and its frame. */
static int core_read_direction(lua_State *L) {
    const rille_table_column column = check_column(L, 2);
    rille_table_direction direction;
    rille_error err;
    check(L, check_access(L)->read_direction(&column, &direction, &err), &err);
    lua_pushnumber(L, direction.longitude);
    lua_pushnumber(L, direction.latitude);
    lua_pushstring(L, direction.frame);
    return 3;
}

/* It is on top of the stack: a column with `first_given` and `order`, which count from 0. */
static rille_table_piece check_piece(lua_State *L) {
    const int index = lua_gettop(L);
    double order[RILLE_MAX_PRODUCTS];
    rille_table_piece piece = {check_column(L, index), get_integer(L, index, "first_given", 0),
                               get_numbers(L, index, "order", order, RILLE_MAX_PRODUCTS)};
    for (int k = 0; k < piece.product_count; k++) piece.order[k] = (int)order[k];
    return piece;
}

/* The column lists its pieces, and the values [row, channel, product] come third. */
static int core_write_column(lua_State *L) {
    lua_settop(L, 3);
    const int64_t count = luaL_len(L, 2);
    rille_table_piece *pieces = lua_newuserdatauv(L, count * sizeof *pieces, 0);
    const rille_table_column column = check_column(L, 2);
    for (int64_t k = 0; k < count; k++) {
        lua_geti(L, 2, k + 1);
        pieces[k] = check_piece(L);
        lua_pop(L, 1);
    }
    const rille_array *values = check_on_host(L, check_array(L, 3), RILLE_COMPLEX64);
    rille_error err;
    if (!rille_replay_spares(column.path))
        check(L, check_access(L)->write(&column, pieces, count, values, &err), &err);
    return 0;
}

void open_casacore(lua_State *L) {
    set_guarded(L, (luaL_Reg[]){{"read_column", core_read_column},
                                {"read_direction", core_read_direction},
                                {"write_column", core_write_column},
                                {NULL}});
}
