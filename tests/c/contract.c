/* Options, records and callbacks, as the sparse solver has them. With an argument, it prints the
 * bits of some solves with default options, for a spec to compare with Lua's. */
#include "chain.h"
#include "rille/call.h"

static rille_options *new_options(void) {
    rille_options *options;
    MUST(rille_options_create("sparse", &options, &err));
    return options;
}

static void test_setting(void) {
    rille_options *options = new_options();
    rille_info *info;
    REFUSED(rille_options_create("sparce", &options, &err), "no module 'sparce'");
    REFUSED(rille_options_create("../lib/librille_sparse", &options, &err), "no module");
    REFUSED(rille_options_set_number(options, "tolerence", 1e-3, &err), "did you mean 'tolerance'");
    REFUSED(rille_options_set_number(options, "method", 99, &err), "cannot be a number");
    REFUSED(rille_options_set_choice(options, "method", "gmers", &err), "did you mean 'gmres'");
    REFUSED(rille_options_set_choice(options, "ordering", "99", &err), "natural, multicolor, rcm");
    REFUSED(rille_options_set_number(options, "restart", 501, &err), "from 1 to 500, not 501");
    REFUSED(rille_options_set_number(options, "restart", 2.5, &err), "a whole number");
    REFUSED(rille_options_set_number(options, "tolerance", NAN, &err), "not nan");
    REFUSED(rille_options_set_number(options, "correction", 0, &err), "positive");
    REFUSED(rille_options_set_number(options, "pressure", -1, &err), "from 0 to 11");
    REFUSED(rille_options_set_wells(options, "P", NULL, &err), "must be a rille_sparse");
    MUST(rille_info_create(&info, &err));
    REFUSED(rille_call("sparse", "nothing", NULL, NULL, options, info, &err), "no function");
    EXPECT(!rille_info_converged(info) && isnan(rille_info_number(info, "iterations")));
    rille_info_destroy(info);
    rille_options_destroy(options);
}

/* The range that the message names is the one that is taken. */
static void test_pressure(void) {
    rille_options *options = new_options();
    rille_sparse *matrix;
    rille_array *b;
    rille_sparse_solver *solver;
    MUST(rille_sparse_reservoir((int64_t[]){4, 4, 2}, 1, false, &matrix, &b, &err));
    MUST(rille_options_set_choice(options, "preconditioner", "cpr", &err));
    MUST(rille_options_set_number(options, "pressure", 3, &err));
    REFUSED(rille_sparse_solver_create(matrix, options, &solver, &err), "from 0 to 2");
    MUST(rille_options_set_number(options, "pressure", 0, &err));
    MUST(rille_sparse_solver_create(matrix, options, &solver, &err));
    REFUSED(rille_sparse_solver_update(solver, matrix, NULL, options, &err), "does not take");
    rille_sparse_solver_destroy(solver);
    rille_sparse_destroy(matrix);
    rille_array_release(b);
    rille_options_destroy(options);
}

typedef struct {
    rille_sparse *matrix;
    rille_sparse_solver *solver;
    rille_options *options;
    rille_info *info;
    rille_array *b, *x;
    int products, most_products;
    double last_iteration;
} problem;

static problem open_problem(rille_context *context) {
    problem self = {chain_matrix(context), .options = new_options(), .b = chain_right_side(context),
                    .x = chain_right_side(context), .most_products = 1 << 30};
    MUST(rille_info_create(&self.info, &err));
    return self;
}

static void close_problem(problem *self) {
    rille_sparse_solver_destroy(self->solver);
    rille_sparse_destroy(self->matrix);
    rille_options_destroy(self->options);
    rille_info_destroy(self->info);
    rille_array_release(self->b);
    rille_array_release(self->x);
}

static void test_record(rille_context *context) {
    problem self = open_problem(context);
    MUST(rille_options_set_choice(self.options, "preconditioner", "none", &err));
    MUST(rille_options_set_number(self.options, "max_iterations", 3, &err));
    MUST(rille_sparse_solver_create(self.matrix, self.options, &self.solver, &err));
    MUST(rille_sparse_solve(self.solver, self.b, self.x, NULL, self.info, &err));
    EXPECT(rille_info_stop(self.info) == RILLE_STOP_ITERATION_LIMIT);
    EXPECT(strstr(rille_info_message(self.info), "raise max_iterations"));
    EXPECT(rille_info_number(self.info, "iterations") == 3 && rille_info_seconds(self.info) > 0);
    EXPECT(rille_array_size(rille_info_array(self.info, "history")) == 6);
    EXPECT(strcmp(rille_info_text(self.info, "method"), "bicgstab") == 0);
    EXPECT(isnan(rille_info_number(self.info, "method")) && !rille_info_text(self.info, "rate"));

    rille_options *further = new_options();
    MUST(rille_options_set_number(further, "max_iterations", 1e12, &err));
    MUST(rille_options_set_array(further, "guess", self.b, &err));
    MUST(rille_sparse_solve(self.solver, self.b, self.b, further, self.info, &err));
    EXPECT(rille_info_converged(self.info) && !*rille_info_message(self.info));
    expect_chain_solved(self.b);
    rille_options_destroy(further);
    close_problem(&self);
}

static rille_status multiply(const rille_array *x, rille_array *y, void *user, rille_error *cause) {
    problem *self = user;
    rille_array *product;
    if (++self->products > self->most_products) {
        if (self->most_products > 0) snprintf(cause->message, sizeof cause->message, "enough");
        return RILLE_EIO;
    }
    MUST(rille_sparse_multiply(self->matrix, x, &product, &err));
    MUST(rille_array_assign(y, (rille_operand){product}, &err));
    rille_array_release(product);
    return RILLE_OK;
}

static rille_status hear(double iteration, double reduction, void *user, rille_error *cause) {
    problem *self = user;
    EXPECT(iteration == ++self->last_iteration && reduction >= 0);
    EXPECT(rille_sparse_solver_update(self->solver, NULL, NULL, NULL, cause) == RILLE_EINVAL);
    return RILLE_OK;
}

static void test_callbacks(rille_context *context) {
    problem self = open_problem(context);
    MUST(rille_options_set_choice(self.options, "method", "cg", &err));
    MUST(rille_options_set_map(self.options, "multiply", multiply, &self, &err));
    MUST(rille_options_set_monitor(self.options, "monitor", hear, &self, &err));
    MUST(rille_sparse_solver_create_matrix_free(context, CHAIN, self.options, &self.solver, &err));
    MUST(rille_sparse_solve(self.solver, self.b, self.x, NULL, self.info, &err));
    EXPECT(rille_info_converged(self.info) &&
           rille_info_number(self.info, "iterations") == self.last_iteration);
    expect_chain_solved(self.x);

    self.products = 0, self.most_products = 9, self.last_iteration = 0;
    EXPECT(rille_sparse_solve(self.solver, self.b, self.x, NULL, self.info, &err) == RILLE_EIO);
    EXPECT(strcmp(err.message, "enough") == 0 && self.products == 10);
    self.most_products = 0;
    EXPECT(rille_sparse_solve(self.solver, self.b, self.x, NULL, self.info, &err) == RILLE_EIO);
    EXPECT(strcmp(err.message, "a callback failed") == 0 && !rille_info_converged(self.info));
    expect_chain_solved(self.x);
    close_problem(&self);
}

static void print_bits(const char *device, const char *precision) {
    rille_context *context;
    rille_sparse *on_host;
    rille_array *b, *values;
    problem self = {.options = new_options()};
    MUST(rille_context_shared(device, &context, &err));
    MUST(rille_sparse_reservoir((int64_t[]){6, 5, 4}, 1, false, &on_host, &b, &err));
    MUST(rille_array_to(rille_sparse_describe(on_host).values, context, &values, &err));
    MUST(rille_sparse_with(on_host, values, &self.matrix, &err));
    MUST(rille_array_to(b, context, &self.b, &err));
    if (precision) MUST(rille_options_set_choice(self.options, "precision", precision, &err));
    MUST(rille_array_copy(self.b, precision ? RILLE_FLOAT32 : RILLE_FLOAT64, &self.x, &err));
    MUST(rille_info_create(&self.info, &err));
    MUST(rille_sparse_solver_create(self.matrix, self.options, &self.solver, &err));
    MUST(rille_sparse_solve(self.solver, self.b, self.x, NULL, self.info, &err));
    printf("%s %a", rille_stop_name(rille_info_stop(self.info)),
           rille_info_number(self.info, "reduction"));
    for (int64_t k = 0; k < rille_array_size(self.x); k++) printf(" %a", element(self.x, k));
    rille_sparse_destroy(on_host);
    rille_array_release(b);
    rille_array_release(values);
    close_problem(&self);
}

int main(int count, char **arguments) {
    if (count > 1) {
        print_bits(arguments[1], arguments[2]);
        return 0;
    }
    test_setting();
    test_pressure();
    on_each_device(test_record);
    on_each_device(test_callbacks);
    return 0;
}
