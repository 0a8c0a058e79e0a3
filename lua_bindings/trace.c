/* Tracing: a Lua function is run on stand-ins for arrays, which record a graph as it computes. */
#include "bindings.h"

#define TRACE "rille.trace"
#define METHODS "rille.traced_methods"

/* A condition that nothing takes up can only have been tested, in a branch. */
typedef struct {
    rille_graph *graph;
    int unused_conditions;
} trace;

/* Its user value is the trace. */
typedef struct {
    rille_node node;
    int *unused_conditions; /* the trace's count, while this is one of them */
} traced_value;

HANDLE_TYPE(TRACE, rille_graph_destroy)

rille_graph *check_graph(lua_State *L, int index) {
    rille_graph **box = luaL_checkudata(L, index, TRACE);
    if (!*box) fail(L, "a traced value is used after its fused function has returned");
    return *box;
}

static rille_graph *graph_of_value(lua_State *L, int index) {
    lua_getiuservalue(L, index, 1);
    rille_graph *graph = check_graph(L, -1);
    lua_pop(L, 1);
    return graph;
}

rille_node check_node(lua_State *L, rille_graph *graph, int index) {
    traced_value *value = luaL_testudata(L, index, TRACED);
    if (!value) return rille_graph_operand(graph, check_operand(L, index));
    if (graph_of_value(L, index) != graph)
        fail(L, "traced values of different functions do not mix");
    if (value->unused_conditions) --*value->unused_conditions;
    value->unused_conditions = NULL;
    return value->node;
}

int traced_type(lua_State *L, int index, bool as_whole) {
    const traced_value *value = luaL_testudata(L, index, TRACED);
    if (!value) return LUA_TNONE;
    const rille_graph *graph = graph_of_value(L, index);
    const rille_dtype dtype = rille_graph_dtype(graph, value->node);
    if (rille_dtype_kind(dtype) == RILLE_KIND_COMPLEX ||
        (as_whole && rille_graph_shape(graph, value->node).rank > 0))
        return LUA_TUSERDATA;
    return dtype == RILLE_BOOL ? LUA_TBOOLEAN : LUA_TNUMBER;
}

/* The trace is on top of the stack, and the node's value takes its place. */
static int finish_node(lua_State *L, rille_node node) {
    CALL(L, rille_graph_status, check_graph(L, -1));
    ((traced_value *)push_object(L, TRACED, sizeof(traced_value)))->node = node;
    lua_rotate(L, -2, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static rille_graph *push_trace_of(lua_State *L, int index) {
    luaL_checkudata(L, index, TRACED);
    lua_getiuservalue(L, index, 1);
    return check_graph(L, -1);
}

void trace_apply(lua_State *L, int operation) {
    int traced = 1;
    while (!luaL_testudata(L, traced, TRACED)) traced++;
    rille_graph *graph = push_trace_of(L, traced);
    rille_node operands[3];
    for (int k = 0; k < rille_operation_arity(operation); k++)
        operands[k] = check_node(L, graph, k + 1);
    trace *owner = lua_touserdata(L, -1);
    finish_node(L, rille_graph_apply(graph, operation, operands));
    traced_value *result = lua_touserdata(L, -1);
    if (rille_graph_dtype(graph_of_value(L, -1), result->node) != RILLE_BOOL) return;
    result->unused_conditions = &owner->unused_conditions;
    owner->unused_conditions++;
}

void trace_look_up(lua_State *L, int table, int position) {
    rille_graph *graph = push_trace_of(L, position);
    const rille_node one =
        rille_graph_operand(graph, (rille_operand){.number = rille_scalar_integer(1)});
    const rille_node operands[] = {
        rille_graph_cast(graph, check_node(L, graph, position), RILLE_INT64), one};
    const rille_node from_zero =
        rille_graph_apply(graph, rille_operation_find("subtract"), operands);
    finish_node(L, rille_graph_lookup(graph, check_array(L, table), from_zero));
}

BINDING(trace) {
    CALL(L, rille_graph_create, push_object(L, TRACE, sizeof(trace)));
    return 1;
}

/* (trace, value, dtype or nil) */
BINDING(traced) {
    lua_settop(L, 3);
    rille_graph *graph = check_graph(L, 1);
    rille_node node = check_node(L, graph, 2);
    if (!lua_isnil(L, 3)) node = rille_graph_cast(graph, node, check_dtype(L, 3));
    lua_settop(L, 1);
    return finish_node(L, node);
}

BINDING(cast) {
    const rille_dtype dtype = check_dtype(L, 2);
    rille_graph *graph = push_trace_of(L, 1);
    return finish_node(L, rille_graph_cast(graph, check_node(L, graph, 1), dtype));
}

BINDING(variable) {
    rille_graph *graph = push_trace_of(L, 1);
    return finish_node(L, rille_graph_variable(graph, check_node(L, graph, 1)));
}

BINDING(derivative) {
    rille_graph *graph = push_trace_of(L, 2);
    return finish_node(
        L, rille_graph_derivative(graph, check_node(L, graph, 1), check_node(L, graph, 2)));
}

/* (trace, values...) takes up the values, and gives how many conditions are then still unused. */
BINDING(take_up) {
    rille_graph *graph = check_graph(L, 1);
    for (int k = 2; k <= lua_gettop(L); k++)
        if (luaL_testudata(L, k, TRACED)) check_node(L, graph, k);
    lua_pushinteger(L, ((trace *)lua_touserdata(L, 1))->unused_conditions);
    return 1;
}

/* (trace, values, targets or nil) gives an array for each value. */
BINDING(evaluate) {
    lua_settop(L, 3);
    const int count = (int)luaL_len(L, 2);
    if (count >= RILLE_GRAPH_MAX_ARRAYS)
        fail(L, "an expression has at most %d arrays, results included", RILLE_GRAPH_MAX_ARRAYS);
    luaL_checkstack(L, count + LUA_MINSTACK, NULL);
    for (int k = 1; k <= count; k++) {
        if (lua_isnil(L, 3)) {
            push_array(L);
        } else {
            lua_rawgeti(L, 3, k);
            announce_write(L, 3 + k);
        }
    }
    rille_graph *graph = check_graph(L, 1);
    rille_node nodes[RILLE_GRAPH_MAX_ARRAYS];
    rille_array *results[RILLE_GRAPH_MAX_ARRAYS];
    for (int k = 0; k < count; k++) {
        results[k] = lua_isnil(L, 3) ? NULL : check_array(L, 4 + k);
        lua_rawgeti(L, 2, k + 1);
        nodes[k] = check_node(L, graph, -1);
        lua_pop(L, 1);
    }
    CALL(L, rille_graph_evaluate, graph, count, nodes, results);
    for (int k = 0; k < count; k++) *(rille_array **)lua_touserdata(L, 4 + k) = results[k];
    return count;
}

static int traced_index(lua_State *L) {
    const rille_node node = ((traced_value *)luaL_checkudata(L, 1, TRACED))->node;
    const rille_graph *graph = graph_of_value(L, 1);
    if (lua_type(L, 2) != LUA_TSTRING)
        fail(L, "a traced value stands for one element and cannot be indexed; pass a view instead");
    const char *key = lua_tostring(L, 2);
    if (push_property(L, key, rille_graph_dtype(graph, node), rille_graph_shape(graph, node)))
        return 1;
    lua_getfield(L, LUA_REGISTRYINDEX, METHODS);
    if (lua_getfield(L, -1, key) == LUA_TNIL)
        fail(L,
             "a traced value has no '%.40s', only element-wise functions; apply it to the fused "
             "function's result",
             key);
    return 1;
}

void open_trace(lua_State *L) {
    luaL_newmetatable(L, TRACED);
    lua_pushcfunction(L, traced_index);
    guard(L, "fuse");
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, METHODS);
    lua_setfield(L, -2, "traced_methods");
}
