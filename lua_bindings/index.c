/* a[...] and a[...] = value. Numbers and ranges narrow a view; arrays then choose from that view.
 */
#include "bindings.h"
#include <string.h>
#include <time.h>

#define METHODS "rille.array_methods"

enum { TARGET = 1, KEY, VALUE, BASE, VIEW, ENTRIES }; /* places on the stack */

static int64_t position_of(lua_State *L, int64_t given, int axis, int64_t length) {
    if (given == 0 || given > length || given < -length)
        fail(L, "%lld is not a position on axis %d, which runs from 1 to %lld", (long long)given,
             axis + 1, (long long)length);
    return given < 0 ? given + length : given - 1;
}

typedef struct {
    int64_t first, count, step;
} range;

static range read_range(lua_State *L, int index, int axis, int64_t length) {
    int64_t bounds[3] = {0, 0, 1};
    bool given[3] = {false};
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const lua_Integer k = lua_isinteger(L, -2) ? lua_tointeger(L, -2) - 1 : -1;
        if (k < 0 || k > 2)
            fail(L, "a range is {first, last, step}; give a list of positions as an array");
        bounds[k] = check_integer(L, -1, "a range's entry");
        given[k] = true;
    }
    const int64_t step = bounds[2];
    if (step == 0 || step == INT64_MIN) fail(L, "a range's step cannot be %lld", (long long)step);
    int64_t ends[2];
    for (int k = 0; k < 2; k++) {
        if (!given[k]) bounds[k] = (step > 0) == (k == 0) ? 1 : length;
        /* One place past either end may bound an empty range, as in a loop. */
        const bool just_outside = bounds[k] == 0 || bounds[k] == length + 1;
        ends[k] = just_outside ? bounds[k] - 1 : position_of(L, bounds[k], axis, length);
    }
    if (step > 0 ? ends[1] < ends[0] : ends[1] > ends[0]) return (range){0, 0, step};
    for (int k = 0; k < 2; k++) position_of(L, bounds[k], axis, length);
    return (range){ends[0], (ends[1] - ends[0]) / step + 1, step};
}

/* Pushes the key's entries, and gives how many there are. */
static int push_entries(lua_State *L) {
    if (!is_plain_table(L, KEY)) {
        lua_pushvalue(L, KEY);
        return 1;
    }
    int count = 0;
    for (lua_pushnil(L); lua_next(L, KEY); lua_pop(L, 1)) count++;
    if (count > RILLE_MAX_RANK)
        fail(L, "an index has one entry for each axis; give a list of positions as an array");
    luaL_checkstack(L, count + LUA_MINSTACK, NULL);
    for (int k = 1; k <= count; k++) lua_rawgeti(L, KEY, k);
    return count;
}

/* Beside arrays, a number is an array too, so that the axes fall as they do in NumPy. */
static bool convert_numbers(lua_State *L, int count) {
    bool any_array = false;
    for (int k = 0; k < count; k++) any_array |= to_array(L, ENTRIES + k) != NULL;
    for (int k = 0; any_array && k < count; k++) {
        if (lua_type(L, ENTRIES + k) != LUA_TNUMBER) continue;
        const int64_t position = check_integer(L, ENTRIES + k, "a position");
        rille_array **box = push_array(L);
        CALL(L, rille_array_from_host, rille_array_context(check_array(L, TARGET)), RILLE_INT64,
             (rille_shape){0}, &position, box);
        lua_replace(L, ENTRIES + k);
    }
    return any_array;
}

/* Narrows axis `place` of the view, which was `axis` of the array. Gives whether the axis remains.
 */
static bool narrow(lua_State *L, int entry, rille_array **view, int place, int axis) {
    const int64_t length = rille_array_shape(*view).length[place];
    const bool is_range = is_plain_table(L, entry);
    rille_array *narrowed;
    if (is_range) {
        const range part = read_range(L, entry, axis, length);
        CALL(L, rille_array_slice, *view, place, part.first, part.count, part.step, &narrowed);
    } else {
        if (lua_type(L, entry) != LUA_TNUMBER)
            fail_type(L, entry, "an index", "a number, a range or an array");
        const int64_t position =
            position_of(L, check_integer(L, entry, "a position"), axis, length);
        CALL(L, rille_array_pick, *view, place, position, &narrowed);
    }
    rille_array_release(*view);
    *view = narrowed;
    return is_range;
}

/* Leaves the view at VIEW, and gives whether the selection chooses from it. */
static bool resolve(lua_State *L, rille_selection *selection) {
    lua_settop(L, BASE);
    *selection = (rille_selection){.base = lua_isnil(L, BASE) ? 1 : check_small(L, BASE, "base")};
    rille_array **view = push_array(L);
    const int count = push_entries(L);
    const bool chooses = convert_numbers(L, count);
    *view = rille_array_retain(check_array(L, TARGET));
    const int rank = rille_array_shape(*view).rank;
    for (int k = 0, axis = 0, place = 0; k < count; k++) {
        if (axis >= rank)
            fail(L,
                 "the index has more entries than the array's %d %s; a range is written a[{{first, "
                 "last}}]",
                 rank, rank == 1 ? "axis" : "axes");
        const rille_array *index = selection->index[axis] = to_array(L, ENTRIES + k);
        const int span =
            index && rille_array_dtype(index) == RILLE_BOOL ? rille_array_shape(index).rank : 1;
        if (span == 0) fail(L, "a mask needs at least one axis");
        place += index ? span : narrow(L, ENTRIES + k, view, place, axis);
        axis += span;
    }
    return chooses;
}

/* Each element is a wait for the device. Many in quick succession mean a loop that does little
 * else. */
static void count_element_read(lua_State *L, const rille_array *element) {
    enum { MANY = 2000, QUICKLY = 1 /* whole seconds */ };
    static _Thread_local int reads;
    static _Thread_local time_t since;
    if (reads < 0 || strcmp(rille_context_name(rille_array_context(element)), "cpu") == 0) return;
    if (reads++ == 0) since = time(NULL);
    if (reads < MANY) return;
    const int caller = time(NULL) - since <= QUICKLY ? find_caller(L, 2) : 0;
    reads = caller ? -1 : 0;
    if (!caller) return;
    luaL_where(L, caller);
    lua_warning(L, lua_tostring(L, -1), true);
    lua_warning(L,
                "reading a GPU array one element at a time is slow; work on it whole, or fetch it "
                "once with a:totable() or a:to \"cpu\"",
                false);
    lua_pop(L, 1);
}

/* (array, key, nil, base) */
BINDING(get) {
    rille_selection selection;
    if (resolve(L, &selection)) {
        rille_array **view = lua_touserdata(L, VIEW), *taken;
        CALL(L, rille_array_take, *view, &selection, &taken);
        rille_array_release(*view);
        *view = taken;
    }
    lua_settop(L, VIEW);
    const rille_array *result = check_array(L, VIEW);
    if (rille_array_shape(result).rank == 0) count_element_read(L, result);
    unwrap_scalar(L);
    return 1;
}

/* (array, key, value, base) */
BINDING(set) {
    const rille_dtype dtype = rille_array_dtype(check_array(L, TARGET));
    if (lua_type(L, KEY) == LUA_TSTRING)
        fail(L, "an array's fields cannot be set, so neither can '%.40s'", lua_tostring(L, KEY));
    announce_write(L, TARGET);
    check_not_rounded(L, VALUE, dtype);
    check_range(L, VALUE, dtype);
    convert_table(L, VALUE, rille_array_context(check_array(L, TARGET)), dtype);
    rille_selection selection;
    const bool chooses = resolve(L, &selection);
    rille_array **view = lua_touserdata(L, VIEW);
    const rille_operand value = check_operand(L, VALUE);
    if (chooses)
        CALL(L, rille_array_put, *view, &selection, value);
    else
        CALL(L, rille_array_assign, *view, value);
    rille_array_release(*view); /* or it would keep the storage after a:free() */
    *view = NULL;
    return 0;
}

static int get_field(lua_State *L) {
    const char *key = lua_tostring(L, KEY);
    lua_getfield(L, LUA_REGISTRYINDEX, METHODS);
    lua_pushvalue(L, KEY);
    if (lua_rawget(L, -2) != LUA_TNIL) return 1;
    const rille_array *array = check_array(L, TARGET);
    if (strcmp(key, "device") == 0) {
        lua_pushstring(L, rille_context_name(rille_array_context(array)));
    } else if (strcmp(key, "context") == 0) {
        rille_context **box = push_object(L, CONTEXT, sizeof(void *));
        *box = rille_context_retain(rille_array_context(check_array(L, TARGET)));
    } else {
        push_property(L, key, rille_array_dtype(array), rille_array_shape(array));
    }
    return 1;
}

static int array_index(lua_State *L) {
    if (lua_type(L, KEY) == LUA_TSTRING) return get_field(L);
    if (!luaL_testudata(L, KEY, TRACED)) return core_get(L);
    trace_look_up(L, TARGET, KEY);
    return 1;
}

static int array_length(lua_State *L) {
    const rille_shape shape = rille_array_shape(check_array(L, 1));
    if (shape.rank == 0) fail(L, "an array with no axes has no length");
    lua_pushinteger(L, shape.length[0]);
    return 1;
}

static void set_metamethod(lua_State *L, const char *event, const char *name,
                           lua_CFunction function) {
    lua_pushcfunction(L, function);
    guard(L, name);
    lua_setfield(L, -2, event);
}

void open_index(lua_State *L) {
    luaL_getmetatable(L, ARRAY);
    set_metamethod(L, "__index", "a[...]", array_index);
    set_metamethod(L, "__newindex", "a[...] = b", core_set);
    set_metamethod(L, "__len", "#a", array_length);
    lua_pop(L, 1);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, METHODS);
    lua_setfield(L, -2, "array_methods");
}
