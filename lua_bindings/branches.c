/* Reading a function's instructions while it is traced. Lua gives a userdata no say in `x == 4`,
 * `if x` or `t[x]`, so a trace would keep one side of such a branch and drop the other. A hook
 * therefore looks at each instruction before it runs, and refuses those that would choose by a
 * traced value. It also notes what the function reaches in ways that no snapshot can follow.
 *
 * The layout of instructions is that of lopcodes.h, which is the same in every Lua 5.4. */
#include "bindings.h"
#include "module.h"
#include <string.h>

_Static_assert(LUA_VERSION_NUM == 504, "the instructions below are those of Lua 5.4");

/* The notes on the function that is being traced; tracing.lua describes them. */
#define NOTES "rille.tracing_notes"

enum {
    GETUPVAL = 9,
    GETTABLE = 12,
    GETFIELD = 14,
    SETTABLE = 16,
    SELF = 20,
    NOT = 51,
    EQ = 57,
    EQK = 60,
    EQI,
    TEST = 66,
    TESTSET
};

enum { EVENTS = LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT };

typedef struct {
    int opcode, a, b, c;
} instruction;

/* The start of Lua's CallInfo. No public function tells which instruction comes next. */
typedef struct {
    void *function, *top, *previous, *next;
    const uint32_t *after_instruction;
} call_info;

static instruction next_instruction(const lua_Debug *frame) {
    call_info call;
    memcpy(&call, frame->i_ci, sizeof call);
    const int64_t bits = call.after_instruction[-1];
    return (instruction){(int)(bits & 0x7F), (int)(bits >> 7 & 0xFF), (int)(bits >> 16 & 0xFF),
                         (int)(bits >> 24)};
}

/* Gives its index on the stack. A C function's registers are its arguments. */
static int push_register(lua_State *L, const lua_Debug *frame, int number) {
    if (!lua_getlocal(L, frame, number + 1)) lua_pushnil(L);
    return lua_gettop(L);
}

static bool is_traced(lua_State *L, int index) { return luaL_testudata(L, index, TRACED) != NULL; }

static int push_note(lua_State *L, const char *name) {
    lua_getfield(L, LUA_REGISTRYINDEX, NOTES);
    lua_getfield(L, -1, name);
    return lua_gettop(L);
}

/* Sets a note to the value on top of the stack. */
static void set_note(lua_State *L, const char *name) {
    lua_getfield(L, LUA_REGISTRYINDEX, NOTES);
    lua_rotate(L, -2, 1);
    lua_setfield(L, -2, name);
}

static void add_to_note(lua_State *L, const char *name, int member) {
    const int set = push_note(L, name);
    lua_pushvalue(L, member);
    lua_pushboolean(L, true);
    lua_rawset(L, set);
}

/* The refusal is noted too, in case the function catches it. */
static _Noreturn void refuse(lua_State *L, int level, const char *what) {
    luaL_where(L, level);
    lua_pushfstring(L,
                    "%sthe function branches on a traced %s; write rille.where(rille.eq(x, 0), a, "
                    "b), or pass a choice as a string or a boolean",
                    lua_tostring(L, -1), what);
    const char *message = lua_tostring(L, -1);
    set_note(L, "refusal");
    fail(L, "%s", message);
}

/* Whether a traced value might equal it, as it never does nil, a string, a table or a function. */
static bool may_equal(lua_State *L, int index) {
    const int type = lua_type(L, index);
    return type == LUA_TNUMBER || type == LUA_TBOOLEAN || type == LUA_TUSERDATA;
}

static int push_constant(lua_State *L, lua_Debug *frame, int number) {
    push_note(L, "constants_of");
    lua_getinfo(L, "f", frame);
    lua_call(L, 1, 1);
    lua_rawgeti(L, -1, number + 1);
    return lua_gettop(L);
}

static void check_equality(lua_State *L, lua_Debug *frame, instruction next) {
    const int left = push_register(L, frame, next.a);
    if (next.opcode == EQ) {
        const int right = push_register(L, frame, next.b);
        if (!(is_traced(L, left) || is_traced(L, right))) return;
        if (!may_equal(L, left) || !may_equal(L, right)) return;
    } else if (!is_traced(L, left) ||
               (next.opcode == EQK && !may_equal(L, push_constant(L, frame, next.b)))) {
        return;
    }
    refuse(L, 0, "value, with == or ~=");
}

/* A traced number is true, as any number is. */
static void check_truth(lua_State *L, int index) {
    if (traced_type(L, index, false) == LUA_TBOOLEAN)
        refuse(L, 0, "condition, with if, and, or, or not");
}

/* Whether a number could be a key of the table, or of one that it inherits from. */
static bool has_plain_keys(lua_State *L, int table) {
    enum { LONGEST_CHAIN = 16 };
    lua_pushvalue(L, table);
    for (int k = 0; k < LONGEST_CHAIN && lua_istable(L, -1); k++) {
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
            if (lua_type(L, -2) == LUA_TNUMBER || lua_isboolean(L, -2)) return true;
        if (luaL_getmetafield(L, -1, "__index") == LUA_TNIL) return false;
        lua_remove(L, -2);
    }
    return lua_istable(L, -1);
}

static void check_index(lua_State *L, const lua_Debug *frame, instruction next) {
    const int table = push_register(L, frame, next.b), key = push_register(L, frame, next.c);
    if (lua_type(L, key) == LUA_TSTRING) add_to_note(L, "keys", key);
    if (is_traced(L, key) && has_plain_keys(L, table))
        refuse(L, 0, "value, as the key of a table that is no array");
}

/* A string or a number finds its fields through a metatable that all of its type share. */
static void note_indexed(lua_State *L, int value) {
    if (lua_istable(L, value) || lua_isuserdata(L, value) || !lua_getmetatable(L, value)) return;
    add_to_note(L, "metatables", lua_gettop(L));
}

/* With the environment in hand, it can read globals that it does not name. */
static void check_upvalue(lua_State *L, lua_Debug *frame, int number) {
    lua_getinfo(L, "f", frame);
    if (strcmp(lua_getupvalue(L, -1, number + 1), "_ENV") != 0) return;
    lua_pushboolean(L, true);
    set_note(L, "has_environment");
}

static void check_instruction(lua_State *L, lua_Debug *frame) {
    const instruction next = next_instruction(frame);
    switch (next.opcode) {
    case EQ:
    case EQK:
    case EQI: check_equality(L, frame, next); break;
    case TEST: check_truth(L, push_register(L, frame, next.a)); break;
    case TESTSET:
    case NOT: check_truth(L, push_register(L, frame, next.b)); break;
    case GETTABLE: check_index(L, frame, next); __attribute__((fallthrough));
    case GETFIELD:
    case SELF: note_indexed(L, push_register(L, frame, next.b)); break;
    case SETTABLE:
        if (is_traced(L, push_register(L, frame, next.b)))
            refuse(L, 0, "value, as the key of a table");
        break;
    case GETUPVAL: check_upvalue(L, frame, next.b); break;
    default: break;
    }
}

static bool is_called_by_rille(lua_State *L) {
    lua_Debug caller;
    return lua_getstack(L, 1, &caller) && lua_getinfo(L, "S", &caller) &&
           is_ours(caller.source + 1);
}

/* Some of Lua's own functions answer by a value without asking it. Those that tell its type are
 * given a plain value in place of one that stands for such, so that they answer as they would
 * without tracing. */
static void check_arguments(lua_State *L, const lua_Debug *frame, const char *name) {
    const bool tells_type = strcmp(name, "type") == 0 || strcmp(name, "getmetatable") == 0,
               is_assert = strcmp(name, "assert") == 0;
    for (int k = 1; lua_getlocal(L, frame, k); k++, lua_pop(L, 1)) {
        if (!is_traced(L, -1) || is_called_by_rille(L) ||
            (is_assert && traced_type(L, -1, false) != LUA_TBOOLEAN))
            continue;
        if (!tells_type) refuse(L, 1, lua_pushfstring(L, "value, with %s", name));
        const int type = traced_type(L, -1, true);
        if (type == LUA_TUSERDATA) continue;
        type == LUA_TNUMBER ? lua_pushnumber(L, 0) : lua_pushboolean(L, true);
        lua_setlocal(L, frame, k);
    }
}

/* Whether the function that is returning is the metamethod of a comparison, whose result Lua tests.
 */
static bool returns_to_comparison(lua_State *L) {
    lua_Debug caller;
    if (!lua_getstack(L, 1, &caller) || !lua_getinfo(L, "S", &caller) || *caller.what == 'C')
        return false;
    const int opcode = next_instruction(&caller).opcode;
    return opcode >= EQ && opcode < TEST;
}

/* To catch an error that plain numbers would not raise is a branch too. */
static void check_return(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "r", frame);
    if (frame->ntransfer == 0) return;
    const int first = push_register(L, frame, frame->ftransfer - 1);
    if (traced_type(L, first, false) == LUA_TBOOLEAN && returns_to_comparison(L))
        refuse(L, 1, "condition, from a metamethod");
    if (frame->ntransfer != 2 || !lua_isboolean(L, first) || lua_toboolean(L, first)) return;
    const int cause = push_register(L, frame, frame->ftransfer);
    if (lua_type(L, cause) == LUA_TSTRING && strstr(lua_tostring(L, cause), "traced"))
        refuse(L, 1, "value, by catching its error");
}

static void hook(lua_State *L, lua_Debug *frame);

/* A hook covers one coroutine. One that is resumed is an argument, or a wrapper's upvalue. */
static void follow_coroutines(lua_State *L, const lua_Debug *frame, int function) {
    push_register(L, frame, 0);
    for (int k = 1; k <= 2 && lua_getupvalue(L, function, k); k++) {
    }
    for (int k = function + 1; k <= lua_gettop(L); k++)
        if (lua_isthread(L, k)) lua_sethook(lua_tothread(L, k), hook, EVENTS, 1);
}

static void check_call(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "f", frame);
    const int function = lua_gettop(L);
    const lua_CFunction code = lua_tocfunction(L, function);
    if (!code) return;
    follow_coroutines(L, frame, function);
    lua_pushcfunction(L, code);
    add_to_note(L, "called", lua_gettop(L));
    const int names = push_note(L, "blind_functions");
    lua_pushvalue(L, function);
    if (lua_rawget(L, names) == LUA_TSTRING) check_arguments(L, frame, lua_tostring(L, -1));
}

/* Lua restores the stack after a hook. */
static void hook(lua_State *L, lua_Debug *frame) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, NOTES) == LUA_TNIL)
        lua_sethook(L, NULL, 0, 0); /* a coroutine has outlived the tracing */
    else if (frame->event == LUA_HOOKCOUNT)
        check_instruction(L, frame);
    else if (frame->event == LUA_HOOKRET)
        check_return(L, frame);
    else
        check_call(L, frame);
}

/* (notes, function, arguments...) gives the function's results. */
UNGUARDED_BINDING(call_reading) {
    const lua_Hook outer = lua_gethook(L);
    const int mask = lua_gethookmask(L), count = lua_gethookcount(L);
    lua_getfield(L, LUA_REGISTRYINDEX, NOTES);
    lua_pushvalue(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, NOTES);
    lua_replace(L, 1);
    lua_sethook(L, hook, EVENTS, 1);
    const int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    const bool has_read_all = lua_gethook(L) == hook; /* Ctrl-C puts its own hook there */
    if (has_read_all) lua_sethook(L, outer, mask, count);
    luaL_checkstack(L, 1, NULL);
    lua_pushvalue(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, NOTES);
    if (status != LUA_OK) return lua_error(L);
    if (!has_read_all && !rille_interrupt_pending(NULL))
        fail(L, "a function that is traced may not call debug.sethook");
    return lua_gettop(L) - 1;
}

/* A C function without its upvalues, as the note `called` has it. */
UNGUARDED_BINDING(code_of) {
    luaL_argexpected(L, lua_iscfunction(L, 1), 1, "C function");
    lua_pushcfunction(L, lua_tocfunction(L, 1));
    return 1;
}
