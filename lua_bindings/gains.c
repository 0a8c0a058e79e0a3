/* Gain calibration. Its tables arrive checked, with the options as the engine takes them. */
#include "contract.h"
#include "gains/settings.h"
#include "radio.h"

#define SOLVER "rille.gains_handle"

typedef struct {
    rille_gains_solver *solver;
    bool is_busy; /* its constraint is running, and may call anything */
} handle;

OBJECT_TYPE(SOLVER) {
    handle *box = luaL_checkudata(L, 1, SOLVER);
    if (box->is_busy) fail(L, "a constraint cannot free its own solver");
    rille_gains_solver_destroy(box->solver);
    box->solver = NULL;
    return 0;
}

static handle *check_solver(lua_State *L, int index) {
    handle *box = luaL_checkudata(L, index, SOLVER);
    if (!box->solver) fail(L, "the solver has been freed");
    if (box->is_busy) fail(L, "a constraint cannot use its own solver");
    return box;
}

/* (visibilities, {antennas, directions, options}, device) */
BINDING(gains_solver) {
    lua_settop(L, 3);
    handle *box = push_object(L, SOLVER, sizeof *box);
    rille_context *context = check_context(L, 3);
    const int antennas = (int)get_integer(L, 2, "antennas", 0),
              directions = (int)get_integer(L, 2, "directions", 0);
    lua_getfield(L, 2, "options");
    const rille_options *options = push_options(L, lua_gettop(L), &rille_gains_module)->options;
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_gains_solver_create, &vis, antennas, directions, options, context, &box->solver);
    lua_pushvalue(L, 4);
    return 1;
}

BINDING(gains_facts) {
    rille_info *facts = push_info(L);
    CALL(L, rille_gains_solver_describe, check_solver(L, 1)->solver, facts);
    push_fields(L, facts);
    return 1;
}

typedef struct {
    lua_options *given;
    int function; /* its place on the stack */
    rille_gains_stage *stage;
} callback;

/* (function, callback). The function takes the gains and the stage, and gives whether it is
 * satisfied. */
static int call_constraint(lua_State *L) {
    rille_gains_stage *stage = ((callback *)lua_touserdata(L, 2))->stage;
    lua_pop(L, 1);
    push_shared(L, stage->gains);
    lua_newtable(L);
    set_array(L, "weight", stage->weight);
    set_integer(L, "interval", stage->interval + 1);
    set_integer(L, "iteration", stage->iteration);
    set_boolean(L, "last", stage->is_last);
    set_boolean(L, "converged", stage->has_converged);
    set_boolean(L, "checking", stage->is_check);
    lua_call(L, 2, 1);
    stage->is_satisfied = lua_toboolean(L, -1);
    return 0;
}

static rille_status constrain(rille_gains_stage *stage, void *user,
                              __attribute__((unused)) rille_error *err) {
    callback *call = user;
    call->stage = stage;
    return call_protected(call->given, call_constraint, call->function, call);
}

/* Gives the table on top of the stack the list of the blocks that failed alone. */
static void set_failed_blocks(lua_State *L, const int32_t *reasons, int64_t blocks) {
    lua_newtable(L);
    for (int64_t k = 0, count = 0; k < blocks; k++) {
        if (reasons[k] == RILLE_STOP_CONVERGED || reasons[k] == RILLE_STOP_NO_DATA) continue;
        lua_pushinteger(L, k + 1);
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, "failed_blocks");
}

/* The elements of one of the record's arrays on the CPU, or NULL. It leaves the table on top of the
 * stack. */
static const void *take_field(lua_State *L, const rille_info *info, const char *name) {
    const rille_array *array = rille_info_array(info, name);
    lua_pushnil(L);
    lua_setfield(L, -2, name);
    return array ? rille_array_data(array) : NULL;
}

/* In the record on top of the stack, a table for each interval replaces the arrays. */
static void list_intervals(lua_State *L, const rille_info *info, rille_shape of_gains) {
    const int32_t *iterations = take_field(L, info, "interval_iterations"),
                  *reasons = take_field(L, info, "interval_reasons"),
                  *of_blocks = take_field(L, info, "block_reasons");
    const double *errors = take_field(L, info, "interval_errors");
    const int64_t blocks = of_gains.length[1];
    lua_newtable(L);
    for (int64_t k = 0; k < of_gains.length[0]; k++) {
        lua_newtable(L);
        set_integer(L, "iterations", iterations[k]);
        set_string(L, "reason", rille_stop_name((rille_stop)reasons[k]));
        if (!isnan(errors[k])) set_number(L, "error", errors[k]);
        if (of_blocks && of_blocks[k * blocks] >= 0)
            set_failed_blocks(L, of_blocks + k * blocks, blocks);
        lua_rawseti(L, -2, k + 1);
    }
    lua_setfield(L, -2, "intervals");
}

/* (solver, visibilities, {model or sky, constraint}, options) gives the gains and the record. */
BINDING(solve_gains) {
    lua_settop(L, 4);
    rille_array **gains = push_array(L);
    rille_info *info = push_info(L);
    lua_options *given = push_options(L, 4, &rille_gains_module);
    const rille_prediction sky =
        lua_getfield(L, 3, "sky") != LUA_TNIL ? check_prediction(L, -1) : (rille_prediction){0};
    const bool is_constrained = lua_getfield(L, 3, "constraint") != LUA_TNIL;
    callback call = {given, lua_gettop(L)};
    const rille_visibilities vis = check_visibilities(L, 2);
    const rille_gains_problem problem = {&vis, get_array(L, 3, "model"), &sky,
                                         is_constrained ? constrain : NULL, &call};
    handle *box = check_solver(L, 1);
    rille_error err;
    box->is_busy = true;
    const rille_status status =
        rille_gains_solve(box->solver, &problem, given->options, gains, info, &err);
    box->is_busy = false;
    check_call(given, status, &err);
    const rille_shape shape = rille_array_shape(*gains);
    lua_pushvalue(L, 5);
    push_record(L, info);
    list_intervals(L, info, shape);
    return 2;
}

/* (visibilities, {gains, times, channels}, whether to correct, whether to give weights) gives the
 * data, the flags and any weights. */
BINDING(apply_gains) {
    lua_settop(L, 4);
    rille_array **data = push_array(L), **flag = push_array(L),
                **weight = lua_toboolean(L, 4) ? push_array(L) : NULL;
    const rille_visibilities vis = check_visibilities(L, 1);
    const rille_gains_table table = {get_array(L, 2, "gains"), get_array(L, 2, "times"),
                                     get_array(L, 2, "channels"), 1};
    CALL(L, rille_gains_apply, &vis, &table, lua_toboolean(L, 3), data, flag, weight);
    return weight ? 3 : 2;
}
