/* Threads that have a context each. One is interrupted all the while, and the others must not hear
 * of it. `scripts/test --threads` runs this under ThreadSanitizer. */
#include "chain.h"
#include "rille/control.h"
#include "rille/numeric.h"
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 20 };

typedef struct {
    const char *device;
    const rille_options *options; /* which all read */
    bool is_interrupted;
    int reports;
} worker;

static void count_report(const char *task, int64_t done, int64_t total, void *user) {
    EXPECT(strcmp(task, "solving") == 0);
    ((worker *)user)->reports += done == total;
}

static void solve_once(const worker *self, rille_context *context) {
    rille_sparse *matrix = chain_matrix(context);
    rille_array *x = chain_right_side(context);
    rille_sparse_solver *solver;
    rille_info *info;
    MUST(rille_info_create(&info, &err));
    MUST(rille_sparse_solver_create(matrix, self->options, &solver, &err));
    rille_interrupt_set(context, self->is_interrupted);
    const rille_status status = rille_sparse_solve(solver, x, x, NULL, info, &err);
    rille_interrupt_set(context, false);
    EXPECT(status == (self->is_interrupted ? RILLE_EINTERRUPTED : RILLE_OK));
    if (!self->is_interrupted) expect_chain_solved(x);
    rille_sparse_solver_destroy(solver);
    rille_sparse_destroy(matrix);
    rille_array_release(x);
    rille_info_destroy(info);
}

/* FFTW's planner is not safe for threads by itself. */
static void transform(rille_context *context) {
    rille_array *twos = chain_right_side(context), *spectrum;
    MUST(rille_fft(twos, RILLE_FFT_FORWARD, &(rille_fft_opts){1}, &spectrum, &err));
    EXPECT(fabs(element(spectrum, 0) - 2 * CHAIN) < 1e-9);
    rille_array_release(spectrum);
    rille_array_release(twos);
}

static void *work(void *user) {
    worker *self = user;
    for (int round = 0; round < ROUNDS; round++) {
        rille_context *context;
        MUST(rille_context_create(self->device, 0, &context, &err));
        rille_progress_set_handler(context, count_report, self);
        solve_once(self, context);
        transform(context);
        rille_context_release(context);
    }
    return NULL;
}

static void test_threads(rille_context *context) {
    pthread_t threads[THREADS];
    worker workers[THREADS];
    rille_options *options;
    MUST(rille_options_create("sparse", &options, &err));
    MUST(rille_options_set_choice(options, "preconditioner", "jacobi", &err));
    for (int k = 0; k < THREADS; k++) {
        workers[k] = (worker){rille_context_name(context), options, .is_interrupted = k == 0};
        EXPECT(pthread_create(&threads[k], NULL, work, &workers[k]) == 0);
    }
    for (int k = 0; k < THREADS; k++) {
        EXPECT(pthread_join(threads[k], NULL) == 0);
        EXPECT(workers[k].reports == (k == 0 ? 0 : ROUNDS));
    }
    rille_options_destroy(options);
}

int main(void) {
    on_each_device(test_threads);
    return 0;
}
