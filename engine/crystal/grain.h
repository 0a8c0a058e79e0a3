/* A grain's mathematics, in float and in double. Names end in _float and _double. */
#ifndef RILLE_CRYSTAL_GRAIN_H
#define RILLE_CRYSTAL_GRAIN_H

#include "crystal/job.h"

#define RILLE_ROOT_6 2.44948974278317809820

/* Loops that are written out, so that the tables below fold into the code. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `k` is declared */
#define RILLE_FROM(k, first, end) RILLE_WRITTEN_OUT for (int k = first; k < (end); k++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define RILLE_EACH(k, end) RILLE_FROM(k, 0, end)

/* A system's slip direction has no component along axis system / 4. Its plane's normal has these
 * signs on the next two axes, and their product on that one. BCC swaps plane and direction, which
 * leaves the resolved stresses and negates the spins. */
RILLE_ELEMENT int rille_normal_sign(int system, int ahead) { return system & ahead ? -1 : 1; }

/* What an unknown adds to a system's resolved stress. */
RILLE_ELEMENT int rille_schmid(int system, int unknown) {
    const int axis = system / 4, ahead = (unknown + 1 - axis) % 3;
    if (unknown < 2) return axis == 2 ? -1 : axis == unknown;
    return ahead == 0   ? 0
           : ahead == 1 ? -rille_normal_sign(system, 1)
                        : rille_normal_sign(system, 2);
}

/* Normal x direction, both in whole numbers. */
RILLE_ELEMENT int rille_slip_axis(int system, int component) {
    const int ahead = (component + 3 - system / 4) % 3;
    return ahead ? rille_normal_sign(system, ahead)
                 : -2 * rille_normal_sign(system, 1) * rille_normal_sign(system, 2);
}

/* A GPU's quick forms are good to a few units of float's last place. Powers have 0^0 = 1. */
#ifdef __CUDA_ARCH__
RILLE_ELEMENT float rille_most_float(float a, float b) { return fmaxf(a, b); }
RILLE_ELEMENT float rille_inverse_root_float(float x) { return rsqrtf(x); }
RILLE_ELEMENT float rille_quotient_float(float a, float b) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
    return a * b;
}
RILLE_ELEMENT float rille_power_float(float x, float exponent) {
    x += 1e-30f;
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    x *= exponent;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
#else
RILLE_ELEMENT float rille_most_float(float a, float b) { return a > b ? a : b; }
RILLE_ELEMENT float rille_inverse_root_float(float x) { return 1 / sqrtf(x); }
RILLE_ELEMENT float rille_quotient_float(float a, float b) { return a / b; }
/* Most systems are so far from slipping that x^n < exp(n (x - 1)) is lost in rounding. */
RILLE_ELEMENT float rille_power_float(float x, float exponent) {
    return exponent * (1 - x) > 22 ? 0 : powf(x, exponent);
}
#endif
RILLE_ELEMENT double rille_most_double(double a, double b) { return a > b ? a : b; }
RILLE_ELEMENT double rille_inverse_root_double(double x) { return 1 / sqrt(x); }
RILLE_ELEMENT double rille_quotient_double(double a, double b) { return a / b; }
RILLE_ELEMENT double rille_power_double(double x, double exponent) {
#ifndef __CUDA_ARCH__
    if (exponent * (1 - x) > 44) return 0;
#endif
    return exp(exponent * log(x + 1e-300));
}

/* atan2 with no call and no branch, so that a CPU takes many at once. The series is good to 2e-8
 * (Abramowitz and Stegun 4.4.49). */
RILLE_ELEMENT float rille_angle_float(float y, float x) {
    const float series[] = {0.0028662257F,  -0.0161657367F, 0.0429096138F,
                            -0.0752896400F, 0.1065626393F,  -0.1420889944F,
                            0.1999355085F,  -0.3333314528F, 1},
                across = fabsf(x), up = fabsf(y),
                slope = rille_quotient_float(up < across ? up : across,
                                             rille_most_float(up, across) + 1e-30F);
    float angle = series[0];
    RILLE_FROM(k, 1, 9) angle = angle * (slope * slope) + series[k];
    angle = up > across ? (float)(RILLE_PI / 2) - angle * slope : angle * slope;
    return copysignf(x < 0 ? (float)RILLE_PI - angle : angle, y);
}
RILLE_ELEMENT double rille_angle_double(double y, double x) { return atan2(y, x); }

/* ROUNDING is a few times that of a residual, and DAMPING that of a Hessian. The square of a
 * SMALL_STEP and the cube of a SMALL_TURN are negligible. */
#define REAL float
#define TYPED(name) name##_float
#define MATH(name) name##f
#define ROUNDING 3e-6F
#define DAMPING 1.5e-6F
#define SMALL_STEP 1e-2F
#define SMALL_TURN 1e-2F
#include "crystal/typed.h"

#define REAL double
#define TYPED(name) name##_double
#define MATH(name) name
#define ROUNDING 1e-14
#define DAMPING 1e-14
#define SMALL_STEP 3e-7
#define SMALL_TURN 1e-5
#include "crystal/typed.h"

RILLE_ELEMENT void rille_task_respond(const rille_respond_job *job, int64_t grain) {
    if (job->is_wide)
        rille_grain_respond_double(job, grain);
    else
        rille_grain_respond_float(job, grain);
}

RILLE_ELEMENT void rille_task_find_angles(const rille_step_job *job, int64_t item) {
    if (job->is_wide)
        rille_grain_angles_double(job, item);
    else
        rille_grain_angles_float(job, item);
}

RILLE_ELEMENT double rille_task_add_parts(const rille_total_job *job, int64_t item, int lane,
                                          int width) {
    const double *parts = job->parts + item / RILLE_STEP_SUMS * job->part_count * RILLE_STEP_SUMS +
                          item % RILLE_STEP_SUMS;
    double sum = 0;
    for (int64_t part = lane; part < job->part_count; part += width)
        sum += parts[part * RILLE_STEP_SUMS];
    return sum;
}

RILLE_ELEMENT void rille_task_add_parts_end(const rille_total_job *job, int64_t item, double sum) {
    job->sums[item] = sum;
}

/* The grain's place along a Morton curve through a slice, in which phi2 has a quarter period. */
RILLE_ELEMENT void rille_task_find_key(const rille_key_job *job, int64_t grain) {
    float parts[4], angles[3];
    RILLE_EACH(k, 4)
    parts[k] = (float)rille_real_load(job->orientations, job->is_wide, 4 * grain + k);
    const rille_quaternion_float q = {parts[0], parts[1], parts[2], parts[3]};
    rille_bunge_angles_float(q, angles);
    int32_t key = 0;
    RILLE_EACH(axis, 3) {
        const int32_t cell = (int32_t)floorf(angles[axis] * (float)(512 / RILLE_PI));
        RILLE_EACH(bit, 10)
        if (axis < 2 || bit < 8) key |= (cell >> bit & 1) << (3 * bit + 2 - axis);
    }
    job->keys[grain] = key;
}

/* Draws a grain from each of `count` equal shares of the weight, and deals the shares to the groups
 * in turn. The place within a share is scrambled, so that no pattern in the grains' order can match
 * it. */
RILLE_ELEMENT void rille_task_pick_grain(const rille_pick_job *job, int64_t share) {
    uint64_t bits = (uint64_t)(share + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9U;
    const double place = (double)share + (double)(bits >> 40) / (1 << 24),
                 goal = job->totals[job->grains - 1] * place / (double)job->count;
    int64_t low = 0, high = job->grains - 1;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (job->totals[middle] > goal)
            high = middle;
        else
            low = middle + 1;
    }
    job->picks[share % job->groups * (job->count / job->groups) + share / job->groups] = low;
}

RILLE_ELEMENT void rille_task_move_value(const rille_move_job *job, int64_t item) {
    const int64_t row = item >> job->row_shift,
                  other =
                      job->order ? item + (job->order[row] - row) * (1 << job->row_shift) : item,
                  to = job->is_return ? other : item, from = job->is_return ? item : other;
    if (job->to_type == RILLE_BOOL)
        ((bool *)job->to)[to] = ((const bool *)job->from)[from];
    else
        rille_real_store(job->to, job->to_type == RILLE_FLOAT64, to,
                         job->from
                             ? rille_real_load(job->from, job->from_type == RILLE_FLOAT64, from)
                             : job->filling);
}

RILLE_ELEMENT void rille_from_bunge(double first, double tilt, double last, double *quaternion) {
    const double sum = (first + last) / 2, difference = (first - last) / 2;
    quaternion[0] = cos(tilt / 2) * cos(sum);
    quaternion[1] = sin(tilt / 2) * cos(difference);
    quaternion[2] = sin(tilt / 2) * sin(difference);
    quaternion[3] = cos(tilt / 2) * sin(sum);
}

/* With no preferred orientation phi1, cos Phi and phi2 are uniform. The even points are a Kronecker
 * sequence, whose steps are the inverse powers of the root of x^4 = x + 1. */
RILLE_ELEMENT void rille_task_spread_grain(const rille_spread_job *job, int64_t grain) {
    const double steps[] = {0.8191725133961644, 0.6710436067037892, 0.5497004779019702};
    double point[3], quaternion[4];
    RILLE_EACH(k, 3) {
        point[k] = job->is_even ? (double)(grain + 1) * steps[k] + job->points[k]
                                : job->points[3 * grain + k];
        point[k] -= floor(point[k]);
    }
    rille_from_bunge(2 * RILLE_PI * point[0], acos(1 - 2 * point[1]), 2 * RILLE_PI * point[2],
                     quaternion);
    RILLE_EACH(k, 4)
    rille_real_store(job->orientations, job->is_wide, 4 * grain + k, quaternion[k]);
    rille_real_store(job->weights, job->is_wide, grain, 1 / (double)job->count);
}

#endif
