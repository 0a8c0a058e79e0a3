/* Visibilities, their files, and sites. */
#include "radio.h"
#include "contract.h"
#include "radio/groups.h"
#include "radio/settings.h"
#include <math.h>
#include <stdlib.h>

#define OBSERVATION "rille.observation"
#define AVERAGE "rille.average"

static const struct {
    const char *name;
    size_t offset;
} fields[] = {
#define FIELD(name)                                                                                \
    { #name, offsetof(rille_visibilities, name) }
    FIELD(data),     FIELD(weight),   FIELD(flag),     FIELD(uvw), FIELD(time),
    FIELD(antenna1), FIELD(antenna2), FIELD(frequency)
#undef FIELD
};
enum { FIELD_COUNT = sizeof fields / sizeof fields[0] };

static rille_array **field_of(rille_visibilities *vis, int k) {
    return (rille_array **)((char *)vis + fields[k].offset);
}

static int check_product(lua_State *L, int index) {
    const char *name = check_string(L, index, "a product");
    const int code = rille_product_find(name);
    if (code == 0)
        fail(L, "unknown product '%.20s' (choose from I, Q, U, V, RR, LL, RL, LR, XX, YY, XY, YX)",
             name);
    return code;
}

rille_visibilities check_visibilities(lua_State *L, int index) {
    rille_visibilities vis = {0};
    luaL_checktype(L, index, LUA_TTABLE);
    if (lua_getfield(L, index, "products") != LUA_TTABLE)
        fail_type(L, -1, "products", "a list of names");
    if (lua_rawlen(L, -1) > RILLE_RADIO_MAX_PRODUCTS)
        fail(L, "there are at most %d products", RILLE_RADIO_MAX_PRODUCTS);
    for (int k = 0; k < (int)lua_rawlen(L, -1); k++) {
        lua_rawgeti(L, -1, k + 1);
        vis.products[k] = check_product(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    for (int k = 0; k < FIELD_COUNT; k++) {
        if (lua_getfield(L, index, fields[k].name) != LUA_TNIL &&
            !(*field_of(&vis, k) = to_array(L, -1)))
            fail_type(L, -1, fields[k].name, "an array");
        lua_pop(L, 1);
    }
    return vis;
}

rille_sample_opts check_sample_opts(lua_State *L, int index) {
    rille_sample_opts opts = rille_sample_defaults();
    if (lua_getfield(L, index, "product") != LUA_TNIL) opts.product = check_product(L, -1);
    lua_getfield(L, index, "autocorrelations");
    opts.autocorrelations = lua_toboolean(L, -1);
    lua_pop(L, 2);
    return opts;
}

BINDING(check_visibilities) {
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_visibilities_check, &vis);
    return 0;
}

/* (visibilities, options) gives the name of the product that they come to, and its FITS code. */
BINDING(product) {
    const rille_sample_opts opts = check_sample_opts(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    int product;
    CALL(L, rille_visibilities_product, &vis, opts.product, &product);
    lua_pushstring(L, rille_product_name(product));
    lua_pushinteger(L, product);
    return 2;
}

/* (distinct times, exposure) */
BINDING(find_scans) {
    lua_settop(L, 2);
    rille_array **starts = push_array(L);
    const double exposure = check_number(L, 2, "the exposure");
    CALL(L, rille_find_scans, check_array(L, 1), exposure, starts);
    return 1;
}

/* (frequencies, any widths) */
BINDING(find_windows) {
    lua_settop(L, 2);
    rille_array **starts = push_array(L);
    const rille_array *width = lua_isnil(L, 2) ? NULL : check_array(L, 2);
    CALL(L, rille_find_windows, check_array(L, 1), width, starts);
    return 1;
}

/* (visibilities, the number of distinct times) gives the step of each from 0, or nothing. */
BINDING(join_times) {
    lua_settop(L, 2);
    rille_array **step_of = push_array(L);
    const int64_t count = check_integer(L, 2, "the count");
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_visibilities_check, &vis);
    CALL(L, rille_join_times, &vis, count, step_of);
    return *step_of != NULL;
}

STRUCT_TYPE(AVERAGE, rille_labelled_visibilities_clear)

/* (visibilities, options) gives a table of the new arrays. */
BINDING(average) {
    lua_settop(L, 2);
    rille_labelled_visibilities *mean = push_object(L, AVERAGE, sizeof *mean);
    lua_toclose(L, -1);
    const rille_options *options = push_options(L, 2, &rille_radio_module)->options;
    const rille_labelled_visibilities given = {
        check_visibilities(L, 1), get_array(L, 1, "exposure"), get_array(L, 1, "scan"),
        get_array(L, 1, "channel_width"), get_array(L, 1, "window")};
    CALL(L, rille_visibilities_average, &given, options, mean);
    lua_newtable(L);
    for (int k = 0; k < FIELD_COUNT; k++) give_array(L, fields[k].name, field_of(&mean->vis, k));
    give_array(L, "exposure", &mean->exposure);
    give_array(L, "scan", &mean->scan);
    give_array(L, "channel_width", &mean->channel_width);
    give_array(L, "window", &mean->window);
    return 1;
}

/* (visibilities, options) gives values and weights. */
BINDING(samples) {
    rille_array **values = push_array(L), **weights = push_array(L);
    const rille_sample_opts opts = check_sample_opts(L, 2);
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_visibilities_samples, &vis, &opts, values, weights);
    return 2;
}

STRUCT_TYPE(OBSERVATION, rille_observation_clear)

static void push_antennas(lua_State *L, const rille_antenna_list *antennas) {
    lua_newtable(L);
    for (int64_t k = 0; k < antennas->count; k++) {
        const rille_antenna *antenna = &antennas->items[k];
        lua_newtable(L);
        set_string(L, "name", antenna->name);
        set_integer(L, "number", antenna->number);
        if (antenna->position[0] == antenna->position[0])
            set_numbers(L, "position", antenna->position, 3);
        if (!isnan(antenna->feed_angles[0] + antenna->feed_angles[1]))
            set_numbers(L, "feed_angles", antenna->feed_angles, 2);
        if (antenna->mount) set_integer(L, "mount", antenna->mount);
        if (antenna->diameter > 0) set_number(L, "diameter", antenna->diameter);
        if (*antenna->feeds) set_string(L, "feeds", antenna->feeds);
        lua_rawseti(L, -2, k + 1);
    }
}

static void push_observation(lua_State *L, rille_observation *observation) {
    lua_newtable(L);
    for (int k = 0; k < FIELD_COUNT; k++)
        give_array(L, fields[k].name, field_of(&observation->vis, k));
    give_array(L, "channel_width", &observation->channel_width);
    give_array(L, "exposure", &observation->exposure);
    lua_newtable(L);
    for (int k = 0; k < RILLE_RADIO_MAX_PRODUCTS && observation->vis.products[k]; k++) {
        lua_pushstring(L, rille_product_name(observation->vis.products[k]));
        lua_rawseti(L, -2, k + 1);
    }
    lua_setfield(L, -2, "products");
    push_antennas(L, &observation->antennas);
    lua_setfield(L, -2, "antennas");
    if (observation->origin[0] == observation->origin[0])
        set_numbers(L, "origin", observation->origin, 3);
    set_string(L, "object", observation->object);
    set_string(L, "telescope", observation->telescope);
    set_string(L, "unit", observation->unit);
    if (*observation->spectral_frame) set_string(L, "spectral_frame", observation->spectral_frame);
    set_number(L, "rest_frequency", observation->rest_frequency);
    set_number(L, "time_offset", observation->time_offset);
    lua_newtable(L);
    set_boolean(L, "moving", observation->is_moving);
    set_number(L, "ra", observation->ra);
    set_number(L, "dec", observation->dec);
    set_string(L, "frame", observation->frame);
    set_number(L, "equinox", observation->equinox);
    lua_setfield(L, -2, "centre");
}

/* (path, device, first channel, last channel, source, setup) gives the fields of the visibilities,
 * with antennas counted from 0, and the tables that were not applied. */
BINDING(read_uvfits) {
    lua_settop(L, 6);
    rille_observation *observation = push_object(L, OBSERVATION, sizeof *observation);
    const int64_t first = check_integer(L, 3, "a channel"), last = check_integer(L, 4, "a channel");
    if (first == 0 || last == 0) fail(L, "channels count from 1");
    const rille_uvfits_opts opts = {first - (first > 0), last - (last > 0),
                                    lua_isnil(L, 5) ? NULL : check_string(L, 5, "source"),
                                    lua_isnil(L, 6) ? 0 : check_small(L, 6, "setup")};
    CALL(L, rille_uvfits_read, check_loaded_path(L, 1), &opts, check_context(L, 2), observation);
    push_observation(L, observation);
    lua_pushstring(L, observation->unapplied);
    return 2;
}

/* Pushes the owner of their memory. */
static rille_antenna_list check_antennas(lua_State *L, int table) {
    lua_getfield(L, table, "antennas");
    const int list = lua_gettop(L);
    rille_antenna_list antennas = {.count = luaL_len(L, list)};
    antennas.items = lua_newuserdatauv(L, antennas.count * sizeof *antennas.items, 0);
    for (int64_t k = 0; k < antennas.count; k++) {
        rille_antenna *antenna = &antennas.items[k];
        lua_geti(L, list, k + 1);
        *antenna = (rille_antenna){.number = (int)get_integer(L, -1, "number", 0),
                                   .position = {NAN, NAN, NAN},
                                   .feed_angles = {NAN, NAN},
                                   .mount = (int)get_integer(L, -1, "mount", 0),
                                   .diameter = get_number(L, -1, "diameter", 0)};
        get_text(L, -1, "feeds", antenna->feeds, sizeof antenna->feeds);
        get_numbers(L, -1, "feed_angles", antenna->feed_angles, 2);
        get_text(L, -1, "name", antenna->name, sizeof antenna->name);
        get_numbers(L, -1, "position", antenna->position, 3);
        lua_pop(L, 1);
    }
    return antennas;
}

/* (path, the fields of the visibilities and of their centre, with antennas counted from 0) */
BINDING(write_uvfits) {
    const char *path = check_path(L, 1);
    rille_observation observation = {.antennas = check_antennas(L, 2),
                                     .ra = get_number(L, 2, "ra", NAN),
                                     .dec = get_number(L, 2, "dec", NAN),
                                     .equinox = get_number(L, 2, "equinox", 2000),
                                     .rest_frequency = get_number(L, 2, "rest_frequency", 0)};
    get_text(L, 2, "unit", observation.unit, sizeof observation.unit);
    get_text(L, 2, "spectral_frame", observation.spectral_frame, sizeof observation.spectral_frame);
    get_numbers(L, 2, "origin", observation.origin, 3);
    get_text(L, 2, "frame", observation.frame, sizeof observation.frame);
    get_text(L, 2, "object", observation.object, sizeof observation.object);
    get_text(L, 2, "telescope", observation.telescope, sizeof observation.telescope);
    observation.vis = check_visibilities(L, 2);
    observation.channel_width = get_array(L, 2, "channel_width");
    observation.exposure = get_array(L, 2, "exposure");
    CALL(L, rille_uvfits_write, path, &observation);
    return 0;
}

/* Gives nothing if a save would lose nothing but the old samples. */
BINDING(uvfits_surplus) {
    char surplus[128];
    rille_uvfits_surplus(check_path(L, 1), surplus, sizeof surplus);
    lua_pushstring(L, *surplus ? surplus : NULL);
    return 1;
}

/* (time scale, time) */
BINDING(time_offset) {
    double offset;
    CALL(L, rille_time_offset, check_string(L, 1, "the time scale"), check_number(L, 2, "the time"),
         &offset);
    lua_pushnumber(L, offset);
    return 1;
}

BINDING(read_antennas) {
    lua_settop(L, 1);
    rille_observation *owner = push_object(L, OBSERVATION, sizeof *owner);
    CALL(L, rille_antennas_read, check_loaded_path(L, 1), &owner->antennas);
    push_antennas(L, &owner->antennas);
    return 1;
}

BINDING(read_gains) {
    lua_settop(L, 1);
    rille_array **box = push_array(L);
    CALL(L, rille_gains_read_text, check_loaded_path(L, 1), box);
    return 1;
}

static rille_site check_site(lua_State *L) {
    return (rille_site){check_number(L, 1, "latitude"), check_number(L, 2, "longitude")};
}

BINDING(site_origin) {
    double origin[3];
    rille_site_origin(check_site(L), origin);
    push_numbers(L, origin, 3);
    return 1;
}

/* (latitude, longitude, time) gives {ra, dec, the position angle of north}. */
BINDING(zenith) {
    double result[3];
    CALL(L, rille_site_zenith, check_site(L), check_number(L, 3, "the time"), &result[0],
         &result[1], &result[2]);
    push_numbers(L, result, 3);
    return 1;
}

/* (latitude, longitude, time, ra, dec) gives the nine elements of the rotation. */
BINDING(uvw_axes) {
    union {
        double matrix[3][3], elements[9];
    } axes;
    CALL(L, rille_site_uvw_axes, check_site(L), check_number(L, 3, "the time"),
         check_number(L, 4, "ra"), check_number(L, 5, "dec"), axes.matrix);
    push_numbers(L, axes.elements, 9);
    return 1;
}
