/* Gain calibration. Its tables arrive checked, with each choice as its number in the C interface.
 */
#include "radio.h"
#include <limits.h>

#define SOLVER "rille.gains_handle"
#define RESULT "rille.gains_result"

typedef struct {
    rille_gains_solver *solver;
    bool is_busy; /* its constraint is running, and may call anything */
} handle;

static int release_solver(lua_State *L) {
    handle *box = luaL_checkudata(L, 1, SOLVER);
    if (box->is_busy) fail(L, "a constraint cannot free its own solver");
    rille_gains_destroy(box->solver);
    box->solver = NULL;
    return 0;
}

static int release_result(lua_State *L) {
    rille_gains_result_clear(luaL_checkudata(L, 1, RESULT));
    return 0;
}

static handle *check_solver(lua_State *L, int index) {
    handle *box = luaL_checkudata(L, index, SOLVER);
    if (!box->solver) fail(L, "the solver has been freed");
    if (box->is_busy) fail(L, "a constraint cannot use its own solver");
    return box;
}

static int get_small(lua_State *L, int table, const char *key, int otherwise) {
    const int64_t value = get_integer(L, table, key, otherwise);
    return value > INT_MAX ? INT_MAX : value < INT_MIN ? INT_MIN : (int)value;
}

static rille_gains_opts check_opts(lua_State *L, int table) {
    rille_gains_opts opts = rille_gains_defaults();
#define READ(getter, name) opts.name = getter(L, table, #name, opts.name)
    READ(get_small, antennas), READ(get_small, directions), READ(get_small, mode),
        READ(get_small, hands), READ(get_small, strategy);
    READ(get_small, min_iterations), READ(get_small, max_iterations);
    READ(get_integer, solint), READ(get_integer, nchan), READ(get_integer, memory);
    READ(get_number, step), READ(get_number, tolerance), READ(get_number, stall),
        READ(get_number, min_fraction), READ(get_number, exposure);
    READ(get_number, min_uv), READ(get_number, max_uv), READ(get_number, min_length),
        READ(get_number, max_length);
#undef READ
    opts.base = 1;
    opts.phase_only = get_boolean(L, table, "phase_only");
    opts.amplitude_only = get_boolean(L, table, "amplitude_only");
    opts.anderson = get_boolean(L, table, "anderson");
    opts.one_by_one = get_boolean(L, table, "propagate");
    opts.is_constrained = get_boolean(L, table, "constraint");
    opts.combine_scans = get_boolean(L, table, "combine_scans");
    opts.combine_windows = get_boolean(L, table, "combine_windows");
    opts.channel_width = get_array(L, table, "channel_width");
    opts.slots = get_array(L, table, "slots");
    opts.groups = get_array(L, table, "groups");
    lua_getfield(L, table, "smoothness");
    opts.smoothness = (rille_smoothness){get_number(L, -1, "width", 0),
                                         get_number(L, -1, "reference", 0),
                                         get_number(L, -1, "exponent", opts.smoothness.exponent),
                                         get_boolean(L, -1, "truncate"),
                                         get_array(L, -1, "directions"),
                                         get_array(L, -1, "antennas")};
    lua_pop(L, 1);
    return opts;
}

/* (visibilities, options, device) */
static int core_gains_solver(lua_State *L) {
    lua_settop(L, 3);
    handle *box = push_object(L, SOLVER, sizeof *box);
    rille_context *context = check_context(L, 3);
    const rille_gains_opts opts = check_opts(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    rille_error err;
    check(L, rille_gains_create(&vis, &opts, context, &box->solver, &err), &err);
    return 1;
}

static int core_gains_facts(lua_State *L) {
    rille_array **steps = push_array(L);
    const rille_gains_facts facts = rille_gains_describe(check_solver(L, 1)->solver);
    *steps = rille_array_retain(facts.steps);
    lua_newtable(L);
    give_array(L, "steps", steps);
    set_integer(L, "intervals", facts.intervals);
    set_integer(L, "solint", facts.solint);
    set_integer(L, "blocks", facts.blocks);
    set_integer(L, "batches", facts.batches);
    set_integer(L, "bytes", facts.bytes);
    set_string(L, "strategy", facts.strategy == RILLE_BY_SUMS ? "sums" : "data");
    return 1;
}

typedef struct {
    lua_State *L;
    int function; /* its place on the stack */
    rille_gains_stage *stage;
    bool raised; /* its error is on top of the stack */
} callback;

/* (function, callback). The function takes the gains and the stage, and gives whether it is
 * satisfied. */
static int call_constraint(lua_State *L) {
    rille_gains_stage *stage = ((callback *)lua_touserdata(L, 2))->stage;
    lua_pop(L, 1);
    rille_array **gains = push_array(L);
    *gains = rille_array_retain(stage->gains);
    lua_newtable(L);
    rille_array **weight = push_array(L);
    *weight = rille_array_retain(stage->weight);
    lua_setfield(L, -2, "weight");
    set_integer(L, "interval", stage->interval + 1);
    set_integer(L, "iteration", stage->iteration);
    set_boolean(L, "last", stage->is_last);
    set_boolean(L, "converged", stage->has_converged);
    set_boolean(L, "checking", stage->is_check);
    lua_call(L, 2, 1);
    stage->is_satisfied = lua_toboolean(L, -1);
    return 0;
}

/* It runs protected, so that its errors unwind the engine by status. */
static rille_status constrain(rille_gains_stage *stage, void *user,
                              __attribute__((unused)) rille_error *err) {
    callback *call = user;
    call->stage = stage;
    lua_pushcfunction(call->L, call_constraint);
    lua_pushvalue(call->L, call->function);
    lua_pushlightuserdata(call->L, call);
    call->raised = lua_pcall(call->L, 2, 0, 0) != LUA_OK;
    return call->raised ? RILLE_EINVAL : RILLE_OK;
}

/* A list of {iterations, reason}, by name. */
static void push_outcomes(lua_State *L, const rille_array *outcomes) {
    const int32_t *listed = rille_array_data(outcomes);
    lua_newtable(L);
    for (int64_t k = 0; k < rille_array_size(outcomes) / 2; k++) {
        lua_newtable(L);
        set_integer(L, "iterations", listed[2 * k]);
        set_string(L, "reason", rille_stop_name((rille_stop)listed[2 * k + 1]));
        lua_rawseti(L, -2, k + 1);
    }
}

/* (solver, visibilities, {model or sky, start, propagation, constraint, polarised}) */
static int core_solve_gains(lua_State *L) {
    lua_settop(L, 3);
    rille_gains_result *result = push_object(L, RESULT, sizeof *result);
    lua_toclose(L, -1);
    const rille_prediction sky =
        lua_getfield(L, 3, "sky") != LUA_TNIL ? check_prediction(L, -1) : (rille_prediction){0};
    const bool is_constrained = lua_getfield(L, 3, "constraint") != LUA_TNIL;
    callback call = {L, lua_gettop(L)};
    const rille_visibilities vis = check_visibilities(L, 2);
    const rille_gains_problem problem = {&vis,
                                         get_array(L, 3, "model"),
                                         &sky,
                                         get_array(L, 3, "start"),
                                         get_small(L, 3, "propagation", RILLE_NEVER),
                                         is_constrained ? constrain : NULL,
                                         &call,
                                         get_array(L, 3, "polarised")};
    handle *box = check_solver(L, 1);
    rille_error err;
    box->is_busy = true;
    const rille_status status = rille_gains_solve(box->solver, &problem, result, &err);
    box->is_busy = false;
    if (call.raised) lua_error(L);
    check(L, status, &err);
    lua_newtable(L);
    give_array(L, "gains", &result->gains);
    give_array(L, "tec", &result->tec);
    give_array(L, "measures", &result->measures);
    give_array(L, "errors", &result->errors);
    push_outcomes(L, result->outcomes);
    lua_setfield(L, -2, "intervals");
    return 1;
}

/* (visibilities, {gains, times, channels}, whether to correct, whether to give weights) gives the
 * data, the flags and any weights. */
static int core_apply_gains(lua_State *L) {
    lua_settop(L, 4);
    rille_array **data = push_array(L), **flag = push_array(L),
                **weight = lua_toboolean(L, 4) ? push_array(L) : NULL;
    const rille_visibilities vis = check_visibilities(L, 1);
    const rille_gains_table table = {get_array(L, 2, "gains"), get_array(L, 2, "times"),
                                     get_array(L, 2, "channels"), 1};
    rille_error err;
    check(L, rille_gains_apply(&vis, &table, lua_toboolean(L, 3), data, flag, weight, &err), &err);
    return weight ? 3 : 2;
}

void open_gains(lua_State *L) {
    define_type(L, SOLVER, release_solver);
    define_type(L, RESULT, release_result);
    set_guarded(L, (luaL_Reg[]){{"gains_solver", core_gains_solver},
                                {"gains_facts", core_gains_facts},
                                {"solve_gains", core_solve_gains},
                                {"apply_gains", core_apply_gains},
                                {NULL}});
    set_number(L, "tec_phase", RILLE_TEC_PHASE);
}
