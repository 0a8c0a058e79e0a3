#include "expr/program.h"
#include "expr/copy.h"
#include <string.h>

typedef struct {
    rille_program *program;
    const rille_graph *graph;
    rille_context *context;
    uint16_t table_slot[RILLE_GRAPH_MAX_ARRAYS];
} builder;

static rille_status reserve_words(rille_program *program, int count, uint16_t *slot,
                                  rille_error *err) {
    if (program->word_count + count > RILLE_GRAPH_MAX_CONSTANTS)
        return RILLE_INVALID(err, "an expression has at most %d numbers; split it in two",
                             RILLE_GRAPH_MAX_CONSTANTS);
    *slot = (uint16_t)program->word_count;
    memset(&program->words[*slot], 0, count * sizeof program->words[0]);
    program->word_count += count;
    return RILLE_OK;
}

static rille_status bind_table(builder *b, int place, rille_error *err) {
    rille_program *program = b->program;
    if (program->tables[place]) return RILLE_OK;
    const rille_array *table = b->graph->arrays[place];
    program->has_tables = true;
    RILLE_TRY(rille_array_prepare(table, b->context, table->dtype, &program->tables[place], err));
    if (!program->fault)
        RILLE_TRY(
            rille_array_zeros(b->context, RILLE_INT32, (rille_shape){0}, &program->fault, err));
    RILLE_TRY(reserve_words(program, RILLE_TABLE_WORDS, &b->table_slot[place], err));
    uint64_t *words = &program->words[b->table_slot[place]];
    words[RILLE_TABLE_DATA] = (uintptr_t)program->tables[place]->data;
    words[RILLE_TABLE_LENGTH] = table->size;
    words[RILLE_TABLE_FAULT] = (uintptr_t)program->fault->data;
    return RILLE_OK;
}

/* The graph outlives its program, so an input is held only if it is a copy from another context. */
static rille_status bind_input(builder *b, rille_array *array, uint16_t *slot, rille_error *err) {
    rille_program *program = b->program;
    *slot = (uint16_t)program->input_count++;
    program->inputs[*slot] = array;
    if (!array->block || array->context == b->context) return RILLE_OK;
    RILLE_TRY(rille_array_to(array, b->context, &program->inputs[*slot], err));
    program->copied_inputs |= 1U << *slot;
    return RILLE_OK;
}

static rille_status bind(builder *b, const rille_graph_node *node, uint16_t *slot,
                         rille_error *err) {
    switch (node->kind) {
    case RILLE_NODE_ARRAY:
    case RILLE_NODE_OFFSETS: return bind_input(b, b->graph->arrays[node->array], slot, err);
    case RILLE_NODE_CONSTANT:
        RILLE_TRY(reserve_words(b->program, node->dtype == RILLE_COMPLEX128 ? 2 : 1, slot, err));
        return rille_scalar_store(node->value, node->dtype, &b->program->words[*slot], err);
    case RILLE_NODE_LOOKUP:
        RILLE_TRY(bind_table(b, node->array, err));
        *slot = b->table_slot[node->array];
        return RILLE_OK;
    default: return RILLE_OK;
    }
}

/* A constant refers to its number only so that its uses can be shared. */
static int live_arity(const rille_graph_node *node) {
    return node->kind == RILLE_NODE_CONSTANT ? 0 : node->arity;
}

static void mark_live(const rille_graph *graph, int count, const rille_node *nodes, bool *live) {
    memset(live, 0, graph->node_count);
    for (int k = 0; k < count; k++) live[nodes[k]] = true;
    for (rille_node n = graph->node_count - 1; n >= 0; n--)
        for (int k = 0; live[n] && k < live_arity(&graph->nodes[n]); k++)
            live[graph->nodes[n].operands[k]] = true;
}

rille_status rille_program_build(rille_program *program, const rille_graph *graph,
                                 rille_context *context, int count, const rille_node *nodes,
                                 rille_error *err) {
    memset(program, 0, offsetof(rille_program, words));
    builder b = {.program = program, .graph = graph, .context = context};
    bool live[RILLE_GRAPH_MAX_NODES];
    uint16_t step_of[RILLE_GRAPH_MAX_NODES];
    mark_live(graph, count, nodes, live);
    for (rille_node n = 0; n < graph->node_count; n++) {
        const rille_graph_node *node = &graph->nodes[n];
        if (!live[n]) continue;
        if (node->kind == RILLE_NODE_ALIAS) {
            step_of[n] = step_of[node->operands[0]];
            continue;
        }
        rille_step step = {.kind = node->kind, .dtype = node->dtype, .arity = live_arity(node)};
        for (int k = 0; k < step.arity; k++) step.operands[k] = step_of[node->operands[k]];
        RILLE_TRY(bind(&b, node, &step.slot, err));
        step_of[n] = (uint16_t)program->step_count;
        program->steps[program->step_count++] = step;
    }
    program->output_count = count;
    for (int k = 0; k < count; k++) program->outputs[k] = step_of[nodes[k]];
    return RILLE_OK;
}

void rille_program_clear(rille_program *program) {
    if (!program->copied_inputs && !program->has_tables) return;
    for (int k = 0; k < RILLE_GRAPH_MAX_ARRAYS; k++) {
        if (program->copied_inputs >> k & 1) rille_array_release(program->inputs[k]);
        rille_array_release(program->tables[k]);
    }
    rille_array_release(program->fault);
}

rille_status rille_program_check(const rille_program *program, rille_error *err) {
    rille_scalar missed = {0};
    if (program->fault) RILLE_TRY(rille_array_item(program->fault, 0, &missed, err));
    if (missed.integer)
        return RILLE_INVALID(err, "a looked-up position is outside its table, or is not whole; "
                                  "limit it with rille.clip and rille.floor");
    return RILLE_OK;
}
