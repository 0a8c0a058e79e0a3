/* Sparse matrices and their files. */
#include "sparse.h"

static int release_sparse(lua_State *L) {
    rille_sparse **box = luaL_checkudata(L, 1, SPARSE);
    rille_sparse_destroy(*box);
    *box = NULL;
    return 0;
}

static rille_sparse **push_sparse(lua_State *L, int arguments) {
    lua_settop(L, arguments);
    return push_object(L, SPARSE, sizeof(void *));
}

/* (ptr, col, values, block columns, base) */
static int core_sparse(lua_State *L) {
    rille_sparse **box = push_sparse(L, 5);
    rille_error err;
    check(L,
          rille_sparse_create(check_array(L, 1), check_array(L, 2), check_array(L, 3),
                              check_integer(L, 4, "columns"), check_small(L, 5, "base"), box, &err),
          &err);
    return 1;
}

/* (row, col, values, rows, columns, block, base) */
static int core_assemble(lua_State *L) {
    rille_sparse **box = push_sparse(L, 7);
    const int64_t shape[] = {check_integer(L, 4, "the number of rows"),
                             check_integer(L, 5, "the number of columns")};
    rille_error err;
    check(L,
          rille_sparse_assemble(check_array(L, 1), check_array(L, 2), check_array(L, 3), shape,
                                check_small(L, 6, "block"), check_small(L, 7, "base"), box, &err),
          &err);
    return 1;
}

static int core_sparse_with(lua_State *L) {
    rille_sparse **box = push_sparse(L, 2);
    rille_error err;
    check(L, rille_sparse_with(check_handle(L, 1, SPARSE), check_array(L, 2), box, &err), &err);
    return 1;
}

/* Gives the values, the starts, the columns, and the number of block columns. */
static int core_sparse_parts(lua_State *L) {
    rille_array **values = push_array(L), **start = push_array(L), **column = push_array(L);
    const rille_sparse_parts parts = rille_sparse_describe(check_handle(L, 1, SPARSE));
    *values = rille_array_retain(parts.values);
    *start = rille_array_retain(parts.start);
    *column = rille_array_retain(parts.column);
    lua_pushinteger(L, parts.block_columns);
    return 4;
}

static int core_sparse_multiply(lua_State *L) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, rille_sparse_multiply(check_handle(L, 1, SPARSE), check_array(L, 2), box, &err), &err);
    return 1;
}

/* (path, block or 0) gives a matrix's handle or an array. */
static int core_read_market(lua_State *L) {
    rille_sparse **matrix = push_sparse(L, 2);
    rille_array **vector = push_array(L);
    rille_error err;
    check(L,
          rille_market_read(check_loaded_path(L, 1), check_small(L, 2, "block"), matrix, vector,
                            &err),
          &err);
    lua_pop(L, *matrix ? 1 : 0);
    return 1;
}

/* (path, handle), or (path, vector, block) */
static int core_write_market(lua_State *L) {
    const char *path = check_path(L, 1);
    rille_error err;
    check(L,
          to_array(L, 2)
              ? rille_market_write_vector(path, check_array(L, 2), check_small(L, 3, "block"), &err)
              : rille_market_write(path, check_handle(L, 2, SPARSE), &err),
          &err);
    return 0;
}

/* (nx, ny, nz, seed, stiff) gives the matrix and b. */
static int core_reservoir(lua_State *L) {
    rille_sparse **matrix = push_sparse(L, 5);
    rille_array **b = push_array(L);
    const int64_t cells[] = {check_integer(L, 1, "nx"), check_integer(L, 2, "ny"),
                             check_integer(L, 3, "nz")};
    rille_error err;
    check(L,
          rille_sparse_reservoir(cells, check_integer(L, 4, "seed"), lua_toboolean(L, 5), matrix, b,
                                 &err),
          &err);
    return 2;
}

void open_sparse(lua_State *L) {
    define_type(L, SPARSE, release_sparse);
    set_guarded(L, (luaL_Reg[]){{"sparse", core_sparse},
                                {"assemble", core_assemble},
                                {"sparse_with", core_sparse_with},
                                {"sparse_parts", core_sparse_parts},
                                {"sparse_multiply", core_sparse_multiply},
                                {"read_market", core_read_market},
                                {"write_market", core_write_market},
                                {"reservoir", core_reservoir},
                                {NULL}});
}
