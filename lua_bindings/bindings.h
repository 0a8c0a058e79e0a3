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

/* Each adds its functions to the table on top of the stack. */
void open_guard(lua_State *L);
void open_values(lua_State *L);
void open_context(lua_State *L);
void open_array(lua_State *L);
void open_tables(lua_State *L);
void open_index(lua_State *L);
void open_trace(lua_State *L);
void open_branches(lua_State *L);
void open_snapshot(lua_State *L);
void open_arithmetic(lua_State *L);
void open_numeric(lua_State *L);
void open_optimise(lua_State *L);
void open_kernel(lua_State *L);
void open_system(lua_State *L);
void open_terminal(lua_State *L);
void open_plot(lua_State *L);
void open_io(lua_State *L);
void open_bundles(lua_State *L);
void open_destinations(lua_State *L);
void open_radio(lua_State *L);
void open_sky(lua_State *L);
void open_gains(lua_State *L);
void open_imaging(lua_State *L);
void open_wide_field(lua_State *L);
void open_sparse(lua_State *L);
void open_solver(lua_State *L);
void open_thermal(lua_State *L);
void open_spectral(lua_State *L);
void open_crystal(lua_State *L);
void open_casacore(lua_State *L);
void open_packets(lua_State *L);
void open_store(lua_State *L);
void open_storage(lua_State *L);
void open_digests(lua_State *L);
void open_team(lua_State *L);
void open_contract(lua_State *L);
void open_modules(lua_State *L);

/* guard.c */

/* Raise a failure, to which the outermost guard adds the user's line and the function's name. */
_Noreturn void fail(lua_State *L, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(lua_State *L, rille_status status, const rille_error *err);
/* Whether a chunk's name, or a message that starts with one, is that of Rille's own Lua. */
bool is_ours(const char *source);
/* The level of the user's function that called the guard below `level`; 0 if Rille called it. */
int find_caller(lua_State *L, int level);
/* Whether an argument after the first `most` is more than nil or another call's second result. */
bool has_surplus(lua_State *L, int most);

/* Replaces the function on top of the stack by its guarded form. */
void guard(lua_State *L, const char *name);
/* Adds functions to the table on top of the stack, each guarded under its own name. */
void set_guarded(lua_State *L, const luaL_Reg *functions);

/* values.c. `what` names the value in a message. */

/* Registers a type whose __gc and __close are `release`, which must accept a zeroed object twice.
 */
void define_type(lua_State *L, const char *type, lua_CFunction release);
/* Pushes a zeroed object of such a type, with one user value. */
void *push_object(lua_State *L, const char *type, size_t size);
/* What an object of such a type holds. One that has been freed is an error. */
void *check_handle(lua_State *L, int index, const char *type);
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

/* context.c */

void push_context(lua_State *L, rille_context *context);
/* From a context, a device's name, or nil for the default. */
rille_context *check_context(lua_State *L, int index);

/* array.c */

rille_array **push_array(lua_State *L);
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
