/* The processes that run one script: a dealer, of rank 0, and its workers. They are either started
 * by the dealer on this machine, or by an MPI launcher. Messages pass only to and from the dealer.
 * All of this is for the program's main thread. */
#ifndef RILLE_SWEEP_TEAM_H
#define RILLE_SWEEP_TEAM_H

#include "sweep/packet.h"

enum { RILLE_MOST_JOBS = 1024 };

typedef struct {
    int rank;
    int workers; /* 0 for a process alone. Under MPI it is known once the team is joined */
    bool is_mpi;
    int launched; /* the ranks that MPI's launcher says it started; -1 if it does not say */
} rille_place;

/* What a wait has brought. */
typedef struct {
    int from;         /* -1 if nothing came */
    bool has_left;    /* and sent nothing */
    int signal, code; /* that ended a worker on this machine */
} rille_arrival;

/* Learns from the environment what this process is, and takes its share of the GPUs. */
RILLE_PRIVATE rille_place rille_team_place(void);
/* Makes this process the dealer of up to `jobs` workers, which will run the same command line. */
RILLE_PRIVATE void rille_team_plan(int jobs, char **words);
/* Starts MPI if that is the way, and waits for all ranks. The team is dismissed at exit. */
RILLE_PRIVATE rille_status rille_team_join(rille_error *err);

/* Starts a worker on this machine, for the first time or after it has left. */
RILLE_PRIVATE rille_status rille_team_start(int rank, rille_error *err);
/* An empty message tells a worker to leave. One to a process that has left is dropped. */
RILLE_PRIVATE rille_status rille_team_send(int rank, rille_span message, rille_error *err);
/* Adds the message to the packet. It may return early with nothing. */
RILLE_PRIVATE rille_status rille_team_receive(double most_seconds, rille_arrival *arrival,
                                              rille_packet *message, rille_error *err);

/* One way of passing messages. */
typedef struct {
    /* It gives the cores that fall to each worker, too. */
    rille_status (*join)(rille_place *place, int *cores, rille_error *err);
    rille_status (*send)(int rank, rille_span message, rille_error *err);
    rille_status (*receive)(double most_seconds, rille_arrival *arrival, rille_packet *message,
                            rille_error *err);
} rille_transport;

extern const rille_transport rille_local_transport;
/* Whether a dealer on this machine started this process; if so, it fills the place. */
bool rille_local_find_dealer(rille_place *place);
rille_status rille_local_start(int rank, int workers, char **words, rille_error *err);

#endif
