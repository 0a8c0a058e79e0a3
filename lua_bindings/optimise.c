/* Roots, minima and fits of a Lua function. It runs protected, so that its errors unwind the engine
 * by status, and they are raised again afterwards. */
#include "analysis/settings.h"
#include "contract.h"

enum { FUNCTION = 1, OPTIONS, START, RESIDUALS, LOW = START, HIGH };

typedef struct {
    lua_options *given;
    int count;         /* of parameters */
    int64_t residuals; /* 0 for one plain value */
    const double *parameters;
    double *values;
    const rille_array *x; /* these two serve a search for roots instead */
    rille_array **value;
} callback;

static int call_function(lua_State *L) {
    const callback *call = lua_touserdata(L, 2);
    lua_pop(L, 1);
    push_numbers(L, call->parameters, call->count);
    lua_call(L, 1, 1);
    if (call->residuals == 0) {
        *call->values = check_number(L, 1, "the function's value");
        return 0;
    }
    const rille_array *values = check_array(L, 1);
    if (rille_array_dtype(values) != RILLE_FLOAT64 || rille_array_size(values) != call->residuals)
        fail(L, "there were %lld residuals at first, and now %lld", (long long)call->residuals,
             (long long)rille_array_size(values));
    CALL(L, rille_array_to_host, values, call->values);
    return 0;
}

static rille_status evaluate(const double *parameters, double *values, void *user,
                             __attribute__((unused)) rille_error *err) {
    callback *call = user;
    call->parameters = parameters;
    call->values = values;
    return call_protected(call->given, call_function, FUNCTION, call);
}

/* (function, options, start, and for a fit the count of residuals) gives the best parameters and
 * the record. */
BINDING(search) {
    lua_settop(L, RESIDUALS);
    const bool is_fit = !lua_isnil(L, RESIDUALS);
    const lua_Integer count = luaL_len(L, START);
    double parameters[RILLE_SEARCH_MAX_PARAMETERS];
    if (count > RILLE_SEARCH_MAX_PARAMETERS)
        fail(L, "there are at most %d parameters", RILLE_SEARCH_MAX_PARAMETERS);
    for (int k = 0; k < count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, START, k + 1);
        parameters[k] = check_number(L, -1, "each parameter");
    }
    rille_info *info = push_info(L);
    callback call = {push_options(L, OPTIONS, &rille_analysis_module), (int)count,
                     is_fit ? check_integer(L, RESIDUALS, "the count of residuals") : 0};
    const rille_options *options = call.given->options;
    if (is_fit)
        CALL_WITH_CALLBACKS(call.given, rille_fit, evaluate, &call, call.count, parameters,
                            call.residuals, options, info);
    else
        CALL_WITH_CALLBACKS(call.given, rille_minimize, evaluate, &call, call.count, parameters,
                            options, info);
    push_numbers(L, parameters, call.count);
    push_record(L, info);
    return 2;
}

static int call_elementwise(lua_State *L) {
    const callback *call = lua_touserdata(L, 2);
    lua_pop(L, 1);
    push_shared(L, call->x);
    unwrap_scalar(L);
    lua_call(L, 1, 1);
    *call->value = rille_array_retain(check_array(L, 1));
    return 0;
}

static rille_status apply(const rille_array *x, rille_array **value, void *user,
                          RILLE_UNUSED rille_error *err) {
    callback *call = user;
    call->x = x, call->value = value;
    return call_protected(call->given, call_elementwise, FUNCTION, call);
}

/* (function, options, low, high) gives the roots and the record. Nothing else refers to the ends,
 * so the function cannot free them. */
BINDING(root) {
    lua_settop(L, HIGH);
    rille_array **x = push_array(L);
    rille_info *info = push_info(L);
    callback call = {push_options(L, OPTIONS, &rille_analysis_module)};
    CALL_WITH_CALLBACKS(call.given, rille_root, apply, &call, check_array(L, LOW),
                        check_array(L, HIGH), call.given->options, x, info);
    lua_pushvalue(L, HIGH + 1);
    push_record(L, info);
    return 2;
}
