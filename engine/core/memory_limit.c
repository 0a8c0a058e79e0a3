/* A scheduler or a container confines a job by a cgroup, and the system kills a job that passes its
 * limit. With that limit on the pool, an array that is too large is an error instead. */
#include "core/memory_limit.h"
#include "core/portable.h"
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* A missing file, and version 2's word "max", mean that there is no limit. */
static int64_t read_limit(const char *path) {
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (!file) return INT64_MAX;
    const bool is_number = fgets(text, sizeof text, file) && isdigit((unsigned char)*text);
    fclose(file);
    return is_number ? strtoll(text, NULL, 10) : INT64_MAX;
}

/* Cuts `group` shorter on its way up. A container may show the host's name for its group, and have
 * that group at the top of the mount, so folders that are missing do not end the search. */
static int64_t least_upwards(const char *root, const char *mount, char *group, const char *name) {
    int64_t least = INT64_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        if (snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, name) < PATH_MAX)
            least = rille_smaller(least, read_limit(path));
    }
    return least;
}

/* A line is "number:controllers:group". Version 2 has one, without controllers. */
static int64_t limit_of_line(const char *root, char *line) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group) return INT64_MAX;
    if (!*controllers) return least_upwards(root, "/sys/fs/cgroup", group, "memory.max");
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "memory") == 0)
            return least_upwards(root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    return INT64_MAX;
}

int64_t rille_cgroup_memory_limit(const char *root) {
    char line[PATH_MAX];
    int64_t least = INT64_MAX;
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups) return least;
    while (fgets(line, sizeof line, groups))
        least = rille_smaller(least, limit_of_line(root, line));
    fclose(groups);
    return least;
}

/* Bytes, or a number with K, M, G or T. Those are powers of 1024, as to Slurm and Docker, and may
 * go on with B or iB. */
static bool read_size(const char *text, int64_t *bytes) {
    static const char prefixes[] = "KMGT";
    char *unit;
    double size = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        size = ldexp(size, 10 * (int)(prefix - prefixes + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (!(size >= 1) || (*unit && strcasecmp(unit, "B") != 0)) return false;
    *bytes = (int64_t)fmin(size, 0x1p62);
    return true;
}

rille_status rille_host_memory_limit(int64_t *bytes, rille_error *err) {
    const char *chosen = getenv("RILLE_MEMORY");
    *bytes = INT64_MAX;
    if (chosen && *chosen && !read_size(chosen, bytes))
        return RILLE_INVALID(err, "RILLE_MEMORY is '%.40s', not a size such as 8G or 500M", chosen);
    *bytes = rille_smaller(*bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    *bytes = rille_smaller(*bytes, rille_cgroup_memory_limit(""));
    return RILLE_OK;
}
