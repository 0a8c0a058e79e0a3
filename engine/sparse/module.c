/* The table of the sparse solvers' options, and the options that are objects. */
#include "sparse/settings.h"

#include "core/module_template.h"

rille_status rille_options_set_sparse(rille_options *options, const char *name,
                                      const rille_sparse *matrix, rille_error *err) {
    return rille_options_set_object(options, name, "sparse", matrix, err);
}

rille_status rille_options_set_wells(rille_options *options, const char *name, rille_wells *wells,
                                     rille_error *err) {
    return rille_options_set_object(options, name, "wells", wells, err);
}
