#include "sweep/team.h"
#include "core/device.h"
#include "core/portable.h"
#include <omp.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Programs that a rank starts inherit its launcher's variables, but are no ranks. */
#define RANK_IS_TAKEN "RILLE_INSIDE_RANK"

static rille_place place;
static char **command_line;
static const rille_transport *transport;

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
    place = (rille_place){rank, .is_mpi = true, .launched = size};
    setenv(RANK_IS_TAKEN, "1", true);
    rille_device_set_turn((int)rille_larger(on_node, 0));
}

static void share_cores(int cores) {
    if (!getenv("OMP_NUM_THREADS")) omp_set_num_threads((int)rille_larger(cores, 1));
}

rille_place rille_team_place(void) {
    static bool is_known;
    if (is_known) return place;
    is_known = true;
    if (!rille_local_find_dealer(&place)) {
        find_launcher();
        return place;
    }
    rille_device_set_turn(place.rank - 1);
    share_cores(omp_get_num_procs() / place.workers);
    return place;
}

void rille_team_plan(int jobs, char **words) {
    if (rille_team_place().rank > 0) return;
    place.workers = jobs;
    command_line = words;
}

rille_status rille_team_join(rille_error *err) {
    if (transport) return RILLE_OK;
    const void *way = &rille_local_transport;
    int cores = 0;
    if (rille_team_place().is_mpi) RILLE_TRY(rille_plugin_load("mpi", &way, err));
    RILLE_TRY(((const rille_transport *)way)->join(&place, &cores, err));
    transport = way;
    if (place.is_mpi && place.rank > 0) share_cores(cores);
    struct rlimit files; /* a dealer holds one for each worker and each sweep */
    if (place.rank == 0 && place.workers > 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return RILLE_OK;
}

static rille_status check_rank(int rank, rille_error *err) {
    if (transport && rank >= 0 && rank <= place.workers && (rank == 0) != (place.rank == 0))
        return RILLE_OK;
    return RILLE_INVALID(err, "this process has no link to rank %d", rank);
}

rille_status rille_team_start(int rank, rille_error *err) {
    RILLE_TRY(check_rank(rank, err));
    if (!command_line) return RILLE_INVALID(err, "only the dealer of --jobs starts workers");
    return rille_local_start(rank, place.workers, command_line, err);
}

rille_status rille_team_send(int rank, rille_span message, rille_error *err) {
    RILLE_TRY(check_rank(rank, err));
    return transport->send(rank, message, err);
}

rille_status rille_team_receive(double most_seconds, rille_arrival *arrival, rille_packet *message,
                                rille_error *err) {
    RILLE_TRY(check_rank(place.rank == 0, err));
    static bool is_dismissed; /* a worker hears so at every later wait too */
    *arrival = is_dismissed ? (rille_arrival){0, true} : (rille_arrival){-1};
    if (!is_dismissed) RILLE_TRY(transport->receive(most_seconds, arrival, message, err));
    is_dismissed = arrival->from == 0 && arrival->has_left;
    return RILLE_OK;
}
