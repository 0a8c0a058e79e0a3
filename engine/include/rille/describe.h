/* Listing a module's options, for a program that offers them to its own users. */
#ifndef RILLE_DESCRIBE_H
#define RILLE_DESCRIBE_H

#include "rille/options.h"

/* Which function sets an option. The last stands for arrays, objects and callbacks. */
typedef enum {
    RILLE_OPTION_FLAG,
    RILLE_OPTION_NUMBER,
    RILLE_OPTION_CHOICE,
    RILLE_OPTION_OTHER
} rille_option_kind;

/* Its texts last until the program ends. */
typedef struct {
    const char *name, *help;
    rille_option_kind kind;
    double initial;             /* the default of a flag or a number, unless the help gives one */
    const char *const *choices; /* they end with NULL */
} rille_option_description;

/* Describes the next option of a group, such as "SolverOptions", of the module that the options
 * were made for. *cursor starts at 0. It gives false when none is left. */
RILLE_API bool rille_options_next(const rille_options *options, const char *group, int *cursor,
                                  rille_option_description *out);

#endif
