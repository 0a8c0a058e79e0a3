/* From a graph's nodes to a stage's steps. */
#include "expr/stage.h"
#include <stdlib.h>

typedef rille_ref_pair pair;

typedef struct {
    rille_stage *stage;
    const rille_graph_node *node;
    pair of[3]; /* the operands */
    rille_dtype dtypes[3];
} lowering;

static bool is_complex(rille_dtype dtype) { return rille_dtype_kind(dtype) == RILLE_KIND_COMPLEX; }

static pair sum(rille_stage *s, pair a, int sign, pair b) {
    return (pair){rille_stage_sum(s, a.re, sign * b.re), rille_stage_sum(s, a.im, sign * b.im)};
}

static pair product(rille_stage *s, pair a, pair b) {
    const rille_ref re_re = rille_stage_product(s, a.re, b.re),
                    im_im = rille_stage_product(s, a.im, b.im),
                    re_im = rille_stage_product(s, a.re, b.im),
                    im_re = rille_stage_product(s, a.im, b.re);
    return sum(s, (pair){re_re, re_im}, 1, (pair){-im_im, im_re});
}

static pair reciprocal(rille_stage *s, rille_dtype dtype, pair b) {
    const pair conjugate = {b.re, -b.im};
    const rille_ref scale = rille_stage_reciprocal(s, dtype, product(s, b, conjugate).re, false);
    return product(s, conjugate, (pair){scale});
}

/* A complex divisor whose square might leave the range is first brought near 1. That takes a second
 * reciprocal, which a propagator in double precision is spared. */
static pair quotient(rille_stage *s, rille_dtype dtype, pair a, pair b) {
    const bool is_steep = !rille_size_has_square(b.size);
    if (b.im == 0) return product(s, a, (pair){rille_stage_reciprocal(s, dtype, b.re, is_steep)});
    if (dtype == RILLE_FLOAT64 && !is_steep) return product(s, a, reciprocal(s, dtype, b));
    const rille_ref re = rille_stage_abs(s, b.re), im = rille_stage_abs(s, b.im);
    const pair scale = {rille_stage_reciprocal(s, dtype, rille_stage_sum(s, re, im), is_steep)};
    const pair near_one = reciprocal(s, dtype, product(s, b, scale));
    return product(s, product(s, a, scale), near_one);
}

static rille_ref unary(rille_stage *s, int kind, rille_dtype to, rille_dtype from, rille_ref a) {
    return rille_stage_step(s, (rille_step){kind, to, 1}, &a, &from);
}

static rille_ref convert_part(rille_stage *s, rille_dtype to, rille_dtype from, rille_ref a) {
    if (to == from || a == 0) return a;
    return (a < 0 ? -1 : 1) * unary(s, RILLE_NODE_CAST, to, from, abs(a));
}

static pair convert(rille_stage *s, rille_dtype to, rille_dtype from, pair a) {
    to = rille_dtype_part(to), from = rille_dtype_part(from);
    const rille_ref re = convert_part(s, to, from, a.re);
    return (pair){re, convert_part(s, to, from, a.im)};
}

static rille_ref select_part(const lowering *self, rille_ref a, rille_ref b) {
    const rille_dtype dtype = rille_dtype_part(self->node->dtype);
    const int sign = (a ? a : b) < 0 ? -1 : 1;
    if (a == b) return a;
    return sign * rille_stage_step(self->stage, (rille_step){RILLE_OP_where, dtype, 3},
                                   (rille_ref[]){self->of[0].re, sign * a, sign * b},
                                   (rille_dtype[]){RILLE_BOOL, dtype, dtype});
}

/* 1 for an even function of a real, -1 for an odd one, else 0. */
static int parity_of(int kind) {
    switch (kind) {
    case RILLE_OP_abs:
    case RILLE_OP_cos:
    case RILLE_OP_cosh:
    case RILLE_OP_isnan:
    case RILLE_OP_isinf:
    case RILLE_OP_isfinite: return 1;
    case RILLE_OP_sin:
    case RILLE_OP_tan:
    case RILLE_OP_sinh:
    case RILLE_OP_tanh:
    case RILLE_OP_arcsin:
    case RILLE_OP_arctan:
    case RILLE_OP_arcsinh:
    case RILLE_OP_arctanh:
    case RILLE_OP_erf:
    case RILLE_OP_sign: return -1;
    default: return 0;
    }
}

static pair real_function(const lowering *self) {
    const int parity = parity_of(self->node->kind);
    const rille_ref first = self->of[0].re,
                    operands[] = {parity ? abs(first) : first, self->of[1].re, self->of[2].re};
    const rille_step step = {self->node->kind, self->node->dtype, self->node->arity};
    return (pair){(parity < 0 && first < 0 ? -1 : 1) *
                  rille_stage_step(self->stage, step, operands, self->dtypes)};
}

static rille_ref pack(rille_stage *s, rille_dtype dtype, pair a) {
    const rille_ref re = unary(s, RILLE_NODE_CAST, dtype, rille_dtype_part(dtype), a.re),
                    im = unary(s, RILLE_NODE_CAST, dtype, rille_dtype_part(dtype), a.im);
    return rille_stage_step(s, (rille_step){RILLE_OP_complex, dtype, 2}, (rille_ref[]){re, im},
                            (rille_dtype[]){dtype, dtype});
}

static pair unpack(rille_stage *s, rille_dtype dtype, rille_ref z) {
    if (!is_complex(dtype)) return (pair){z};
    const rille_ref re = unary(s, RILLE_OP_real, rille_dtype_part(dtype), dtype, z);
    return (pair){re, unary(s, RILLE_OP_imag, rille_dtype_part(dtype), dtype, z)};
}

/* Each of these functions takes conjugates to the conjugate, so one step serves both. */
static pair complex_function(const lowering *self) {
    const rille_graph_node *node = self->node;
    const int sign = (self->of[0].im ? self->of[0].im : self->of[1].im) < 0 ? -1 : 1;
    rille_ref operands[3] = {0};
    for (int k = 0; k < node->arity; k++)
        operands[k] =
            pack(self->stage, self->dtypes[k], (pair){self->of[k].re, sign * self->of[k].im});
    const pair value =
        unpack(self->stage, node->dtype,
               rille_stage_step(self->stage, (rille_step){node->kind, node->dtype, node->arity},
                                operands, self->dtypes));
    return (pair){node->kind == RILLE_OP_angle ? sign * value.re : value.re, sign * value.im};
}

/* Of a node whose result is real or complex. */
static pair arithmetic(const lowering *self) {
    rille_stage *s = self->stage;
    const pair a = self->of[0], b = self->of[1], c = self->of[2];
    switch (self->node->kind) {
    case RILLE_OP_add: return sum(s, a, 1, b);
    case RILLE_OP_subtract: return sum(s, a, -1, b);
    case RILLE_OP_negative: return (pair){-a.re, -a.im};
    case RILLE_OP_multiply: return product(s, a, b);
    case RILLE_OP_square: return product(s, a, a);
    case RILLE_OP_divide: return quotient(s, rille_dtype_part(self->node->dtype), a, b);
    case RILLE_OP_real: return (pair){a.re};
    case RILLE_OP_imag: return (pair){a.im};
    case RILLE_OP_conj: return (pair){a.re, -a.im};
    case RILLE_OP_complex: return (pair){a.re, b.re};
    case RILLE_NODE_CAST: return convert(s, self->node->dtype, self->dtypes[0], a);
    case RILLE_OP_where: {
        const rille_ref re = select_part(self, b.re, c.re);
        return (pair){re, select_part(self, b.im, c.im)};
    }
    default: return is_complex(self->dtypes[0]) ? complex_function(self) : real_function(self);
    }
}

static pair constant(rille_stage *s, const rille_graph_node *node) {
    if (!is_complex(node->dtype)) return (pair){rille_stage_constant(s, node->dtype, node->value)};
    const rille_dtype part = rille_dtype_part(node->dtype);
    const rille_ref re = rille_stage_constant(s, part, rille_scalar_real(node->value.re));
    return (pair){re, rille_stage_constant(s, part, rille_scalar_real(node->value.im))};
}

static pair lower_node(rille_stage *s, const rille_graph *graph, const pair *known,
                       const rille_graph_node *node) {
    lowering self = {s, node};
    for (int k = 0; k < node->arity; k++)
        self.of[k] = known[node->operands[k]],
        self.dtypes[k] = graph->nodes[node->operands[k]].dtype;
    switch (node->kind) {
    case RILLE_NODE_NUMBER:
    case RILLE_NODE_CONSTANT: return constant(s, node);
    case RILLE_NODE_ALIAS: return self.of[0];
    case RILLE_NODE_LOOKUP:
        return unpack(
            s, node->dtype,
            rille_stage_look_up(s, graph->arrays[node->array], node->array, self.of[0].re));
    case RILLE_NODE_ARRAY:
    case RILLE_NODE_OFFSETS:
        s->status = RILLE_INVALID(s->err, "the function computes with an array of its own; pass "
                                          "that as a parameter, or look values up in it");
        return (pair){0};
    default:
        if (rille_dtype_kind(node->dtype) >= RILLE_KIND_REAL) return arithmetic(&self);
        return is_complex(self.dtypes[0]) ? complex_function(&self) : real_function(&self);
    }
}

pair rille_stage_lower(rille_stage *stage, const rille_graph *graph, pair *known, rille_node node) {
    bool is_needed[RILLE_EXTENDED_NODES] = {false};
    is_needed[node] = true;
    for (rille_node n = node; n >= 0; n--) {
        const rille_graph_node *own = &graph->nodes[n];
        for (int k = 0; is_needed[n] && !known[n].is_known && own->kind != RILLE_NODE_CONSTANT &&
                        k < own->arity;
             k++)
            is_needed[own->operands[k]] = true;
    }
    for (rille_node n = 0; n <= node && stage->status == RILLE_OK; n++) {
        if (!is_needed[n] || known[n].is_known) continue;
        const rille_graph_node *own = &graph->nodes[n];
        const rille_size sizes[] = {known[own->operands[0]].size, known[own->operands[1]].size,
                                    known[own->operands[2]].size};
        known[n] = lower_node(stage, graph, known, own);
        known[n].size = rille_size_of(own, sizes);
        known[n].is_known = true;
    }
    return convert(stage, stage->real, graph->nodes[node].dtype, known[node]);
}

void rille_stage_bind(rille_stage *stage, const rille_graph *graph, int count,
                      const rille_node *nodes, pair *known) {
    for (int k = 0; k < count; k++) {
        known[nodes[k]] = (pair){rille_stage_parameter(stage), 0, true};
        if (is_complex(graph->nodes[nodes[k]].dtype))
            known[nodes[k]].im = rille_stage_parameter(stage);
    }
}
