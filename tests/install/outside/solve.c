/* Solves -x[i-1] + 2 x[i] - x[i+1] = 2 for i = 1 to N, with x = 0 beyond both ends, on the default
 * device. The answer is x[i] = i (N + 1 - i). */
#include <math.h>
#include <rille/rille.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 99, ENTRIES = 3 * N - 2 };

static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "solve: %s\n", err.message);
    exit(EXIT_FAILURE);
}

static rille_array *upload(rille_dtype dtype, rille_shape shape, const void *elements) {
    rille_context *context;
    rille_array *array;
    check(rille_context_shared(NULL, &context, &err));
    check(rille_array_from_host(context, dtype, shape, elements, &array, &err));
    return array;
}

/* In compressed rows, with blocks of 1x1. */
static rille_sparse *second_difference(void) {
    int32_t starts[N + 1] = {0}, columns[ENTRIES], count = 0;
    double values[ENTRIES];
    for (int row = 0; row < N; row++) {
        for (int column = row - 1; column <= row + 1; column++) {
            if (column < 0 || column == N) continue;
            columns[count] = column;
            values[count++] = column == row ? 2 : -1;
        }
        starts[row + 1] = count;
    }
    rille_array *parts[] = {upload(RILLE_INT32, (rille_shape){1, {N + 1}}, starts),
                            upload(RILLE_INT32, (rille_shape){1, {ENTRIES}}, columns),
                            upload(RILLE_FLOAT64, (rille_shape){3, {ENTRIES, 1, 1}}, values)};
    rille_sparse *matrix;
    check(rille_sparse_create(parts[0], parts[1], parts[2], N, 0, &matrix, &err));
    for (int k = 0; k < 3; k++) rille_array_release(parts[k]);
    return matrix;
}

int main(void) {
    double twos[N], answer[N];
    for (int k = 0; k < N; k++) twos[k] = 2;
    rille_array *b = upload(RILLE_FLOAT64, (rille_shape){1, {N}}, twos), *x;
    rille_sparse *matrix = second_difference();

    const rille_solver_opts opts = rille_solver_defaults();
    rille_solver *solver;
    rille_solution solution;
    check(rille_solver_create(&(rille_system){.matrix = matrix}, &opts, &solver, &err));
    const rille_stopping stopping = {.tolerance = 1e-10, .max_iterations = 1000};
    check(rille_solver_solve(solver, b, NULL, &stopping, &x, &solution, &err));
    check(rille_array_to_host(x, answer, &err));

    bool is_right = solution.stop == RILLE_STOP_CONVERGED;
    for (int i = 1; i <= N; i++) is_right &= fabs(answer[i - 1] - i * (N + 1 - i)) <= 1e-6;
    printf("the middle value is %.3f\n", answer[N / 2]);

    rille_solver_destroy(solver);
    rille_sparse_destroy(matrix);
    rille_array_release(x);
    rille_array_release(b);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
