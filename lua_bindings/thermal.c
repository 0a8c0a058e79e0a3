/* Loop integrals and flows. Their tables arrive checked, and hold values of one trace. */
#include "thermal/settings.h"

#include "contract.h"
#include <string.h>

#define INTEGRATOR "rille.integrator_handle"
#define REQUEST "rille.request_handle"

HANDLE_TYPE(INTEGRATOR, rille_integrator_release)
HANDLE_TYPE(REQUEST, rille_request_destroy)

/* These two read the table at index 2. */
static rille_node get_node(lua_State *L, rille_graph *graph, const char *key) {
    lua_getfield(L, 2, key);
    const rille_node node = check_node(L, graph, lua_gettop(L));
    lua_pop(L, 1);
    return node;
}

static int get_nodes(lua_State *L, rille_graph *graph, const char *key, rille_node *nodes,
                     int most) {
    lua_getfield(L, 2, key);
    const int64_t count = luaL_len(L, -1);
    if (count > most) fail(L, "there are at most %d %s, not %d", most, key, (int)count);
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, -1, k + 1);
        nodes[k] = check_node(L, graph, lua_gettop(L));
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return (int)count;
}

/* The list holds only numbers and arrays, and keeps those alive. */
static void check_operands(lua_State *L, int list, rille_operand *operands) {
    const int64_t count = (int64_t)lua_rawlen(L, list);
    for (int k = 0; k < count && k < RILLE_THERMAL_MAX_PARAMETERS; k++) {
        lua_rawgeti(L, list, k + 1);
        operands[k] = check_operand(L, -1);
        lua_pop(L, 1);
    }
}

/* "real", "complex" or "mask"; NULL for a value that is neither a number nor an array. */
static const char *kind_of_operand(lua_State *L, int index) {
    const int type = lua_type(L, index);
    if (type != LUA_TUSERDATA) return type == LUA_TNUMBER ? "real" : NULL;
    const rille_array *array = to_array(L, index);
    rille_scalar number;
    if (!array && !to_scalar(L, index, &number)) return NULL;
    const rille_kind kind = array ? rille_dtype_kind(rille_array_dtype(array)) : number.kind;
    return kind == RILLE_KIND_COMPLEX ? "complex" : kind == RILLE_KIND_BOOLEAN ? "mask" : "real";
}

UNGUARDED_BINDING(operand_kind) {
    lua_pushstring(L, kind_of_operand(L, 1));
    return 1;
}

/* (values, and a signature's place, kinds, others and count) gives the numbers and arrays in the
 * signature's order, or nothing if the values do not fit it. Every call of an integrator does this.
 */
UNGUARDED_BINDING(ordered_operands) {
    enum { VALUES = 1, PLACE, KINDS, OTHERS, COUNT, OPERANDS, NAME, VALUE, FOUND };
    lua_Integer missing = lua_tointeger(L, COUNT);
    lua_createtable(L, (int)missing, 0);
    for (lua_pushnil(L); lua_next(L, VALUES); lua_settop(L, NAME), missing--) {
        lua_pushvalue(L, NAME);
        if (lua_rawget(L, PLACE) == LUA_TNIL) {
            lua_pushvalue(L, NAME), lua_rawget(L, OTHERS);
            if (!lua_rawequal(L, VALUE, -1)) return 0;
            continue;
        }
        const lua_Integer place = lua_tointeger(L, FOUND);
        const char *kind = kind_of_operand(L, VALUE);
        lua_rawgeti(L, KINDS, place);
        if (!kind || strcmp(kind, lua_tostring(L, -1)) != 0) return 0;
        lua_pushvalue(L, VALUE), lua_rawseti(L, OPERANDS, place);
    }
    return missing == 0;
}

/* Gives the facts of an integrator with these options. */
BINDING(check_integrator) {
    rille_info *facts = push_info(L);
    const rille_options *options = push_options(L, 1, &rille_thermal_module)->options;
    CALL(L, rille_integrator_check, options, facts);
    push_fields(L, facts);
    return 1;
}

/* It pushes their owner. */
static void get_profiles(lua_State *L, rille_integrand *integrand) {
    static const char *const kinds[] = {"peak", "step", "table", NULL};
    lua_getfield(L, 2, "profiles");
    const int list = lua_gettop(L), count = (int)luaL_len(L, list);
    rille_profile *profiles = lua_newuserdatauv(L, count * sizeof *profiles, 0);
    for (int k = 0; k < count; k++, lua_pop(L, 5)) {
        lua_rawgeti(L, list, k + 1);
        lua_getfield(L, -1, "kind"), lua_getfield(L, -2, "value"), lua_getfield(L, -3, "argument");
        profiles[k].kind = check_choice(L, list + 3, "kind", kinds);
        profiles[k].value = check_node(L, integrand->graph, list + 4);
        profiles[k].argument = check_node(L, integrand->graph, list + 5);
        const bool has_position = lua_getfield(L, list + 2, "position") != LUA_TNIL;
        profiles[k].position = check_node(L, integrand->graph, list + 5 + has_position);
    }
    integrand->profiles = profiles, integrand->profile_count = count;
}

/* The table at index 2 keeps the names alive. */
static int get_variables(lua_State *L, int *places, const char **names) {
    double numbers[RILLE_THERMAL_MAX_PARAMETERS];
    const int count = get_numbers(L, 2, "by", numbers, RILLE_THERMAL_MAX_PARAMETERS);
    lua_getfield(L, 2, "names");
    for (int k = 0; k < count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, k + 1);
        places[k] = (int)numbers[k] - 1, names[k] = lua_tostring(L, -1);
    }
    lua_pop(L, 1);
    return count;
}

/* (trace, nodes, options, device) gives the handle, whether each output is complex, and whether any
 * axis is fixed. */
BINDING(integrator) {
    lua_settop(L, 4);
    rille_integrator **box = push_object(L, INTEGRATOR, sizeof *box);
    const rille_options *options = push_options(L, 3, &rille_thermal_module)->options;
    rille_node parameters[RILLE_THERMAL_MAX_PARAMETERS], values[RILLE_THERMAL_MAX_OUTPUTS],
        constants[RILLE_THERMAL_MAX_OUTPUTS], breaks[RILLE_THERMAL_MAX_BREAKS];
    rille_graph *graph = check_graph(L, 1);
    int places[RILLE_THERMAL_MAX_PARAMETERS];
    const char *names[RILLE_THERMAL_MAX_PARAMETERS];
    rille_integrand integrand = {
        graph,
        get_node(L, graph, "q"),
        get_node(L, graph, "q0"),
        get_node(L, graph, "cos_theta"),
        get_node(L, graph, "phi"),
        get_nodes(L, graph, "parameters", parameters, RILLE_THERMAL_MAX_PARAMETERS),
        get_nodes(L, graph, "results", values, RILLE_THERMAL_MAX_OUTPUTS),
        get_nodes(L, graph, "breaks", breaks, RILLE_THERMAL_MAX_BREAKS),
        parameters,
        values,
        constants,
        breaks,
        .x_extent = get_number(L, 2, "x_extent", 0),
        (int)get_integer(L, 2, "order", 0),
        get_variables(L, places, names),
        places,
        names};
    get_profiles(L, &integrand);
    get_nodes(L, graph, "constants", constants, RILLE_THERMAL_MAX_OUTPUTS);
    CALL(L, rille_integrator_create, &integrand, check_context(L, 4), options, box);
    lua_settop(L, 5);
    lua_newtable(L);
    for (int k = 0; k < rille_integrator_outputs(*box); k++) {
        lua_pushboolean(L, rille_integrator_is_complex(*box, k));
        lua_rawseti(L, -2, k + 1);
    }
    lua_pushboolean(L, rille_integrator_is_fixed(*box));
    return 3;
}

/* A number for each row of a lone item's table, and else a view. */
static void push_rows(lua_State *L, const rille_array *table) {
    const rille_shape shape = rille_array_shape(table);
    double numbers[3 * RILLE_THERMAL_MAX_OUTPUTS + 2];
    if (shape.rank == 1) CALL(L, rille_array_to_host, table, numbers);
    lua_createtable(L, (int)shape.length[0], 0);
    for (int k = 0; k < shape.length[0]; k++) {
        if (shape.rank == 1)
            lua_pushnumber(L, numbers[k]);
        else
            CALL(L, rille_array_pick, table, 0, k, push_array(L));
        lua_rawseti(L, -2, k + 1);
    }
}

/* Gives the rows, the reason, and a failure's message. `table` owns the rows meanwhile. They, or
 * nil, are on top of the stack. */
static int push_result(lua_State *L, rille_array **table, rille_status status,
                       const rille_batch_result *result, const rille_error *err) {
    *table = result->table;
    check(L, status, err);
    if (lua_isnil(L, -1)) lua_pop(L, 1), push_rows(L, *table);
    rille_array_release(*table);
    *table = NULL;
    lua_pushstring(L, rille_stop_name(result->reason));
    if (rille_stop_is_success(result->reason)) return 2;
    lua_pushstring(L, result->about.message);
    return 3;
}

/* (function, its argument, the engine's table or NULL) gives an owner for the table, what the
 * function gives, and the rows if they can be made before they hold anything. */
static int prepare_results(lua_State *L) {
    const rille_array *table = lua_touserdata(L, 3);
    push_array(L);
    lua_pushvalue(L, 1), lua_pushvalue(L, 2), lua_call(L, 1, 1);
    if (table && rille_array_shape(table).rank > 1)
        push_rows(L, table);
    else
        lua_pushnil(L);
    return 3;
}

/* No error may jump through the engine. One is left alone on the stack, above the arguments. */
static bool run_interlude(void *state, const rille_array *table) {
    lua_State *L = state;
    lua_pushcfunction(L, prepare_results);
    lua_pushvalue(L, 3), lua_pushvalue(L, 4), lua_pushlightuserdata(L, (void *)table);
    return lua_pcall(L, 3, 3, 0) == LUA_OK && lua_toboolean(L, -2);
}

/* (handle, operands, function, its argument) calls the function, while a GPU works if the batch is
 * brief. Unless that gives nil, this gives the same value and then the results. */
BINDING(integrate) {
    enum { ARGUMENTS = 4, OWNER };
    rille_operand operands[RILLE_THERMAL_MAX_PARAMETERS];
    rille_batch_result result = {0};
    rille_error err;
    lua_settop(L, ARGUMENTS);
    check_operands(L, 2, operands);
    const rille_status status =
        rille_integrate_table(check_handle(L, 1, INTEGRATOR), operands,
                              &(rille_interlude){run_interlude, L}, &result, &err);
    if (result.table) return 1 + push_result(L, to_array_box(L, OWNER), status, &result, &err);
    if (lua_gettop(L) == OWNER) return lua_error(L);
    check(L, status, &err);
    return 0;
}

BINDING(request) {
    rille_request **box = push_object(L, REQUEST, sizeof *box);
    rille_operand operands[RILLE_THERMAL_MAX_PARAMETERS];
    check_operands(L, 2, operands);
    CALL(L, rille_request_start, check_handle(L, 1, INTEGRATOR), operands, box);
    return 1;
}

BINDING(request_is_ready) {
    lua_pushboolean(L, rille_request_is_ready(check_handle(L, 1, REQUEST)));
    return 1;
}

BINDING(finish_request) {
    rille_array **table = push_array(L);
    rille_batch_result result = {0};
    rille_error err;
    lua_pushnil(L);
    return push_result(L, table, rille_request_table(check_handle(L, 1, REQUEST), &result, &err),
                       &result, &err);
}

/* (trace, nodes, operands, options, device) gives the curves, the rows and the record. */
BINDING(flow) {
    lua_settop(L, 5);
    rille_array **table = push_array(L), **curves = push_array(L);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 4, &rille_thermal_module)->options;
    rille_node parameters[RILLE_THERMAL_MAX_PARAMETERS];
    rille_operand operands[RILLE_THERMAL_MAX_PARAMETERS];
    rille_graph *graph = check_graph(L, 1);
    rille_flow flow = {graph,
                       .parameter_count = get_nodes(L, graph, "parameters", parameters,
                                                    RILLE_THERMAL_MAX_PARAMETERS),
                       parameters};
#define READ(name) flow.name = get_node(L, graph, #name)
    READ(field), READ(scale), READ(pion), READ(sigma), READ(flux), READ(initial);
#undef READ
    rille_context *context = check_context(L, 5);
    check_operands(L, 3, operands);
    CALL(L, rille_flow_solve, &flow, operands, context, options, table, curves, info);
    lua_pushvalue(L, 7);
    push_rows(L, *table);
    rille_array_replace(table, NULL);
    push_record(L, info);
    return 3;
}

BINDING(matsubara_rule) {
    lua_settop(L, 1);
    rille_array **box = push_array(L);
    const rille_options *options = push_options(L, 1, &rille_thermal_module)->options;
    CALL(L, rille_matsubara_rule, options, box);
    lua_pushvalue(L, 2);
    return 1;
}
