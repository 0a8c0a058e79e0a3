/* The MPI plug-in. Any failure of MPI ends the job, as is its default; a rerun resumes. */
#include "core/portable.h"
#include "core/threads.h"
#include "sweep/team.h"
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI counts in int, so a message goes in pieces. Only the first may be short, and each one's tag
 * is the number that follow. MPI promises tags up to 32767, and keeps one sender's pieces in order.
 */
enum { PIECE = 32 << 20, MOST_PIECES = 32768 };

static int own_rank, rank_count, peers_present;
static MPI_Request *farewells; /* by rank; null until this one has sent its empty message there */

/* MPI's own waits keep a core busy. The naps grow with the wait, up to 2 ms. */
static void nap(double waited) { usleep((useconds_t)fmin(20 + 1e6 * waited / 32, 2000)); }

/* Two ranks may say this to each other at once, and MPI_Send is free to wait for its receiver. */
static void send_farewell(int rank) {
    if (farewells[rank] == MPI_REQUEST_NULL)
        MPI_Isend(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &farewells[rank]);
}

static rille_status send_to(int rank, rille_span message, rille_error *err) {
    if (message.size > (int64_t)PIECE * MOST_PIECES)
        return RILLE_INVALID(err, "a message has at most 1 TiB");
    if (message.size == 0) send_farewell(rank);
    if (farewells[rank] != MPI_REQUEST_NULL) return RILLE_OK;
    for (int64_t sent = 0; sent < message.size;) {
        const int following = (int)((message.size - sent - 1) / PIECE);
        const int size = (int)(message.size - sent - (int64_t)following * PIECE);
        MPI_Send(message.bytes + sent, size, MPI_BYTE, rank, following, MPI_COMM_WORLD);
        sent += size;
    }
    return RILLE_OK;
}

/* If there is no room, the whole message goes on waiting. */
static rille_status take_pieces(const MPI_Status *first, rille_packet *message, int64_t *total,
                                rille_error *err) {
    int size;
    char *room;
    MPI_Get_count(first, MPI_BYTE, &size);
    *total = size + (int64_t)first->MPI_TAG * PIECE;
    RILLE_TRY(rille_packet_grow(message, *total, &room, err));
    for (int tag = first->MPI_TAG; tag >= 0; tag--, room += size, size = PIECE)
        MPI_Recv(room, size, MPI_BYTE, first->MPI_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return RILLE_OK;
}

static rille_status receive(RILLE_UNUSED bool from_dealer, double most_seconds,
                            rille_arrival *arrival, rille_packet *message, rille_error *err) {
    static double last_arrival;
    const double start = rille_clock();
    MPI_Status facts;
    int has_come = 0;
    int64_t size;
    while (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, &facts), !has_come) {
        if (rille_clock() - start >= most_seconds) return RILLE_OK;
        nap(rille_clock() - (own_rank == 0 ? last_arrival : start));
    }
    RILLE_TRY(take_pieces(&facts, message, &size, err));
    last_arrival = rille_clock();
    *arrival = (rille_arrival){facts.MPI_SOURCE, size == 0};
    peers_present -= size == 0;
    if (size == 0 && own_rank == 0) send_farewell(arrival->from);
    return RILLE_OK;
}

/* Each pair of ranks ends by trading empty messages, so that none is left in flight. After a
 * failure the others may be busy for hours, so it is left to the launcher to end them. */
static void leave(int exit_code, RILLE_UNUSED void *nothing) {
    rille_packet ignored = {0};
    rille_error err;
    if (exit_code != 0) return;
    for (int rank = own_rank == 0; rank < (own_rank == 0 ? rank_count : 1); rank++)
        send_farewell(rank);
    for (; peers_present > 0; ignored.size = 0)
        if (receive(own_rank > 0, 1, &(rille_arrival){0}, &ignored, &err) != RILLE_OK) return;
    rille_packet_clear(&ignored);
    MPI_Waitall(rank_count, farewells, MPI_STATUSES_IGNORE);
    MPI_Finalize();
}

/* The cores that this node's ranks may use, over its workers; but no more than this rank has. */
static int count_cores(void) {
    MPI_Comm node;
    cpu_set_t own = {0}, all;
    int workers = own_rank > 0;
    sched_getaffinity(0, sizeof own, &own);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, node);
    MPI_Allreduce(MPI_IN_PLACE, &workers, 1, MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
    return (int)rille_smaller(CPU_COUNT(&own), CPU_COUNT(&all) / rille_larger(workers, 1));
}

/* MPI can be started only once, so a join that has failed must not try that again. A rank of
 * another MPI's launcher finds itself alone. */
static rille_status start_mpi(const rille_place *place, rille_error *err) {
    static int level = -1;
    int is_started;
    MPI_Initialized(&is_started);
    if (is_started && level < 0)
        return RILLE_INVALID(err, "other code has started MPI, and a sweep needs it to itself");
    if (!is_started) MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    if (level < MPI_THREAD_FUNNELED)
        return RILLE_INVALID(err, "this MPI allows no threads; build with one that does");
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    if (own_rank == place->rank && (rank_count > 1 || place->launched < 0)) return RILLE_OK;
    return RILLE_INVALID(err, "the launcher is of another MPI than this build's; use that MPI's "
                              "launcher, or build again with this one loaded");
}

static rille_status join(rille_place *place, rille_error *err) {
    RILLE_TRY(start_mpi(place, err));
    RILLE_TRY(rille_host_allocate(rank_count, sizeof(MPI_Request), &farewells, err));
    for (int rank = 0; rank < rank_count; rank++) farewells[rank] = MPI_REQUEST_NULL;
    place->workers = own_rank == 0 ? rank_count - 1 : 0;
    peers_present = own_rank == 0 ? place->workers : 1;
    place->cores = count_cores();
    on_exit(leave, NULL);
    return RILLE_OK;
}

RILLE_API const void *rille_plugin(const char *build);

const void *rille_plugin(const char *build) {
    static const rille_transport transport = {join, send_to, receive};
    return strcmp(build, RILLE_BUILD) == 0 ? &transport : NULL;
}
