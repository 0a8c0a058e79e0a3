/* Array files. A header travels as a list of {key, value}, each with any `record`. */
#include "bindings.h"

#define CARDS "rille.cards"

STRUCT_TYPE(CARDS, rille_header_clear)

rille_header *push_header(lua_State *L) { return push_object(L, CARDS, sizeof(rille_header)); }

void push_cards(lua_State *L, const rille_header *header) {
    lua_newtable(L);
    for (int64_t k = 0; k < header->count; k++) {
        const rille_card *card = &header->cards[k];
        lua_createtable(L, 2, 0);
        lua_pushstring(L, card->key);
        lua_rawseti(L, -2, 1);
        if (card->text)
            lua_pushstring(L, card->text);
        else
            push_scalar(L, card->value);
        lua_rawseti(L, -2, 2);
        if (card->record) set_string(L, "record", card->record);
        lua_rawseti(L, -2, k + 1);
    }
}

/* (path, device) */
BINDING(read_npy) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, rille_npy_read, check_loaded_path(L, 1), check_context(L, 2), box);
    return 1;
}

BINDING(write_npy) {
    CALL(L, rille_npy_write, check_path(L, 1), check_array(L, 2));
    return 0;
}

/* The key and the value are on top of the stack. */
static void add_card(lua_State *L, rille_header *header) {
    const char *key = check_string(L, -2, "a header's key");
    rille_scalar value = {0};
    const bool is_text = lua_type(L, -1) == LUA_TSTRING;
    if (!is_text && !to_scalar(L, -1, &value))
        fail(L, "header key '%.40s' must hold text, a number or a boolean, not %s", key,
             describe(L, lua_gettop(L)));
    CALL(L, rille_header_add, header, key, is_text ? check_string(L, -1, key) : NULL, value);
}

/* The card is on top of the stack. */
static void add_record(lua_State *L, rille_header *header) {
    enum { RECORD = 80 };
    size_t length = 0;
    const char *record =
        lua_getfield(L, -1, "record") == LUA_TSTRING ? lua_tolstring(L, -1, &length) : "";
    for (size_t at = 0; at < length; at += RECORD)
        CALL(L, rille_header_add_record, header, record + at);
    lua_pop(L, 1);
}

rille_header *check_header(lua_State *L, int index) {
    rille_header *header = push_header(L);
    for (lua_Integer k = 1; lua_geti(L, index, k) == LUA_TTABLE; k++) {
        lua_rawgeti(L, -1, 1);
        lua_rawgeti(L, -2, 2);
        add_card(L, header);
        lua_pop(L, 2);
        add_record(L, header);
        lua_pop(L, 1);
    }
    return header;
}

/* (path, array, cards) */
BINDING(write_fits) {
    lua_settop(L, 3);
    const rille_header *header = check_header(L, 3);
    CALL(L, rille_fits_write, check_path(L, 1), check_array(L, 2), header);
    return 0;
}

/* (path, how many HDUs at most) */
BINDING(read_fits_headers) {
    lua_settop(L, 2);
    rille_header *cards = push_header(L);
    CALL(L, rille_fits_read_headers, check_loaded_path(L, 1), check_small(L, 2, "most"), cards);
    push_cards(L, cards);
    return 1;
}
