/* Finds square roots, a minimum and a fit, with no options. */
#include "exchange.h"

static rille_status less_squares(const rille_array *x, rille_array **value, void *squares,
                                 rille_error *error) {
    rille_array *product;
    rille_scalar number;
    if (rille_array_shape(x).rank == 0) { /* an end of the bracket, which is on the CPU */
        MUST(rille_array_item(x, 0, &number, &err));
        const rille_operand both[] = {{NULL, rille_scalar_real(number.re * number.re)}, {squares}};
        return rille_array_apply(rille_operation_find("subtract"), both, value, error);
    }
    MUST(rille_array_apply(rille_operation_find("square"), &(rille_operand){x}, &product, &err));
    const rille_status status = rille_array_apply(
        rille_operation_find("subtract"), (rille_operand[]){{product}, {squares}}, value, error);
    rille_array_release(product);
    return status;
}

/* Rosenbrock's valley, with one more residual so that the fit has a degree of freedom. */
static rille_status residuals(const double *p, double *values, void *user, rille_error *error) {
    (void)user, (void)error;
    values[0] = 10 * (p[1] - p[0] * p[0]), values[1] = 1 - p[0], values[2] = p[1];
    return RILLE_OK;
}

static rille_status height(const double *p, double *value, void *user, rille_error *error) {
    double r[3];
    residuals(p, r, user, error);
    *value = r[0] * r[0] + r[1] * r[1] + r[2] * r[2];
    return RILLE_OK;
}

int main(int argc, char **argv) {
    rille_array *squares = load("squares.npy", start(argc, argv)), *ends[2], *roots;
    rille_context *host;
    rille_info *info;
    MUST(rille_context_shared("cpu", &host, &err));
    MUST(rille_info_create(&info, &err));
    for (int k = 0; k < 2; k++)
        MUST(rille_array_full(host, RILLE_FLOAT64, (rille_shape){0}, rille_scalar_real(10.0 * k),
                              &ends[k], &err));
    MUST(rille_root(less_squares, squares, ends[0], ends[1], NULL, &roots, info, &err));
    save("roots.npy", roots);

    double lowest[] = {-1, 1}, fitted[] = {-1, 1};
    MUST(rille_minimize(height, NULL, 2, lowest, NULL, info, &err));
    MUST(rille_fit(residuals, NULL, 2, fitted, 3, NULL, info, &err));
    save("covariance.npy", rille_info_array(info, "covariance"));
    printf("%a %a %a %a", lowest[0], lowest[1], fitted[0], fitted[1]);

    rille_info_destroy(info);
    rille_array *const arrays[] = {squares, ends[0], ends[1], roots};
    for (int k = 0; k < 4; k++) rille_array_release(arrays[k]);
    return 0;
}
