/* Parsing a formula into a graph, by recursive descent with a table of precedences. */
#include "expr/formula.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    rille_graph *graph;
    const char *at; /* the text that is left */
    const rille_named_node *names;
    bool simplify; /* as rille_graph_parse says */
} parser;

static bool take(parser *p, char symbol) {
    while (*p->at == ' ') p->at++;
    if (*p->at != symbol) return false;
    p->at += symbol != '\0';
    return true;
}

static rille_node malformed(parser *p) {
    return RILLE_GRAPH_FAIL(p->graph, "a formula is malformed before '%s'", p->at);
}

static bool is_literal(const parser *p, rille_node node, double value) {
    if (!p->simplify || node == RILLE_NO_NODE) return false;
    return p->graph->nodes[node].literal && p->graph->nodes[node].value.re == value;
}

/* The operand that the whole operation comes down to, or -1. */
static int surviving_operand(const parser *p, int operation, const rille_node *x) {
    switch (operation) {
    case RILLE_OP_add: return is_literal(p, x[0], 0) ? 1 : is_literal(p, x[1], 0) ? 0 : -1;
    case RILLE_OP_subtract: return is_literal(p, x[1], 0) ? 0 : -1;
    case RILLE_OP_multiply:
        if (is_literal(p, x[0], 0) || is_literal(p, x[1], 1)) return 0;
        return is_literal(p, x[1], 0) || is_literal(p, x[0], 1) ? 1 : -1;
    case RILLE_OP_divide:
    case RILLE_OP_negative:
    case RILLE_OP_real:
    case RILLE_OP_imag:
    case RILLE_OP_conj: return is_literal(p, x[0], 0) ? 0 : -1;
    case RILLE_OP_where: return is_literal(p, x[1], 0) && is_literal(p, x[2], 0) ? 1 : -1;
    default: return -1;
    }
}

static rille_node combine(parser *p, int operation, rille_node a, rille_node b, rille_node c) {
    const rille_node operands[3] = {a, b, c};
    const int survivor = surviving_operand(p, operation, operands);
    return survivor >= 0 ? operands[survivor] : rille_graph_apply(p->graph, operation, operands);
}

static rille_node parse_operators(parser *p, int least_precedence);

static rille_node parse_call(parser *p, int operation) {
    if (operation < 0) return malformed(p);
    rille_node x[3] = {RILLE_NO_NODE, RILLE_NO_NODE, RILLE_NO_NODE};
    const int arity = rille_operations[operation].arity;
    for (int k = 0; k < arity; k++) {
        x[k] = parse_operators(p, 0);
        if (!take(p, k + 1 < arity ? ',' : ')')) return malformed(p);
    }
    return combine(p, operation, x[0], x[1], x[2]);
}

static rille_node parse_name(parser *p) {
    char name[32];
    int length = 0;
    if (sscanf(p->at, "%31[a-z0-9_]%n", name, &length) != 1) return malformed(p);
    p->at += length;
    if (take(p, '(')) return parse_call(p, rille_operation_find(name));
    if (strcmp(name, "pi") == 0) return rille_graph_literal(p->graph, RILLE_PI);
    for (const rille_named_node *named = p->names; named->name; named++)
        if (strcmp(named->name, name) == 0) return named->node;
    return malformed(p);
}

/* Numbers are whole, which keeps the locale's decimal mark out of it. */
static rille_node parse_factor(parser *p) {
    if (take(p, '-')) return combine(p, RILLE_OP_negative, parse_factor(p), 0, 0);
    if (take(p, '!')) return combine(p, RILLE_OP_logical_not, parse_factor(p), 0, 0);
    if (take(p, '(')) {
        const rille_node inner = parse_operators(p, 0);
        return take(p, ')') ? inner : malformed(p);
    }
    if (!isdigit((unsigned char)*p->at)) return parse_name(p);
    char *end;
    const long whole = strtol(p->at, &end, 10);
    p->at = end;
    return rille_graph_literal(p->graph, (double)whole);
}

/* Each symbol comes before any that it begins with. */
static const struct {
    char symbol[3];
    int operation, precedence;
} operators[] = {
    {"*", RILLE_OP_multiply, 4}, {"/", RILLE_OP_divide, 4},       {"+", RILLE_OP_add, 3},
    {"-", RILLE_OP_subtract, 3}, {"<=", RILLE_OP_le, 2},          {"<", RILLE_OP_lt, 2},
    {">=", RILLE_OP_ge, 2},      {">", RILLE_OP_gt, 2},           {"==", RILLE_OP_eq, 2},
    {"!=", RILLE_OP_ne, 2},      {"&&", RILLE_OP_logical_and, 1}, {"||", RILLE_OP_logical_or, 0}};

/* The place of the operator that comes next, or -1. */
static int next_operator(parser *p) {
    while (*p->at == ' ') p->at++;
    for (int k = 0; k < RILLE_COUNT_OF(operators); k++) {
        const char *symbol = operators[k].symbol;
        if (p->at[0] == symbol[0] && (!symbol[1] || p->at[1] == symbol[1])) return k;
    }
    return -1;
}

static rille_node parse_operators(parser *p, int least_precedence) {
    rille_node left = parse_factor(p);
    for (int k; (k = next_operator(p)) >= 0 && operators[k].precedence >= least_precedence;) {
        p->at += strlen(operators[k].symbol);
        const rille_node right = parse_operators(p, operators[k].precedence + 1);
        left = combine(p, operators[k].operation, left, right, 0);
    }
    return left;
}

rille_node rille_graph_parse(rille_graph *graph, const char *formula, const rille_named_node *names,
                             bool simplify) {
    parser p = {graph, formula, names, simplify};
    const rille_node result = parse_operators(&p, 0);
    return take(&p, '\0') ? result : malformed(&p);
}

rille_node rille_graph_formula(rille_graph *graph, const char *formula, const rille_term *terms) {
    rille_named_node names[RILLE_GRAPH_MAX_ARRAYS + 1] = {{0}};
    for (int k = 0; k < RILLE_GRAPH_MAX_ARRAYS && terms[k].name; k++) {
        const rille_operand operand = {terms[k].array, rille_scalar_plain(terms[k].number)};
        names[k] = (rille_named_node){terms[k].name, rille_graph_operand(graph, operand)};
    }
    return rille_graph_parse(graph, formula, names, false);
}

rille_status rille_compute(const char *formula, const rille_term *terms, rille_array **out,
                           rille_error *err) {
    RILLE_LOCAL_GRAPH(graph);
    const rille_node result = rille_graph_formula(&graph, formula, terms);
    return rille_graph_evaluate(&graph, 1, &result, out, err);
}
