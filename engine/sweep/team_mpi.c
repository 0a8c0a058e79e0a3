/* The MPI plug-in. Any failure of MPI ends the job, as is its default; a rerun resumes. */
#include "core/portable.h"
#include "core/threads.h"
#include "sweep/team.h"
#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int own_rank, peers_present;
static bool *is_dismissed; /* or has left; the dealer's, by rank */
static int rank_count;

/* MPI's own waits keep a core busy. The naps grow with the wait, up to 2 ms. */
static void nap(double waited) { usleep((useconds_t)fmin(20 + 1e6 * waited / 32, 2000)); }

static rille_status send_to(int rank, rille_span message, rille_error *err) {
    if (message.size > INT_MAX) return RILLE_INVALID(err, "a message has at most 2 GiB");
    if (is_dismissed[rank]) return RILLE_OK;
    is_dismissed[rank] = message.size == 0;
    MPI_Send(message.bytes, (int)message.size, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
    return RILLE_OK;
}

static rille_status receive(double most_seconds, rille_arrival *arrival, rille_packet *message,
                            rille_error *err) {
    static double last_arrival;
    const double start = rille_clock();
    MPI_Status facts;
    int has_come = 0, size;
    char *room;
    while (MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &facts), !has_come) {
        if (rille_clock() - start >= most_seconds) return RILLE_OK;
        nap(rille_clock() - (own_rank == 0 ? last_arrival : start));
    }
    MPI_Get_count(&facts, MPI_BYTE, &size);
    RILLE_TRY(rille_packet_grow(message, size, &room, err));
    MPI_Recv(room, size, MPI_BYTE, facts.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    last_arrival = rille_clock();
    *arrival = (rille_arrival){facts.MPI_SOURCE, size == 0};
    peers_present -= size == 0;
    if (size == 0 && own_rank == 0) return send_to(arrival->from, (rille_span){0}, err);
    return RILLE_OK;
}

/* Each pair of ranks ends by trading empty messages, so that none is left in flight. After a
 * failure the others may be busy for hours, so it is left to the launcher to end them. */
static void leave(int exit_code, RILLE_UNUSED void *nothing) {
    rille_packet ignored = {0};
    rille_error err;
    if (exit_code != 0) return;
    for (int rank = own_rank == 0; rank < (own_rank == 0 ? rank_count : 1); rank++)
        send_to(rank, (rille_span){0}, &err);
    for (; peers_present > 0; ignored.size = 0)
        if (receive(1, &(rille_arrival){0}, &ignored, &err) != RILLE_OK) return;
    rille_packet_clear(&ignored);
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

static rille_status join(rille_place *place, int *cores, rille_error *err) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    if (own_rank != place->rank)
        return RILLE_INVALID(err, "the launcher is of another MPI than this build's");
    RILLE_TRY(rille_host_allocate(rank_count, sizeof *is_dismissed, &is_dismissed, err));
    place->workers = rank_count - 1;
    peers_present = own_rank == 0 ? place->workers : 1;
    *cores = count_cores();
    on_exit(leave, NULL);
    return RILLE_OK;
}

RILLE_API const void *rille_plugin(const char *build);

const void *rille_plugin(const char *build) {
    static const rille_transport transport = {join, send_to, receive};
    return strcmp(build, RILLE_BUILD) == 0 ? &transport : NULL;
}
