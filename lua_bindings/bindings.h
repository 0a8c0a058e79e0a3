/* What the binding files share. They form `rille.core`, whose functions take plain positional
 * arguments; lua/rille/ builds the public interface on it.
 *
 * Nearly any Lua call can long-jump, or run a finaliser that frees an array. So a binding first
 * makes the empty owners of its results, and takes raw pointers last. */
#ifndef RILLE_LUA_BINDINGS_H
#define RILLE_LUA_BINDINGS_H

#include "rille/rille.h"
#include <lauxlib.h>

#define ARRAY "rille.array"
#define COMPLEX "rille.complex"
#define CONTEXT "rille.context"
#define TRACED "rille.traced"

/* A function of `rille.core`, or a type of userdata. The macros below define one and enlist it when
 * the program is loaded, so no list has to name it. */
typedef struct binding {
    enum { GUARDED_FUNCTION, UNGUARDED_FUNCTION, USERDATA_TYPE } role;
    const char *name;
    lua_CFunction function; /* of a type, its __gc and __close */
    const struct binding *next;
} binding;

void enlist(binding *own);

#define ENLISTED(role, name, function)                                                             \
    static int function(lua_State *L);                                                             \
    __attribute__((constructor)) static void enlist_##function(void) {                             \
        static binding own = {role, name, function};                                               \
        enlist(&own);                                                                              \
    }                                                                                              \
    static int function(lua_State *L)

/* These head the body of core_NAME(L). The second is for functions that must be quick, or that only
 * run within another guard. */
#define BINDING(name) ENLISTED(GUARDED_FUNCTION, #name, core_##name)
#define UNGUARDED_BINDING(name) ENLISTED(UNGUARDED_FUNCTION, #name, core_##name)

/* It heads the body of release_TYPE(L), which must accept a zeroed object, and one object twice.
 * TYPE is a macro that gives the type's name. */
#define OBJECT_TYPE(type) ENLISTED(USERDATA_TYPE, type, release_##type)
/* A type that starts with a pointer to one of the engine's objects. */
#define HANDLE_TYPE(type, destroy)                                                                 \
    ENLISTED(USERDATA_TYPE, type, release_##type) {                                                \
        void **box = luaL_checkudata(L, 1, type);                                                  \
        destroy(*box);                                                                             \
        *box = NULL;                                                                               \
        return 0;                                                                                  \
    }
/* A type that is one of the engine's structures. */
#define STRUCT_TYPE(type, clear)                                                                   \
    ENLISTED(USERDATA_TYPE, type, release_##type) {                                                \
        clear(luaL_checkudata(L, 1, type));                                                        \
        return 0;                                                                                  \
    }

/* Each adds metamethods to the types, or values to the table on top of the stack. */
void open_guard(lua_State *L);
void open_values(lua_State *L);
void open_context(lua_State *L);
void open_array(lua_State *L);
void open_index(lua_State *L);
void open_trace(lua_State *L);
void open_arithmetic(lua_State *L);
void open_system(lua_State *L);
void open_modules(lua_State *L);

/* guard.c */

/* Raise a failure, to which the outermost guard adds the user's line and the function's name. */
_Noreturn void fail(lua_State *L, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(lua_State *L, rille_status status, const rille_error *err);
/* Calls a function of the engine, whose last argument is left out, and raises its failure. */
#define CALL(L, function, ...)                                                                     \
    do {                                                                                           \
        rille_error failure_;                                                                      \
        check(L, (function)(__VA_ARGS__, &failure_), &failure_);                                   \
    } while (0)
/* Whether a chunk's name, or a message that starts with one, is that of Rille's own Lua. */
bool is_ours(const char *source);
/* The level of the user's function that called the guard below `level`; 0 if Rille called it. */
int find_caller(lua_State *L, int level);
/* Whether an argument after the first `most` is more than nil or another call's second result. */
bool has_surplus(lua_State *L, int most);

/* Replaces the function on top of the stack by its guarded form. */
void guard(lua_State *L, const char *name);

/* values.c. `what` names the value in a message. */

/* Pushes a zeroed object of a type, with one user value. */
void *push_object(lua_State *L, const char *type, size_t size);
/* What an object of a HANDLE_TYPE holds. One that has been freed is an error. */
void *check_handle(lua_State *L, int index, const char *type);
/* "array" for a rille.array and so on, and else Lua's own name for the type. */
const char *kind_of(lua_State *L, int index);
/* Whether it is a table that is none of Rille's objects. */
bool is_plain_table(lua_State *L, int index);
/* A short description, such as "a string" or "2.5". It may push onto the stack. */
const char *describe(lua_State *L, int index);
_Noreturn void fail_type(lua_State *L, int index, const char *what, const char *expected);
int64_t check_integer(lua_State *L, int index, const char *what);
/* Likewise, but held within the range of an int. */
int check_small(lua_State *L, int index, const char *what);
double check_number(lua_State *L, int index, const char *what);
const char *check_string(lua_State *L, int index, const char *what);
const char *check_path(lua_State *L, int index); /* in which ~ is the home folder */
/* The place of a string among `names`, which end with NULL. */
int check_choice(lua_State *L, int index, const char *what, const char *const *names);
rille_dtype check_dtype(lua_State *L, int index);
/* A list of lengths, or one length. */
rille_shape check_shape(lua_State *L, int index);
void push_shape(lua_State *L, rille_shape shape);
void push_numbers(lua_State *L, const double *numbers, int count);
bool to_scalar(lua_State *L, int index, rille_scalar *value);
rille_scalar check_scalar(lua_State *L, int index, const char *what);
void push_scalar(lua_State *L, rille_scalar value);
/* Fields of the table on top of the stack. */
void set_number(lua_State *L, const char *key, double value);
void set_integer(lua_State *L, const char *key, int64_t value);
void set_boolean(lua_State *L, const char *key, bool value);
void set_string(lua_State *L, const char *key, const char *value);
void set_numbers(lua_State *L, const char *key, const double *numbers, int count);
void set_array(lua_State *L, const char *key, const rille_array *array); /* as push_shared */

/* fields.c */

/* Fields of the table at `table`. A missing one gives `otherwise`, false or NULL. */
double get_number(lua_State *L, int table, const char *key, double otherwise);
int64_t get_integer(lua_State *L, int table, const char *key, int64_t otherwise);
bool get_boolean(lua_State *L, int table, const char *key);
rille_array *get_array(lua_State *L, int table, const char *key);
/* Into `size` bytes, which it must fit. */
void get_text(lua_State *L, int table, const char *key, char *text, size_t size);
/* A list of at most `most`. Gives their count. */
int get_numbers(lua_State *L, int table, const char *key, double *numbers, int most);
/* A list of strings, ended by NULL; NULL for nil. The strings stay in the caller's list, and it
 * pushes the owner of the pointers. */
const char *const *check_names(lua_State *L, int index);

/* context.c */

void push_context(lua_State *L, rille_context *context);
/* From a context, a device's name, or nil for the default. */
rille_context *check_context(lua_State *L, int index);

/* array.c */

rille_array **push_array(lua_State *L);
/* Pushes a further reference to an array that no finaliser can free meanwhile. */
void push_shared(lua_State *L, const rille_array *array);
/* Both give NULL if the value is no array. To the second, one that has been freed is an error. */
rille_array **to_array_box(lua_State *L, int index);
rille_array *to_array(lua_State *L, int index);
rille_array *check_array(lua_State *L, int index);
/* Leaves it to the collector alone to free the array, which all points of a sweep use. */
void pin_array(rille_array **box);
/* Replaces an array of rank 0 on top of the stack by its element. */
void unwrap_scalar(lua_State *L);
/* Refuses an array with a value beyond the range of an integer dtype, or with an integer that
 * floats would round. Where the types allow either, it waits for the device. */
void check_range(lua_State *L, int index, rille_dtype dtype);
/* Pushes a field that arrays and traced values share, if `key` names one. */
bool push_property(lua_State *L, const char *key, rille_dtype dtype, rille_shape shape);

/* Moves the array, unless it is NULL, into a field of the table on top of the stack. */
void give_array(lua_State *L, const char *key, rille_array **array);

/* storage.c */

/* Called before an array's elements are written. It may run Lua code. */
void announce_write(lua_State *L, int index);

/* digests.c */

/* check_path for a file that is about to be read. It may run Lua code. */
const char *check_loaded_path(lua_State *L, int index);

/* tables.c */

/* In place of a dtype, these let a table's elements choose one. Integers alone give float64 in the
 * first case and int64 in the second, but always int64 if float64 would round one. */
enum { BY_ITSELF = -1, BESIDE_INTEGERS = -2 };
/* Whether tables that meet this value are beside integers: it is an array of them, or it is or
 * holds one that float64 would round. */
bool keeps_integers(lua_State *L, int index);
/* If the value is a plain table, replaces it by an array in that context. */
void convert_table(lua_State *L, int index, rille_context *context, int dtype);
/* Refuses a number or a table with an integer that is too long for a floating-point dtype. */
void check_not_rounded(lua_State *L, int index, rille_dtype dtype);
rille_operand check_operand(lua_State *L, int index);

/* io.c. The first two push the header's owner. */

rille_header *push_header(lua_State *L);
rille_header *check_header(lua_State *L, int index);
void push_cards(lua_State *L, const rille_header *header);

/* trace.c */

rille_graph *check_graph(lua_State *L, int index);
/* Of a traced value, a number or an array. */
rille_node check_node(lua_State *L, rille_graph *graph, int index);
/* The Lua type of one element of a traced value; LUA_TNONE for any other value. With `as_whole`,
 * one that stands for an array is a userdata. */
int traced_type(lua_State *L, int index, bool as_whole);
/* Both push the traced result. The operands are the first values on the stack. */
void trace_apply(lua_State *L, int operation);
void trace_look_up(lua_State *L, int table, int position);

#endif
