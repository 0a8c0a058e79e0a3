/* Sparse solvers and wells. Their tables arrive checked, with handles in place of objects. */
#include "contract.h"
#include "sparse.h"
#include "sparse/settings.h"

#define SOLVER "rille.solver_handle"
#define WELLS "rille.wells_handle"

static int release_solver(lua_State *L) {
    rille_sparse_solver **box = luaL_checkudata(L, 1, SOLVER);
    rille_sparse_solver_destroy(*box);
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

/* (matrix, options), or without a matrix (nil, options, size, device) */
static int core_solver(lua_State *L) {
    lua_settop(L, 4);
    rille_sparse_solver **box = push_object(L, SOLVER, sizeof(void *));
    const rille_options *options = push_options(L, 2, &rille_sparse_module)->options;
    rille_error err;
    check(L,
          lua_isnil(L, 1)
              ? rille_sparse_solver_create_matrix_free(
                    check_context(L, 4), check_integer(L, 3, "the size"), options, box, &err)
              : rille_sparse_solver_create(check_handle(L, 1, SPARSE), options, box, &err),
          &err);
    lua_pushvalue(L, 5);
    return 1;
}

/* (solver, a matrix or its values or nil, options) */
static int core_update_solver(lua_State *L) {
    lua_settop(L, 3);
    const rille_options *options = push_options(L, 3, &rille_sparse_module)->options;
    const rille_array *values = to_array(L, 2);
    const rille_sparse *matrix = values || lua_isnil(L, 2) ? NULL : check_handle(L, 2, SPARSE);
    rille_error err;
    check(L, rille_sparse_solver_update(check_handle(L, 1, SOLVER), matrix, values, options, &err),
          &err);
    return 0;
}

static int core_solver_facts(lua_State *L) {
    rille_info *facts = push_info(L);
    rille_error err;
    check(L, rille_sparse_solver_describe(check_handle(L, 1, SOLVER), facts, &err), &err);
    push_fields(L, facts);
    return 1;
}

/* (solver, b, the type of x, options) gives x and the record. */
static int core_sparse_solve(lua_State *L) {
    lua_settop(L, 4);
    rille_array **x = push_array(L);
    rille_info *info = push_info(L);
    const rille_dtype dtype = check_dtype(L, 3);
    const lua_options *given = push_options(L, 4, &rille_sparse_module);
    const rille_array *b = check_array(L, 2);
    rille_error err;
    check(L, rille_array_create(b->context, dtype, b->shape, x, &err), &err);
    check_call(given,
               rille_sparse_solve(check_handle(L, 1, SOLVER), b, *x, given->options, info, &err),
               &err);
    lua_pushvalue(L, 5);
    push_record(L, info);
    return 2;
}

/* (solver, x, whether to precondition it in place of multiplying, options) */
static int core_apply_solver(lua_State *L) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    const lua_options *given = push_options(L, 4, &rille_sparse_module);
    rille_error err;
    check_call(
        given,
        (lua_toboolean(L, 3) ? rille_sparse_solver_precondition : rille_sparse_solver_multiply)(
            check_handle(L, 1, SOLVER), check_array(L, 2), given->options, box, &err),
        &err);
    lua_pushvalue(L, 5);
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
                                {"sparse_solve", core_sparse_solve},
                                {"apply_solver", core_apply_solver},
                                {NULL}});
}
