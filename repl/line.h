/* Lines of input: through Readline on a terminal, and plainly from a pipe. */
#ifndef RILLE_REPL_LINE_H
#define RILLE_REPL_LINE_H

#include <lua.h>

typedef enum { LINE_READ, LINE_CANCELLED, LINE_END } line_result;

void line_start(void);
/* Pushes the line if there is one. */
line_result line_read(lua_State *L, const char *prompt);
/* Keys that were read by other means, to be taken before any new ones. */
void line_type_ahead(const char *keys);

#endif
