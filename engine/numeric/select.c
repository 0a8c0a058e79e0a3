/* Masks and arrays of positions. A selection becomes two sets of offsets into the array's storage:
 * those that the indices choose, and those of the axes that are taken whole. */
#include "numeric/scatter.h"
#include "numeric/work.h"

typedef struct {
    rille_array *chosen; /* with length 1 along the other axes of the result */
    rille_array *rest;   /* with length 1 along the chosen axes of the result */
    rille_shape shape;   /* of the result */
    int64_t after_count; /* elements in the axes after the chosen ones */
    bool may_repeat;
} offsets;

static void release_offsets(offsets *found) { RILLE_RELEASE(found->chosen, found->rest); }

/* Adds a formula in `i` to the offsets chosen so far. */
static rille_status accumulate(rille_array **chosen, const char *formula, const rille_term *terms,
                               rille_error *err) {
    RILLE_LOCAL_GRAPH(graph);
    rille_node sum =
        rille_graph_cast(&graph, rille_graph_formula(&graph, formula, terms), RILLE_INT64);
    if (*chosen) sum = RILLE_APPLY(&graph, add, rille_graph_array(&graph, *chosen), sum);
    rille_array *next = NULL;
    RILLE_TRY(rille_graph_evaluate(&graph, 1, &sum, &next, err));
    rille_array_replace(chosen, next);
    return RILLE_OK;
}

static rille_status choose_by_mask(const rille_array *array, int axis, const rille_array *mask,
                                   rille_array **chosen, rille_error *err) {
    for (int k = 0; k < mask->shape.rank || k == 0; k++)
        if (mask->shape.rank == 0 || axis + k >= array->shape.rank ||
            mask->shape.length[k] != array->shape.length[axis + k])
            return RILLE_INVALID(err, "a mask of shape %s does not match shape %s from axis %d",
                                 rille_shape_phrase(mask->shape).text,
                                 rille_shape_phrase(array->shape).text, axis + 1);
    RILLE_OWNED rille_array *positions = NULL;
    RILLE_TRY(rille_array_nonzero(mask, &positions, err));
    for (int k = 0; k < mask->shape.rank; k++) {
        const int64_t span = rille_shape_span(mask->shape, k + 1, mask->shape.rank);
        RILLE_TRY(accumulate(chosen, "remainder(floor_divide(i, span), length) * stride",
                             RILLE_TERMS({"i", positions}, {"span", .number = (double)span},
                                         {"length", .number = (double)mask->shape.length[k]},
                                         {"stride", .number = (double)array->stride[axis + k]}),
                             err));
    }
    return RILLE_OK;
}

#define WRONG_POSITION                                                                             \
    "!(i == floor(i) && where(i < 0, i >= -length, i >= base && i < length + base))"

static rille_status choose_by_positions(const rille_array *array, int axis,
                                        const rille_array *index, int base, rille_array **chosen,
                                        rille_error *err) {
    if (rille_dtype_kind(index->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "positions cannot be complex");
    const int64_t length = array->shape.length[axis];
    RILLE_WORK(work, array->context, err);
    /* A narrow type could not hold the offsets. */
    const rille_array *wide = rille_work_as(work, index, rille_dtype_widest(index->dtype));
    const rille_term *terms =
        RILLE_TERMS({"i", wide}, {"base", .number = base}, {"length", .number = (double)length},
                    {"stride", .number = (double)array->stride[axis]});
    if (rille_work_total(work, WRONG_POSITION, terms) > 0) {
        const rille_array *places =
            rille_work_nonzero(work, rille_work_formula(work, WRONG_POSITION, terms));
        const double value =
            rille_work_item(work, rille_work_take(work, rille_work_flat(work, wide), places), 0);
        RILLE_REFUSE(work, "%.15g is not a position on axis %d, which runs from %d to %lld", value,
                     axis + 1, base, (long long)length - 1 + base);
    }
    RILLE_TRY(rille_work_status(work));
    return accumulate(chosen, "where(i < 0, i + length, i - base) * stride", terms, err);
}

/* As in NumPy, the chosen axes stay in their place if they are neighbours, and else come first. */
static rille_status arrange(const rille_array *array, uint32_t axes, offsets *found,
                            rille_error *err) {
    const rille_shape picked = found->chosen->shape;
    const int first = __builtin_ctz(axes), count = __builtin_popcount(axes);
    const int place = axes >> first == (1U << count) - 1 ? first : 0;
    found->shape.rank = array->shape.rank - count + picked.rank;
    if (found->shape.rank > RILLE_MAX_RANK)
        return RILLE_INVALID(err, "an array has at most %d axes", RILLE_MAX_RANK);
    rille_shape chosen = found->shape, rest = found->shape;
    int64_t stride[RILLE_MAX_RANK] = {0};
    for (int k = 0, axis = 0; k < found->shape.rank; k++) {
        const bool is_chosen = k >= place && k < place + picked.rank;
        while (!is_chosen && axes >> axis & 1) axis++;
        chosen.length[k] = is_chosen ? picked.length[k - place] : 1;
        rest.length[k] = is_chosen ? 1 : array->shape.length[axis];
        if (!is_chosen) stride[k] = array->stride[axis++];
        found->shape.length[k] = chosen.length[k] * rest.length[k];
    }
    found->after_count = rille_shape_span(rest, place, rest.rank);
    rille_array *regrouped;
    RILLE_TRY(rille_array_regroup(found->chosen, chosen, &regrouped, err));
    rille_array_replace(&found->chosen, regrouped);
    RILLE_TRY(rille_array_move(&found->chosen, array->context, err));
    return rille_array_offsets(array->context, rest, stride, &found->rest, err);
}

static rille_status resolve(const rille_array *array, const rille_selection *selection,
                            offsets *found, rille_error *err) {
    if (selection->base != 0 && selection->base != 1)
        return RILLE_INVALID(err, "base is 0 or 1, not %d", selection->base);
    uint32_t axes = 0;
    for (int axis = 0; axis < RILLE_MAX_RANK; axis++) {
        const rille_array *index = selection->index[axis];
        if (!index) continue;
        const bool is_mask = index->dtype == RILLE_BOOL;
        RILLE_TRY(rille_shape_check_axis(array->shape, axis, err));
        RILLE_TRY(rille_array_check_device(index, array->context, err));
        if (axes >> axis & 1) return RILLE_INVALID(err, "axis %d is chosen twice", axis + 1);
        RILLE_TRY(is_mask ? choose_by_mask(array, axis, index, &found->chosen, err)
                          : choose_by_positions(array, axis, index, selection->base, &found->chosen,
                                                err));
        found->may_repeat |= !is_mask;
        axes |= ((1U << (is_mask ? index->shape.rank : 1)) - 1) << axis;
    }
    if (!found->chosen) return RILLE_INVALID(err, "the selection has no mask and no positions");
    return arrange(array, axes, found, err);
}

rille_status rille_array_take(const rille_array *array, const rille_selection *selection,
                              rille_array **out, rille_error *err) {
    __attribute__((cleanup(release_offsets))) offsets found = {0};
    RILLE_TRY(resolve(array, selection, &found, err));
    if (array->size == 0)
        return rille_array_create(array->context, array->dtype, found.shape, out, err);
    int64_t lowest, highest;
    rille_array_extent(array, &lowest, &highest);
    rille_array layout = *array;
    layout.data += lowest * rille_dtype_size(array->dtype);
    RILLE_OWNED rille_array *storage = NULL;
    RILLE_TRY(rille_array_regroup(&layout, RILLE_SHAPE(highest - lowest + 1), &storage, err));
    RILLE_LOCAL_GRAPH(graph);
    const rille_node position =
        rille_graph_formula(&graph, "chosen + rest - lowest",
                            RILLE_TERMS({"chosen", found.chosen}, {"rest", found.rest},
                                        {"lowest", .number = (double)lowest}));
    const rille_node value = rille_graph_lookup(&graph, storage, position);
    *out = NULL;
    return rille_graph_evaluate(&graph, 1, &value, out, err);
}

rille_status rille_array_put(rille_array *array, const rille_selection *selection,
                             rille_operand values, rille_error *err) {
    __attribute__((cleanup(release_offsets))) offsets found = {0};
    RILLE_OWNED rille_array *source = NULL, *rest = NULL, *flat = NULL, *order = NULL;
    RILLE_TRY(rille_array_check_writable(array, err));
    RILLE_TRY(resolve(array, selection, &found, err));
    /* Always a copy, since the values may be a view of the target. */
    RILLE_TRY(rille_array_create(array->context, array->dtype,
                                 values.array ? found.shape : (rille_shape){0}, &source, err));
    RILLE_TRY(rille_array_assign(source, values, err));
    RILLE_TRY(rille_array_copy(found.rest, RILLE_INT64, &rest, err));
    if (found.may_repeat) {
        RILLE_TRY(rille_array_regroup(found.chosen, RILLE_SHAPE(found.chosen->size), &flat, err));
        RILLE_TRY(rille_array_argsort(flat, 0, &order, err));
    }
    const rille_scatter job = {.target = array->data,
                               .values = source->data,
                               .one_value = !values.array,
                               .element_size = rille_dtype_size(array->dtype),
                               .chosen = (const int64_t *)found.chosen->data,
                               .rest = (const int64_t *)rest->data,
                               .order = order ? (const int64_t *)order->data : NULL,
                               .chosen_count = found.chosen->size,
                               .after_count = found.after_count,
                               .count = found.chosen->size * rest->size};
    return RILLE_KERNELS(scatter, array->context)->scatter(array->context, &job, err);
}
