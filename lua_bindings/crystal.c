/* Single crystals, polycrystals and texture files. */
#include "contract.h"
#include "crystal/settings.h"

#define RESULT "rille.taylor_result"

static int release_result(lua_State *L) {
    rille_taylor_result_clear(luaL_checkudata(L, 1, RESULT));
    return 0;
}

/* Gives all the constants of the material that the options describe. */
static int core_material(lua_State *L) {
    rille_info *facts = push_info(L);
    const rille_options *options = push_options(L, 1, &rille_crystal_module)->options;
    rille_error err;
    check(L, rille_material_describe(options, facts, &err), &err);
    push_fields(L, facts);
    return 1;
}

/* (options, quaternions, directions) gives the nine values and the record. */
static int core_respond(lua_State *L) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 1, &rille_crystal_module)->options;
    rille_error err;
    check(L, rille_crystal_respond(check_array(L, 2), check_array(L, 3), options, box, info, &err),
          &err);
    lua_pushvalue(L, 4);
    push_record(L, info);
    return 2;
}

/* (texture, options) gives a table of the results, and the record. */
static int core_taylor(lua_State *L) {
    lua_settop(L, 2);
    rille_taylor_result *result = push_object(L, RESULT, sizeof *result);
    lua_toclose(L, -1);
    rille_info *info = push_info(L);
    const rille_options *options = push_options(L, 2, &rille_crystal_module)->options;
    const rille_grains grains = {get_array(L, 1, "quaternions"), get_array(L, 1, "weights"),
                                 get_array(L, 1, "resistance")};
    if (!grains.orientations || !grains.weights) fail(L, "the texture lacks its arrays");
    rille_error err;
    check(L, rille_taylor_run(&grains, options, result, info, &err), &err);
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
static int core_read_texture(lua_State *L) {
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
    rille_error err;
    check(L, rille_texture_read(check_loaded_path(L, 1), &opts, box, &facts, &err), &err);
    lua_settop(L, 4);
    lua_pushinteger(L, facts.blocks);
    lua_pushinteger(L, facts.dropped);
    lua_pushinteger(L, facts.surplus);
    lua_pushboolean(L, facts.has_resistance);
    return 5;
}

static int core_write_texture(lua_State *L) {
    const char *path = check_path(L, 1);
    rille_error err;
    check(L, rille_texture_write(path, check_array(L, 2), &err), &err);
    return 0;
}

void open_crystal(lua_State *L) {
    define_type(L, RESULT, release_result);
    set_guarded(L, (luaL_Reg[]){{"material", core_material},
                                {"respond", core_respond},
                                {"taylor", core_taylor},
                                {"read_texture", core_read_texture},
                                {"write_texture", core_write_texture},
                                {NULL}});
}
