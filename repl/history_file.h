/* Earlier input, in Readline's list and in a file. Only what is typed at a terminal is kept. */
#ifndef RILLE_REPL_HISTORY_FILE_H
#define RILLE_REPL_HISTORY_FILE_H

void history_file_load(void);
/* It goes into the file at once. */
void history_file_add(const char *entry);

#endif
