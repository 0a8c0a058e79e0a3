/* Arrays as userdata: their lifetime, their making, and their views and copies. */
#include "bindings.h"
#include <math.h>
#include <string.h>

/* Every operator tests its operands, and asking a metatable by name would be a fifth of a small
 * operation's time. So an array's userdata carries this address, which is its metatable's key too.
 */
static const char array_mark;

typedef struct {
    rille_array *array;
    const char *mark;
    bool is_pinned;
} array_box;

rille_array **to_array_box(lua_State *L, int index) {
    array_box *box = lua_touserdata(L, index);
    return box && lua_rawlen(L, index) == sizeof *box && box->mark == &array_mark ? &box->array
                                                                                  : NULL;
}

OBJECT_TYPE(ARRAY) {
    rille_array **box = to_array_box(L, 1);
    if (!box) fail_type(L, 1, "the argument", "an array");
    rille_array_release(*box);
    *box = NULL;
    return 0;
}

static int close_array(lua_State *L) {
    const array_box *box = (array_box *)to_array_box(L, 1);
    return box && box->is_pinned ? 0 : release_ARRAY(L);
}

void pin_array(rille_array **box) { ((array_box *)box)->is_pinned = true; }

rille_array **push_array(lua_State *L) {
    array_box *box = lua_newuserdatauv(L, sizeof *box, 0);
    *box = (array_box){NULL, &array_mark};
    lua_rawgetp(L, LUA_REGISTRYINDEX, &array_mark);
    lua_setmetatable(L, -2);
    return &box->array;
}

void push_shared(lua_State *L, const rille_array *array) {
    rille_array **box = push_array(L);
    *box = rille_array_retain(array);
}

rille_array *to_array(lua_State *L, int index) {
    rille_array **box = to_array_box(L, index);
    if (box && !*box) fail(L, "the array has been freed");
    return box ? *box : NULL;
}

rille_array *check_array(lua_State *L, int index) {
    rille_array *array = to_array(L, index);
    if (!array) fail_type(L, index, "the argument", "an array");
    return array;
}

static rille_scalar only_element(lua_State *L, const rille_array *array) {
    rille_scalar value;
    CALL(L, rille_array_item, array, 0, &value);
    return value;
}

void unwrap_scalar(lua_State *L) {
    rille_array **box = lua_touserdata(L, -1);
    if (rille_array_shape(*box).rank > 0) return;
    const rille_scalar value = only_element(L, *box);
    rille_array_release(*box);
    *box = NULL;
    lua_pop(L, 1);
    push_scalar(L, value);
}

bool push_property(lua_State *L, const char *key, rille_dtype dtype, rille_shape shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank; axis++) size *= shape.length[axis];
    if (strcmp(key, "shape") == 0)
        push_shape(L, shape);
    else if (strcmp(key, "dtype") == 0)
        lua_pushstring(L, rille_dtype_name(dtype));
    else if (strcmp(key, "size") == 0)
        lua_pushinteger(L, size);
    else if (strcmp(key, "ndim") == 0)
        lua_pushinteger(L, shape.rank);
    else
        return false;
    return true;
}

BINDING(item) {
    const rille_array *array = check_array(L, 1);
    if (rille_array_size(array) != 1)
        fail(L, "the array has %lld elements, not one", (long long)rille_array_size(array));
    push_scalar(L, only_element(L, array));
    return 1;
}

/* (shape, dtype, device, value); without a value the elements are left as they are. */
BINDING(full) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    const rille_shape shape = check_shape(L, 1);
    const rille_dtype dtype = check_dtype(L, 2);
    rille_context *context = check_context(L, 3);
    if (lua_isnil(L, 4))
        CALL(L, rille_array_create, context, dtype, shape, box);
    else
        CALL(L, rille_array_full, context, dtype, shape, check_scalar(L, 4, "the value"), box);
    return 1;
}

/* (count, dtype, device, first, step) */
BINDING(sequence) {
    lua_settop(L, 5);
    rille_array **box = push_array(L);
    CALL(L, rille_array_sequence, check_context(L, 3), check_dtype(L, 2),
         check_integer(L, 1, "the count"), check_scalar(L, 4, "the start"),
         check_scalar(L, 5, "the step"), box);
    return 1;
}

BINDING(to) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, rille_array_to, check_array(L, 1), check_context(L, 2), box);
    return 1;
}

BINDING(copy) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    const rille_array *array = check_array(L, 1);
    CALL(L, rille_array_copy, array, lua_isnil(L, 2) ? rille_array_dtype(array) : check_dtype(L, 2),
         box);
    return 1;
}

/* Pushes the least or the greatest element, as an array. */
static const rille_array *push_extreme(lua_State *L, int index, rille_reduction which) {
    rille_array **box = push_array(L);
    const rille_reduce_opts whole = rille_reduce_defaults();
    CALL(L, rille_array_reduce, check_array(L, index), which, &whole, box);
    return *box;
}

static rille_scalar extreme(lua_State *L, int index, rille_reduction which) {
    const rille_scalar end = only_element(L, push_extreme(L, index, which));
    lua_pop(L, 1);
    return end;
}

/* Reals are truncated on their way to integers. */
static void check_end(lua_State *L, rille_scalar end, rille_dtype dtype) {
    int64_t stored;
    rille_error err;
    if (dtype >= RILLE_FLOAT32) {
        if (rille_scalar_is_long(end))
            fail(L,
                 "%s would round the integer %lld; keep it among integers, or round it with astype",
                 rille_dtype_name(dtype), (long long)end.integer);
    } else if (end.kind == RILLE_KIND_REAL) {
        if (rille_scalar_store(rille_scalar_real(trunc(end.re)), dtype, &stored, &err) != RILLE_OK)
            fail(L, "%s cannot hold %.17g; %s", rille_dtype_name(dtype),
                 isnan(end.re) ? (double)NAN : end.re,
                 isnan(end.re) ? "replace it first, with rille.where"
                               : "clip the values first, or take a wider type");
    } else if (rille_scalar_store(end, dtype, &stored, &err) != RILLE_OK) {
        fail(L, "%s cannot hold %lld; clip the values first, or keep their low bits with &",
             rille_dtype_name(dtype), (long long)end.integer);
    }
}

static bool is_real(rille_dtype dtype) { return dtype == RILLE_FLOAT32 || dtype == RILLE_FLOAT64; }

void check_range(lua_State *L, int index, rille_dtype dtype) {
    const rille_array *array = to_array(L, index);
    if (!array || dtype == RILLE_BOOL || rille_array_size(array) == 0) return;
    const rille_dtype from = rille_array_dtype(array);
    const bool may_exceed =
        dtype >= RILLE_FLOAT32 ? from == RILLE_INT64 : from > dtype && from <= RILLE_FLOAT64;
    for (rille_reduction which = RILLE_REDUCE_MIN; may_exceed && which <= RILLE_REDUCE_MAX; which++)
        check_end(L, extreme(L, index, which), dtype);
}

/* Pushes fmin(a, 0) or fmax(a, 0), which have 0 for NaN. */
static void push_one_side(lua_State *L, int index, const char *operation) {
    rille_array **box = push_array(L);
    const rille_operand operands[] = {{check_array(L, index)}, {NULL, rille_scalar_integer(0)}};
    CALL(L, rille_array_apply, rille_operation_find(operation), operands, box);
}

/* `astype` turns NaN into 0, and saturates at the ends of uint8, as pictures need. */
static void check_cast_of_reals(lua_State *L, int index, rille_dtype dtype) {
    if (dtype <= RILLE_UINT8 || rille_array_size(check_array(L, index)) == 0) return;
    for (rille_reduction which = RILLE_REDUCE_MIN; which <= RILLE_REDUCE_MAX; which++) {
        rille_scalar end = extreme(L, index, which);
        if (isnan(end.re)) {
            push_one_side(L, index, which == RILLE_REDUCE_MIN ? "fmin" : "fmax");
            end = extreme(L, lua_gettop(L), which);
            lua_pop(L, 1);
        }
        check_end(L, end, dtype);
    }
}

/* (array, dtype or nil, whether it is `astype`) is `copy` for a type that the user chose. */
BINDING(convert) {
    lua_settop(L, 3);
    const rille_dtype from = rille_array_dtype(check_array(L, 1)),
                      dtype = lua_isnil(L, 2) ? from : check_dtype(L, 2);
    if (dtype < RILLE_FLOAT32 && is_real(from) && lua_toboolean(L, 3))
        check_cast_of_reals(L, 1, dtype);
    else if (dtype < RILLE_FLOAT32)
        check_range(L, 1, dtype);
    return core_copy(L);
}

static int with_shape(lua_State *L, rille_status (*view)(const rille_array *, rille_shape,
                                                         rille_array **, rille_error *)) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, view, check_array(L, 1), check_shape(L, 2), box);
    return 1;
}

BINDING(reshape) { return with_shape(L, rille_array_reshape); }
BINDING(broadcast) { return with_shape(L, rille_array_broadcast); }

/* (array, axes), with as many valid axes as the array has */
BINDING(transpose) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    const rille_shape axes = check_shape(L, 2);
    int order[RILLE_MAX_RANK];
    for (int k = 0; k < RILLE_MAX_RANK; k++) order[k] = (int)axes.length[k] - 1;
    CALL(L, rille_array_transpose, check_array(L, 1), order, box);
    return 1;
}

/* (list, axis) */
BINDING(concatenate) {
    lua_settop(L, 2);
    luaL_checktype(L, 1, LUA_TTABLE);
    const int count = (int)lua_rawlen(L, 1);
    const rille_array **arrays = lua_newuserdatauv(L, count * sizeof(void *), 0);
    rille_array **box = push_array(L);
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, 1, k + 1);
        arrays[k] = check_array(L, -1);
        lua_pop(L, 1);
    }
    CALL(L, rille_array_concatenate, count, arrays, check_small(L, 2, "the axis") - 1, box);
    return 1;
}

BINDING(promote) {
    lua_pushstring(L, rille_dtype_name(rille_dtype_promote(check_dtype(L, 1), check_dtype(L, 2))));
    return 1;
}

void open_array(lua_State *L) {
    luaL_getmetatable(L, ARRAY);
    luaL_setfuncs(L, (luaL_Reg[]){{"__close", close_array}, {NULL}}, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &array_mark);
}
