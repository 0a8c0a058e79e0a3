/* From a velocity gradient to its principal frame, and a step's stress back from there. */
#include "crystal/grain.h"
#include "crystal/run.h"
#include "expr/copy.h"
#include <lapacke.h>
#include <stdio.h>

/* Through the largest of the four parts, which is never small. */
static void quaternion_of(double rotation[3][3], double *q) {
    const double trace = rotation[0][0] + rotation[1][1] + rotation[2][2];
    double products[4][4] = {{1 + trace}};
    int largest = 0;
    for (int k = 0; k < 3; k++) {
        const int next = (k + 1) % 3, last = (k + 2) % 3;
        products[k + 1][k + 1] = 1 + 2 * rotation[k][k] - trace;
        products[0][k + 1] = products[k + 1][0] = rotation[last][next] - rotation[next][last];
        products[next + 1][last + 1] = products[last + 1][next + 1] =
            rotation[last][next] + rotation[next][last];
        if (products[k + 1][k + 1] > products[largest][largest]) largest = k + 1;
    }
    for (int k = 0; k < 4; k++)
        q[k] = products[largest][k] / (2 * sqrt(products[largest][largest]));
}

/* Falling eigenvalues, with their vectors as the columns of a rotation. A truncated series depends
 * a little on the vectors' signs, so the first two have a positive largest component. */
static bool find_axes(double tensor[3][3], double *values, double axes[3][3]) {
    double rising[3], work[16];
    if (LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'U', 3, *tensor, 3, rising, work, 16) != 0)
        return false;
    for (int column = 0; column < 2; column++) {
        const double *vector = tensor[2 - column];
        int largest = 0;
        for (int k = 1; k < 3; k++)
            if (fabs(vector[k]) > fabs(vector[largest]) + 1e-9) largest = k;
        for (int k = 0; k < 3; k++) axes[k][column] = copysign(1, vector[largest]) * vector[k];
    }
    for (int k = 0; k < 3; k++) {
        const int next = (k + 1) % 3, last = (k + 2) % 3;
        axes[k][2] = axes[next][0] * axes[last][1] - axes[last][0] * axes[next][1];
        values[k] = rising[2 - k];
    }
    return true;
}

/* D / |D| into `tensor`; gives |D|. What is only the rounding of a pure dilation counts as zero. */
static double find_stretching(const double gradient[3][3], double tensor[3][3]) {
    const double mean = (gradient[0][0] + gradient[1][1] + gradient[2][2]) / 3;
    double rate = 0;
    for (int k = 0; k < 9; k++) {
        const int row = k / 3, column = k % 3;
        tensor[row][column] =
            (gradient[row][column] + gradient[column][row]) / 2 - (row == column ? mean : 0);
        rate = hypot(rate, tensor[row][column]);
    }
    if (rate <= 1e-14 * fabs(mean)) return 0;
    for (int k = 0; k < 9; k++) tensor[k / 3][k % 3] /= rate;
    return rate;
}

static rille_status make_load(const double gradient[3][3], double duration,
                              const rille_taylor_opts *opts, rille_loading *load,
                              rille_error *err) {
    double tensor[3][3], axes[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, *values = load->stretching;
    if (!(duration >= 0 && duration < INFINITY))
        return RILLE_INVALID(err, "dt must be finite, and 0 or more; it is %g", duration);
    for (int k = 0; k < 9; k++)
        if (!(fabs(gradient[k / 3][k % 3]) * fmax(duration, 1e-100) < 1e6))
            return RILLE_INVALID(err, "L has the entry %g; L dt must be finite, and below 1e6",
                                 gradient[k / 3][k % 3]);
    const double rate = find_stretching(gradient, tensor);
    if (rate > 0 && !find_axes(tensor, values, axes))
        return RILLE_INVALID(err, "the principal axes of L were not found");
    quaternion_of(axes, load->frame);
    for (int axis = 0; axis < 3; axis++)
        for (int k = 0; k < 3; k++)
            load->turn[axis] +=
                axes[k][axis] * duration / 2 *
                (gradient[(k + 2) % 3][(k + 1) % 3] - gradient[(k + 1) % 3][(k + 2) % 3]);
    load->strain = rate * duration;
    load->theta = atan2((values[0] - values[1]) / sqrt(3), -values[2]);
    load->stress_unit =
        pow(rate / opts->material.gdot0 * (opts->database ? opts->database_gdot0 : 1),
            opts->material.m);
    return RILLE_OK;
}

rille_status rille_loadings_make(const rille_taylor_opts *opts, rille_loading **loads,
                                 rille_error *err) {
    RILLE_OWNED rille_array *gradients = NULL, *durations = NULL;
    RILLE_TRY(rille_array_fetch(opts->gradients, RILLE_FLOAT64, &gradients, err));
    if (opts->durations)
        RILLE_TRY(rille_array_fetch(opts->durations, RILLE_FLOAT64, &durations, err));
    RILLE_TRY(RILLE_ALLOCATE(opts->steps, loads, err));
    for (int64_t step = 0; step < opts->steps; step++) {
        rille_loading *load = *loads + step;
        const double *gradient = (const double *)gradients->data + 9 * step % gradients->size,
                     dt = durations ? ((const double *)durations->data)[step % durations->size]
                                    : opts->duration;
        const rille_status status = make_load((const double(*)[3])gradient, dt, opts, load, err);
        if (status != RILLE_OK) {
            char subject[32];
            snprintf(subject, sizeof subject, "step %lld", (long long)step + 1);
            return rille_error_about(subject, status, err);
        }
        /* Gradients that differ by a rotation or a factor then share one slice. */
        if (step > 0 && fabs(load->theta - load[-1].theta) < 1e-13) load->theta = load[-1].theta;
    }
    return RILLE_OK;
}

void rille_loading_stress(const rille_loading *load, const double *sums, double *components) {
    const rille_quaternion_double frame = {load->frame[0], load->frame[1], load->frame[2],
                                           load->frame[3]};
    double axes[3][3], stress[3][3] = {{sums[0], sums[4], sums[3]},
                                       {sums[4], sums[1], sums[2]},
                                       {sums[3], sums[2], -sums[0] - sums[1]}};
    rille_rotation_double(frame, axes);
    for (int first = 0; first < 3; first++)
        for (int second = first; second < 3; second++)
            components[3 * first + second] = components[3 * second + first] =
                load->stress_unit * rille_between_double(axes[first], stress, axes[second]);
}
