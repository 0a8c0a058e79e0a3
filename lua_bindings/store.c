/* Stores of sweeps. A script is a list of SQL statements, each followed by its values. */
#include "packets.h"
#include "sweep/writer.h"

#define STORE "rille.store"

typedef struct {
    rille_store *store;
    rille_writer *writer; /* while a sweep runs */
} store_box;

static int core_store_stop(lua_State *L) {
    store_box *box = luaL_checkudata(L, 1, STORE);
    rille_writer_stop(box->writer);
    box->writer = NULL;
    return 0;
}

static int release_store(lua_State *L) {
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
static int core_store_open(lua_State *L) {
    lua_settop(L, 2);
    store_box *box = push_object(L, STORE, sizeof *box);
    const char *path = lua_isnil(L, 1) ? NULL : check_path(L, 1);
    rille_error err;
    check(L, rille_store_open(path, lua_toboolean(L, 2), &box->store, &err), &err);
    return 1;
}

/* (store, script) gives the values of all rows in one list. */
static int core_store_query(lua_State *L) {
    const rille_span script = check_packed(L, 2);
    rille_packet *rows = push_packet(L);
    rille_error err;
    check(L, rille_store_run(check_store(L)->store, script, rows, &err), &err);
    push_unpacked(L, rows);
    return 1;
}

/* (store, forgives) gives the sweep and the seed of each mark that the last writer left. */
static int core_store_start(lua_State *L) {
    const bool forgives = lua_toboolean(L, 2);
    rille_packet *marks = push_packet(L);
    store_box *box = check_store(L);
    rille_error err;
    if (!box->writer) check(L, rille_writer_start(box->store, forgives, &box->writer, &err), &err);
    check(L, rille_claim_list(rille_writer_claim(box->writer), marks, &err), &err);
    push_unpacked(L, marks);
    return 1;
}

/* (store, script) gives whether the writer is behind. */
static int core_store_queue(lua_State *L) {
    const rille_span script = check_packed(L, 2);
    bool is_behind = false;
    rille_error err;
    check(L, rille_writer_queue(check_writer(L), script, &is_behind, &err), &err);
    lua_pushboolean(L, is_behind);
    return 1;
}

/* (store, most_seconds) gives whether all is committed. */
static int core_store_flush(lua_State *L) {
    bool is_flushed = false;
    rille_error err;
    check(L, rille_writer_flush(check_writer(L), check_number(L, 2, "a time"), &is_flushed, &err),
          &err);
    lua_pushboolean(L, is_flushed);
    return 1;
}

/* (store, slot, sweep, seed) */
static int core_store_mark(lua_State *L) {
    const rille_mark mark = {check_integer(L, 3, "the sweep"), check_integer(L, 4, "the seed")};
    const rille_claim *claim = rille_writer_claim(check_writer(L));
    rille_error err;
    check(L, rille_claim_mark(claim, check_small(L, 2, "the slot"), mark, &err), &err);
    return 0;
}

static int core_store_clear_marks(lua_State *L) {
    rille_claim_clear(rille_writer_claim(check_writer(L)));
    return 0;
}

void open_store(lua_State *L) {
    define_type(L, STORE, release_store);
    set_guarded(L, (luaL_Reg[]){{"store_open", core_store_open},
                                {"store_query", core_store_query},
                                {"store_start", core_store_start},
                                {"store_stop", core_store_stop},
                                {"store_queue", core_store_queue},
                                {"store_flush", core_store_flush},
                                {"store_mark", core_store_mark},
                                {"store_clear_marks", core_store_clear_marks},
                                {NULL}});
}
