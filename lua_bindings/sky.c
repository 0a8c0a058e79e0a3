/* Sky models. In Lua a source is a table, in which a field that is zero may be missing. */
#include "radio.h"
#include <math.h>

#define SKY "rille.sky_file"

static const struct {
    const char *name;
    size_t offset;
} numbers[] = {
#define AT(member) offsetof(rille_component, member)
    {"ra", AT(ra)},
    {"dec", AT(dec)},
    {"flux", AT(flux[0])},
    {"Q", AT(flux[1])},
    {"U", AT(flux[2])},
    {"V", AT(flux[3])},
    {"frequency", AT(reference_frequency)},
    {"major", AT(major)},
    {"minor", AT(minor)},
    {"orientation", AT(orientation)},
    {"polarised_fraction", AT(polarised_fraction)},
    {"polarisation_angle", AT(polarisation_angle)},
    {"rotation_measure", AT(rotation_measure)}
#undef AT
};
enum { NUMBER_COUNT = sizeof numbers / sizeof numbers[0], ALWAYS_GIVEN = 3 };

static double *number_of(rille_component *component, int k) {
    return (double *)((char *)component + numbers[k].offset);
}

static void push_source(lua_State *L, const rille_sky *sky, rille_source *source) {
    rille_component *component = &source->component;
    lua_newtable(L);
    set_string(L, "name", source->name);
    set_string(L, "patch", sky->patches[component->direction].name);
    for (int k = 0; k < NUMBER_COUNT; k++)
        if (k < ALWAYS_GIVEN || *number_of(component, k) != 0)
            set_number(L, numbers[k].name, *number_of(component, k));
    if (component->polynomial) set_boolean(L, "polynomial", true);
    if (component->absolute) set_boolean(L, "absolute", true);
    if (component->term_count > 0)
        set_numbers(L, "spectrum", component->terms, component->term_count);
}

static void push_patch(lua_State *L, const rille_patch *patch) {
    lua_newtable(L);
    set_string(L, "name", patch->name);
    if (isnan(patch->ra + patch->dec)) return;
    set_number(L, "ra", patch->ra);
    set_number(L, "dec", patch->dec);
}

STRUCT_TYPE(SKY, rille_sky_clear)

/* (path) gives the sources and the patches. */
BINDING(read_sky) {
    lua_settop(L, 1);
    rille_sky *sky = push_object(L, SKY, sizeof *sky);
    lua_toclose(L, -1);
    CALL(L, rille_sky_read, check_loaded_path(L, 1), sky);
    lua_newtable(L);
    for (int64_t k = 0; k < sky->source_count; k++) {
        push_source(L, sky, &sky->sources[k]);
        lua_rawseti(L, -2, k + 1);
    }
    lua_newtable(L);
    for (int64_t k = 0; k < sky->patch_count; k++) {
        push_patch(L, &sky->patches[k]);
        lua_rawseti(L, -2, k + 1);
    }
    return 2;
}

/* The source is on top of the stack. */
static rille_component check_component(lua_State *L) {
    rille_component component = {.polynomial = get_boolean(L, -1, "polynomial"),
                                 .absolute = get_boolean(L, -1, "absolute")};
    for (int k = 0; k < NUMBER_COUNT; k++)
        *number_of(&component, k) = get_number(L, -1, numbers[k].name, 0);
    component.term_count =
        get_numbers(L, -1, "spectrum", component.terms, RILLE_SKY_MAX_SPECTRAL_TERMS);
    return component;
}

rille_prediction check_prediction(lua_State *L, int index) {
    index = lua_absindex(L, index);
    lua_getfield(L, index, "direction_of");
    lua_getfield(L, index, "sources");
    const int sources = lua_gettop(L);
    const int64_t count = luaL_len(L, sources);
    rille_component *components = lua_newuserdatauv(L, count * sizeof *components, 0);
    for (int64_t k = 0; k < count; k++) {
        lua_geti(L, sources, k + 1);
        components[k] = check_component(L);
        lua_geti(L, sources - 1, k + 1);
        components[k].direction = check_small(L, -1, "a direction") - 1;
        lua_pop(L, 2);
    }
    return (rille_prediction){components,
                              count,
                              (int32_t)get_integer(L, index, "directions", 0),
                              get_number(L, index, "ra", 0),
                              get_number(L, index, "dec", 0),
                              get_array(L, index, "channel_width")};
}

/* (prediction, visibilities, dtype) */
BINDING(predict_sky) {
    lua_settop(L, 3);
    rille_array **box = push_array(L);
    const rille_prediction prediction = check_prediction(L, 1);
    const rille_visibilities vis = check_visibilities(L, 2);
    CALL(L, rille_sky_predict, &prediction, &vis, check_dtype(L, 3), box);
    lua_pushvalue(L, 4);
    return 1;
}
