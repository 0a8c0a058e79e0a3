/* Solves -x[i-1] + 2 x[i] - x[i+1] = 2 for i = 1 to N, with x = 0 beyond both ends, in the
 * program's own arrays. The answer is x[i] = i (N + 1 - i). */
#include <math.h>
#include <rille/solver.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 99, ENTRIES = 3 * N - 2 };

/* The matrix is in compressed rows. */
static int32_t starts[N + 1], columns[ENTRIES];
static double values[ENTRIES], b[N], x[N];

static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "solve: %s\n", err.message);
    exit(EXIT_FAILURE);
}

static void assemble(void) {
    for (int row = 0, count = 0; row < N; row++) {
        for (int column = row - 1; column <= row + 1; column++) {
            if (column < 0 || column == N) continue;
            columns[count] = column;
            values[count++] = column == row ? 2 : -1;
        }
        starts[row + 1] = count;
        b[row] = 2;
    }
}

/* For memory from cudaMalloc, the context would be "cuda". */
static rille_array *wrap(rille_dtype dtype, int64_t length, void *data) {
    rille_context *context;
    rille_array *array;
    check(rille_context_shared("cpu", &context, &err));
    check(rille_array_wrap(context, dtype, (rille_shape){1, {length}}, NULL, data, NULL, NULL,
                           &array, &err));
    return array;
}

static rille_sparse_solver *make_solver(void) {
    rille_array *parts[] = {wrap(RILLE_INT32, N + 1, starts), wrap(RILLE_INT32, ENTRIES, columns),
                            wrap(RILLE_FLOAT64, ENTRIES, values)};
    rille_sparse *matrix;
    rille_options *options;
    rille_sparse_solver *solver;
    check(rille_sparse_create(parts[0], parts[1], parts[2], N, 0, &matrix, &err));
    check(rille_options_create("sparse", &options, &err));
    check(rille_options_set_choice(options, "method", "cg", &err));
    check(rille_options_set_number(options, "tolerance", 1e-10, &err));
    check(rille_sparse_solver_create(matrix, options, &solver, &err));
    rille_options_destroy(options);
    rille_sparse_destroy(matrix);
    for (int k = 0; k < 3; k++) rille_array_release(parts[k]);
    return solver;
}

int main(void) {
    assemble();
    rille_sparse_solver *solver = make_solver();
    rille_array *right_side = wrap(RILLE_FLOAT64, N, b), *solution = wrap(RILLE_FLOAT64, N, x);
    rille_info *info;
    check(rille_info_create(&info, &err));
    check(rille_sparse_solve(solver, right_side, solution, NULL, info, &err));

    bool is_right = rille_info_converged(info);
    for (int i = 1; i <= N; i++) is_right &= fabs(x[i - 1] - i * (N + 1 - i)) <= 1e-6;
    printf("the middle value is %.3f\n", x[N / 2]);

    rille_info_destroy(info);
    rille_array_release(solution);
    rille_array_release(right_side);
    rille_sparse_solver_destroy(solver);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
