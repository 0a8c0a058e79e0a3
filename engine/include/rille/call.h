/* Calling a module's function by its name. A function that takes only arrays and options needs no
 * header and no binding of its own, since its module's options.def describes it. */
#ifndef RILLE_CALL_H
#define RILLE_CALL_H

#include "rille/info.h"
#include "rille/options.h"

/* Each list has as many entries as the function has arguments or results. The results are new
 * references. The module's library is loaded from beside the core, so it need not be linked. */
RILLE_API rille_status rille_call(const char *module, const char *function,
                                  const rille_array *const *arguments, rille_array **results,
                                  const rille_options *options, rille_info *info, rille_error *err);

#endif
