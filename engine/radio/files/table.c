/* Starting rille-casacore, and exchanging columns with it. */
#include "radio/files/table.h"
#include "core/backend.h"
#include "io/file.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_LOADED = 127 }; /* the exit code of a program whose libraries are missing */

struct rille_table {
    int link;      /* the socket; -1 once the server has gone */
    pid_t process; /* the server's */
    bool for_writing;
};

/* The server's standard input is the socket. What casacore prints means nothing to the user. */
static int spawn(pid_t *process, int link, char **words) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, link, STDIN_FILENO);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO && !failure; stream++)
        failure = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
    if (!failure) failure = posix_spawn(process, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

rille_status rille_table_open(const char *path, bool for_writing, rille_table **out,
                              rille_error *err) {
    RILLE_SCRATCH rille_table *table = NULL;
    char program[PATH_MAX + 32];
    int pair[2];
    snprintf(program, sizeof program, "%s/rille-casacore", rille_library_folder());
    if (access(program, F_OK) != 0)
        return RILLE_FAIL(err, RILLE_EDEVICE,
                          "Measurement Sets need casacore, which this build was made without");
    RILLE_TRY(RILLE_ALLOCATE(1, &table, err));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return rille_file_failure(err);
    char *words[] = {program, RILLE_BUILD, for_writing ? "write" : "read", (char *)path, NULL};
    const int failure = spawn(&table->process, pair[1], words);
    close(pair[1]);
    if (failure) {
        close(pair[0]);
        errno = failure;
        return rille_error_about("casacore could not be started", rille_file_failure(err), err);
    }
    table->link = pair[0];
    table->for_writing = for_writing;
    *out = table;
    table = NULL;
    return RILLE_OK;
}

/* The server sees the socket close, stops its work and clears up. Gives its exit code. */
static int dismiss(rille_table *table) {
    int status = 0;
    if (table->link < 0) return 0;
    shutdown(table->link, SHUT_RDWR);
    close(table->link);
    table->link = -1;
    while (waitpid(table->process, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void rille_table_close(rille_table *table) {
    if (table) dismiss(table);
    free(table);
}

static rille_status lost(rille_table *table, rille_error *err) {
    if (dismiss(table) == NOT_LOADED)
        return RILLE_FAIL(err, RILLE_EDEVICE,
                          "Measurement Sets need casacore, which cannot be loaded; install it, or "
                          "add its folder to LD_LIBRARY_PATH");
    return RILLE_FAIL(err, RILLE_EIO, "casacore crashed or was killed while %s it%s",
                      table->for_writing ? "writing" : "reading",
                      table->for_writing ? "; its columns are all old or all new"
                                         : "; one of its tables may be damaged");
}

/* Waits in short spells, so that an interrupt ends even a server that hangs. Half a message leaves
 * the two ends out of step, so the server is then dismissed. */
static rille_status await(rille_table *table, short events, rille_error *err) {
    struct pollfd link = {table->link, events};
    do {
        const rille_status status = rille_interrupt_check(NULL, err);
        if (status != RILLE_OK) return dismiss(table), status;
    } while (poll(&link, 1, 50) <= 0);
    return RILLE_OK;
}

static rille_status receive(rille_table *table, void *bytes, int64_t size, rille_error *err) {
    for (int64_t done = 0; done < size;) {
        RILLE_TRY(await(table, POLLIN, err));
        const ssize_t moved = recv(table->link, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (moved == 0 || (moved < 0 && errno != EAGAIN)) return lost(table, err);
        if (moved > 0) done += moved;
    }
    return RILLE_OK;
}

/* A server that has failed stops listening. That is no error here: its reply will say why. */
static rille_status transmit(rille_table *table, const void *bytes, int64_t size,
                             rille_error *err) {
    for (int64_t done = 0; done < size;) {
        RILLE_TRY(await(table, POLLOUT, err));
        const ssize_t moved =
            send(table->link, (const char *)bytes + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved < 0 && errno != EAGAIN) break;
        if (moved > 0) done += moved;
    }
    return RILLE_OK;
}

/* Follows the replies to the last one. A damaged table can corrupt the server, so nothing that it
 * says is trusted. */
static rille_status listen_to(rille_table *table, rille_array *target, rille_table_reply *reply,
                              rille_error *err) {
    int64_t filled = 0;
    const int64_t room = target ? rille_array_bytes(target) : 0;
    for (;;) {
        RILLE_TRY(receive(table, reply, sizeof *reply, err));
        reply->text[sizeof reply->text - 1] = '\0';
        if (reply->outcome == RILLE_TABLE_FAILED)
            return dismiss(table), RILLE_FAIL(err, RILLE_EIO, "%s", reply->text);
        if (reply->outcome == RILLE_TABLE_DONE) return filled == room ? RILLE_OK : lost(table, err);
        if (reply->outcome == RILLE_TABLE_PIECE_FOLLOWS) {
            if (!target || reply->bytes < 0 || reply->bytes > room - filled)
                return lost(table, err);
            RILLE_TRY(receive(table, target->data + filled, reply->bytes, err));
            filled += reply->bytes;
        }
        const rille_status status = rille_progress_report(NULL, target ? "reading" : "writing",
                                                          reply->done, reply->total, err);
        if (status != RILLE_OK) return dismiss(table), status;
    }
}

static rille_status send_request(rille_table *table, rille_table_request request,
                                 const rille_array *rows, const rille_array *cells,
                                 rille_error *err) {
    if (table->link < 0) return RILLE_FAIL(err, RILLE_EIO, "it was closed after a failure");
    request.row_count = rows ? rows->size : -1;
    if (cells) request.dtype = cells->dtype, request.shape = cells->shape;
    RILLE_TRY(transmit(table, &request, sizeof request, err));
    if (rows) RILLE_TRY(transmit(table, rows->data, rille_array_bytes(rows), err));
    return cells ? transmit(table, cells->data, rille_array_bytes(cells), err) : RILLE_OK;
}

rille_status rille_table_ask(rille_table *table, rille_table_request request,
                             const rille_array *rows, const rille_array *cells,
                             rille_table_reply *reply, rille_error *err) {
    RILLE_TRY(send_request(table, request, rows, cells, err));
    RILLE_TRY(listen_to(table, NULL, reply, err));
    const bool is_sound =
        (unsigned)reply->dtype < RILLE_DTYPE_COUNT && (unsigned)reply->shape.rank <= RILLE_MAX_RANK;
    return is_sound ? RILLE_OK : lost(table, err);
}

/* The array is made between two requests, so that a lack of memory leaves the server in step. */
rille_status rille_table_read(rille_table *table, rille_table_request request,
                              const rille_array *rows, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *cells = NULL;
    rille_table_reply reply;
    request.action = RILLE_TABLE_DESCRIBE;
    RILLE_TRY(rille_table_ask(table, request, rows, NULL, &reply, err));
    if (reply.shape.rank == 0) return RILLE_OK;
    RILLE_TRY(rille_array_create_host(reply.dtype, reply.shape, &cells, err));
    request.action = RILLE_TABLE_READ;
    RILLE_TRY(send_request(table, request, rows, NULL, err));
    RILLE_TRY(listen_to(table, cells, &reply, err));
    return rille_array_give(&cells, out);
}
