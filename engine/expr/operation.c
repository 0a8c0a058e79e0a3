#include "expr/operation.h"
#include <string.h>

#define STEEP(slope) "where(logical_and(eq(da, 0), isinf(" slope ")), 0, da * (" slope "))"
#define FLAT(slope) "where(eq(" slope ", 0), 0, da * (" slope "))"

/* NONE expands to two arguments, which moves `false` into second place. */
#define NONE ~, false
#define SECOND(first, second, ...) second
#define IS_GIVEN(...) SECOND(__VA_ARGS__, true, ~)

#define RILLE_OPERATION(name, arity, rule, integer, real, pair, derivative)                        \
    {#name,          arity,          RILLE_RULE_##rule, IS_GIVEN(integer),                         \
     IS_GIVEN(real), IS_GIVEN(pair), derivative},
#define RILLE_FUNCTION(name, arity, libm, accuracy, pair, derivative)                              \
    {#name, arity, RILLE_RULE_SAME, false, true, IS_GIVEN(pair), derivative},

const rille_operation rille_operations[RILLE_OP_COUNT] = {
#include "expr/operations.def"
};

int rille_operation_count(void) { return RILLE_OP_COUNT; }
const char *rille_operation_name(int operation) { return rille_operations[operation].name; }
int rille_operation_arity(int operation) { return rille_operations[operation].arity; }

int rille_operation_find(const char *name) {
    for (int operation = 0; operation < RILLE_OP_COUNT; operation++)
        if (strcmp(rille_operations[operation].name, name) == 0) return operation;
    return -1;
}
