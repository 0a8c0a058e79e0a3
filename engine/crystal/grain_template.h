/* One grain's nine values and its time step, in the type REAL. */

typedef struct {
    alignas(16) REAL w;
    REAL x, y, z;
} TYPED(rille_quaternion);
#define QUATERNION TYPED(rille_quaternion)

RILLE_ELEMENT QUATERNION TYPED(rille_compose)(QUATERNION a, QUATERNION b) {
    const QUATERNION product = {a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
                                a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                                a.w * b.y + a.y * b.w + a.z * b.x - a.x * b.z,
                                a.w * b.z + a.z * b.w + a.x * b.y - a.y * b.x};
    return product;
}

RILLE_ELEMENT void TYPED(rille_rotation)(QUATERNION q, REAL matrix[3][3]) {
    const REAL axis[3] = {q.x, q.y, q.z};
    RILLE_EACH(k, 3) {
        const int next = (k + 1) % 3, last = (k + 2) % 3;
        matrix[k][k] = 1 - 2 * (axis[next] * axis[next] + axis[last] * axis[last]);
        matrix[next][last] = 2 * (axis[next] * axis[last] - q.w * axis[k]);
        matrix[last][next] = 2 * (axis[next] * axis[last] + q.w * axis[k]);
    }
}

/* Half angles keep this safe where Phi is 0 or pi. */
RILLE_ELEMENT void TYPED(rille_bunge_angles)(QUATERNION q, REAL *angles) {
    const REAL sum = TYPED(rille_angle)(q.z, q.w), difference = TYPED(rille_angle)(q.y, q.x);
    angles[0] = sum + difference;
    angles[1] = 2 * TYPED(rille_angle)(MATH(sqrt)(q.x * q.x + q.y * q.y),
                                       MATH(sqrt)(q.w * q.w + q.z * q.z));
    angles[2] = sum - difference;
}

/* a . (tensor b) */
RILLE_ELEMENT REAL TYPED(rille_between)(const REAL *a, REAL tensor[3][3], const REAL *b) {
    REAL sum = -(REAL)0;
    RILLE_EACH(k, 3)
    sum += a[k] * (tensor[k][0] * b[0] + tensor[k][1] * b[1] + tensor[k][2] * b[2]);
    return sum;
}

/* The nine values, from a solution in the crystal's frame. */
RILLE_ELEMENT void TYPED(rille_grain_values)(const TYPED(rille_slip) * slip, QUATERNION q,
                                             REAL spin_sign, REAL *values) {
    REAL rotation[3][3], stress[3][3], spin[3], turned[3];
    TYPED(rille_rotation)(q, rotation);
    values[RILLE_TOTAL_SLIP] = TYPED(rille_slip_results)(slip, stress, spin);
    RILLE_EACH(k, 2) values[k] = TYPED(rille_between)(rotation[k], stress, rotation[k]);
    RILLE_EACH(k, 3) {
        values[2 + k] = TYPED(rille_between)(rotation[(k + 1) % 3], stress, rotation[(k + 2) % 3]);
        turned[k] = spin_sign * (rotation[k][0] * spin[0] + rotation[k][1] * spin[1] +
                                 rotation[k][2] * spin[2]);
    }
    values[RILLE_SPIN_01] = -turned[2];
    values[RILLE_SPIN_12] = -turned[0];
    values[RILLE_SPIN_02] = turned[1];
}

RILLE_ELEMENT void TYPED(rille_grain_respond)(const rille_respond_job *job, int64_t grain) {
    const QUATERNION q = ((const QUATERNION *)job->orientations)[grain / job->repeats],
                     inverse = {q.w, -q.x, -q.y, -q.z};
    const double *given = job->directions + grain % job->direction_count * 9;
    REAL back[3][3], direction[3][3], stretching[3][3], values[RILLE_CRYSTAL_VALUES];
    TYPED(rille_rotation)(inverse, back);
    RILLE_EACH(k, 9) direction[k / 3][k % 3] = (REAL)given[k];
    RILLE_EACH(k, 9)
    stretching[k / 3][k % 3] = TYPED(rille_between)(back[k / 3], direction, back[k % 3]);
    TYPED(rille_slip) slip = {{0}};
    const bool converged = TYPED(rille_slip_solve)(&slip, stretching, (REAL)job->law.exponent);
    TYPED(rille_grain_values)(&slip, q, (REAL)job->law.spin_sign, values);
    RILLE_EACH(k, RILLE_CRYSTAL_VALUES)
    ((REAL *)job->values)[grain * RILLE_CRYSTAL_VALUES + k] = converged ? values[k] : (REAL)NAN;
}

/* Solves a grain whose orientation is given in the step's frame, from the unknowns as they are. */
RILLE_ELEMENT bool TYPED(rille_solve_in_frame)(const rille_step_job *job, QUATERNION q,
                                               TYPED(rille_slip) * slip, REAL *values) {
    REAL rotation[3][3], stretching[3][3];
    TYPED(rille_rotation)(q, rotation);
    RILLE_EACH(k, 9) {
        stretching[k / 3][k % 3] = -(REAL)0;
        RILLE_EACH(axis, 3)
        stretching[k / 3][k % 3] +=
            (REAL)job->load.stretching[axis] * rotation[axis][k / 3] * rotation[axis][k % 3];
    }
    const bool converged = TYPED(rille_slip_solve)(slip, stretching, (REAL)job->law.exponent);
    TYPED(rille_grain_values)(slip, q, (REAL)job->law.spin_sign, values);
    return converged;
}

/* Begins from the grain's last solution. */
RILLE_ELEMENT bool TYPED(rille_grain_solve)(const rille_step_job *job, int64_t grain, QUATERNION q,
                                            REAL *values) {
    REAL *kept = (REAL *)job->unknowns + grain;
    TYPED(rille_slip) slip = {{0}};
    RILLE_EACH(k, RILLE_UNKNOWNS) slip.unknowns[k] = kept[k * job->grains];
    const bool converged = TYPED(rille_solve_in_frame)(job, q, &slip, values);
    RILLE_EACH(k, RILLE_UNKNOWNS) kept[k * job->grains] = slip.unknowns[k];
    return converged;
}

typedef struct {
    alignas(16) REAL values[RILLE_CRYSTAL_CELL];
} TYPED(rille_crystal_cell);

/* The cells that a spline reads along one axis, as offsets in fours, and their weights. */
RILLE_ELEMENT void TYPED(rille_find_taps)(const rille_table_layout *layout, int axis, REAL angle,
                                          int order, int32_t *offsets, REAL *weights) {
    const int32_t cells = layout->cells[axis];
    const REAL turns = angle * (REAL)(0.5 / RILLE_PI) * (REAL)layout->repeats[axis];
    const int32_t first =
        TYPED(rille_spline)(order, (turns - MATH(floor)(turns)) * (REAL)cells, weights);
    RILLE_EACH(k, RILLE_CRYSTAL_MOST_ORDER) {
        const int32_t cell = first + k, shift = cell < 0 ? cells : cell >= cells ? -cells : 0;
        if (k < order) offsets[k] = (cell + shift) * (int32_t)(layout->stride[axis] / 4);
    }
}

RILLE_ELEMENT void TYPED(rille_grain_interpolate)(const rille_step_job *job, QUATERNION q,
                                                  int order, REAL *values) {
    REAL angles[3], weights[3][RILLE_CRYSTAL_MOST_ORDER];
    int32_t offsets[3][RILLE_CRYSTAL_MOST_ORDER];
    TYPED(rille_bunge_angles)(q, angles);
    RILLE_EACH(axis, 3)
    TYPED(rille_find_taps)(&job->layout, axis, angles[axis], order, offsets[axis], weights[axis]);
    RILLE_EACH(k, RILLE_CRYSTAL_VALUES) values[k] = 0;
    RILLE_EACH(a, order) RILLE_EACH(b, order) RILLE_EACH(c, order) {
        const REAL weight = weights[0][a] * weights[1][b] * weights[2][c];
        const TYPED(rille_crystal_cell) cell =
            *(const TYPED(rille_crystal_cell) *)((const QUATERNION *)job->table +
                                                 (offsets[0][a] + offsets[1][b] + offsets[2][c]));
        RILLE_EACH(k, RILLE_CRYSTAL_VALUES) values[k] += weight * cell.values[k];
    }
}

RILLE_ELEMENT QUATERNION TYPED(rille_frame)(const rille_step_job *job, REAL sign) {
    const double *frame = job->load.frame;
    const QUATERNION q = {(REAL)frame[0], sign * (REAL)frame[1], sign * (REAL)frame[2],
                          sign * (REAL)frame[3]};
    return q;
}

RILLE_ELEMENT QUATERNION TYPED(rille_in_frame)(const rille_step_job *job, int64_t grain) {
    return TYPED(rille_compose)(TYPED(rille_frame)(job, -1),
                                ((const QUATERNION *)job->orientations)[grain]);
}

RILLE_ELEMENT void TYPED(rille_grain_angles)(const rille_step_job *job, int64_t item) {
    REAL *angles = (REAL *)job->angles + 4 * item;
    TYPED(rille_bunge_angles)(TYPED(rille_in_frame)(job, job->first + item), angles);
    angles[3] = (REAL)job->load.theta;
}

/* The exact rotation by the material's spin less the plastic one. */
RILLE_ELEMENT QUATERNION TYPED(rille_grain_turn)(const rille_step_job *job, QUATERNION q,
                                                 const REAL *values) {
    const REAL strain = (REAL)job->load.strain,
               x = ((REAL)job->load.turn[0] + values[RILLE_SPIN_12] * strain) / 2,
               y = ((REAL)job->load.turn[1] - values[RILLE_SPIN_02] * strain) / 2,
               z = ((REAL)job->load.turn[2] + values[RILLE_SPIN_01] * strain) / 2,
               square = x * x + y * y + z * z;
    /* Up to a factor, which is normalised away. The series is good to rounding where it is used. */
    QUATERNION turn = {1 - square * ((REAL)(1. / 3) + square * (REAL)(1. / 45)), x, y, z};
    if (square > SMALL_TURN) turn.w = MATH(sqrt)(square) / MATH(tan)(MATH(sqrt)(square));
    q = TYPED(rille_compose)(TYPED(rille_frame)(job, 1), TYPED(rille_compose)(turn, q));
    const REAL unit = TYPED(rille_inverse_root)(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z);
    const QUATERNION turned = {unit * q.w, unit * q.x, unit * q.y, unit * q.z};
    return turned;
}

/* Anything else could send a lookup outside its table. */
RILLE_ELEMENT bool TYPED(rille_is_rotation)(QUATERNION q) {
    return MATH(fabs)(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z - 1) < (REAL)0.05;
}

/* Hardens and turns a grain by its nine values. One that is not sound is marked, and for that step
 * neither slips nor bears stress. */
RILLE_ELEMENT void TYPED(rille_grain_advance)(const rille_step_job *job, int64_t grain,
                                              QUATERNION q, REAL weight, REAL resistance,
                                              bool is_sound, REAL *values, REAL *sums) {
    if (!is_sound) {
        RILLE_EACH(k, RILLE_CRYSTAL_VALUES) values[k] = 0;
        job->failed[grain] = true;
        sums[RILLE_SUM_FAILURES] += 1;
    }
    const REAL room = 1 - resistance * (REAL)job->inverse_saturation;
    if (room > 0) {
        resistance += (REAL)job->h0 * TYPED(rille_power)(room, (REAL)job->a) *
                      values[RILLE_TOTAL_SLIP] * (REAL)job->load.strain;
        if (resistance * (REAL)job->inverse_saturation > 1) /* a long step would overshoot */
            resistance = (REAL)(1 / job->inverse_saturation);
    }
    RILLE_EACH(k, RILLE_SUM_SLIP) sums[k] += weight * resistance * values[k];
    sums[RILLE_SUM_SLIP] += weight * values[RILLE_TOTAL_SLIP];
    ((REAL *)job->resistance)[grain] = resistance;
    ((QUATERNION *)job->orientations)[grain] = TYPED(rille_grain_turn)(job, q, values);
}

RILLE_ELEMENT void TYPED(rille_grain_step)(const rille_step_job *job, int source, int64_t item,
                                           REAL *sums) {
    const int64_t grain = job->first + item;
    const QUATERNION q = TYPED(rille_in_frame)(job, grain);
    const REAL weight = ((const REAL *)job->weights)[grain],
               resistance = ((const REAL *)job->resistance)[grain];
    REAL values[RILLE_CRYSTAL_VALUES] = {0};
    bool is_sound = TYPED(rille_is_rotation)(q);
    if (is_sound && source > RILLE_BY_LIST) {
        TYPED(rille_grain_interpolate)(job, q, source, values);
    } else if (is_sound && source == RILLE_BY_LIST) {
        RILLE_EACH(k, RILLE_CRYSTAL_VALUES)
        values[k] = job->values ? ((const REAL *)job->values)[item * RILLE_CRYSTAL_VALUES + k] : 0;
    } else if (is_sound) {
        is_sound = TYPED(rille_grain_solve)(job, grain, q, values);
    }
    TYPED(rille_grain_advance)(job, grain, q, weight, resistance, is_sound, values, sums);
}

#undef QUATERNION
