/* One line on a terminal that tells how far a long call has come, and how long it will take. */
#ifndef RILLE_REPL_PROGRESS_H
#define RILLE_REPL_PROGRESS_H

#include <lua.h>

/* Does nothing unless standard error is a terminal. */
void progress_start(lua_State *L);
/* Gives each line to `show` instead, without its bar. A NULL line erases the one before. */
void progress_show_with(void (*show)(const char *line, double share));
void progress_erase(void);
/* Erases the line, and forgets the tasks that did not finish. */
void progress_reset(void);

#endif
