/* Options and records of any module, as its options.def describes them. */
#ifndef RILLE_LUA_CONTRACT_H
#define RILLE_LUA_CONTRACT_H

#include "bindings.h"
#include "core/contract.h"

typedef struct lua_options lua_options;

/* An option that is a Lua function. */
typedef struct {
    lua_options *owner;
    const char *name;
} lua_callback;

/* They serve one call of the engine, made by the binding that pushed them. */
struct lua_options {
    rille_options *options;
    lua_State *L;
    int table;                /* the stack's index of the Lua table that they were read from */
    bool raised;              /* a callback has left its error on top of the stack */
    lua_callback callbacks[]; /* one for each row */
};

/* Reads a table that lua/rille/contract.lua has checked, and pushes the owner. It takes raw
 * pointers to the objects among them, so it comes after the owners of the results. */
lua_options *push_options(lua_State *L, int table, const rille_module *module);
/* For a callback of that call. The engine never jumps, so `step` runs protected, and its error
 * unwinds by a status. It gets the value at `index`, and `user`. */
rille_status call_protected(lua_options *given, lua_CFunction step, int index, void *user);
/* As `check`, but a callback's own error goes on as it is. */
void check_call(const lua_options *given, rille_status status, const rille_error *err);
/* As CALL, likewise. */
#define CALL_WITH_CALLBACKS(given, function, ...)                                                  \
    do {                                                                                           \
        rille_error failure_;                                                                      \
        check_call(given, (function)(__VA_ARGS__, &failure_), &failure_);                          \
    } while (0)

/* An empty record, whose owner it pushes. */
rille_info *push_info(lua_State *L);
/* Pushes a table of the fields that its kind of record declares. */
void push_fields(lua_State *L, const rille_info *info);
/* The same, with the reason, the time and any message. */
void push_record(lua_State *L, const rille_info *info);

#endif
