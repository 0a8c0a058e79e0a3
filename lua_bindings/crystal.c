/* Single crystals, polycrystals and texture files. */
#include "spectral.h"

#define RESULT "rille.taylor_result"

static int release_result(lua_State *L) {
    rille_taylor_result_clear(luaL_checkudata(L, 1, RESULT));
    return 0;
}

static rille_material check_material(lua_State *L, int table) {
    lua_getfield(L, table, "lattice");
    const bool is_bcc = check_choice(L, -1, "lattice", (const char *[]){"fcc", "bcc", NULL});
    lua_pop(L, 1);
    return (rille_material){is_bcc,
                            get_number(L, table, "m", 0),
                            get_number(L, table, "gdot0", 0),
                            get_number(L, table, "s0", 0),
                            get_number(L, table, "h0", 0),
                            get_number(L, table, "s_s", 0),
                            get_number(L, table, "a", 0)};
}

static int core_check_material(lua_State *L) {
    const rille_material material = check_material(L, 1);
    rille_error err;
    check(L, rille_material_check(&material, &err), &err);
    return 0;
}

/* (material, quaternions, directions) gives the nine values. */
static int core_respond(lua_State *L) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_material material = check_material(L, 1);
    rille_error err;
    check(L, rille_crystal_respond(&material, check_array(L, 2), check_array(L, 3), box, &err),
          &err);
    return 1;
}

/* (texture, material, settings, dtype, series or nil) gives a table of the results. */
static int core_taylor(lua_State *L) {
    lua_settop(L, 5);
    rille_taylor_result *result = push_object(L, RESULT, sizeof *result);
    lua_toclose(L, -1);
    rille_taylor_opts opts = {check_material(L, 2), check_dtype(L, 4),
                              .database_gdot0 = get_number(L, 3, "database_gdot0", 0),
                              .lookup = check_lookup_opts(L, 3),
                              .accuracy = get_number(L, 3, "accuracy", 0)};
    opts.reference = get_array(L, 3, "reference");
    opts.gradients = get_array(L, 3, "gradients");
    opts.durations = get_array(L, 3, "durations");
    opts.database = lua_isnil(L, 5) ? NULL : check_series(L, 5);
    const rille_grains grains = {get_array(L, 1, "quaternions"), get_array(L, 1, "weights"),
                                 get_array(L, 1, "resistance")};
    if (!grains.orientations || !grains.weights) fail(L, "the texture lacks its arrays");
    rille_error err;
    check(L, rille_taylor_run(&grains, &opts, result, &err), &err);
    push_lookup_report(L, result->lookup);
    set_string(L, "reason", rille_stop_name(result->reason));
    set_number(L, "stress_error", result->error);
    set_number(L, "free_error", result->free_error);
    set_number(L, "mean_error", result->mean_error);
    set_number(L, "flow_error", result->flow_error);
    set_number(L, "texture_error", result->texture_error);
    set_integer(L, "worst_step", result->worst_step + 1);
    give_array(L, "reference", &result->reference);
    give_array(L, "quaternions", &result->orientations);
    give_array(L, "resistance", &result->resistance);
    give_array(L, "failed", &result->failed);
    give_array(L, "history", &result->history);
    return 1;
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
    set_guarded(L, (luaL_Reg[]){{"check_material", core_check_material},
                                {"respond", core_respond},
                                {"taylor", core_taylor},
                                {"read_texture", core_read_texture},
                                {"write_texture", core_write_texture},
                                {NULL}});
}
