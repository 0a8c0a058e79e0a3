/* The constants of a module's choices, and the structure of its settings; see contract.h. */
#include "core/contract.h"

#define RILLE_NOTE(...)
#define RILLE_MEMBER(...)
#define RILLE_CONSTANTS(...) enum { __VA_ARGS__ };
#include RILLE_ROWS
#undef RILLE_MEMBER
#undef RILLE_CONSTANTS

#define RILLE_MEMBER(type, member, ...) type member;
#define RILLE_CONSTANTS(...)
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the help has the order of the rows */
typedef struct {
#include RILLE_ROWS
} RILLE_OF_MODULE(settings);
#undef RILLE_NOTE
#undef RILLE_MEMBER
#undef RILLE_CONSTANTS

extern const rille_module RILLE_OF_MODULE(module);

/* The defaults, overwritten by the options, which must all be in the group. */
static inline rille_status RILLE_OF_MODULE(settings_read)(const char *group,
                                                          const rille_options *options,
                                                          RILLE_OF_MODULE(settings) * settings,
                                                          rille_error *err) {
    return rille_settings_fill(&RILLE_OF_MODULE(module), group, options, settings, err);
}
