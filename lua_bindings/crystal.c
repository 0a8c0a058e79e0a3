/* Single crystals, polycrystals and texture files. */
#include "contract.h"
#include "crystal/settings.h"

#define RESULT "rille.taylor_result"

STRUCT_TYPE(RESULT, rille_taylor_result_clear)

/* Gives all the constants of the material that the options describe. */
BINDING(material) {
    rille_info *facts = push_info(L);
    const rille_options *options = push_options(L, 1, &rille_crystal_module)->options;
    CALL(L, rille_material_describe, options, facts);
    push_fields(L, facts);
    return 1;
}

/* (options, quaternions, directions) gives the nine values and the record. */
BINDING(respond) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 1, &rille_crystal_module)->options;
    CALL(L, rille_crystal_respond, check_array(L, 2), check_array(L, 3), options, box, info);
    lua_pushvalue(L, 4);
    push_record(L, info);
    return 2;
}

/* (options, device) gives a series. */
BINDING(crystal_database) {
    lua_settop(L, 2);
    rille_series **box = push_object(L, "rille.series_handle", sizeof(void *));
    const rille_options *options = push_options(L, 1, &rille_crystal_module)->options;
    CALL(L, rille_crystal_database, check_context(L, 2), options, box);
    lua_pushvalue(L, 3);
    return 1;
}

/* (points, count, dtype) gives quaternions and weights. */
BINDING(spread_grains) {
    lua_settop(L, 3);
    rille_array **orientations = push_array(L), **weights = push_array(L);
    const int64_t count = check_integer(L, 2, "the number of grains");
    const rille_dtype dtype = check_dtype(L, 3);
    CALL(L, rille_grains_spread, check_array(L, 1), count, dtype, orientations, weights);
    return 2;
}

/* (texture, options) gives a table of the results, and the record. */
BINDING(taylor) {
    lua_settop(L, 2);
    rille_taylor_result *result = push_object(L, RESULT, sizeof *result);
    lua_toclose(L, -1);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 2, &rille_crystal_module)->options;
    const rille_grains grains = {get_array(L, 1, "quaternions"), get_array(L, 1, "weights"),
                                 get_array(L, 1, "resistance")};
    if (!grains.orientations || !grains.weights) fail(L, "the texture lacks its arrays");
    CALL(L, rille_taylor_run, &grains, options, result, info);
    lua_newtable(L);
    give_array(L, "reference", &result->reference);
    give_array(L, "quaternions", &result->orientations);
    give_array(L, "resistance", &result->resistance);
    give_array(L, "stress", &result->stress);
    give_array(L, "taylor_factor", &result->taylor_factor);
    push_record(L, info);
    return 2;
}

/* (path, format, options) gives the rows; the counts of blocks, dropped points and surplus rows;
 * and whether the rows end with resistances. */
BINDING(read_texture) {
    static const char *const formats[] = {"vpsc", "ang", "ctf", "euler", "quaternions", NULL};
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const int64_t phase = get_integer(L, 3, "phase", -1);
    const rille_texture_opts opts = {.format = check_choice(L, 2, "format", formats),
                                     .in_degrees = get_boolean(L, 3, "in_degrees"),
                                     .in_radians = get_boolean(L, 3, "in_radians"),
                                     .partial = get_boolean(L, 3, "partial"),
                                     .block = get_integer(L, 3, "block", 0),
                                     .phase = phase > INT32_MAX ? INT32_MAX : (int)phase,
                                     .min_confidence = get_number(L, 3, "min_confidence", 0)};
    rille_texture_facts facts;
    CALL(L, rille_texture_read, check_loaded_path(L, 1), &opts, box, &facts);
    lua_settop(L, 4);
    lua_pushinteger(L, facts.blocks);
    lua_pushinteger(L, facts.dropped);
    lua_pushinteger(L, facts.surplus);
    lua_pushboolean(L, facts.has_resistance);
    return 5;
}

BINDING(write_texture) {
    const char *path = check_path(L, 1);
    CALL(L, rille_texture_write, path, check_array(L, 2));
    return 0;
}
