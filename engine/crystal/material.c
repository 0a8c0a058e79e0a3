/* Materials, and single crystals of them. */
#include "crystal/kernels.h"
#include "expr/copy.h"

rille_status rille_material_check(const rille_material *material, rille_error *err) {
    const struct {
        const char *name, *range;
        double value;
        bool is_good;
    } rules[] = {
        {"m", "from 0.002 to 1", material->m, material->m >= 0.002 && material->m <= 1},
        {"gdot0", "positive", material->gdot0, material->gdot0 > 0 && material->gdot0 < INFINITY},
        {"s0", "positive", material->s0, material->s0 > 0 && material->s0 < INFINITY},
        {"h0", "0 or more", material->h0, material->h0 >= 0 && material->h0 < INFINITY},
        {"s_s", "positive", material->s_s, material->s_s > 0},
        {"a", "0 or more", material->a, material->a >= 0 && material->a < INFINITY}};
    for (int k = 0; k < RILLE_COUNT_OF(rules); k++)
        if (!rules[k].is_good)
            return RILLE_INVALID(err, "the material's %s must be %s, not %g", rules[k].name,
                                 rules[k].range, rules[k].value);
    if (material->h0 > 0 && material->s0 > material->s_s)
        return RILLE_INVALID(
            err,
            "the material cannot harden, since its s0 of %g is above its s_s of %g; "
            "give a higher s_s, or h0 = 0",
            material->s0, material->s_s);
    return RILLE_OK;
}

rille_slip_law rille_slip_law_of(const rille_material *material) {
    return (rille_slip_law){1 / material->m, material->is_bcc ? -1 : 1};
}

rille_status rille_check_orientations(const rille_array *orientations, rille_error *err) {
    const rille_shape shape = orientations->shape;
    if (rille_dtype_kind(orientations->dtype) == RILLE_REAL && shape.rank == 2 &&
        shape.length[0] > 0 && shape.length[1] == 4)
        return RILLE_OK;
    return RILLE_INVALID(err, "orientations are real quaternions [grain, 4], not %s of %s",
                         rille_dtype_name(orientations->dtype), rille_shape_phrase(shape).text);
}

rille_status rille_crystal_respond(const rille_material *material, const rille_array *orientations,
                                   const rille_array *directions, rille_array **out,
                                   rille_error *err) {
    RILLE_OWNED rille_array *turns = NULL, *tensors = NULL, *values = NULL;
    rille_context *context = orientations->context;
    RILLE_TRY(rille_material_check(material, err));
    RILLE_TRY(rille_check_orientations(orientations, err));
    if (directions->size == 0 ||
        !rille_shape_equal(directions->shape, RILLE_SHAPE(directions->size / 9, 3, 3)))
        return RILLE_INVALID(err, "the directions have shape %s, not [k, 3, 3]",
                             rille_shape_phrase(directions->shape).text);
    /* A copy, since kernels need quaternions aligned, and a view may not have them so. */
    RILLE_TRY(rille_array_copy(orientations, orientations->dtype, &turns, err));
    RILLE_TRY(rille_array_prepare(directions, context, RILLE_FLOAT64, &tensors, err));
    const int64_t count = turns->shape.length[0];
    RILLE_TRY(rille_array_create(context, turns->dtype, RILLE_SHAPE(count, RILLE_CRYSTAL_VALUES),
                                 &values, err));
    const rille_respond_job job = {rille_slip_law_of(material),
                                   turns->dtype == RILLE_FLOAT64,
                                   turns->data,
                                   (const double *)tensors->data,
                                   tensors->size / 9,
                                   values->data};
    RILLE_TRY(RILLE_RUN(crystal, context, err, respond, &job, count));
    return rille_array_give(&values, out);
}
