/* A search for roots, of which root.c closes the brackets and root_verdict.c judges them. Each
 * array has an element for each root that is sought, or broadcasts to that. */
#ifndef RILLE_ANALYSIS_ROOT_H
#define RILLE_ANALYSIS_ROOT_H

#include "analysis/settings.h"
#include "numeric/work.h"

typedef struct {
    rille_elementwise f;
    void *user;
    double tolerance;          /* the relative width at which a bracket may close early */
    double epsilon;            /* the least relative width of a bracket */
    rille_array *low, *high;   /* of the first bracket */
    rille_array *rising;       /* the sign of f at `high`, less that at `low` */
    rille_array *change;       /* the size of f's change between them */
    rille_array *signs;        /* the product of f's signs there, which is at most 0 round a root */
    rille_array *a, *fa;       /* the newest point, and f there */
    rille_array *b, *fb;       /* the other end of the bracket */
    rille_array *c, *fc;       /* the point that was dropped last */
    rille_array *best, *value; /* the end where |f| is less, and f there */
    rille_array *over;         /* whether the bracket has closed, or cannot */
    rille_array *rough;        /* whether it closed early, at the tolerance; NULL if none may */
} rille_root_search;

/* The terms that the formulas of both files share. */
#define RILLE_BRACKET(s)                                                                           \
    {"a", (s)->a}, {"b", (s)->b}, {"fa", (s)->fa}, {"fb", (s)->fb}, {"half", .number = 0.5},       \
        {"epsilon", .number = (s)->epsilon}, {                                                     \
        "tolerance", .number = (s)->tolerance                                                      \
    }
#define WIDTH "abs(a - b)"

/* f, as an array of the search's own. */
rille_array *rille_root_value(rille_work *work, const rille_root_search *search,
                              const rille_array *x);

/* Gives the roots, and fills the record but for its iterations and its time. */
rille_array *rille_root_verdict(rille_work *work, const rille_root_search *search,
                                rille_info *info);

#endif
