/* Between nested Lua tables and arrays. */
#include "bindings.h"

#define LARGEST_TABLE INT32_MAX

typedef struct {
    rille_shape shape;
    rille_dtype dtype;
    char *next; /* the element to write; NULL while only the type is sought */
    int64_t position[RILLE_MAX_RANK];
    int64_t long_integer; /* one that float64 would round, or 0 */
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

/* Gives the number of elements. */
static double check_size(lua_State *L, rille_shape shape) {
    double size = 1;
    for (int axis = 0; axis < shape.rank; axis++) size *= (double)shape.length[axis];
    if (size > LARGEST_TABLE) fail(L, "a table holds fewer than 2^31 elements");
    return size;
}

static _Noreturn void fail_at(lua_State *L, const walk *state, int depth, const char *problem) {
    char place[200] = "";
    for (int axis = 0, used = 0; axis < depth; axis++)
        used += sprintf(place + used, "[%lld]", (long long)state->position[axis]);
    fail(L, "%s%s %s", depth ? "entry " : "the table", place, problem);
}

static void visit_element(lua_State *L, walk *state) {
    static const rille_dtype natural[] = {RILLE_BOOL, RILLE_INT64, RILLE_FLOAT64, RILLE_COMPLEX128};
    rille_scalar value;
    if (!to_scalar(L, -1, &value))
        fail_at(L, state, state->shape.rank,
                lua_pushfstring(L, "is %s, not a number", describe(L, lua_gettop(L))));
    if (!state->next) {
        state->dtype = rille_dtype_promote(state->dtype, natural[value.kind]);
        if (rille_scalar_is_long(value)) state->long_integer = value.integer;
        return;
    }
    CALL(L, rille_scalar_store, value, state->dtype, state->next);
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

static _Noreturn void fail_rounding(lua_State *L, int64_t integer, rille_dtype dtype) {
    fail(L, "%s would round the integer %lld; keep it among integers, or add 0.0 to round it",
         rille_dtype_name(dtype), (long long)integer);
}

/* Walks the table at `index` without writing, to learn what it holds. */
static walk survey(lua_State *L, int index) {
    luaL_checkstack(L, 3 * RILLE_MAX_RANK, NULL);
    walk state = {shape_of_table(L, index), RILLE_BOOL};
    if (check_size(L, state.shape) == 0) state.dtype = RILLE_FLOAT64;
    lua_pushvalue(L, index);
    visit(L, &state, 0);
    return state;
}

static rille_dtype natural_dtype(lua_State *L, int index, bool is_beside_integers) {
    const walk found = survey(L, index);
    if (found.dtype != RILLE_INT64 && found.long_integer)
        fail_rounding(L, found.long_integer, found.dtype);
    return found.dtype == RILLE_INT64 && !is_beside_integers && !found.long_integer ? RILLE_FLOAT64
                                                                                    : found.dtype;
}

/* An integer that float64 would round, in a number or a table; else 0. */
static int64_t find_long_integer(lua_State *L, int index) {
    return lua_isinteger(L, index) || is_plain_table(L, index) ? survey(L, index).long_integer : 0;
}

void check_not_rounded(lua_State *L, int index, rille_dtype dtype) {
    const int64_t integer = dtype >= RILLE_FLOAT32 ? find_long_integer(L, index) : 0;
    if (integer) fail_rounding(L, integer, dtype);
}

/* Pushes an array on the CPU. */
static rille_array *gather(lua_State *L, int index, int dtype) {
    luaL_checkstack(L, 3 * RILLE_MAX_RANK, NULL);
    rille_array **box = push_array(L);
    if (dtype < 0) dtype = natural_dtype(L, index, dtype == BESIDE_INTEGERS);
    walk state = {shape_of_table(L, index), dtype};
    check_size(L, state.shape);
    rille_context *host;
    CALL(L, rille_context_shared, "cpu", &host);
    CALL(L, rille_array_create, host, state.dtype, state.shape, box);
    state.next = rille_array_data(*box);
    lua_pushvalue(L, index);
    visit(L, &state, 0);
    return *box;
}

static void convert(lua_State *L, int index, rille_context *context, int dtype) {
    push_context(L, context); /* holds it while Lua allocates */
    rille_array **box = push_array(L);
    CALL(L, rille_array_to, gather(L, index, dtype), context, box);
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

bool keeps_integers(lua_State *L, int index) {
    const rille_array *array = to_array(L, index);
    if (array)
        return rille_array_dtype(array) > RILLE_BOOL && rille_array_dtype(array) < RILLE_FLOAT32;
    return find_long_integer(L, index) != 0;
}

/* (number or table, dtype) */
BINDING(check_not_rounded) {
    check_not_rounded(L, 1, check_dtype(L, 2));
    return 0;
}

BINDING(keeps_integers) {
    lua_settop(L, 1);
    lua_pushboolean(L, keeps_integers(L, 1));
    return 1;
}

/* (nested table or number, dtype or nil, device, whether it is beside integers) */
BINDING(from_table) {
    lua_settop(L, 4);
    if (!is_plain_table(L, 1)) check_scalar(L, 1, "what is neither an array nor a list");
    const int natural = lua_toboolean(L, 4) ? BESIDE_INTEGERS : BY_ITSELF;
    convert(L, 1, check_context(L, 3), lua_isnil(L, 2) ? natural : (int)check_dtype(L, 2));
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

BINDING(totable) {
    const rille_array *array = check_array(L, 1);
    walk state = {rille_array_shape(array), rille_array_dtype(array)};
    double tables = 1;
    for (int axis = 0; axis < state.shape.rank && tables > 0; axis++)
        if ((tables *= (double)state.shape.length[axis]) > LARGEST_TABLE)
            fail(L, "a table holds fewer than 2^31 elements");
    state.next = lua_newuserdatauv(L, rille_array_size(array) * rille_dtype_size(state.dtype), 0);
    CALL(L, rille_array_to_host, check_array(L, 1), state.next);
    push_nested(L, &state, 0);
    return 1;
}
