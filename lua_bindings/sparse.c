/* Sparse matrices and their files. */
#include "sparse.h"

HANDLE_TYPE(SPARSE, rille_sparse_destroy)

static rille_sparse **push_sparse(lua_State *L, int arguments) {
    lua_settop(L, arguments);
    return push_object(L, SPARSE, sizeof(void *));
}

/* (ptr, col, values, block columns, base) */
BINDING(sparse) {
    rille_sparse **box = push_sparse(L, 5);
    CALL(L, rille_sparse_create, check_array(L, 1), check_array(L, 2), check_array(L, 3),
         check_integer(L, 4, "columns"), check_small(L, 5, "base"), box);
    return 1;
}

/* (row, col, values, rows, columns, block, base) */
BINDING(assemble) {
    rille_sparse **box = push_sparse(L, 7);
    const int64_t shape[] = {check_integer(L, 4, "the number of rows"),
                             check_integer(L, 5, "the number of columns")};
    CALL(L, rille_sparse_assemble, check_array(L, 1), check_array(L, 2), check_array(L, 3), shape,
         check_small(L, 6, "block"), check_small(L, 7, "base"), box);
    return 1;
}

BINDING(sparse_with) {
    rille_sparse **box = push_sparse(L, 2);
    CALL(L, rille_sparse_with, check_handle(L, 1, SPARSE), check_array(L, 2), box);
    return 1;
}

/* Gives the values, the starts, the columns, and the number of block columns. */
BINDING(sparse_parts) {
    rille_array **values = push_array(L), **start = push_array(L), **column = push_array(L);
    const rille_sparse_parts parts = rille_sparse_describe(check_handle(L, 1, SPARSE));
    *values = rille_array_retain(parts.values);
    *start = rille_array_retain(parts.start);
    *column = rille_array_retain(parts.column);
    lua_pushinteger(L, parts.block_columns);
    return 4;
}

BINDING(sparse_multiply) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, rille_sparse_multiply, check_handle(L, 1, SPARSE), check_array(L, 2), box);
    return 1;
}

/* (path, block or 0) gives a matrix's handle or an array. */
BINDING(read_market) {
    rille_sparse **matrix = push_sparse(L, 2);
    rille_array **vector = push_array(L);
    CALL(L, rille_market_read, check_loaded_path(L, 1), check_small(L, 2, "block"), matrix, vector);
    lua_pop(L, *matrix ? 1 : 0);
    return 1;
}

/* (path, handle), or (path, vector, block) */
BINDING(write_market) {
    const char *path = check_path(L, 1);
    if (to_array(L, 2))
        CALL(L, rille_market_write_vector, path, check_array(L, 2), check_small(L, 3, "block"));
    else
        CALL(L, rille_market_write, path, check_handle(L, 2, SPARSE));
    return 0;
}

/* (nx, ny, nz, seed, stiff) gives the matrix and b. */
BINDING(reservoir) {
    rille_sparse **matrix = push_sparse(L, 5);
    rille_array **b = push_array(L);
    const int64_t cells[] = {check_integer(L, 1, "nx"), check_integer(L, 2, "ny"),
                             check_integer(L, 3, "nz")};
    CALL(L, rille_sparse_reservoir, cells, check_integer(L, 4, "seed"), lua_toboolean(L, 5), matrix,
         b);
    return 2;
}
