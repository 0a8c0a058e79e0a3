/* A Lua module that runs a function while something goes wrong. Each of its functions gives whether
 * the fault struck, and then what pcall would. */
#include "core/probe.h"
#include <lauxlib.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { LUA_ALLOCATION = -1, SECONDS_TO_GIVE_UP = 60 };

static int wanted_point;
static lua_Integer first_struck, last_struck;
static _Atomic lua_Integer passed;
static lua_Alloc usual_allocator;

static bool strikes(int point) {
    if (point != wanted_point) return false;
    const lua_Integer nth = ++passed;
    return nth >= first_struck && nth <= last_struck;
}

static bool probe(rille_probe_point point) { return strikes((int)point); }

/* Lua counts on shrinking never to fail. */
static void *allocate(void *user, void *block, size_t old_size, size_t size) {
    const bool grows = size > (block ? old_size : 0);
    return grows && strikes(LUA_ALLOCATION) ? NULL : usual_allocator(user, block, old_size, size);
}

static int give_outcome(lua_State *L, bool has_struck, int status) {
    rille_interrupt_set(NULL, false);
    lua_pushboolean(L, has_struck);
    lua_pushboolean(L, status == LUA_OK);
    lua_rotate(L, -3, 2);
    return 3;
}

/* (point, first, last, f): the fault strikes at those passes of the point, counted from 1. */
static int at(lua_State *L) {
    static const char *const names[] = {"lua", "allocation", "interrupt", NULL};
    static const int points[] = {LUA_ALLOCATION, RILLE_AT_ALLOCATION, RILLE_AT_INTERRUPT_CHECK};
    void *user;
    wanted_point = points[luaL_checkoption(L, 1, NULL, names)];
    first_struck = luaL_checkinteger(L, 2), last_struck = luaL_checkinteger(L, 3), passed = 0;
    lua_settop(L, 4);
    usual_allocator = lua_getallocf(L, &user);
    lua_setallocf(L, allocate, user);
    rille_probe_set(probe);
    const int status = lua_pcall(L, 0, 1, 0);
    rille_probe_set(NULL);
    lua_setallocf(L, usual_allocator, user);
    return give_outcome(L, passed >= first_struck, status);
}

/* (milliseconds, f): Ctrl-C after so long. A second one ends a program that has ignored it. */
static int after(lua_State *L) {
    const lua_Integer delay = luaL_checkinteger(L, 1);
    const struct itimerspec times = {{SECONDS_TO_GIVE_UP}, {delay / 1000, delay % 1000 * 1000000}};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT};
    timer_t timer;
    lua_settop(L, 2);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return luaL_error(L, "no timer");
    timer_settime(timer, 0, &times, NULL);
    const int status = lua_pcall(L, 0, 1, 0);
    timer_delete(timer);
    return give_outcome(L, rille_interrupt_pending(NULL), status);
}

/* What the whole process holds from malloc, libraries included. */
static int heap_bytes(lua_State *L) {
    const struct mallinfo2 heap = mallinfo2();
    lua_pushinteger(L, (lua_Integer)heap.uordblks + (lua_Integer)heap.hblkhd);
    return 1;
}

RILLE_API int luaopen_strike(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"at", at}, {"after", after}, {"heap_bytes", heap_bytes}, {NULL}};
    luaL_newlib(L, functions);
    return 1;
}
