/* Sparse solvers and wells. Their tables arrive checked, with handles in place of objects. */
#include "contract.h"
#include "sparse.h"
#include "sparse/settings.h"

#define SOLVER "rille.solver_handle"
#define WELLS "rille.wells_handle"

HANDLE_TYPE(SOLVER, rille_sparse_solver_destroy)
HANDLE_TYPE(WELLS, rille_wells_release)

/* (groups, base, device) */
BINDING(wells) {
    lua_settop(L, 3);
    const int count = (int)luaL_len(L, 1);
    rille_well_group *groups = lua_newuserdatauv(L, count * sizeof *groups, 0);
    rille_wells **box = push_object(L, WELLS, sizeof(void *));
    rille_context *context = check_context(L, 3);
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, 1, k + 1);
        const rille_sparse *inner =
            lua_getfield(L, -1, "D") == LUA_TNIL ? NULL : check_handle(L, -1, SPARSE);
        groups[k] = (rille_well_group){get_array(L, -2, "ptr"),
                                       get_array(L, -2, "cells"),
                                       get_array(L, -2, "C_cells"),
                                       get_array(L, -2, "B"),
                                       get_array(L, -2, "C"),
                                       get_array(L, -2, "Dinv"),
                                       inner};
        lua_pop(L, 2);
    }
    CALL(L, rille_wells_create, context, groups, count, check_small(L, 2, "base"), box);
    return 1;
}

/* (wells, what to do, a vector over the cells, one over the wells) */
BINDING(apply_wells) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    const int action =
        check_choice(L, 2, "action", (const char *[]){"multiply", "reduce", "recover", NULL});
    rille_wells *wells = check_handle(L, 1, WELLS);
    if (action == 0)
        CALL(L, rille_wells_multiply, wells, check_array(L, 3), box);
    else
        CALL(L, action == 1 ? rille_wells_reduce : rille_wells_recover, wells, check_array(L, 3),
             check_array(L, 4), box);
    return 1;
}

/* (matrix, options), or without a matrix (nil, options, size, device) */
BINDING(solver) {
    lua_settop(L, 4);
    rille_sparse_solver **box = push_object(L, SOLVER, sizeof(void *));
    const rille_options *options = push_options(L, 2, &rille_sparse_module)->options;
    if (lua_isnil(L, 1))
        CALL(L, rille_sparse_solver_create_matrix_free, check_context(L, 4),
             check_integer(L, 3, "the size"), options, box);
    else
        CALL(L, rille_sparse_solver_create, check_handle(L, 1, SPARSE), options, box);
    lua_pushvalue(L, 5);
    return 1;
}

/* (solver, a matrix or its values or nil, options) */
BINDING(update_solver) {
    lua_settop(L, 3);
    const rille_options *options = push_options(L, 3, &rille_sparse_module)->options;
    const rille_array *values = to_array(L, 2);
    const rille_sparse *matrix = values || lua_isnil(L, 2) ? NULL : check_handle(L, 2, SPARSE);
    CALL(L, rille_sparse_solver_update, check_handle(L, 1, SOLVER), matrix, values, options);
    return 0;
}

BINDING(solver_facts) {
    rille_info *facts = push_info(L);
    CALL(L, rille_sparse_solver_describe, check_handle(L, 1, SOLVER), facts);
    push_fields(L, facts);
    return 1;
}

/* (solver, b, the type of x, options) gives x and the record. */
BINDING(sparse_solve) {
    lua_settop(L, 4);
    rille_array **x = push_array(L);
    rille_info *info = push_info(L);
    const rille_dtype dtype = check_dtype(L, 3);
    const lua_options *given = push_options(L, 4, &rille_sparse_module);
    const rille_array *b = check_array(L, 2);
    CALL(L, rille_array_create, b->context, dtype, b->shape, x);
    CALL_WITH_CALLBACKS(given, rille_sparse_solve, check_handle(L, 1, SOLVER), b, *x,
                        given->options, info);
    lua_pushvalue(L, 5);
    push_record(L, info);
    return 2;
}

/* (solver, x, whether to precondition it in place of multiplying, options) */
BINDING(apply_solver) {
    lua_settop(L, 4);
    rille_array **box = push_array(L);
    const lua_options *given = push_options(L, 4, &rille_sparse_module);
    CALL_WITH_CALLBACKS(given,
                        lua_toboolean(L, 3) ? rille_sparse_solver_precondition
                                            : rille_sparse_solver_multiply,
                        check_handle(L, 1, SOLVER), check_array(L, 2), given->options, box);
    lua_pushvalue(L, 5);
    return 1;
}
