/* Open Measurement Sets. A request is a table with the fields of rille_table_request that it needs,
 * and with `rows` and `cells`. */
#include "bindings.h"
#include "radio/files/table.h"

#define SET "rille.set"

static const rille_array *check_on_host(lua_State *L, const rille_array *array) {
    if (array && (!rille_context_is_host(array->context) || !rille_array_is_contiguous(array)))
        fail(L, "a table takes contiguous arrays on the CPU");
    return array;
}

/* The request is the second argument. */
static const rille_array *check_rows(lua_State *L) {
    const rille_array *rows = check_on_host(L, get_array(L, 2, "rows"));
    if (rows && rows->dtype != RILLE_INT64) fail(L, "the rows of a table are int64");
    return rows;
}

static rille_table_request check_request(lua_State *L) {
    static const char *const starts[] = {"keep", "copy", "zeros", NULL};
    rille_table_request request = {.first_channel = get_integer(L, 2, "first_channel", 0),
                                   .channel_count = get_integer(L, 2, "channel_count", 0),
                                   .takes_keywords = get_boolean(L, 2, "takes_keywords"),
                                   .sets_unit = get_boolean(L, 2, "sets_unit")};
    get_text(L, 2, "part", request.part, sizeof request.part);
    get_text(L, 2, "name", request.name, sizeof request.name);
    get_text(L, 2, "unit", request.unit, sizeof request.unit);
    get_text(L, 2, "source", request.source, sizeof request.source);
    get_text(L, 2, "keyword", request.keyword, sizeof request.keyword);
    get_text(L, 2, "value", request.value, sizeof request.value);
    if (lua_getfield(L, 2, "start") != LUA_TNIL)
        request.start = check_choice(L, -1, "start", starts);
    if (lua_getfield(L, 2, "dtype") != LUA_TNIL) request.dtype = check_dtype(L, -1);
    lua_pop(L, 2);
    return request;
}

HANDLE_TYPE(SET, rille_table_close)

/* (path, for writing) */
BINDING(open_set) {
    lua_settop(L, 2);
    const char *path = lua_toboolean(L, 2) ? check_path(L, 1) : check_loaded_path(L, 1);
    rille_table **box = push_object(L, SET, sizeof(rille_table *));
    CALL(L, rille_table_open, path, lua_toboolean(L, 2), box);
    return 1;
}

/* (set, request) gives nothing for a column that is missing. */
BINDING(read_column) {
    lua_settop(L, 2);
    const rille_table_request request = check_request(L);
    rille_array **box = push_array(L);
    CALL(L, rille_table_read, check_handle(L, 1, SET), request, check_rows(L), box);
    return *box != NULL;
}

/* (set, request, action) gives the reply's text, or the type of the cells described; or nothing. */
BINDING(ask_set) {
    static const char *const actions[] = {"lock",  "describe", "survey", "read",   "keyword",
                                          "frame", "replace",  "put",    "commit", NULL};
    rille_table_request request = check_request(L);
    request.action = check_choice(L, 3, "the action", actions);
    const rille_array *rows = check_rows(L), *cells = check_on_host(L, get_array(L, 2, "cells"));
    rille_table_reply reply;
    CALL(L, rille_table_ask, check_handle(L, 1, SET), request, rows, cells, &reply);
    const char *answer = reply.shape.rank > 0 ? rille_dtype_name(reply.dtype) : reply.text;
    lua_pushstring(L, *answer ? answer : NULL);
    return 1;
}
