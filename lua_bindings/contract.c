/* Lua tables as a module's options, and its records as Lua tables. */
#include "contract.h"
#include <stdio.h>

#define OPTIONS "rille.options_handle"
#define INFO "rille.info_handle"

OBJECT_TYPE(OPTIONS) {
    lua_options *self = luaL_checkudata(L, 1, OPTIONS);
    rille_options_destroy(self->options);
    self->options = NULL;
    return 0;
}

HANDLE_TYPE(INFO, rille_info_destroy)

typedef struct {
    const char *name;
    const rille_array *x; /* of a map */
    rille_array *y;
    double iteration, measure; /* of a monitor */
} request;

rille_status call_protected(lua_options *given, lua_CFunction step, int index, void *user) {
    lua_pushcfunction(given->L, step);
    lua_pushvalue(given->L, index);
    lua_pushlightuserdata(given->L, user);
    given->raised = lua_pcall(given->L, 2, 0, 0) != LUA_OK;
    return given->raised ? RILLE_EINVAL : RILLE_OK;
}

/* `step` gets the table of options and the request. */
static rille_status call_option(const lua_callback *callback, lua_CFunction step, request *own) {
    own->name = callback->name;
    return call_protected(callback->owner, step, callback->owner->table, own);
}

/* The function gets a copy, which it may keep, change or free. */
static int apply_function(lua_State *L) {
    const request *own = lua_touserdata(L, 2);
    lua_getfield(L, 1, own->name);
    CALL(L, rille_array_copy, own->x, own->x->dtype, push_array(L));
    lua_call(L, 1, 1);
    rille_array **shaped = push_array(L);
    convert_table(L, 3, own->y->context, BY_ITSELF);
    const rille_array *y = to_array(L, 3);
    if (!y) fail(L, "'%s' must return an array, not %s", own->name, describe(L, 3));
    if (y->size != own->y->size)
        fail(L, "'%s' must return %lld elements, not %lld", own->name, (long long)own->y->size,
             (long long)y->size);
    if (y->dtype == RILLE_FLOAT32 && own->y->dtype == RILLE_FLOAT64)
        fail(L, "'%s' must return float64, since float32 would hide its rounding", own->name);
    CALL(L, rille_array_reshape, y, own->y->shape, shaped);
    CALL(L, rille_array_assign, own->y, (rille_operand){*shaped});
    return 0;
}

static rille_status apply(const rille_array *x, rille_array *y, void *user,
                          RILLE_UNUSED rille_error *err) {
    return call_option(user, apply_function, &(request){.x = x, .y = y});
}

static int tell_function(lua_State *L) {
    const request *own = lua_touserdata(L, 2);
    lua_getfield(L, 1, own->name);
    lua_pushnumber(L, own->iteration);
    lua_pushnumber(L, own->measure);
    lua_call(L, 2, 0);
    return 0;
}

static rille_status hear(double iteration, double measure, void *user,
                         RILLE_UNUSED rille_error *err) {
    return call_option(user, tell_function, &(request){.iteration = iteration, .measure = measure});
}

/* The value on top of the stack is a handle, or false for none. */
static rille_status set_object(lua_State *L, rille_options *options, const rille_row *row,
                               rille_error *err) {
    char type[64];
    snprintf(type, sizeof type, "rille.%s_handle", row->words[0]);
    const void *object = lua_toboolean(L, -1) ? check_handle(L, -1, type) : NULL;
    return rille_options_set_object(options, row->name, row->words[0], object, err);
}

/* To the value on top of the stack. */
static rille_status set_option(lua_options *self, const rille_row *row, rille_error *err) {
    lua_State *L = self->L;
    rille_options *options = self->options;
    lua_callback *callback = &self->callbacks[row - options->module->rows];
    const char *name = row->name;
    *callback = (lua_callback){self, name};
    if (row->type == RILLE_TYPE_OBJECT) return set_object(L, options, row, err);
    if (row->type == RILLE_TYPE_MAP)
        return rille_options_set_map(options, name, apply, callback, err);
    if (row->type == RILLE_TYPE_MONITOR)
        return rille_options_set_monitor(options, name, hear, callback, err);
    switch (lua_type(L, -1)) {
    case LUA_TBOOLEAN: return rille_options_set_flag(options, name, lua_toboolean(L, -1), err);
    case LUA_TNUMBER: return rille_options_set_number(options, name, lua_tonumber(L, -1), err);
    case LUA_TSTRING: return rille_options_set_choice(options, name, lua_tostring(L, -1), err);
    default: return rille_options_set_array(options, name, check_array(L, -1), err);
    }
}

lua_options *push_options(lua_State *L, int table, const rille_module *module) {
    luaL_checktype(L, table, LUA_TTABLE);
    lua_options *self =
        push_object(L, OPTIONS, sizeof *self + module->count * sizeof(lua_callback));
    lua_toclose(L, -1); /* so that the arrays among them are released at once */
    self->L = L;
    self->table = table;
    CALL(L, rille_options_open, module, 1, &self->options);
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        const char *name = check_string(L, -2, "an option's name");
        const rille_row *row = rille_module_row(module, RILLE_ROW_OPTION, name);
        if (!row) fail(L, "unknown option '%s'", name);
        CALL(L, set_option, self, row);
    }
    return self;
}

void check_call(const lua_options *given, rille_status status, const rille_error *err) {
    if (given->raised) lua_error(given->L);
    check(given->L, status, err);
}

rille_info *push_info(lua_State *L) {
    rille_info **box = push_object(L, INFO, sizeof(void *));
    lua_toclose(L, -1);
    CALL(L, rille_info_create, box);
    return *box;
}

static void push_list(lua_State *L, const rille_array *list) {
    lua_createtable(L, (int)list->size, 0);
    for (int64_t k = 0; k < list->size; k++) {
        push_scalar(L,
                    rille_scalar_load(list->dtype, list->data + k * rille_dtype_size(list->dtype)));
        lua_rawseti(L, -2, k + 1);
    }
}

static void push_field(lua_State *L, rille_row_type type, const rille_value *value) {
    switch (type) {
    case RILLE_TYPE_FLAG: lua_pushboolean(L, value->number != 0); break;
    case RILLE_TYPE_INTEGER: lua_pushinteger(L, (lua_Integer)value->number); break;
    case RILLE_TYPE_POSITION: lua_pushinteger(L, (lua_Integer)value->number + 1); break;
    case RILLE_TYPE_TEXT: lua_pushstring(L, value->text); break;
    case RILLE_TYPE_LIST: push_list(L, value->array); break;
    case RILLE_TYPE_ARRAY: push_shared(L, value->array); break;
    default: lua_pushnumber(L, value->number);
    }
}

void push_fields(lua_State *L, const rille_info *info) {
    lua_createtable(L, 0, info->count);
    for (int k = 0; k < info->count; k++) {
        if (!info->values[k].is_set) continue;
        push_field(L, info->fields[k].type, &info->values[k]);
        lua_setfield(L, -2, info->fields[k].name);
    }
}

void push_record(lua_State *L, const rille_info *info) {
    push_fields(L, info);
    set_string(L, "reason", rille_stop_name(info->stop));
    set_number(L, "seconds", info->seconds);
    if (*rille_info_message(info)) set_string(L, "message", rille_info_message(info));
}
