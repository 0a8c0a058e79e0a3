/* Plug-ins lie beside the library, so a build or install tree can be moved whole. */
#include "core/device.h"
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char library_folder[PATH_MAX];

/* Resolved at load time: the loader's path may be relative, and the program may change folder. */
__attribute__((constructor)) static void find_library_folder(void) {
    Dl_info self;
    if (dladdr(library_folder, &self) && realpath(self.dli_fname, library_folder))
        *strrchr(library_folder, '/') = '\0';
}

const char *rille_library_folder(void) { return library_folder; }

/* PETSc and reservoir simulators bring a SuiteSparse of their own, whose functions have the same
 * names but other structures. The plug-in must then prefer the one that it was built with. That is
 * not asked for otherwise, since sanitizers and replaced allocators cannot follow it. */
static int binding_for(const char *name) {
    const bool has_rival =
        strcmp(name, "suitesparse") == 0 && dlsym(RTLD_DEFAULT, "SuiteSparse_malloc");
    return has_rival ? RTLD_DEEPBIND : 0;
}

rille_status rille_plugin_load(const char *name, const void **table, rille_error *err) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/librille_%s.so", library_folder, name);
    if (access(path, F_OK) != 0)
        return RILLE_FAIL(err, RILLE_EDEVICE, "this build has no %s plug-in", name);
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL | binding_for(name));
    if (!plugin)
        return RILLE_FAIL(err, RILLE_EDEVICE,
                          "the %s plug-in cannot be loaded: %s; install the libraries that it was "
                          "built with, or add their folder to LD_LIBRARY_PATH",
                          name, dlerror());
    const rille_plugin_entry entry = (rille_plugin_entry)dlsym(plugin, "rille_plugin");
    *table = entry ? entry(RILLE_BUILD) : NULL;
    if (*table) return RILLE_OK;
    return RILLE_FAIL(err, RILLE_EDEVICE, "%s is from another build; build or install again", path);
}

static struct {
    const void *table;
    rille_status status;
    rille_error error;
} cuda;

static bool wants_few_queues;

void rille_device_use_few_queues(void) { wants_few_queues = true; }

/* CUDA reads the variable as it starts. It is then removed, so that no child process inherits it.
 */
static void start_with_few_queues(const rille_backend *backend) {
    static const char variable[] = "CUDA_DEVICE_MAX_CONNECTIONS";
    int gpus;
    rille_error ignored; /* whoever asks for a GPU meets it again */
    if (getenv(variable) || setenv(variable, "2", true) != 0) return;
    backend->count(&gpus, &ignored);
    unsetenv(variable);
}

static void load_cuda(void) {
    cuda.status = rille_plugin_load("cuda", &cuda.table, &cuda.error);
    if (cuda.status == RILLE_OK && wants_few_queues) start_with_few_queues(cuda.table);
}

rille_status rille_cuda_backend(const rille_backend **out, rille_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_cuda);
    *out = cuda.table;
    if (cuda.status != RILLE_OK) *err = cuda.error;
    return cuda.status;
}
