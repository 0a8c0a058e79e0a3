/* Workers on this machine. Each is a fresh process, since a fork cannot use CUDA. A message is its
 * size and then its bytes, over a pair of sockets. */
#include "core/portable.h"
#include "core/threads.h"
#include "io/file.h"
#include "sweep/team.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKER "RILLE_WORKER" /* holds its socket, its rank, and the number of workers */

/* By rank. A worker has only the first. */
static struct pollfd links[RILLE_MOST_JOBS + 1];
static pid_t processes[RILLE_MOST_JOBS + 1];
static int64_t announced[RILLE_MOST_JOBS + 1]; /* the size of a message that found no room yet */
static int link_count;

bool rille_local_find_dealer(rille_place *place) {
    char *text = getenv(WORKER);
    if (!text) return false;
    const long link = strtol(text, &text, 10), rank = strtol(text, &text, 10),
               workers = strtol(text, &text, 10);
    unsetenv(WORKER);
    if (rank < 1 || workers < rank || fcntl((int)link, F_SETFD, FD_CLOEXEC) != 0) return false;
    *place = (rille_place){(int)rank, (int)workers};
    links[link_count++] = (struct pollfd){(int)link, POLLIN};
    prctl(PR_SET_NAME, "rille");
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* or it would compute on for nobody */
    return true;
}

static void dismiss_all(void) {
    const double end = rille_clock() + 1;
    for (int rank = 1; rank < link_count; rank++) {
        if (!processes[rank]) continue;
        close(links[rank].fd);
        kill(processes[rank], SIGTERM);
    }
    for (int rank = 1; rank < link_count; rank++) {
        while (processes[rank] && waitpid(processes[rank], NULL, WNOHANG) == 0) {
            if (rille_clock() > end) kill(processes[rank], SIGKILL);
            usleep(1000);
        }
    }
}

static rille_status join(rille_place *place, int *cores, RILLE_UNUSED rille_error *err) {
    *cores = 0;
    if (place->rank > 0) return RILLE_OK;
    for (; link_count <= place->workers; link_count++) links[link_count] = (struct pollfd){-1};
    atexit(dismiss_all);
    return RILLE_OK;
}

/* Gives an error number. */
static int spawn(pid_t *process, int link, char **words, char **environment) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, link, link); /* keeps it open */
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    const int failure = posix_spawn(process, "/proc/self/exe", &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static rille_status start_failure(rille_error *err) {
    return rille_error_about("a worker could not be started", rille_file_failure(err), err);
}

rille_status rille_local_start(int rank, int workers, char **words, rille_error *err) {
    RILLE_SCRATCH char **environment = NULL;
    char setting[64];
    int count = 0, pair[2];
    while (environ[count]) count++;
    RILLE_TRY(rille_host_allocate(count + 2, sizeof *environment, &environment, err));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) return start_failure(err);
    snprintf(setting, sizeof setting, WORKER "=%d %d %d", pair[1], rank, workers);
    environment[0] = setting;
    memcpy(environment + 1, environ, count * sizeof *environ);
    const int failure = spawn(&processes[rank], pair[1], words, environment);
    close(pair[1]);
    if (failure) close(pair[0]);
    links[rank] = (struct pollfd){failure ? -1 : pair[0], POLLIN};
    errno = failure;
    return failure ? start_failure(err) : RILLE_OK;
}

/* False if the other end has gone. */
static bool transfer(int link, void *bytes, int64_t size, bool is_sending) {
    for (int64_t done = 0; done < size;) {
        const ssize_t moved = is_sending
                                  ? send(link, (char *)bytes + done, size - done, MSG_NOSIGNAL)
                                  : recv(link, (char *)bytes + done, size - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
        if (moved > 0) done += moved;
    }
    return true;
}

static rille_status send_to(int rank, rille_span message, RILLE_UNUSED rille_error *err) {
    if (transfer(links[rank].fd, &message.size, sizeof message.size, true))
        transfer(links[rank].fd, (void *)message.bytes, message.size, true);
    return RILLE_OK;
}

static void note_departure(rille_arrival *arrival) {
    const int rank = arrival->from;
    int status = 0;
    arrival->has_left = true;
    close(links[rank].fd);
    links[rank].fd = -1;
    while (processes[rank] && waitpid(processes[rank], &status, 0) < 0 && errno == EINTR) {
    }
    processes[rank] = 0;
    arrival->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    arrival->code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

static rille_status receive(double most_seconds, rille_arrival *arrival, rille_packet *message,
                            rille_error *err) {
    static int rank; /* the search goes round, so that no worker starves */
    char *room;
    if (poll(links, link_count, (int)(1000 * most_seconds)) <= 0) return RILLE_OK;
    do rank = (rank + 1) % link_count;
    while (!links[rank].revents);
    arrival->from = rank;
    int64_t size = announced[rank];
    if (size == 0 && !transfer(links[rank].fd, &size, sizeof size, false)) size = 0;
    announced[rank] = size;
    RILLE_TRY(rille_packet_grow(message, size, &room, err));
    announced[rank] = 0;
    if (size == 0 || !transfer(links[rank].fd, room, size, false)) note_departure(arrival);
    return RILLE_OK;
}

const rille_transport rille_local_transport = {join, send_to, receive};
