/* A problem that is cut down to some of its rows and channels. */
#include "expr/copy.h"
#include "gains/solver.h"

void rille_gains_subset_clear(rille_gains_subset *subset) { rille_arena_clear(&subset->arena); }

enum { NO_AXIS = -1 };

static rille_status narrow(rille_array **array, int axis, rille_gains_slice slice,
                           rille_error *err) {
    rille_array *view;
    if (axis == NO_AXIS) return RILLE_OK;
    const int64_t count = rille_parts(slice.end - slice.first, slice.step);
    RILLE_TRY(rille_array_slice(*array, axis, slice.first, count, slice.step, &view, err));
    rille_array_replace(array, view);
    return RILLE_OK;
}

/* Replaces a borrowed array, unless it is NULL, by a part of it that the subset holds. */
static rille_status cut(rille_gains_subset *subset, rille_array **array, int row_axis,
                        int channel_axis, rille_error *err) {
    RILLE_OWNED rille_array *view = rille_array_retain(*array);
    RILLE_OWNED rille_array *copy = NULL;
    void *elements;
    if (!view) return RILLE_OK;
    RILLE_TRY(narrow(&view, row_axis, subset->rows, err));
    RILLE_TRY(narrow(&view, channel_axis, subset->channels, err));
    if (subset->is_packed && channel_axis != NO_AXIS)
        RILLE_TRY(rille_array_copy(view, view->dtype, &copy, err));
    *array = copy ? copy : view;
    return rille_arena_hold(&subset->arena, *array, &elements, err);
}

rille_status rille_gains_subset_take(rille_gains_subset *subset, const rille_gains_problem *whole,
                                     rille_error *err) {
    rille_visibilities *vis = &subset->vis;
    rille_array *model = (rille_array *)whole->model, *width = NULL;
    *vis = *whole->vis;
    if (!model) subset->sky = *whole->sky, width = (rille_array *)whole->sky->channel_width;
    const struct {
        rille_array **array;
        int row_axis, channel_axis;
    } parts[] = {{&vis->data, 0, 1},           {&vis->weight, 0, 1},
                 {&vis->flag, 0, 1},           {&model, 1, 2},
                 {&vis->uvw, 0, NO_AXIS},      {&vis->time, 0, NO_AXIS},
                 {&vis->antenna1, 0, NO_AXIS}, {&vis->antenna2, 0, NO_AXIS},
                 {&width, NO_AXIS, 0},         {&vis->frequency, NO_AXIS, 0}};
    for (int k = 0; k < RILLE_COUNT_OF(parts); k++)
        RILLE_TRY(cut(subset, parts[k].array, parts[k].row_axis, parts[k].channel_axis, err));
    subset->sky.channel_width = width;
    subset->problem = (rille_gains_problem){vis, model, &subset->sky};
    return RILLE_OK;
}
