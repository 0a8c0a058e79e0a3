#include "expr/program.h"

int64_t rille_broadcast_stride(const rille_array *array, rille_shape shape, int axis) {
    const int own = axis - (shape.rank - array->shape.rank);
    return own >= 0 && array->shape.length[own] != 1 ? array->stride[own] : 0;
}

static void append_axis(rille_layout *layout, const rille_array *const *operands, rille_shape shape,
                        int axis) {
    const int64_t length = shape.length[axis];
    int64_t stride[RILLE_GRAPH_MAX_ARRAYS];
    bool runs_on = layout->rank > 0;
    for (int k = 0; k < layout->operand_count; k++) {
        stride[k] = rille_broadcast_stride(operands[k], shape, axis);
        runs_on = runs_on && layout->stride[k][layout->rank - 1] == stride[k] * length;
    }
    if (!runs_on) layout->length[layout->rank++] = 1;
    layout->length[layout->rank - 1] *= length;
    for (int k = 0; k < layout->operand_count; k++) layout->stride[k][layout->rank - 1] = stride[k];
}

void rille_layout_build(rille_layout *layout, rille_shape shape, const int *order,
                        const rille_program *program, rille_array *const *outputs) {
    const rille_array *operands[RILLE_GRAPH_MAX_ARRAYS];
    int count = 0;
    for (int k = 0; k < program->input_count; k++) operands[count++] = program->inputs[k];
    for (int k = 0; outputs && k < program->output_count; k++) operands[count++] = outputs[k];
    layout->operand_count = count;
    layout->count = rille_shape_span(shape, 0, shape.rank);
    layout->rank = 0;
    layout->length[0] = 1;
    for (int k = 0; k < count; k++) {
        layout->data[k] = operands[k]->data;
        layout->stride[k][0] = 1;
    }
    for (int k = 0; k < shape.rank; k++) {
        const int axis = order ? order[k] : k;
        if (shape.length[axis] != 1) append_axis(layout, operands, shape, axis);
    }
    if (layout->rank == 0) layout->rank = 1;
}
