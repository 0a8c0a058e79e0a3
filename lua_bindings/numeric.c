/* Reductions, ordering, random numbers, transforms and dense algebra. Axes arrive counted from 1;
 * positions leave counted from 0. */
#include "bindings.h"
#include "numeric/work.h"

/* (array, name, axes, keep_axes, skip_nan, ddof) */
static int core_reduce(lua_State *L) {
    static const char *const names[] = {"sum", "prod", "min",    "max",    "any",    "all", "mean",
                                        "var", "std",  "argmin", "argmax", "median", NULL};
    lua_settop(L, 6);
    rille_array **box = push_array(L);
    const int choice = check_choice(L, 2, "reduction", names);
    const rille_shape axes = check_shape(L, 3);
    rille_reduce_opts opts = {0, lua_toboolean(L, 4), lua_toboolean(L, 5), lua_tonumber(L, 6)};
    for (int k = 0; k < axes.rank; k++) opts.axes |= 1U << ((axes.length[k] - 1) & 31);
    const rille_array *array = check_array(L, 1);
    rille_error err;
    check(L,
          choice > RILLE_REDUCE_ARGMAX ? rille_array_median(array, &opts, box, &err)
                                       : rille_array_reduce(array, choice, &opts, box, &err),
          &err);
    if (!opts.keep_axes) unwrap_scalar(L);
    return 1;
}

static int along_axis(lua_State *L, rille_status (*function)(const rille_array *, int,
                                                             rille_array **, rille_error *)) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, function(check_array(L, 1), check_small(L, 2, "the axis") - 1, box, &err), &err);
    return 1;
}

static int core_cumsum(lua_State *L) { return along_axis(L, rille_array_cumsum); }
static int core_sort(lua_State *L) { return along_axis(L, rille_array_sort); }
static int core_argsort(lua_State *L) { return along_axis(L, rille_array_argsort); }

static int of_one(lua_State *L,
                  rille_status (*function)(const rille_array *, rille_array **, rille_error *)) {
    lua_settop(L, 1);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, function(check_array(L, 1), box, &err), &err);
    return 1;
}

static int core_nonzero(lua_State *L) { return of_one(L, rille_array_nonzero); }

/* (shape, dtype, device, distribution, seed) */
static int core_random(lua_State *L) {
    static const char *const names[] = {"uniform", "normal", NULL};
    lua_settop(L, 5);
    rille_array **box = push_array(L);
    rille_error err;
    check(L,
          rille_random(check_context(L, 3), check_dtype(L, 2), check_shape(L, 1),
                       check_choice(L, 4, "distribution", names),
                       (uint64_t)check_integer(L, 5, "the seed"), box, &err),
          &err);
    return 1;
}

/* (array, kind, axes, lengths, norm) */
static int core_fft(lua_State *L) {
    static const char *const kinds[] = {"fft", "ifft", "rfft", "irfft", NULL};
    static const char *const norms[] = {"backward", "ortho", "forward", NULL};
    lua_settop(L, 5);
    rille_array **box = push_array(L);
    const rille_shape axes = check_shape(L, 3), lengths = check_shape(L, 4);
    rille_fft_opts opts = {axes.rank, .norm = check_choice(L, 5, "norm", norms)};
    for (int k = 0; k < axes.rank; k++) {
        opts.axes[k] = (int)axes.length[k] - 1;
        opts.length[k] = lengths.length[k];
    }
    rille_error err;
    check(L, rille_fft(check_array(L, 1), check_choice(L, 2, "transform", kinds), &opts, box, &err),
          &err);
    return 1;
}

static int of_two(lua_State *L, rille_status (*function)(const rille_array *, const rille_array *,
                                                         rille_array **, rille_error *)) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, function(check_array(L, 1), check_array(L, 2), box, &err), &err);
    unwrap_scalar(L);
    return 1;
}

static int core_matmul(lua_State *L) { return of_two(L, rille_matmul); }
static int core_solve(lua_State *L) { return of_two(L, rille_solve); }
static int core_inverse(lua_State *L) { return of_one(L, rille_inverse); }

static int core_eigh(lua_State *L) {
    lua_settop(L, 1);
    rille_array **values = push_array(L), **vectors = push_array(L);
    rille_error err;
    check(L, rille_eigh(check_array(L, 1), values, vectors, &err), &err);
    return 2;
}

/* (a, b, cutoff) gives the solution, the singular values and the rank. */
static int core_lstsq(lua_State *L) {
    lua_settop(L, 3);
    rille_array **solution = push_array(L), **singular_values = push_array(L);
    int64_t rank;
    rille_error err;
    check(L,
          rille_lstsq(check_array(L, 1), check_array(L, 2), check_number(L, 3, "rcond"), solution,
                      singular_values, &rank, &err),
          &err);
    lua_pushinteger(L, rank);
    return 3;
}

/* (terms, bounds) */
static int core_range_sums(lua_State *L) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, rille_range_sums(check_array(L, 1), check_array(L, 2), box, &err), &err);
    return 1;
}

void open_numeric(lua_State *L) {
    set_guarded(L, (luaL_Reg[]){{"reduce", core_reduce},
                                {"cumsum", core_cumsum},
                                {"range_sums", core_range_sums},
                                {"sort", core_sort},
                                {"argsort", core_argsort},
                                {"nonzero", core_nonzero},
                                {"random", core_random},
                                {"fft", core_fft},
                                {"matmul", core_matmul},
                                {"solve", core_solve},
                                {"inverse", core_inverse},
                                {"eigh", core_eigh},
                                {"lstsq", core_lstsq},
                                {NULL}});
}
