/* What operations.def says about each operation, and the other kinds of node. */
#ifndef RILLE_EXPR_OPERATION_H
#define RILLE_EXPR_OPERATION_H

#include "core/array.h"
#include "rille/expr.h"

#define RILLE_OPERATION(name, ...) RILLE_OP_##name,
#define RILLE_FUNCTION(name, ...) RILLE_OP_##name,
enum {
#include "expr/operations.def"
    RILLE_OP_COUNT,
    RILLE_NODE_ARRAY = RILLE_OP_COUNT,
    RILLE_NODE_OFFSETS,  /* an array made by rille_array_offsets */
    RILLE_NODE_NUMBER,   /* has no type until it meets one, and then becomes a constant */
    RILLE_NODE_CONSTANT, /* a typed value that is passed to the kernel */
    RILLE_NODE_CAST,
    RILLE_NODE_LOOKUP,
    RILLE_NODE_ALIAS /* its operand's value, with another identity or further dependencies */
};
#undef RILLE_FUNCTION
#undef RILLE_OPERATION

typedef enum {
    RILLE_RULE_SAME,
    RILLE_RULE_PART,
    RILLE_RULE_TEST,
    RILLE_RULE_LOGIC,
    RILLE_RULE_SELECT
} rille_rule;

typedef struct {
    const char *name;
    int arity;
    rille_rule rule;
    bool for_integers, for_reals, for_complex;
    const char *derivative;
} rille_operation;

extern const rille_operation rille_operations[RILLE_OP_COUNT];

#endif
