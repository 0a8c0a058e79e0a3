/* Stores of sweeps. A script is a list of SQL statements, each followed by its values. */
#include "packets.h"
#include "sweep/writer.h"

#define STORE "rille.store"

typedef struct {
    rille_store *store;
    rille_writer *writer; /* while a sweep runs */
} store_box;

BINDING(store_stop) {
    store_box *box = luaL_checkudata(L, 1, STORE);
    rille_writer_stop(box->writer);
    box->writer = NULL;
    return 0;
}

OBJECT_TYPE(STORE) {
    store_box *box = luaL_checkudata(L, 1, STORE);
    core_store_stop(L);
    rille_store_close(box->store);
    box->store = NULL;
    return 0;
}

static store_box *check_store(lua_State *L) {
    store_box *box = luaL_checkudata(L, 1, STORE);
    if (!box->store) fail(L, "the store has been closed");
    return box;
}

static rille_writer *check_writer(lua_State *L) {
    rille_writer *writer = check_store(L)->writer;
    if (!writer) fail(L, "the store is not being written");
    return writer;
}

/* (path or nil, may_create) */
BINDING(store_open) {
    lua_settop(L, 2);
    store_box *box = push_object(L, STORE, sizeof *box);
    const char *path = lua_isnil(L, 1) ? NULL : check_path(L, 1);
    CALL(L, rille_store_open, path, lua_toboolean(L, 2), &box->store);
    return 1;
}

/* (store, script) gives the values of all rows in one list. */
BINDING(store_query) {
    const rille_span script = check_packed(L, 2);
    rille_packet *rows = push_packet(L);
    CALL(L, rille_store_run, check_store(L)->store, script, rows);
    push_unpacked(L, rows);
    return 1;
}

/* (store, forgives) gives the sweep and the seed of each mark that the last writer left. */
BINDING(store_start) {
    const bool forgives = lua_toboolean(L, 2);
    rille_packet *marks = push_packet(L);
    store_box *box = check_store(L);
    if (!box->writer) CALL(L, rille_writer_start, box->store, forgives, &box->writer);
    CALL(L, rille_claim_list, rille_writer_claim(box->writer), marks);
    push_unpacked(L, marks);
    return 1;
}

/* (store, script) gives whether the writer is behind. */
BINDING(store_queue) {
    const rille_span script = check_packed(L, 2);
    bool is_behind = false;
    CALL(L, rille_writer_queue, check_writer(L), script, &is_behind);
    lua_pushboolean(L, is_behind);
    return 1;
}

/* (store, most_seconds) gives whether all is committed. */
BINDING(store_flush) {
    bool is_flushed = false;
    CALL(L, rille_writer_flush, check_writer(L), check_number(L, 2, "a time"), &is_flushed);
    lua_pushboolean(L, is_flushed);
    return 1;
}

/* (store, slot, sweep, seed) */
BINDING(store_mark) {
    const rille_mark mark = {check_integer(L, 3, "the sweep"), check_integer(L, 4, "the seed")};
    const rille_claim *claim = rille_writer_claim(check_writer(L));
    CALL(L, rille_claim_mark, claim, check_small(L, 2, "the slot"), mark);
    return 0;
}

BINDING(store_clear_marks) {
    rille_claim_clear(rille_writer_claim(check_writer(L)));
    return 0;
}
