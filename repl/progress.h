/* One line on a terminal that tells how far a long call has come. */
#ifndef RILLE_REPL_PROGRESS_H
#define RILLE_REPL_PROGRESS_H

/* Does nothing unless standard error is a terminal. */
void progress_start(void);
void progress_erase(void);

#endif
