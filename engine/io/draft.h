/* A draft is the temporary file that a save fills before its destination is touched.
 *
 * The drafts of a folder lie in its private subfolder .rille-UID, which is there only while it has
 * any. So a save finds those of killed processes without listing the folder itself. A draft
 * ID.draft has a file ID beside it, on which its writer holds a lock for as long as it lives. */
#ifndef RILLE_IO_DRAFT_H
#define RILLE_IO_DRAFT_H

#include "io/file.h"
#include <limits.h>
#include <sys/types.h>

typedef struct {
    char path[PATH_MAX + 96];      /* of the draft; "" until it is made */
    char lock_path[PATH_MAX + 80]; /* "" until the lock is held */
    char nest[PATH_MAX + 32];      /* the private subfolder; "" if there is none */
    int lock;                      /* the descriptor of lock_path */
    mode_t usual_mode;             /* what the umask and the folder give to a new file */
} rille_draft;

/* Makes an empty draft in `folder`, and removes the abandoned ones there. *draft starts zeroed. */
rille_status rille_draft_begin(const char *folder, rille_draft *draft, rille_error *err);
/* Removes the drafts in `folder` that no living process is writing. */
void rille_draft_clear_abandoned(const char *folder);
/* Removes whatever is left of a draft, in any state. */
void rille_draft_end(rille_draft *draft);
#define RILLE_LOCAL_DRAFT(name) __attribute__((cleanup(rille_draft_end))) rille_draft name = {0}

#endif
