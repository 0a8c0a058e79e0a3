/* Files of several named things. These travel as a list of {name, value}, where a value is an
 * array, a string or a list of strings. A member that a reader left out has no value, and the field
 * `omission` as in rille_item. */
#include "bindings.h"

#define BUNDLE "rille.bundle"

STRUCT_TYPE(BUNDLE, rille_bundle_clear)

static rille_bundle *push_bundle(lua_State *L) {
    return push_object(L, BUNDLE, sizeof(rille_bundle));
}

static void push_value(lua_State *L, rille_item *item) {
    if (item->array) {
        *push_array(L) = item->array;
        item->array = NULL;
    } else if (item->one_text) {
        lua_pushstring(L, item->texts[0]);
    } else {
        lua_newtable(L);
        for (int64_t k = 0; k < item->text_count; k++) {
            lua_pushstring(L, item->texts[k]);
            lua_rawseti(L, -2, k + 1);
        }
    }
}

/* Moves the items into a Lua list. */
static void push_items(lua_State *L, rille_bundle *bundle) {
    lua_newtable(L);
    for (int64_t k = 0; k < bundle->count; k++) {
        lua_createtable(L, 2, 0);
        lua_pushstring(L, bundle->items[k].name);
        lua_rawseti(L, -2, 1);
        if (bundle->items[k].omission) {
            set_string(L, "omission", bundle->items[k].omission);
        } else {
            push_value(L, &bundle->items[k]);
            lua_rawseti(L, -2, 2);
        }
        lua_rawseti(L, -2, k + 1);
    }
    rille_bundle_clear(bundle);
}

/* The entry, its name and its value are on top of the stack. */
static void add_item(lua_State *L, rille_bundle *bundle) {
    const int value = lua_gettop(L);
    const bool is_list = lua_istable(L, value);
    rille_item *item;
    CALL(L, rille_bundle_add, bundle, check_string(L, value - 1, "a name"), to_array(L, value),
         is_list ? (int64_t)lua_rawlen(L, value) : 1, &item);
    item->one_text = !is_list;
    item->text_width = get_integer(L, value - 2, "width", 0);
    item->as_uint16 = get_boolean(L, value - 2, "as_uint16");
    item->overwrites = get_boolean(L, value - 2, "overwrites");
    item->is_column = get_boolean(L, value - 2, "is_column");
    for (int64_t k = 0; k < item->text_count; k++) {
        if (is_list) lua_rawgeti(L, value, k + 1);
        CALL(L, rille_item_set_text, item, k, check_string(L, -1, "each entry of a list of text"));
        lua_settop(L, value);
    }
}

/* Pushes its owner, which is closed when the binding returns so that no array stays held. */
static rille_bundle *check_bundle(lua_State *L, int index) {
    rille_bundle *bundle = push_bundle(L);
    lua_toclose(L, -1);
    for (lua_Integer k = 1; lua_geti(L, index, k) == LUA_TTABLE; k++) {
        lua_rawgeti(L, -1, 1);
        lua_rawgeti(L, -2, 2);
        add_item(L, bundle);
        lua_pop(L, 3);
    }
    return bundle;
}

/* (path, chosen) */
BINDING(read_npz) {
    lua_settop(L, 2);
    rille_bundle *arrays = push_bundle(L);
    arrays->chosen = check_names(L, 2);
    CALL(L, rille_npz_read, check_loaded_path(L, 1), arrays);
    push_items(L, arrays);
    return 1;
}

BINDING(write_npz) {
    CALL(L, rille_npz_write, check_path(L, 1), check_bundle(L, 2));
    return 0;
}

/* (path, device, hdu or nil, chosen, unchecked) gives an image or a list of columns, and the cards.
 */
BINDING(read_fits) {
    lua_settop(L, 5);
    rille_bundle *columns = push_bundle(L);
    columns->chosen = check_names(L, 4);
    rille_header *header = push_header(L);
    rille_array **image = push_array(L);
    const int hdu = lua_isnil(L, 3) ? RILLE_FITS_FIRST_IMAGE : check_small(L, 3, "hdu") - 1;
    CALL(L, lua_toboolean(L, 5) ? rille_fits_read_unchecked : rille_fits_read,
         check_loaded_path(L, 1), hdu, check_context(L, 2), image, columns, header);
    if (!*image) push_items(L, columns);
    push_cards(L, header);
    return 2;
}

BINDING(write_fits_table) {
    CALL(L, rille_fits_write_table, check_path(L, 1), check_bundle(L, 2), check_header(L, 3));
    return 0;
}

/* (path, inside, chosen datasets, chosen attributes) */
BINDING(read_hdf5) {
    lua_settop(L, 4);
    rille_bundle *datasets = push_bundle(L), *attributes = push_bundle(L);
    datasets->chosen = check_names(L, 3);
    attributes->chosen = check_names(L, 4);
    CALL(L, rille_hdf5_read, check_loaded_path(L, 1), check_string(L, 2, "dataset"), datasets,
         attributes);
    push_items(L, datasets);
    push_items(L, attributes);
    return 2;
}

BINDING(write_hdf5) {
    const bool keep = lua_toboolean(L, 4);
    CALL(L, rille_hdf5_write, check_path(L, 1), check_bundle(L, 2), check_bundle(L, 3), keep);
    return 0;
}

/* (path, datasets, attributes, group, whether to replace it) gives whether it was written. */
BINDING(write_hdf5_group) {
    const bool replaces = lua_toboolean(L, 5);
    bool is_taken = false;
    CALL(L, rille_hdf5_write_group, check_path(L, 1), check_string(L, 4, "the group"),
         check_bundle(L, 2), check_bundle(L, 3), replaces ? NULL : &is_taken);
    lua_pushboolean(L, !is_taken);
    return 1;
}

static int yes_or_no(lua_State *L, int index) {
    return lua_isnil(L, index) ? 0 : lua_toboolean(L, index) ? 1 : -1;
}

/* From (path, separator, decimal mark, heading, ...), each of which may be nil. */
static rille_csv_opts check_csv_opts(lua_State *L) {
    return (rille_csv_opts){*luaL_optstring(L, 2, ""), *luaL_optstring(L, 3, ""), yes_or_no(L, 4)};
}

/* (..., skip, comments, units, whether to drop totals, names of text columns, names of number
 * columns, whether to drop empty rows) gives the columns, whether they had a heading, their units,
 * and the three numbers of rille_csv_notes. */
BINDING(read_csv) {
    lua_settop(L, 11);
    rille_csv_opts opts = check_csv_opts(L);
    opts.skip = check_integer(L, 5, "skip");
    opts.comments = yes_or_no(L, 6);
    opts.units = yes_or_no(L, 7);
    opts.totals = yes_or_no(L, 8);
    opts.text = check_names(L, 9);
    opts.numbers = check_names(L, 10);
    opts.empty_rows = yes_or_no(L, 11);
    rille_csv_notes notes;
    opts.notes = &notes;
    opts.found_units = push_bundle(L);
    rille_bundle *columns = push_bundle(L);
    bool headed;
    CALL(L, rille_csv_read, check_loaded_path(L, 1), &opts, columns, &headed);
    push_items(L, columns);
    lua_pushboolean(L, headed);
    push_items(L, opts.found_units);
    lua_pushinteger(L, notes.first_line);
    lua_pushinteger(L, notes.totals);
    lua_pushinteger(L, notes.totals_line);
    return 6;
}

/* (..., columns) */
BINDING(write_csv) {
    const rille_csv_opts opts = check_csv_opts(L);
    CALL(L, rille_csv_write, check_path(L, 1), check_bundle(L, 5), &opts);
    return 0;
}
