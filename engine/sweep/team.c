#include "sweep/team.h"
#include "core/device.h"
#include "core/portable.h"
#include <omp.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Programs that a rank starts inherit its launcher's variables, but are no ranks. */
#define RANK_IS_TAKEN "RILLE_INSIDE_RANK"

static rille_place place;
static bool is_known, can_start_workers;
static int lent_cores;
static const rille_transport *transport; /* between the dealer and its workers */

/* The number in the first of these variables that is set, or -1. */
static int launcher_says(const char *const *names) {
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value) return (int)strtol(value, NULL, 10);
    }
    return -1;
}

static void find_launcher(void) {
    const int rank = launcher_says(
                  (const char *[]){"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", NULL}),
              size = launcher_says((const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                                    "SLURM_STEP_NUM_TASKS", NULL}),
              on_node = launcher_says((const char *[]){"OMPI_COMM_WORLD_LOCAL_RANK",
                                                       "MPI_LOCALRANKID", "SLURM_LOCALID", NULL});
    if (rank < 0 || size == 1 || getenv(RANK_IS_TAKEN)) return;
    place = (rille_place){rank, .is_worker = rank > 0, .is_mpi = true, .launched = size,
                          .turn = (int)rille_larger(on_node, 0)};
    setenv(RANK_IS_TAKEN, "1", true);
}

void rille_team_stand_alone(void) { is_known = true; }

rille_place rille_team_place(void) {
    if (is_known) return place;
    is_known = true;
    if (!rille_local_find_dealer(&place)) find_launcher();
    rille_device_set_turn(place.turn);
    return place;
}

void rille_team_plan(int jobs) {
    can_start_workers = true;
    if (!rille_team_place().is_mpi) place.workers = jobs;
}

rille_status rille_team_join(rille_error *err) {
    if (transport) return RILLE_OK;
    const void *way = &rille_local_transport;
    if (rille_team_place().is_mpi) RILLE_TRY(rille_plugin_load("mpi", &way, err));
    RILLE_TRY(((const rille_transport *)way)->join(&place, err));
    transport = way;
    if (place.is_worker && !getenv("OMP_NUM_THREADS"))
        omp_set_num_threads((int)rille_larger(place.cores, 1));
    struct rlimit files; /* a dealer holds one for each worker */
    if (place.workers > 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return RILLE_OK;
}

void rille_team_lend_cores(bool lends) {
    if (lends) lent_cores = omp_get_max_threads();
    omp_set_num_threads(lends ? 1 : lent_cores);
    if (!lends) lent_cores = 0;
}

/* NULL if this process has no link to that rank. */
static const rille_transport *way_to(int rank) {
    if (rank == 0) return place.is_worker ? transport : NULL;
    if (place.workers == 0) return rank == 1 ? &rille_local_transport : NULL;
    return rank > 0 && rank <= place.workers ? transport : NULL;
}

static rille_status refuse_rank(int rank, rille_error *err) {
    return RILLE_INVALID(err, "this process has no link to rank %d", rank);
}

rille_status rille_team_start(int rank, rille_error *err) {
    if (rank == 0 || way_to(rank) != &rille_local_transport) return refuse_rank(rank, err);
    if (!can_start_workers)
        return RILLE_INVALID(err, "only the rille program can end a point at its timeout");
    const rille_place deputy = {place.rank, .turn = place.turn,
                                .cores = lent_cores ? lent_cores : omp_get_max_threads()};
    if (place.workers == 0) return rille_local_start(rank, deputy, err);
    const rille_place worker = {rank, .turn = rank - 1,
                                .cores = omp_get_num_procs() / place.workers};
    return rille_local_start(rank, worker, err);
}

rille_status rille_team_send(int rank, rille_span message, rille_error *err) {
    return way_to(rank) ? way_to(rank)->send(rank, message, err) : refuse_rank(rank, err);
}

rille_status rille_team_receive(bool from_dealer, double most_seconds, rille_arrival *arrival,
                                rille_packet *message, rille_error *err) {
    static bool is_dismissed; /* a worker hears so at every later wait too */
    const rille_transport *way = way_to(!from_dealer);
    if (!way) return refuse_rank(!from_dealer, err);
    *arrival = is_dismissed ? (rille_arrival){0, true} : (rille_arrival){-1};
    if (!is_dismissed) RILLE_TRY(way->receive(from_dealer, most_seconds, arrival, message, err));
    is_dismissed = arrival->from == 0 && arrival->has_left;
    return RILLE_OK;
}
