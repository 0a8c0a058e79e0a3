/* Running scripts of SQL on a store. */
#include "sweep/store.h"
#include "io/file.h"
#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { KEPT_STATEMENTS = 16, STEPS_BETWEEN_LOOKS = 100000 };
enum { NAP = 2, QUERY_PATIENCE = 60000, PATIENCE_WHEN_INTERRUPTED = 300 }; /* in milliseconds */

struct rille_store {
    sqlite3 *connection;
    pthread_mutex_t lock;
    const char *name; /* for messages; it lies just after this structure */
    sqlite3_stmt *statements[KEPT_STATEMENTS];
    int oldest_statement;
    bool is_committing;
    int waited_when_interrupted;
};

static rille_status failure(const rille_store *store, rille_error *err) {
    const int code = sqlite3_errcode(store->connection);
    int cause = sqlite3_system_errno(store->connection);
    if (code == SQLITE_IOERR && !cause) /* as after a commit */
        sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    if (code == SQLITE_NOMEM) return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
    if (code == SQLITE_INTERRUPT) return RILLE_FAIL(err, RILLE_EINTERRUPTED, "interrupted");
    const char *text = code == SQLITE_FULL     ? "the disk is full"
                       : code == SQLITE_NOTADB ? "it is not a store of sweeps"
                       : code == SQLITE_BUSY   ? "another program keeps it locked"
                       : (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause
                           ? strerror(cause)
                           : sqlite3_errmsg(store->connection);
    return RILLE_FAIL(err, RILLE_EIO, "%s: %s", store->name, text);
}

static int wait_for_lock(void *user, int naps) {
    rille_store *store = user;
    if (naps == 0) store->waited_when_interrupted = 0;
    if (rille_interrupt_pending(NULL)) store->waited_when_interrupted += NAP;
    sqlite3_sleep(NAP);
    return store->waited_when_interrupted < PATIENCE_WHEN_INTERRUPTED &&
           (store->is_committing || naps < QUERY_PATIENCE / NAP);
}

/* Only a query stops: finished points are committed after an interrupt too. */
static int should_stop(void *user) {
    const rille_store *store = user;
    return !store->is_committing && rille_interrupt_pending(NULL);
}

/* The SQL function checksum(value, ...), which covers each value's type too. It has 40 bits, so
 * that sum() can add millions of them. Stores hold these, so they must never change. */
static void checksum(sqlite3_context *call, int count, sqlite3_value **values) {
    uint64_t hash = 0;
    for (int k = 0; k < count; k++) {
        const int type = sqlite3_value_type(values[k]);
        const uint64_t seed = hash + type;
        if (type == SQLITE_INTEGER) {
            hash = XXH3_64bits_withSeed(&(int64_t){sqlite3_value_int64(values[k])}, 8, seed);
        } else if (type == SQLITE_FLOAT) {
            hash = XXH3_64bits_withSeed(&(double){sqlite3_value_double(values[k])}, 8, seed);
        } else {
            const void *bytes = sqlite3_value_blob(values[k]);
            hash = XXH3_64bits_withSeed(bytes, bytes ? sqlite3_value_bytes(values[k]) : 0, seed);
        }
    }
    sqlite3_result_int64(call, (int64_t)(hash >> 24));
}

/* SQLite has far less room for a path than the system, and on refusing one gives a stale errno. */
static rille_status check_path_length(const char *path, rille_error *err) {
    const int most = sqlite3_vfs_find(NULL)->mxPathname - (int)strlen("-journal");
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder)) return rille_file_failure(err);
    const size_t length = (*folder ? strlen(folder) + 1 : 0) + strlen(path);
    if (length <= (size_t)most) return RILLE_OK;
    return RILLE_INVALID(
        err, "a store's full path has at most %d bytes, not %zu; use a shorter one", most, length);
}

/* A reader opens for writing too, where it may, so as to undo what a killed writer left. */
static rille_status connect(rille_store *store, const char *path, bool may_create,
                            rille_error *err) {
    char literal[PATH_MAX] = ""; /* since ":memory:" and "file:..." mean something to SQLite */
    if (path) RILLE_TRY(check_path_length(path, err));
    if (path) snprintf(literal, sizeof literal, "%s%s", *path == '/' ? "" : "./", path);
    const int flags = SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(literal, &store->connection, flags | SQLITE_OPEN_NOMUTEX, NULL))
        return failure(store, err);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_busy_handler(store->connection, wait_for_lock, store);
    sqlite3_progress_handler(store->connection, STEPS_BETWEEN_LOOKS, should_stop, store);
    const int refusal = sqlite3_create_function(store->connection, "checksum", -1, SQLITE_UTF8,
                                                NULL, checksum, NULL, NULL);
    return refusal ? failure(store, err) : RILLE_OK;
}

rille_status rille_store_open(const char *path, bool may_create, rille_store **out,
                              rille_error *err) {
    const char *name = path ? path : "the temporary store";
    const size_t name_size = strlen(name) + 1;
    rille_store *store;
    int64_t bytes;
    if (!may_create) RILLE_TRY(rille_error_about(name, rille_file_size(name, &bytes, err), err));
    RILLE_TRY(rille_host_allocate(1, sizeof *store + name_size, &store, err));
    store->name = memcpy(store + 1, name, name_size);
    pthread_mutex_init(&store->lock, NULL);
    const rille_status status = connect(store, path, may_create, err);
    if (status == RILLE_OK) *out = store;
    if (status != RILLE_OK) rille_store_close(store);
    return status;
}

void rille_store_close(rille_store *store) {
    if (!store) return;
    for (int k = 0; k < KEPT_STATEMENTS; k++) sqlite3_finalize(store->statements[k]);
    sqlite3_close(store->connection);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

const char *rille_store_path(const rille_store *store) {
    const char *path = sqlite3_db_filename(store->connection, "main");
    return path ? path : "";
}

/* NULL on failure. */
static sqlite3_stmt *prepare(rille_store *store, rille_packed_value text) {
    for (int k = 0; k < KEPT_STATEMENTS && store->statements[k]; k++) {
        const char *kept = sqlite3_sql(store->statements[k]);
        if (strncmp(kept, text.bytes, text.size) == 0 && (int64_t)strlen(kept) == text.size)
            return store->statements[k];
    }
    sqlite3_stmt *statement = NULL, **place = &store->statements[store->oldest_statement];
    sqlite3_prepare_v2(store->connection, text.bytes, (int)text.size, &statement, NULL);
    if (!statement) return NULL;
    sqlite3_finalize(*place);
    store->oldest_statement = (store->oldest_statement + 1) % KEPT_STATEMENTS;
    return *place = statement;
}

static int bind(sqlite3_stmt *statement, int place, rille_packed_value value) {
    switch (value.kind) {
    case RILLE_PACKED_TRUE: return sqlite3_bind_int(statement, place, 1);
    case RILLE_PACKED_INTEGER: return sqlite3_bind_int64(statement, place, value.integer);
    case RILLE_PACKED_REAL: return sqlite3_bind_double(statement, place, value.real);
    case RILLE_PACKED_TEXT:
        return sqlite3_bind_text64(statement, place, value.bytes, value.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case RILLE_PACKED_BLOB:
        return sqlite3_bind_blob64(statement, place, value.bytes, value.size, SQLITE_STATIC);
    default: return sqlite3_bind_null(statement, place);
    }
}

static rille_packed_value column_of(sqlite3_stmt *statement, int column) {
    rille_packed_value value = {RILLE_PACKED_NULL};
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER) {
        value.kind = RILLE_PACKED_INTEGER;
        value.integer = sqlite3_column_int64(statement, column);
    } else if (type == SQLITE_FLOAT) {
        value.kind = RILLE_PACKED_REAL;
        value.real = sqlite3_column_double(statement, column);
    } else if (type != SQLITE_NULL) {
        value.kind = RILLE_PACKED_BLOB;
        value.bytes = type == SQLITE_TEXT ? (const char *)sqlite3_column_text(statement, column)
                                          : sqlite3_column_blob(statement, column);
        value.size = value.bytes ? sqlite3_column_bytes(statement, column) : 0;
    }
    return value;
}

/* Only the error code tells an empty value from one for which there was no memory. */
static rille_status add_row(rille_store *store, sqlite3_stmt *statement, rille_packet *rows,
                            rille_error *err) {
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const rille_packed_value value = column_of(statement, column);
        if (sqlite3_errcode(store->connection) == SQLITE_NOMEM) return failure(store, err);
        RILLE_TRY(rille_packet_put(rows, value, err));
    }
    return RILLE_OK;
}

static rille_status execute(rille_store *store, sqlite3_stmt *statement, rille_span *script,
                            rille_packet *rows, rille_error *err) {
    for (int place = 1; place <= sqlite3_bind_parameter_count(statement); place++) {
        rille_packed_value value;
        if (!rille_span_take(script, &value)) return RILLE_INVALID(err, "a value is missing");
        if (bind(statement, place, value) != SQLITE_OK) return failure(store, err);
    }
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW)
        if (rows) RILLE_TRY(add_row(store, statement, rows, err));
    return result == SQLITE_DONE ? RILLE_OK : failure(store, err);
}

static rille_status run(rille_store *store, rille_span script, rille_packet *rows,
                        rille_error *err) {
    for (rille_packed_value text; rille_span_take(&script, &text);) {
        if (text.kind != RILLE_PACKED_TEXT) return RILLE_INVALID(err, "a statement is missing");
        sqlite3_stmt *statement = prepare(store, text);
        if (!statement) return failure(store, err);
        const rille_status status = execute(store, statement, &script, rows, err);
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement); /* which point into the script */
        RILLE_TRY(status);
    }
    return RILLE_OK;
}

static rille_status command(rille_store *store, const char *text, rille_error *err) {
    return sqlite3_exec(store->connection, text, NULL, NULL, NULL) ? failure(store, err) : RILLE_OK;
}

static rille_status transact(rille_store *store, rille_span script, rille_packet *rows,
                             rille_error *err) {
    RILLE_TRY(command(store, store->is_committing ? "BEGIN IMMEDIATE" : "BEGIN", err));
    RILLE_TRY(run(store, script, rows, err));
    return command(store, "COMMIT", err);
}

rille_status rille_store_run(rille_store *store, rille_span script, rille_packet *rows,
                             rille_error *err) {
    pthread_mutex_lock(&store->lock);
    store->is_committing = !rows;
    const rille_status status = transact(store, script, rows, err);
    if (!sqlite3_get_autocommit(store->connection)) command(store, "ROLLBACK", &(rille_error){0});
    pthread_mutex_unlock(&store->lock);
    return status;
}
