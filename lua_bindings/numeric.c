/* Reductions, ordering, random numbers, transforms and dense algebra. Axes arrive counted from 1;
 * positions leave counted from 0. */
#include "bindings.h"
#include "numeric/work.h"

/* (array, name, axes, keep_axes, skip_nan, ddof) */
BINDING(reduce) {
    static const char *const names[] = {"sum", "prod", "min",    "max",    "any",    "all", "mean",
                                        "var", "std",  "argmin", "argmax", "median", NULL};
    lua_settop(L, 6);
    rille_array **box = push_array(L);
    const int choice = check_choice(L, 2, "reduction", names);
    const rille_shape axes = check_shape(L, 3);
    rille_reduce_opts opts = {0, lua_toboolean(L, 4), lua_toboolean(L, 5), lua_tonumber(L, 6)};
    for (int k = 0; k < axes.rank; k++) opts.axes |= 1U << ((axes.length[k] - 1) & 31);
    const rille_array *array = check_array(L, 1);
    if (choice > RILLE_REDUCE_ARGMAX)
        CALL(L, rille_array_median, array, &opts, box);
    else
        CALL(L, rille_array_reduce, array, choice, &opts, box);
    if (!opts.keep_axes) unwrap_scalar(L);
    return 1;
}

static int along_axis(lua_State *L, rille_status (*function)(const rille_array *, int,
                                                             rille_array **, rille_error *)) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, function, check_array(L, 1), check_small(L, 2, "the axis") - 1, box);
    return 1;
}

BINDING(cumsum) { return along_axis(L, rille_array_cumsum); }
BINDING(sort) { return along_axis(L, rille_array_sort); }
BINDING(argsort) { return along_axis(L, rille_array_argsort); }

static int of_one(lua_State *L,
                  rille_status (*function)(const rille_array *, rille_array **, rille_error *)) {
    lua_settop(L, 1);
    rille_array **box = push_array(L);
    CALL(L, function, check_array(L, 1), box);
    return 1;
}

BINDING(nonzero) { return of_one(L, rille_array_nonzero); }

/* (shape, dtype, device, distribution, seed) */
BINDING(random) {
    static const char *const names[] = {"uniform", "normal", NULL};
    lua_settop(L, 5);
    rille_array **box = push_array(L);
    CALL(L, rille_random, check_context(L, 3), check_dtype(L, 2), check_shape(L, 1),
         check_choice(L, 4, "distribution", names), (uint64_t)check_integer(L, 5, "the seed"), box);
    return 1;
}

/* (array, kind, axes, lengths, norm) */
BINDING(fft) {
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
    CALL(L, rille_fft, check_array(L, 1), check_choice(L, 2, "transform", kinds), &opts, box);
    return 1;
}

static int of_two(lua_State *L, rille_status (*function)(const rille_array *, const rille_array *,
                                                         rille_array **, rille_error *)) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, function, check_array(L, 1), check_array(L, 2), box);
    unwrap_scalar(L);
    return 1;
}

BINDING(matmul) { return of_two(L, rille_matmul); }
BINDING(solve) { return of_two(L, rille_solve); }
BINDING(inverse) { return of_one(L, rille_inverse); }

BINDING(eigh) {
    lua_settop(L, 1);
    rille_array **values = push_array(L), **vectors = push_array(L);
    CALL(L, rille_eigh, check_array(L, 1), values, vectors);
    return 2;
}

/* (a, b, cutoff) gives the solution, the singular values and the rank. */
BINDING(lstsq) {
    lua_settop(L, 3);
    rille_array **solution = push_array(L), **singular_values = push_array(L);
    int64_t rank;
    CALL(L, rille_lstsq, check_array(L, 1), check_array(L, 2), check_number(L, 3, "rcond"),
         solution, singular_values, &rank);
    lua_pushinteger(L, rank);
    return 3;
}

/* (terms, bounds) */
BINDING(range_sums) { return of_two(L, rille_range_sums); }
