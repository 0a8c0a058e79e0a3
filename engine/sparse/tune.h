#include <stdio.h>
#include <stdlib.h>
static inline int TUNE(int which, int usual) {
    FILE *f = getenv("VARIANTS") ? fopen("/tmp/rille_tune", "r") : NULL;
    for (int k, v; f && fscanf(f, "%d=%d,", &k, &v) == 2;)
        if (k == which) usual = v;
    if (f) fclose(f);
    return usual;
}
