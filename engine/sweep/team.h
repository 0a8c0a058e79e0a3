/* The processes of a sweep: a dealer, of rank 0, which alone runs the script, and its workers. They
 * are either started by the dealer on this machine, or by an MPI launcher.
 *
 * A point that hangs can be ended only with its process. So a process that has no workers on its
 * machine may start a *deputy*, which computes in its place and which it addresses as rank 1.
 *
 * All of this is for the program's main thread. */
#ifndef RILLE_SWEEP_TEAM_H
#define RILLE_SWEEP_TEAM_H

#include "sweep/packet.h"

enum { RILLE_MOST_JOBS = 1024 };

typedef struct {
    int rank;       /* a deputy has that of the process that started it */
    int workers;    /* that this process deals to. Under MPI it is known once the team is joined */
    bool is_worker; /* or a deputy */
    bool is_mpi;
    int launched; /* the ranks that MPI's launcher says it started; -1 if it does not say */
    int turn;     /* at the node's GPUs */
    int cores;    /* that fall to a worker */
} rille_place;

/* What a wait has brought. */
typedef struct {
    int from;         /* -1 if nothing came */
    bool has_left;    /* and sent nothing */
    int signal, code; /* that ended a worker on this machine */
} rille_arrival;

/* Learns from the environment what this process is, and takes its share of the GPUs. */
RILLE_PRIVATE rille_place rille_team_place(void);
/* Before that, says that it is no worker and no rank, whoever has started it. */
RILLE_PRIVATE void rille_team_stand_alone(void);
/* Says that this program serves as a worker when it is started as one, and that it is to deal to
 * `jobs` of them, which may be 0. */
RILLE_PRIVATE void rille_team_plan(int jobs);
/* Starts MPI if that is the way, and waits for all ranks. The team is dismissed at exit. */
RILLE_PRIVATE rille_status rille_team_join(rille_error *err);
/* A dealer keeps to one thread while its workers have the cores. Otherwise each of its parallel
 * copies from a GPU would wait several milliseconds for a thread that has none. */
RILLE_PRIVATE void rille_team_lend_cores(bool lends);

/* Starts a worker on this machine, for the first time or after it has left. */
RILLE_PRIVATE rille_status rille_team_start(int rank, rille_error *err);
/* Kills such a worker with all the programs that it started, and drops its unread messages. */
RILLE_PRIVATE void rille_team_kill(int rank);
/* An empty message tells a worker to leave. One to a process that has left is dropped. */
RILLE_PRIVATE rille_status rille_team_send(int rank, rille_span message, rille_error *err);
/* Adds a message from the dealer, or else from any worker, to the packet. It may return early with
 * nothing. */
RILLE_PRIVATE rille_status rille_team_receive(bool from_dealer, double most_seconds,
                                              rille_arrival *arrival, rille_packet *message,
                                              rille_error *err);

/* One way of passing messages. */
typedef struct {
    rille_status (*join)(rille_place *place, rille_error *err);
    rille_status (*send)(int rank, rille_span message, rille_error *err);
    rille_status (*receive)(bool from_dealer, double most_seconds, rille_arrival *arrival,
                            rille_packet *message, rille_error *err);
} rille_transport;

extern const rille_transport rille_local_transport;
/* Whether a dealer on this machine started this process; if so, it fills the place. */
bool rille_local_find_dealer(rille_place *place);
/* The new process finds `place` for its own. */
rille_status rille_local_start(int rank, rille_place place, rille_error *err);

#endif
