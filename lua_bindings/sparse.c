/* Sparse matrices and their files. */
#include "sparse.h"

HANDLE_TYPE(SPARSE, rille_sparse_destroy)

static rille_sparse **push_sparse(lua_State *L, int arguments) {
    lua_settop(L, arguments);
    return push_object(L, SPARSE, sizeof(void *));
}

/* (ptr, col, values, block columns, base) gives the handle, and whether it has been reordered. */
BINDING(sparse) {
    rille_sparse **box = push_sparse(L, 5);
    bool is_reordered;
    CALL(L, rille_sparse_create_unsorted, check_array(L, 1), check_array(L, 2), check_array(L, 3),
         check_integer(L, 4, "columns"), check_small(L, 5, "base"), box, &is_reordered);
    lua_pushboolean(L, is_reordered);
    return 2;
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

BINDING(largest_block) {
    lua_pushinteger(L, RILLE_SPARSE_MAX_BLOCK);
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

/* (offsets, arrays, rows, columns, block) */
BINDING(sparse_from_diagonals) {
    rille_sparse **box = push_sparse(L, 5);
    const int64_t count = (int64_t)lua_rawlen(L, 1);
    const int64_t shape[] = {check_integer(L, 3, "the number of rows"),
                             check_integer(L, 4, "the number of columns")};
    rille_sparse_band *bands = lua_newuserdatauv(L, count * sizeof *bands, 0);
    for (int64_t n = 0; n < count; n++, lua_pop(L, 2)) {
        lua_rawgeti(L, 1, n + 1);
        lua_rawgeti(L, 2, n + 1);
        bands[n] = (rille_sparse_band){check_integer(L, -2, "an offset"), check_array(L, -1)};
    }
    CALL(L, rille_sparse_from_diagonals, bands, count, shape, check_small(L, 5, "block"), box);
    lua_pop(L, 1);
    return 1;
}

/* (handle, offset) */
BINDING(sparse_diagonal) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, rille_sparse_diagonal, check_handle(L, 1, SPARSE), check_integer(L, 2, "the offset"),
         box);
    return 1;
}

/* (a, factor, b) */
BINDING(sparse_add) {
    rille_sparse **box = push_sparse(L, 3);
    CALL(L, rille_sparse_add, check_handle(L, 1, SPARSE), check_number(L, 2, "the factor"),
         check_handle(L, 3, SPARSE), box);
    return 1;
}

/* (a, b, whether it is Kronecker's) */
BINDING(sparse_product) {
    rille_sparse **box = push_sparse(L, 3);
    CALL(L, lua_toboolean(L, 3) ? rille_sparse_kron : rille_sparse_product,
         check_handle(L, 1, SPARSE), check_handle(L, 2, SPARSE), box);
    return 1;
}

/* (handle, factor, rows or nil, columns or nil) */
BINDING(sparse_scale) {
    rille_sparse **box = push_sparse(L, 4);
    CALL(L, rille_sparse_scale, check_handle(L, 1, SPARSE), lua_tonumber(L, 2), to_array(L, 3),
         to_array(L, 4), box);
    return 1;
}

BINDING(sparse_transpose) {
    rille_sparse **box = push_sparse(L, 1);
    CALL(L, rille_sparse_transpose, check_handle(L, 1, SPARSE), box);
    return 1;
}

/* (handle, rows or nil, columns or nil) */
BINDING(submatrix) {
    rille_sparse **box = push_sparse(L, 3);
    CALL(L, rille_sparse_submatrix, check_handle(L, 1, SPARSE), to_array(L, 2), to_array(L, 3), 1,
         box);
    return 1;
}

BINDING(sparse_reblock) {
    rille_sparse **box = push_sparse(L, 2);
    CALL(L, rille_sparse_reblock, check_handle(L, 1, SPARSE), check_small(L, 2, "block"), box);
    return 1;
}

/* (a list of {handle, row, column}, the grid's rows, its columns) */
BINDING(sparse_stack) {
    rille_sparse **box = push_sparse(L, 3);
    const int32_t count = (int32_t)lua_rawlen(L, 1),
                  grid[] = {check_small(L, 2, "rows"), check_small(L, 3, "columns")};
    rille_sparse_tile *tiles = lua_newuserdatauv(L, count * sizeof *tiles, 0);
    for (int32_t n = 0; n < count; n++, lua_pop(L, 4)) {
        lua_rawgeti(L, 1, n + 1);
        for (int field = 1; field <= 3; field++) lua_rawgeti(L, -field, field);
        tiles[n] = (rille_sparse_tile){check_handle(L, -3, SPARSE), check_small(L, -2, "row") - 1,
                                       check_small(L, -1, "column") - 1};
    }
    CALL(L, rille_sparse_stack, tiles, count, grid, box);
    lua_pop(L, 1);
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
