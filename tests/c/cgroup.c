/* Prints the memory limit that the engine finds in a made-up /proc and /sys, within a folder. */
#include "core/memory_limit.h"
#include <stdio.h>

int main(int count, char **words) {
    if (count != 2) return 2;
    printf("%lld", (long long)rille_cgroup_memory_limit(words[1]));
    return 0;
}
