/* The guard round every function that users call. It refuses surplus arguments, collects
 * garbage when array memory asks for it, tries again when memory ran out, and words a failure for
 * the user's line. */
#include "bindings.h"
#include "module.h"
#include <stdarg.h>
#include <string.h>

#define FAILURE "rille.failure"
#define SECOND_RESULTS "rille.second_results"

/* A guard's upvalues. The last two are nil where any number of arguments will do. */
enum { FUNCTION = 1, NAME, MOST_ARGUMENTS, IS_METHOD };

/* Each call is charged to Lua's collector as a kilobyte. Small arrays are cheap only while the dead
 * are few enough for their memory to be still in the cache. */
enum { CALLS_PER_STEP = 128 };

typedef struct {
    bool worth_retrying;
    rille_error error;
} failure;

static _Noreturn void raise_failure(lua_State *L, failure cause) {
    *(failure *)push_object(L, FAILURE, sizeof cause) = cause;
    lua_error(L);
    __builtin_unreachable();
}

void fail(lua_State *L, const char *format, ...) {
    failure cause = {false};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.error.message, sizeof cause.error.message, format, arguments);
    va_end(arguments);
    raise_failure(L, cause);
}

void check(lua_State *L, rille_status status, const rille_error *err) {
    if (status != RILLE_OK) raise_failure(L, (failure){status == RILLE_ENOMEM, *err});
}

/* A step of the collector is not enough: in generational mode it leaves old arrays alone. */
static void collect(lua_State *L, bool starved) {
    if (lua_gc(L, LUA_GCCOLLECT) >= 0) rille_collection_done(starved);
}

bool is_ours(const char *source) {
    return strncmp(source, RILLE_LUA_SOURCE, strlen(RILLE_LUA_SOURCE)) == 0;
}

static int guarded(lua_State *L);

int find_caller(lua_State *L, int level) {
    lua_Debug frame;
    for (; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sf", &frame);
        const bool is_guard = lua_tocfunction(L, -1) == guarded;
        lua_pop(L, 1);
        if (is_guard) return 0;
        if (*frame.what != 'C' && !is_ours(frame.source + 1)) return level;
    }
    return level;
}

/* An error of the user's own, from a callback, goes on as it is. */
static int report(lua_State *L) {
    const failure *cause = luaL_testudata(L, -1, FAILURE);
    const char *message = cause                            ? cause->error.message
                          : lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1)
                                                           : "";
    if (!cause && strstr(message, "number expected, got " TRACED ")") && !strchr(message, ';')) {
        lua_pushfstring(L, "%s; in a fused function write rille.sin for math.sin, and so on",
                        message);
        return lua_error(L);
    }
    const int level = cause || is_ours(message) ? find_caller(L, 1) : 0;
    if (level == 0) return lua_error(L);
    luaL_where(L, level);
    lua_pushfstring(L, "%s%s: %s", lua_tostring(L, -1), lua_tostring(L, lua_upvalueindex(NAME)),
                    message);
    return lua_error(L);
}

static bool attempt(lua_State *L, int count) {
    lua_settop(L, count);
    luaL_checkstack(L, count + LUA_MINSTACK, NULL);
    lua_pushvalue(L, lua_upvalueindex(FUNCTION));
    for (int k = 1; k <= count; k++) lua_pushvalue(L, k);
    return lua_pcall(L, count, LUA_MULTRET, 0) == LUA_OK;
}

/* Only the innermost guard tries again, so that no Lua code runs twice. */
static bool take_retry(lua_State *L) {
    failure *cause = luaL_testudata(L, -1, FAILURE);
    const bool retry = cause && cause->worth_retrying;
    if (retry) cause->worth_retrying = false;
    return retry;
}

/* Whether it is marked so, or its metatable is; options.second_result says why. */
static bool is_second_result(lua_State *L, int index) {
    const int top = lua_gettop(L);
    lua_getfield(L, LUA_REGISTRYINDEX, SECOND_RESULTS);
    lua_pushvalue(L, index);
    const bool is_marked = lua_rawget(L, top + 1) != LUA_TNIL ||
                           (lua_getmetatable(L, index) && lua_rawget(L, top + 1) != LUA_TNIL);
    lua_settop(L, top);
    return is_marked;
}

bool has_surplus(lua_State *L, int most) {
    for (int k = lua_gettop(L); k > most; k--)
        if (!lua_isnil(L, k) && !is_second_result(L, k)) return true;
    return false;
}

static int report_surplus(lua_State *L, int most) {
    const int receiver = lua_toboolean(L, lua_upvalueindex(IS_METHOD));
    const int given = lua_gettop(L) - receiver;
    failure *cause = push_object(L, FAILURE, sizeof *cause);
    most -= receiver;
    snprintf(cause->error.message, sizeof cause->error.message,
             "it takes at most %d argument%s, not %d; if the last is a call with several results, "
             "put that in parentheses",
             most, most == 1 ? "" : "s", given);
    return report(L);
}

static int guarded(lua_State *L) {
    const int count = lua_gettop(L);
    int is_limited;
    const int most = (int)lua_tointegerx(L, lua_upvalueindex(MOST_ARGUMENTS), &is_limited);
    if (is_limited && has_surplus(L, most)) return report_surplus(L, most);
    static _Thread_local unsigned calls;
    if (rille_collection_due()) collect(L, false);
    if (++calls % CALLS_PER_STEP == 0 && lua_gc(L, LUA_GCISRUNNING) == 1)
        lua_gc(L, LUA_GCSTEP, CALLS_PER_STEP);
    if (attempt(L, count)) return lua_gettop(L) - count;
    if (take_retry(L)) {
        collect(L, true);
        if (attempt(L, count)) return lua_gettop(L) - count;
        take_retry(L);
    }
    return report(L);
}

void guard(lua_State *L, const char *name) {
    lua_pushstring(L, name);
    lua_pushcclosure(L, guarded, 2);
}

/* (name, function, the most arguments or nil, whether the first is a receiver) */
UNGUARDED_BINDING(guard) {
    lua_settop(L, IS_METHOD);
    luaL_checkstring(L, 1);
    lua_pushvalue(L, 1);
    lua_copy(L, 2, FUNCTION);
    lua_replace(L, NAME);
    lua_pushcclosure(L, guarded, IS_METHOD);
    return 1;
}

UNGUARDED_BINDING(fail) { fail(L, "%s", luaL_checkstring(L, 1)); }

static int failure_text(lua_State *L) {
    lua_pushstring(L, ((failure *)luaL_checkudata(L, 1, FAILURE))->error.message);
    return 1;
}

void open_guard(lua_State *L) {
    luaL_newmetatable(L, FAILURE);
    lua_pushcfunction(L, failure_text);
    lua_setfield(L, -2, "__tostring");
    lua_pop(L, 1);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, SECOND_RESULTS);
    lua_setfield(L, -2, "second_results");
}
