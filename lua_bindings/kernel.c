/* Launching a user's CUDA kernel, whose arguments Lua has checked against its declaration. */
#include "bindings.h"

enum { DEVICE = 1, SOURCE, NAME, GRID, BLOCK, SHARED, FIRST_ARGUMENT, MOST_ARGUMENTS = 64 };

static void read_extent(lua_State *L, int index, int64_t *extent) {
    const rille_shape given = check_shape(L, index);
    if (given.rank < 1 || given.rank > 3) fail(L, "a grid or a block has 1 to 3 axes");
    for (int axis = 0; axis < 3; axis++) extent[axis] = axis < given.rank ? given.length[axis] : 1;
}

/* An argument is an array, for its address, or a string that holds a value's bytes. */
BINDING(launch) {
    void *addresses[MOST_ARGUMENTS], *arguments[MOST_ARGUMENTS];
    rille_kernel_call call = {
        check_string(L, SOURCE, "the source"), check_string(L, NAME, "the name"),
        .shared_bytes = check_integer(L, SHARED, "shared"), .arguments = arguments};
    const int count = lua_gettop(L) + 1 - FIRST_ARGUMENT;
    if (count > MOST_ARGUMENTS) fail(L, "a kernel has at most %d arguments", MOST_ARGUMENTS);
    read_extent(L, GRID, call.grid);
    read_extent(L, BLOCK, call.block);
    rille_context *context = check_context(L, DEVICE);
    for (int k = 0; k < count; k++) {
        const rille_array *array = to_array(L, FIRST_ARGUMENT + k);
        if (array && rille_array_context(array) != context)
            fail(L, "argument %d is not in the first array's context; move it with a:to", k + 1);
        if (array && !rille_array_is_contiguous(array))
            fail(L, "argument %d is a view with gaps; pass a:copy()", k + 1);
        addresses[k] = array ? rille_array_data(array) : NULL;
        arguments[k] =
            array ? (void *)&addresses[k] : (void *)luaL_checkstring(L, FIRST_ARGUMENT + k);
    }
    CALL(L, rille_kernel_launch, context, &call);
    return 0;
}
