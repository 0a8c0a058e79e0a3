#include "io/replay.h"
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool replaying;
static void *own_paths;

static int compare(const void *first, const void *second) { return strcmp(first, second); }

void rille_replay_set(bool is_replaying) { replaying = is_replaying; }

void rille_replay_own(const char *path) {
    char *copy = strdup(path);
    char *const *kept = copy ? tsearch(copy, &own_paths, compare) : NULL;
    if (!kept || *kept != copy) free(copy);
}

bool rille_replay_spares(const char *path) {
    if (!replaying || tfind(path, &own_paths, compare)) return false;
    if (access(path, F_OK) == 0) return true;
    rille_replay_own(path);
    return false;
}
