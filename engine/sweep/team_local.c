/* Workers on this machine. Each is a fresh process, since a fork cannot use CUDA. A message is its
 * size and then its bytes, over a pair of sockets. */
#include "core/portable.h"
#include "core/threads.h"
#include "io/file.h"
#include "sweep/team.h"
#include <dirent.h>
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

#define WORKER "RILLE_WORKER" /* holds its socket, its rank, its turn and its cores */

/* By rank. The first leads to this process's own dealer. */
static struct pollfd links[RILLE_MOST_JOBS + 1] = {{-1}};
static pid_t processes[RILLE_MOST_JOBS + 1];
static int64_t announced[RILLE_MOST_JOBS + 1]; /* the size of a message that found no room yet */
static int link_count = 1;

bool rille_local_find_dealer(rille_place *place) {
    char *text = getenv(WORKER);
    int numbers[4];
    if (!text) return false;
    for (int k = 0; k < RILLE_COUNT_OF(numbers); k++) numbers[k] = (int)strtol(text, &text, 10);
    unsetenv(WORKER);
    if (numbers[0] <= STDIN_FILENO || fcntl(numbers[0], F_SETFD, FD_CLOEXEC) != 0) return false;
    *place = (rille_place){numbers[1], .is_worker = true, .turn = numbers[2], .cores = numbers[3]};
    links[0] = (struct pollfd){numbers[0], POLLIN};
    prctl(PR_SET_NAME, "rille");
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* or it would compute on for nobody */
    return true;
}

/* 0 if it has gone. In its line, the name in parentheses may itself hold any character. */
static pid_t parent_of(pid_t process) {
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/stat", process);
    RILLE_CLOSED FILE *file = fopen(line, "re");
    const char *name_end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

/* It is stopped first, so that it starts no further child. A worker shares its process group with
 * the dealer, for the sake of Ctrl-Z. NOLINTNEXTLINE(misc-no-recursion) */
static void kill_family(pid_t process) {
    kill(process, SIGSTOP);
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        const pid_t other = (pid_t)strtol(entry->d_name, NULL, 10);
        if (other > 0 && parent_of(other) == process) kill_family(other);
    }
    if (all) closedir(all);
    kill(process, SIGKILL);
}

/* Gives the status with which it ended. */
static int reap(int rank) {
    int status = 0;
    close(links[rank].fd);
    while (processes[rank] && waitpid(processes[rank], &status, 0) < 0 && errno == EINTR) {
    }
    links[rank].fd = -1;
    processes[rank] = 0;
    announced[rank] = 0;
    return status;
}

void rille_team_kill(int rank) {
    if (rank < 1 || rank >= link_count || !processes[rank]) return;
    kill_family(processes[rank]);
    reap(rank);
}

/* A worker that waits for work leaves as soon as its link is closed. */
static void dismiss_all(void) {
    const double end = rille_clock() + 1;
    for (int rank = 1; rank < link_count; rank++)
        if (processes[rank]) shutdown(links[rank].fd, SHUT_RDWR);
    for (int rank = 1; rank < link_count; rank++) {
        while (processes[rank] && waitpid(processes[rank], NULL, WNOHANG) == 0) {
            if (rille_clock() > end) kill(processes[rank], SIGKILL);
            usleep(1000);
        }
    }
}

static rille_status join(RILLE_UNUSED rille_place *place, RILLE_UNUSED rille_error *err) {
    return RILLE_OK;
}

/* Gives an error number. */
static int spawn(pid_t *process, int link, char **environment) {
    char *words[] = {"rille", NULL};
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

rille_status rille_local_start(int rank, rille_place place, rille_error *err) {
    RILLE_SCRATCH char **environment = NULL;
    char setting[80];
    int count = 0, pair[2];
    if (link_count == 1) atexit(dismiss_all);
    for (; link_count <= rank; link_count++) links[link_count] = (struct pollfd){-1};
    while (environ[count]) count++;
    RILLE_TRY(rille_host_allocate(count + 2, sizeof *environment, &environment, err));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) return start_failure(err);
    snprintf(setting, sizeof setting, WORKER "=%d %d %d %d", pair[1], place.rank, place.turn,
             place.cores);
    environment[0] = setting;
    memcpy(environment + 1, environ, count * sizeof *environ);
    const int failure = spawn(&processes[rank], pair[1], environment);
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
    const int status = reap(arrival->from);
    arrival->has_left = true;
    arrival->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    arrival->code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

/* The rank whose link has news, or -1. */
static int wait_for_news(bool from_dealer, double most_seconds) {
    static int rank; /* the search goes round, so that no worker starves */
    const int milliseconds = (int)(1000 * most_seconds);
    if (from_dealer) return poll(links, 1, milliseconds) > 0 ? 0 : -1;
    if (poll(links + 1, link_count - 1, milliseconds) <= 0) return -1;
    do rank = rank + 1 < link_count ? rank + 1 : 1;
    while (!links[rank].revents);
    return rank;
}

static rille_status receive(bool from_dealer, double most_seconds, rille_arrival *arrival,
                            rille_packet *message, rille_error *err) {
    const int rank = arrival->from = wait_for_news(from_dealer, most_seconds);
    char *room;
    if (rank < 0) return RILLE_OK;
    int64_t size = announced[rank];
    if (size == 0 && !transfer(links[rank].fd, &size, sizeof size, false)) size = 0;
    announced[rank] = size;
    RILLE_TRY(rille_packet_grow(message, size, &room, err));
    announced[rank] = 0;
    if (size == 0 || !transfer(links[rank].fd, room, size, false)) note_departure(arrival);
    return RILLE_OK;
}

const rille_transport rille_local_transport = {join, send_to, receive};
