/* How much memory the arrays on the CPU may take. */
#ifndef RILLE_CORE_MEMORY_LIMIT_H
#define RILLE_CORE_MEMORY_LIMIT_H

#include "core/error.h"

/* The least of the machine's memory, the limit of the process's cgroup, and RILLE_MEMORY. */
rille_status rille_host_memory_limit(int64_t *bytes, rille_error *err);

/* The least limit on the process's cgroup and its ancestors; INT64_MAX if there is none. `root` is
 * the folder that holds proc and sys: "" but in tests. */
RILLE_PRIVATE int64_t rille_cgroup_memory_limit(const char *root);

#endif
