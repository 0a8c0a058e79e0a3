/* One line on a terminal that tells how far a long call has come, and how long it will take. */
#ifndef RILLE_REPL_PROGRESS_H
#define RILLE_REPL_PROGRESS_H

#include <lua.h>

/* Does nothing unless standard error is a terminal. */
void progress_start(lua_State *L);
void progress_erase(void);
/* Erases the line, and forgets the tasks that did not finish. */
void progress_reset(void);

#endif
