/* Finding the name that a misspelt word was meant to be. */
#ifndef RILLE_CORE_SPELLING_H
#define RILLE_CORE_SPELLING_H

#include "core/error.h"

/* "; did you mean 'x'?" for the nearest of the names, which end with NULL. It is empty if none is
 * near. */
rille_phrase rille_suggestion(const char *word, const char *const *names);

#endif
