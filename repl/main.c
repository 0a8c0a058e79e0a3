/* The rille program's command line. */
#include "core/device.h"
#include "interrupt.h"
#include "module.h"
#include "prompt.h"
#include "sweep/team.h"
#include <getopt.h>
#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const rille_embedded_file rille_prompt_modules[];

static const char usage[] =
    "usage: rille [--device cpu|cuda[:N]] [--jobs N] [-e CODE] [-i] [SCRIPT [ARGS]]\n"
    "With no script and no code, it opens the prompt. A script named - is standard input.\n"
    "  --device NAME  the default device (else RILLE_DEVICE, else the first GPU, else the CPU)\n"
    "  --jobs N       computes the points of sweeps in N further processes\n"
    "  -e CODE        runs a line of Lua; may be repeated\n"
    "  -i             opens the prompt afterwards\n"
    "  -h, --help     shows this text\n"
    "  -v, --version  shows the release\n";

typedef struct {
    int count;
    char **words;
    int script; /* its place among the words; `count` if there is none */
    const char *device, *jobs;
    const char **code; /* ends with NULL */
    bool interactive, answered;
} command;

static outcome parse(command *line) {
    static const struct option names[] = {{"device", required_argument, NULL, 'd'},
                                          {"jobs", required_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {NULL}};
    const char **code = line->code;
    for (int letter;
         (letter = getopt_long(line->count, line->words, "+e:ihv", names, NULL)) != -1;) {
        switch (letter) {
        case 'd': line->device = optarg; break;
        case 'j': line->jobs = optarg; break;
        case 'e': *code++ = optarg; break;
        case 'i': line->interactive = true; break;
        case 'h': fputs(usage, stdout); break;
        case 'v': printf("Rille %s\n", rille_version()); break;
        default: fputs(usage, stderr); return MISUSED;
        }
        line->answered |= letter == 'h' || letter == 'v';
    }
    line->script = optind;
    line->interactive |= line->script == line->count && code == line->code;
    return SUCCEEDED;
}

static outcome refuse_jobs(const char *cause) {
    fprintf(stderr, "rille: --jobs %s\n", cause);
    return MISUSED;
}

static outcome plan_jobs(const command *line) {
    char *end;
    const long jobs = strtol(line->jobs, &end, 10);
    _Static_assert(RILLE_MOST_JOBS == 1024, "the message says so");
    if (*end || jobs < 1 || jobs > RILLE_MOST_JOBS)
        return refuse_jobs("takes a number of workers from 1 to 1024");
    if (rille_team_place().is_mpi)
        return refuse_jobs("is not for MPI, where the launcher starts the workers");
    rille_team_plan((int)jobs);
    return SUCCEEDED;
}

/* As in stock Lua: the script is arg[0], with its arguments after and ours before. */
static void set_arguments(lua_State *L, const command *line) {
    const int zero = line->script < line->count ? line->script : 0;
    lua_newtable(L);
    for (int k = 0; k < line->count; k++) {
        lua_pushstring(L, line->words[k]);
        lua_rawseti(L, -2, k - zero);
    }
    lua_setglobal(L, "arg");
}

static outcome choose_device(lua_State *L, const char *device) {
    lua_getglobal(L, "rille");
    lua_getfield(L, -1, "use");
    lua_pushstring(L, device);
    if (lua_pcall(L, 1, 0, 0) == LUA_OK) return SUCCEEDED;
    fprintf(stderr, "rille: --device%s\n", strchr(lua_tostring(L, -1), ':'));
    return FAILED;
}

/* A pipe can be read only once. */
static void check_masks(lua_State *L, const char *path) {
    struct stat facts;
    if (strcmp(path, "-") == 0 || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return;
    lua_getglobal(L, "require");
    lua_pushliteral(L, "prompt.masks");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "check_file");
    lua_pushstring(L, path);
    lua_call(L, 1, 0);
    lua_pop(L, 1);
}

static outcome run_script(lua_State *L, const command *line) {
    const char *path = line->words[line->script];
    check_masks(L, path);
    const int status = luaL_loadfilex(L, strcmp(path, "-") == 0 ? NULL : path, "t");
    const int count = line->count - line->script - 1;
    luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
    for (int k = 1; k <= count; k++) lua_pushstring(L, line->words[line->script + k]);
    return run_loaded(L, status, count);
}

/* Of points of a sweep; sweep/report.lua keeps the list. */
static bool has_unseen_failures(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    if (lua_getfield(L, -1, "rille.sweep.report") != LUA_TTABLE) return false;
    lua_getfield(L, -1, "unseen");
    lua_pushnil(L);
    return lua_next(L, -2);
}

static outcome run_command(lua_State *L, const command *line) {
    lua_pushcfunction(L, join_team);
    outcome result = run_loaded(L, LUA_OK, 0);
    if (result == SUCCEEDED && line->device) result = choose_device(L, line->device);
    if (result != SUCCEEDED) return result;
    if (line->interactive && isatty(STDIN_FILENO)) interrupt_spare_prompt();
    for (const char **code = line->code; *code && result == SUCCEEDED; code++) {
        lua_settop(L, 0);
        result =
            run_loaded(L, luaL_loadbufferx(L, *code, strlen(*code), "=(command line)", "t"), 0);
    }
    if (result == SUCCEEDED && line->script < line->count) result = run_script(L, line);
    if (line->interactive) return prompt_run(L);
    return result == SUCCEEDED && has_unseen_failures(L) ? FAILED : result;
}

static int protected_main(lua_State *L) {
    const command *line = lua_touserdata(L, 1);
    lua_gc(L, LUA_GCGEN, 0, 0); /* the incremental mode falls ever further behind with finalisers */
    luaL_openlibs(L);
    interrupt_prepare(L); /* first, so that Rille takes its functions for Lua's own */
    luaL_requiref(L, "rille", open_rille, true);
    preload_embedded(L, rille_prompt_modules);
    set_arguments(L, line);
    run_prepare(L);
    lua_pushinteger(L, run_command(L, line));
    return 1;
}

/* Lua is closed before main returns, while CUDA can still release what the arrays hold. */
static outcome run_lua(command *line) {
    lua_State *L = luaL_newstate();
    if (!L) return FAILED;
    lua_pushcfunction(L, protected_main);
    lua_pushlightuserdata(L, line);
    const bool ran = lua_pcall(L, 1, 1, 0) == LUA_OK;
    if (!ran) fprintf(stderr, "rille: %s\n", lua_tostring(L, -1));
    const outcome result = ran ? (outcome)lua_tointeger(L, -1) : FAILED;
    lua_close(L);
    return result;
}

static void do_nothing(__attribute__((unused)) int number) {}

int main(int count, char **words) {
    /* A write past `ulimit -f` then fails like any other. Programs that a script starts would
     * inherit SIG_IGN, but get no handler. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    command line = {count, words, .code = calloc(count + 1, sizeof(char *))};
    outcome result = line.code ? parse(&line) : FAILED;
    rille_team_plan(0);
    rille_device_use_few_queues();
    if (result == SUCCEEDED && !line.answered && line.jobs) result = plan_jobs(&line);
    if (result == SUCCEEDED && !line.answered) result = run_lua(&line);
    free(line.code);
    if ((fflush(stdout) != 0 || ferror(stdout)) && result == SUCCEEDED) {
        fputs("rille: standard output could not be written\n", stderr);
        return FAILED;
    }
    return (int)result;
}
