/* Materials, and single crystals of them. */
#include "numeric/work.h"

#include "crystal/settings.h"

rille_status rille_material_read(const char *group, const rille_options *options,
                                 rille_crystal_settings *settings, rille_material *material,
                                 rille_error *err) {
    RILLE_TRY(rille_crystal_settings_read(group, options, settings, err));
    *material = (rille_material){settings->lattice == rille_lattice_bcc,
                                 settings->m,
                                 settings->gdot0,
                                 settings->s0,
                                 settings->h0,
                                 settings->s_s,
                                 settings->a};
    if (material->h0 > 0 && material->s0 > material->s_s)
        return RILLE_INVALID(
            err,
            "the material cannot harden, since its s0 of %g is above its s_s of %g; "
            "give a higher s_s, or h0 = 0",
            material->s0, material->s_s);
    return RILLE_OK;
}

rille_status rille_material_describe(const rille_options *options, rille_info *facts,
                                     rille_error *err) {
    rille_crystal_settings settings;
    rille_material material;
    rille_info_start(facts, &rille_crystal_module, "MaterialFacts");
    RILLE_TRY(rille_material_read("CrystalMaterialOptions", options, &settings, &material, err));
    rille_info_set_text(facts, "lattice", material.is_bcc ? "bcc" : "fcc");
    rille_info_set_number(facts, "m", material.m);
    rille_info_set_number(facts, "gdot0", material.gdot0);
    rille_info_set_number(facts, "s0", material.s0);
    rille_info_set_number(facts, "h0", material.h0);
    rille_info_set_number(facts, "s_s", material.s_s);
    rille_info_set_number(facts, "a", material.a);
    return RILLE_OK;
}

rille_slip_law rille_slip_law_of(const rille_material *material) {
    return (rille_slip_law){1 / material->m, material->is_bcc ? -1 : 1};
}

rille_status rille_check_orientations(const rille_array *orientations, rille_error *err) {
    const rille_shape shape = orientations->shape;
    if (rille_dtype_kind(orientations->dtype) == RILLE_KIND_REAL && shape.rank == 2 &&
        shape.length[0] > 0 && shape.length[1] == 4)
        return RILLE_OK;
    return RILLE_INVALID(err, "orientations are real quaternions [grain, 4], not %s of %s",
                         rille_dtype_name(orientations->dtype), rille_shape_phrase(shape).text);
}

rille_status rille_grains_spread(const rille_array *points, int64_t count, rille_dtype dtype,
                                 rille_array **orientations, rille_array **weights,
                                 rille_error *err) {
    RILLE_OWNED rille_array *packed = NULL;
    rille_context *context = points->context;
    const bool is_even = rille_shape_equal(points->shape, RILLE_SHAPE(3));
    if (rille_dtype_kind(dtype) != RILLE_KIND_REAL ||
        !(is_even || rille_shape_equal(points->shape, RILLE_SHAPE(count, 3))))
        return RILLE_INVALID(err, "grains are real, and each comes from a point of three numbers");
    RILLE_TRY(rille_array_prepare(points, context, RILLE_FLOAT64, &packed, err));
    RILLE_TRY(rille_array_create(context, dtype, RILLE_SHAPE(count, 4), orientations, err));
    RILLE_TRY(rille_array_create(context, dtype, RILLE_SHAPE(count), weights, err));
    const rille_spread_job job = {(const double *)packed->data, is_even,
                                  dtype == RILLE_FLOAT64,       count,
                                  (*orientations)->data,        (*weights)->data};
    return RILLE_RUN(crystal, context, err, spread_grain, &job, count);
}

static rille_status respond(const rille_material *material, const rille_array *orientations,
                            const rille_array *directions, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *turns = NULL, *tensors = NULL, *values = NULL;
    rille_context *context = orientations->context;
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
                                   1,
                                   values->data};
    RILLE_TRY(RILLE_RUN(crystal, context, err, respond, &job, count));
    return rille_array_give(&values, out);
}

rille_status rille_crystal_respond(const rille_array *orientations, const rille_array *directions,
                                   const rille_options *options, rille_array **out,
                                   rille_info *info, rille_error *err) {
    rille_crystal_settings settings;
    rille_material material;
    rille_info_start(info, &rille_crystal_module, "ResponseFacts");
    RILLE_TRY(rille_material_read("CrystalMaterialOptions", options, &settings, &material, err));
    RILLE_WORK(work, orientations->context, err);
    const rille_array *values = RILLE_STEP(work, respond, &material, orientations, directions),
                      *slip = rille_work_pick(work, values, 1, RILLE_TOTAL_SLIP);
    const double failures = RILLE_SUM_OF(work, "!isfinite(slip)", {"slip", slip});
    rille_info_set_number(info, "failures", failures);
    info->stop = failures > 0 ? RILLE_STOP_ITERATION_LIMIT : RILLE_STOP_CONVERGED;
    if (failures > 0)
        rille_error_set(&info->advice,
                        "the values of some grains are NaN; check their quaternions");
    return rille_info_end(info, rille_work_give(work, values, out));
}
