/* A module's table, which rille_module_find looks up by its name; see contract.h. */
#define RILLE_NOTE(...) {__VA_ARGS__},
#define RILLE_MEMBER(type, member, ...)                                                            \
    {RILLE_ROW_OPTION, __VA_ARGS__, .offset = offsetof(RILLE_OF_MODULE(settings), member)},
#define RILLE_CONSTANTS(...)
static const rille_row module_rows[] = {
#include RILLE_ROWS
    {RILLE_ROW_END}};

const rille_module RILLE_OF_MODULE(module) = {RILLE_NAME_OF(RILLE_MODULE), module_rows,
                                              RILLE_COUNT_OF(module_rows) - 1,
                                              sizeof(RILLE_OF_MODULE(settings))};
