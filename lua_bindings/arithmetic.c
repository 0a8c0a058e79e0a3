/* Element-wise functions and operators, for numbers, arrays and traced values alike. */
#include "bindings.h"

/* Lua passes a unary operator's operand twice. */
static void check_count(lua_State *L, int arity) {
    const int count = lua_gettop(L);
    if (count == arity) return;
    const bool is_operator = lua_toboolean(L, lua_upvalueindex(2));
    if (count < arity || (!is_operator && has_surplus(L, arity)))
        fail(L, "it takes %d argument%s, not %d", arity, arity > 1 ? "s" : "", count);
    lua_settop(L, arity);
}

/* The dtype for a table among the operands. A power is taken in floats, as Lua's own is. */
static int dtype_for_tables(lua_State *L, int operation, int arity) {
    if (operation == rille_operation_find("power")) return BY_ITSELF;
    for (int k = 1; k <= arity; k++)
        if (keeps_integers(L, k)) return BESIDE_INTEGERS;
    return BY_ITSELF;
}

/* Tables join the first array's device. Gives whether any operand is then an array. */
static bool convert_tables(lua_State *L, int operation, int arity, int first_array) {
    bool any_table = false;
    for (int k = 1; k <= arity; k++) any_table |= is_plain_table(L, k);
    if (!any_table) return first_array != 0;
    const int dtype = dtype_for_tables(L, operation, arity);
    for (int k = 1; k <= arity; k++) {
        if (!is_plain_table(L, k)) continue;
        convert_table(L, k,
                      first_array ? rille_array_context(check_array(L, first_array))
                                  : check_context(L, arity + 1),
                      dtype);
        first_array = k;
    }
    return true;
}

static int apply(lua_State *L) {
    const int operation = (int)lua_tointeger(L, lua_upvalueindex(1)),
              arity = rille_operation_arity(operation);
    check_count(L, arity);
    int first_array = 0;
    for (int k = arity; k >= 1; k--) {
        if (to_array_box(L, k)) {
            first_array = k;
        } else if (luaL_testudata(L, k, TRACED)) {
            trace_apply(L, operation);
            return 1;
        }
    }
    const bool any_array = convert_tables(L, operation, arity, first_array);
    rille_array **box = push_array(L);
    rille_operand operands[3];
    for (int k = 0; k < arity; k++) operands[k] = check_operand(L, k + 1);
    CALL(L, rille_array_apply, operation, operands, box);
    if (!any_array) unwrap_scalar(L);
    return 1;
}

static void push_operation(lua_State *L, int operation, bool is_operator, const char *name) {
    lua_pushinteger(L, operation);
    lua_pushboolean(L, is_operator);
    lua_pushcclosure(L, apply, 2);
    guard(L, name);
}

/* Lua turns whatever these return into a boolean, so they cannot be element-wise. */
static int refuse_comparison(lua_State *L) {
    if (luaL_testudata(L, 1, TRACED) || luaL_testudata(L, 2, TRACED))
        fail(L, "a traced value cannot choose a branch; use rille.where(rille.lt(x, y), a, b)");
    if (luaL_testudata(L, 1, ARRAY) || luaL_testudata(L, 2, ARRAY))
        fail(L, "Lua's comparisons give one boolean; for arrays use rille.lt, le, gt and ge, with "
                "rille.where");
    fail(L, "complex values have no order; compare rille.abs of them");
}

static void set_comparison(lua_State *L, const char *event, const char *name) {
    lua_pushcfunction(L, refuse_comparison);
    guard(L, name);
    lua_setfield(L, -2, event);
}

static void set_operators(lua_State *L, const char *type) {
    static const struct {
        const char *event, *operation, *name;
    } operators[] = {{"__add", "add", "a + b"},
                     {"__sub", "subtract", "a - b"},
                     {"__mul", "multiply", "a * b"},
                     {"__div", "divide", "a / b"},
                     {"__idiv", "floor_divide", "a // b"},
                     {"__mod", "remainder", "a % b"},
                     {"__pow", "power", "a ^ b"},
                     {"__unm", "negative", "-a"},
                     {"__band", "bitwise_and", "a & b"},
                     {"__bor", "bitwise_or", "a | b"},
                     {"__bxor", "bitwise_xor", "a ~ b"},
                     {"__bnot", "invert", "~a"},
                     {"__shl", "left_shift", "a << b"},
                     {"__shr", "right_shift", "a >> b"}};
    luaL_getmetatable(L, type);
    for (size_t k = 0; k < sizeof operators / sizeof operators[0]; k++) {
        push_operation(L, rille_operation_find(operators[k].operation), true, operators[k].name);
        lua_setfield(L, -2, operators[k].event);
    }
    set_comparison(L, "__lt", "a < b");
    set_comparison(L, "__le", "a <= b");
    lua_pop(L, 1);
}

void open_arithmetic(lua_State *L) {
    set_operators(L, ARRAY);
    set_operators(L, COMPLEX);
    set_operators(L, TRACED);
    lua_newtable(L);
    for (int operation = 0; operation < rille_operation_count(); operation++) {
        push_operation(L, operation, false, rille_operation_name(operation));
        lua_setfield(L, -2, rille_operation_name(operation));
    }
    lua_setfield(L, -2, "operations");
}
