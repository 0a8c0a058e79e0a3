/* Between nested Lua tables and arrays. */
#include "bindings.h"

#define LARGEST_TABLE INT32_MAX

typedef struct {
    rille_shape shape;
    rille_dtype dtype;
    char *next; /* the element to write; NULL while only the type is sought */
    int64_t position[RILLE_MAX_RANK];
} walk;

static rille_shape shape_of_table(lua_State *L, int index) {
    rille_shape shape = {0};
    for (lua_pushvalue(L, index); is_plain_table(L, -1); lua_remove(L, -2)) {
        if (shape.rank == RILLE_MAX_RANK) fail(L, "an array has at most %d axes", RILLE_MAX_RANK);
        shape.length[shape.rank++] = (int64_t)lua_rawlen(L, -1);
        lua_rawgeti(L, -1, 1);
    }
    lua_pop(L, 1);
    return shape;
}

static _Noreturn void fail_at(lua_State *L, const walk *state, int depth, const char *problem) {
    char place[200] = "";
    for (int axis = 0, used = 0; axis < depth; axis++)
        used += sprintf(place + used, "[%lld]", (long long)state->position[axis]);
    fail(L, "%s%s %s", depth ? "entry " : "the table", place, problem);
}

static void visit_element(lua_State *L, walk *state) {
    static const rille_dtype natural[] = {RILLE_BOOL, RILLE_FLOAT64, RILLE_FLOAT64,
                                          RILLE_COMPLEX128};
    rille_scalar value;
    rille_error err;
    if (!to_scalar(L, -1, &value))
        fail_at(L, state, state->shape.rank,
                lua_pushfstring(L, "is %s, not a number", describe(L, lua_gettop(L))));
    if (!state->next) {
        state->dtype = rille_dtype_promote(state->dtype, natural[value.kind]);
        return;
    }
    check(L, rille_scalar_store(value, state->dtype, state->next, &err), &err);
    state->next += rille_dtype_size(state->dtype);
}

/* A named key would be dropped silently, and is most likely an option in the wrong place. */
static void check_list(lua_State *L, const walk *state, int depth) {
    const int64_t expected = state->shape.length[depth];
    if (!is_plain_table(L, -1) || (int64_t)lua_rawlen(L, -1) != expected)
        fail_at(L, state, depth,
                lua_pushfstring(L, "is not a list of %I like the first", (lua_Integer)expected));
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1 || lua_tointeger(L, -2) > expected)
            fail_at(L, state, depth,
                    lua_pushfstring(L, "has the key %s, so it is not a list",
                                    describe(L, lua_gettop(L) - 1)));
}

/* Visits the value on top of the stack, and pops it. */
static void visit(lua_State *L, walk *state, int depth) {
    if (depth == state->shape.rank) {
        visit_element(L, state);
    } else {
        check_list(L, state, depth);
        for (int64_t k = 1; k <= state->shape.length[depth]; k++) {
            state->position[depth] = k;
            lua_rawgeti(L, -1, k);
            visit(L, state, depth + 1);
        }
    }
    lua_pop(L, 1);
}

/* Pushes an array on the CPU. */
static rille_array *gather(lua_State *L, int index, int dtype) {
    luaL_checkstack(L, 3 * RILLE_MAX_RANK, NULL);
    rille_array **box = push_array(L);
    walk state = {shape_of_table(L, index), dtype < 0 ? RILLE_BOOL : dtype};
    double size = 1;
    for (int axis = 0; axis < state.shape.rank; axis++) size *= (double)state.shape.length[axis];
    if (size > LARGEST_TABLE) fail(L, "a table holds fewer than 2^31 elements");
    if (dtype < 0) {
        lua_pushvalue(L, index);
        visit(L, &state, 0);
        if (size == 0) state.dtype = RILLE_FLOAT64;
    }
    rille_context *host;
    rille_error err;
    check(L, rille_context_shared("cpu", &host, &err), &err);
    check(L, rille_array_create(host, state.dtype, state.shape, box, &err), &err);
    state.next = rille_array_data(*box);
    lua_pushvalue(L, index);
    visit(L, &state, 0);
    return *box;
}

static void convert(lua_State *L, int index, rille_context *context, int dtype) {
    push_context(L, context); /* holds it while Lua allocates */
    rille_array **box = push_array(L);
    rille_error err;
    check(L, rille_array_to(gather(L, index, dtype), context, box, &err), &err);
    lua_copy(L, -2, index);
    lua_pop(L, 3);
}

void convert_table(lua_State *L, int index, rille_context *context, int dtype) {
    if (is_plain_table(L, index)) convert(L, index, context, dtype);
}

rille_operand check_operand(lua_State *L, int index) {
    rille_operand operand = {to_array(L, index)};
    if (!operand.array && !to_scalar(L, index, &operand.number))
        fail_type(L, index, "an operand", "an array or a number");
    return operand;
}

/* (nested table or number, dtype or nil, device) */
static int core_from_table(lua_State *L) {
    lua_settop(L, 3);
    if (!is_plain_table(L, 1)) check_scalar(L, 1, "what is neither an array nor a list");
    convert(L, 1, check_context(L, 3), lua_isnil(L, 2) ? -1 : (int)check_dtype(L, 2));
    lua_settop(L, 1);
    return 1;
}

static void push_nested(lua_State *L, walk *state, int depth) {
    if (depth == state->shape.rank) {
        push_scalar(L, rille_scalar_load(state->dtype, state->next));
        state->next += rille_dtype_size(state->dtype);
        return;
    }
    lua_createtable(L, (int)state->shape.length[depth], 0);
    for (int64_t k = 1; k <= state->shape.length[depth]; k++) {
        push_nested(L, state, depth + 1);
        lua_rawseti(L, -2, k);
    }
}

static int core_totable(lua_State *L) {
    const rille_array *array = check_array(L, 1);
    walk state = {rille_array_shape(array), rille_array_dtype(array)};
    double tables = 1;
    for (int axis = 0; axis < state.shape.rank && tables > 0; axis++)
        if ((tables *= (double)state.shape.length[axis]) > LARGEST_TABLE)
            fail(L, "a table holds fewer than 2^31 elements");
    state.next = lua_newuserdatauv(L, rille_array_size(array) * rille_dtype_size(state.dtype), 0);
    rille_error err;
    check(L, rille_array_to_host(check_array(L, 1), state.next, &err), &err);
    push_nested(L, &state, 0);
    return 1;
}

void open_tables(lua_State *L) {
    set_guarded(L,
                (luaL_Reg[]){{"from_table", core_from_table}, {"totable", core_totable}, {NULL}});
}
