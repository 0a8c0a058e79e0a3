/* Minimising and fitting a Lua function. The function runs protected, so that its errors unwind the
 * engine by status, and they are raised again afterwards. */
#include "bindings.h"

enum { FUNCTION = 1, START, TOLERANCE, LIMIT, RESIDUALS, STEP };

typedef struct {
    lua_State *L;
    rille_search search;
    int64_t residuals; /* 0 for one plain value */
    const double *parameters;
    double *values;
    bool raised; /* its error is on top of the stack */
} callback;

/* (function, callback) */
static int call_function(lua_State *L) {
    const callback *call = lua_touserdata(L, 2);
    lua_pop(L, 1);
    push_numbers(L, call->parameters, call->search.count);
    lua_call(L, 1, 1);
    if (call->residuals == 0) {
        *call->values = check_number(L, 1, "the function's value");
        return 0;
    }
    const rille_array *values = check_array(L, 1);
    rille_error err;
    if (rille_array_dtype(values) != RILLE_FLOAT64 || rille_array_size(values) != call->residuals)
        fail(L, "there were %lld residuals at first, and now %lld", (long long)call->residuals,
             (long long)rille_array_size(values));
    check(L, rille_array_to_host(values, call->values, &err), &err);
    return 0;
}

static rille_status evaluate(const double *parameters, double *values, void *user,
                             __attribute__((unused)) rille_error *err) {
    callback *call = user;
    call->parameters = parameters;
    call->values = values;
    lua_pushcfunction(call->L, call_function);
    lua_pushvalue(call->L, FUNCTION);
    lua_pushlightuserdata(call->L, call);
    call->raised = lua_pcall(call->L, 2, 0, 0) != LUA_OK;
    return call->raised ? RILLE_EINVAL : RILLE_OK;
}

static void read_search(lua_State *L, callback *call) {
    const lua_Integer count = luaL_len(L, START);
    if (count > RILLE_MAX_PARAMETERS)
        fail(L, "there are at most %d parameters", RILLE_MAX_PARAMETERS);
    double *numbers = lua_newuserdatauv(L, 2 * count * sizeof(double), 0);
    call->search = (rille_search){(int)count,
                                  numbers,
                                  evaluate,
                                  call,
                                  check_number(L, TOLERANCE, "tolerance"),
                                  check_integer(L, LIMIT, "max_iterations"),
                                  lua_tonumber(L, STEP),
                                  numbers + count};
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, START, k + 1);
        call->search.parameters[k] = check_number(L, -1, "each parameter");
        lua_pop(L, 1);
    }
}

static void push_results(const callback *call, rille_status status,
                         const rille_search_result *result, const rille_error *err) {
    lua_State *L = call->L;
    if (call->raised) lua_error(L);
    check(L, status, err);
    push_numbers(L, call->search.parameters, call->search.count);
    lua_newtable(L);
    push_numbers(L, call->search.errors, call->search.count);
    lua_setfield(L, -2, "error");
    set_string(L, "reason", rille_stop_name(result->stop));
    set_integer(L, "iterations", result->iterations);
    set_integer(L, "evaluations", result->evaluations);
    set_number(L, "value", result->value);
}

static int core_minimize(lua_State *L) {
    lua_settop(L, STEP);
    callback call = {L};
    rille_search_result result;
    rille_error err;
    read_search(L, &call);
    push_results(&call, rille_minimize(&call.search, &result, &err), &result, &err);
    return 2;
}

/* Gives the covariance as a third result. */
static int core_fit(lua_State *L) {
    lua_settop(L, STEP);
    callback call = {L, .residuals = check_integer(L, RESIDUALS, "the count of residuals")};
    rille_search_result result;
    rille_error err;
    rille_context *host;
    read_search(L, &call);
    rille_array **covariance = push_array(L);
    check(L, rille_context_shared("cpu", &host, &err), &err);
    check(L,
          rille_array_create(host, RILLE_FLOAT64,
                             (rille_shape){2, {call.search.count, call.search.count}}, covariance,
                             &err),
          &err);
    push_results(
        &call,
        rille_fit(&call.search, call.residuals, rille_array_data(*covariance), &result, &err),
        &result, &err);
    lua_pushvalue(L, -3);
    return 3;
}

void open_optimise(lua_State *L) {
    set_guarded(L, (luaL_Reg[]){{"minimize", core_minimize}, {"fit", core_fit}, {NULL}});
}
