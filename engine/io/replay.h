/* A worker of a sweep repeats parts of a script that the dealer has run already. Meanwhile it must
 * leave alone the files that the dealer wrote, and still be able to use scratch files of its own.
 * A writer's guard against overwriting must ask too, or it trips on what the dealer has added. */
#ifndef RILLE_IO_REPLAY_H
#define RILLE_IO_REPLAY_H

#include "core/error.h"

RILLE_PRIVATE void rille_replay_set(bool is_replaying);
/* True during a replay for a file that is there and is not this process's own. A missing one
 * becomes its own. */
RILLE_PRIVATE bool rille_replay_spares(const char *path);
RILLE_PRIVATE void rille_replay_own(const char *path);

#endif
