/* Sparse solvers and wells. Their tables arrive checked, with handles in place of objects. */
#include "sparse.h"
#include <math.h>

#define SOLVER "rille.solver_handle"
#define WELLS "rille.wells_handle"

static int release_solver(lua_State *L) {
    rille_solver **box = luaL_checkudata(L, 1, SOLVER);
    rille_solver_destroy(*box);
    *box = NULL;
    return 0;
}

static int release_wells(lua_State *L) {
    rille_wells **box = luaL_checkudata(L, 1, WELLS);
    rille_wells_release(*box);
    *box = NULL;
    return 0;
}

/* The array, or the handle of a type, in a table's field; NULL if there is none. */
static void *field(lua_State *L, int table, const char *key, const char *type) {
    void *value = NULL;
    if (lua_getfield(L, table, key) != LUA_TNIL && lua_toboolean(L, -1))
        value = type ? check_handle(L, -1, type) : check_array(L, -1);
    lua_pop(L, 1);
    return value;
}

/* (groups, base, device) */
static int core_wells(lua_State *L) {
    lua_settop(L, 3);
    const int count = (int)luaL_len(L, 1);
    rille_well_group *groups = lua_newuserdatauv(L, count * sizeof *groups, 0);
    rille_wells **box = push_object(L, WELLS, sizeof(void *));
    rille_context *context = check_context(L, 3);
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, 1, k + 1);
        groups[k] = (rille_well_group){field(L, -1, "ptr", NULL),     field(L, -1, "cells", NULL),
                                       field(L, -1, "C_cells", NULL), field(L, -1, "B", NULL),
                                       field(L, -1, "C", NULL),       field(L, -1, "Dinv", NULL),
                                       field(L, -1, "D", SPARSE)};
        lua_pop(L, 1);
    }
    rille_error err;
    check(L, rille_wells_create(context, groups, count, check_small(L, 2, "base"), box, &err),
          &err);
    return 1;
}

/* (wells, what to do, a vector over the cells, one over the wells) */
static int core_apply_wells(lua_State *L) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    const int action =
        check_choice(L, 2, "action", (const char *[]){"multiply", "reduce", "recover", NULL});
    rille_wells *wells = check_handle(L, 1, WELLS);
    rille_error err;
    check(L,
          action == 0 ? rille_wells_multiply(wells, check_array(L, 3), box, &err)
                      : (action == 1 ? rille_wells_reduce : rille_wells_recover)(
                            wells, check_array(L, 3), check_array(L, 4), box, &err),
          &err);
    return 1;
}

static rille_system check_system(lua_State *L, int table) {
    lua_getfield(L, table, "aggregate");
    const bool aggregate = lua_toboolean(L, -1),
               without_wells = lua_getfield(L, table, "wells") == LUA_TBOOLEAN;
    lua_pop(L, 2);
    return (rille_system){field(L, table, "matrix", SPARSE),
                          field(L, table, "values", NULL),
                          field(L, table, "P", SPARSE),
                          field(L, table, "weights", NULL),
                          field(L, table, "wells", WELLS),
                          without_wells,
                          aggregate};
}

/* (system, method, preconditioner, ordering, partition, base, restart, mixed, replace zeros,
 * pressure from 1, correction) */
static int core_solver(lua_State *L) {
    static const char *const methods[] = {"bicgstab", "gmres", "fgmres", "cg", NULL};
    static const char *const preconditioners[] = {"ilu0", "dilu", "jacobi", "cpr", "none", NULL};
    static const char *const orderings[] = {"natural", "multicolor", "rcm", NULL};
    lua_settop(L, 11);
    rille_solver **box = push_object(L, SOLVER, sizeof(void *));
    const rille_system system = check_system(L, 1);
    const rille_solver_opts opts = {
        .method = check_choice(L, 2, "method", methods),
        .preconditioner = check_choice(L, 3, "preconditioner", preconditioners),
        .ordering = to_array(L, 4) ? RILLE_NATURAL : check_choice(L, 4, "ordering", orderings),
        .permutation = to_array(L, 4),
        .partition = to_array(L, 5),
        .base = check_small(L, 6, "base"),
        .restart = check_small(L, 7, "restart"),
        .mixed = lua_toboolean(L, 8),
        .replace_zeros = lua_toboolean(L, 9),
        .pressure = check_small(L, 10, "pressure") - 1,
        .correction = check_number(L, 11, "correction")};
    rille_error err;
    check(L, rille_solver_create(&system, &opts, box, &err), &err);
    return 1;
}

static int core_update_solver(lua_State *L) {
    const rille_system system = check_system(L, 2);
    rille_error err;
    check(L, rille_solver_update(check_handle(L, 1, SOLVER), &system, &err), &err);
    return 0;
}

static int core_solver_facts(lua_State *L) {
    const rille_solver_facts facts = rille_solver_describe(check_handle(L, 1, SOLVER));
    lua_newtable(L);
    set_integer(L, "levels", facts.levels);
    set_integer(L, "replaced_zeros", facts.replaced_zeros);
    set_integer(L, "bytes", facts.bytes);
    set_number(L, "analysis_seconds", facts.analysis_seconds);
    set_number(L, "aggregation_seconds", facts.aggregation_seconds);
    set_number(L, "update_seconds", facts.update_seconds);
    lua_newtable(L);
    for (int k = 0; k < facts.amg_levels; k++) {
        lua_pushinteger(L, facts.amg_rows[k]);
        lua_rawseti(L, -2, k + 1);
    }
    lua_setfield(L, -2, "amg_rows");
    return 1;
}

/* (solver, b, guess or nil, tolerance, max iterations, rule, absolute tolerance) gives x, the
 * history and the rest of the record. */
static int core_iterate(lua_State *L) {
    static const char *const rules[] = {"error", "residual", "flow", NULL};
    lua_settop(L, 7);
    const rille_stopping stopping = {
        check_number(L, 4, "tolerance"), check_small(L, 5, "max_iterations"),
        check_choice(L, 6, "rule", rules), check_number(L, 7, "absolute_tolerance")};
    rille_array **x = push_array(L), **history = push_array(L);
    rille_context *host;
    rille_solution result;
    rille_error err;
    check(L, rille_context_shared("cpu", &host, &err), &err);
    check(L,
          rille_solver_solve(check_handle(L, 1, SOLVER), check_array(L, 2), to_array(L, 3),
                             &stopping, x, &result, &err),
          &err);
    check(L,
          rille_array_from_host(host, RILLE_FLOAT64, (rille_shape){1, {result.steps}},
                                result.history, history, &err),
          &err);
    lua_newtable(L);
    set_string(L, "reason", rille_stop_name(result.stop));
    set_number(L, "iterations", result.iterations);
    set_number(L, "reduction", result.reduction);
    set_number(L, "true_reduction", result.true_reduction);
    if (!isnan(result.error)) set_number(L, "error", result.error);
    set_boolean(L, "closed", result.is_closed);
    set_number(L, "check_iterations", result.check_iterations);
    set_integer(L, "restarts", result.restarts);
    set_number(L, "seconds", result.seconds);
    return 3;
}

/* (solver, x, what to do) */
static int core_apply_solver(lua_State *L) {
    static const char *const names[] = {"multiply", "precondition", "scale rows", NULL};
    static rille_status (*const maps[])(rille_solver *, const rille_array *, rille_array **,
                                        rille_error *) = {
        rille_solver_multiply, rille_solver_precondition, rille_solver_scale_rows};
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const int action = check_choice(L, 3, "action", names);
    rille_error err;
    check(L, maps[action](check_handle(L, 1, SOLVER), check_array(L, 2), box, &err), &err);
    return 1;
}

void open_solver(lua_State *L) {
    define_type(L, SOLVER, release_solver);
    define_type(L, WELLS, release_wells);
    set_guarded(L, (luaL_Reg[]){{"wells", core_wells},
                                {"apply_wells", core_apply_wells},
                                {"solver", core_solver},
                                {"update_solver", core_update_solver},
                                {"solver_facts", core_solver_facts},
                                {"iterate", core_iterate},
                                {"apply_solver", core_apply_solver},
                                {NULL}});
}
