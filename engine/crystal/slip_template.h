/* One crystal's stress under a power law, in the type REAL.
 *
 * The unknowns are (s11 - s22, s22 - s00, s12, s02, s01) / sqrt 6, so that each system's resolved
 * stress is a sum of three or four of them. They minimise sum |resolved|^(n + 1) / (n + 1) less the
 * work, which is convex. */

typedef struct {
    REAL unknowns[RILLE_UNKNOWNS];
    REAL work[RILLE_UNKNOWNS]; /* that each unknown does */
    REAL resolved[RILLE_SLIP_SYSTEMS];
    REAL slopes[RILLE_SLIP_SYSTEMS]; /* |resolved|^(n - 1) */
    REAL rates[RILLE_SLIP_SYSTEMS];  /* of the solution */
} TYPED(rille_slip);

RILLE_ELEMENT REAL TYPED(rille_resolve)(int system, const REAL *unknowns) {
    REAL sum = -(REAL)0; /* adding to this is no operation, which adding to +0 is */
    RILLE_EACH(k, RILLE_UNKNOWNS)
    if (rille_schmid(system, k)) sum += (REAL)rille_schmid(system, k) * unknowns[k];
    return sum;
}

/* Moves to the lowest point on the ray through the unknowns, which keeps the powers in range.
 * Gives the largest resolved stress there. */
RILLE_ELEMENT REAL TYPED(rille_slip_rescale)(TYPED(rille_slip) * slip, REAL exponent) {
    REAL largest = 0, work = 0, dissipation = 0;
    RILLE_EACH(system, RILLE_SLIP_SYSTEMS) {
        slip->resolved[system] = TYPED(rille_resolve)(system, slip->unknowns);
        largest = TYPED(rille_most)(largest, MATH(fabs)(slip->resolved[system]));
    }
    const REAL unit = TYPED(rille_quotient)(1, largest);
    RILLE_EACH(k, RILLE_UNKNOWNS) work += slip->unknowns[k] * slip->work[k];
    RILLE_EACH(system, RILLE_SLIP_SYSTEMS) {
        const REAL share = slip->resolved[system] * unit;
        slip->slopes[system] = TYPED(rille_power)(MATH(fabs)(share), exponent - 1);
        dissipation += slip->slopes[system] * share * share;
    }
    const REAL rate = TYPED(rille_quotient)(work * unit, dissipation),
               top = TYPED(rille_power)(rate, TYPED(rille_quotient)(1, exponent)),
               slope = TYPED(rille_quotient)(rate, top);
    RILLE_EACH(k, RILLE_UNKNOWNS) slip->unknowns[k] *= unit * top;
    RILLE_EACH(system, RILLE_SLIP_SYSTEMS) {
        slip->resolved[system] *= unit * top;
        slip->slopes[system] *= slope;
    }
    return top;
}

/* Gives their summed size, which unlike a maximum keeps NaN. */
RILLE_ELEMENT REAL TYPED(rille_slip_residual)(const TYPED(rille_slip) * slip, REAL *residual) {
    REAL size = 0;
    RILLE_EACH(k, RILLE_UNKNOWNS) {
        residual[k] = slip->work[k];
        RILLE_EACH(system, RILLE_SLIP_SYSTEMS)
        if (rille_schmid(system, k))
            residual[k] -=
                (REAL)rille_schmid(system, k) * (slip->slopes[system] * slip->resolved[system]);
        size += MATH(fabs)(residual[k]);
    }
    return size;
}

/* Newton's step. The diagonal is raised a little, since fewer than five
 * systems may be slipping. */
RILLE_ELEMENT void TYPED(rille_slip_newton)(const TYPED(rille_slip) * slip, REAL exponent,
                                            const REAL *residual, REAL *step) {
    REAL hessian[RILLE_UNKNOWNS][RILLE_UNKNOWNS];
    RILLE_EACH(k, RILLE_UNKNOWNS) step[k] = residual[k];
    RILLE_EACH(row, RILLE_UNKNOWNS) RILLE_FROM(column, row, RILLE_UNKNOWNS) {
        REAL sum = -(REAL)0;
        RILLE_EACH(system, RILLE_SLIP_SYSTEMS) {
            const int entry = rille_schmid(system, row) * rille_schmid(system, column);
            if (entry) sum += (REAL)entry * slip->slopes[system];
        }
        hessian[row][column] = row == column ? exponent * (sum + DAMPING) : exponent * sum;
    }
    RILLE_EACH(pivot, RILLE_UNKNOWNS) {
        hessian[pivot][pivot] = TYPED(rille_quotient)(1, hessian[pivot][pivot]);
        RILLE_FROM(row, pivot + 1, RILLE_UNKNOWNS) {
            const REAL factor = hessian[pivot][row] * hessian[pivot][pivot];
            RILLE_FROM(column, row, RILLE_UNKNOWNS)
            hessian[row][column] -= factor * hessian[pivot][column];
            step[row] -= factor * step[pivot];
        }
    }
    RILLE_EACH(back, RILLE_UNKNOWNS) {
        const int row = RILLE_UNKNOWNS - 1 - back;
        RILLE_FROM(column, row + 1, RILLE_UNKNOWNS)
        step[row] -= hessian[row][column] * step[column];
        step[row] *= hessian[row][row];
    }
}

/* Takes as much of the step as keeps every resolved stress within `cap`. */
RILLE_ELEMENT void TYPED(rille_slip_advance)(TYPED(rille_slip) * slip, const REAL *step,
                                             const REAL *changes, REAL cap) {
    REAL excess = 1;
    RILLE_EACH(system, RILLE_SLIP_SYSTEMS) {
        const REAL room =
            cap - (changes[system] > 0 ? slip->resolved[system] : -slip->resolved[system]);
        excess =
            TYPED(rille_most)(excess, TYPED(rille_quotient)(MATH(fabs)(changes[system]), room));
    }
    const REAL share = TYPED(rille_quotient)(1, excess);
    RILLE_EACH(k, RILLE_UNKNOWNS) slip->unknowns[k] += share * step[k];
}

/* Takes `share` of a last step, in which the rates are linear. */
RILLE_ELEMENT void TYPED(rille_slip_finish)(TYPED(rille_slip) * slip, const REAL *step,
                                            const REAL *changes, REAL exponent, REAL share) {
    RILLE_EACH(k, RILLE_UNKNOWNS) slip->unknowns[k] += share * step[k];
    RILLE_EACH(system, RILLE_SLIP_SYSTEMS)
    slip->rates[system] =
        slip->slopes[system] * (slip->resolved[system] + share * exponent * changes[system]);
}

/* Raises the exponent from `exponent` to `goal`, a stage whenever the residual is within `gate`.
 *
 * A small residual is not enough to end on. Where a fifth system barely slips, the stress can still
 * be a whole edge of the yield surface away. So it ends when the step is small, or when only
 * rounding pushes along such an edge. */
RILLE_ELEMENT bool TYPED(rille_slip_descend)(TYPED(rille_slip) * slip, REAL exponent, REAL goal,
                                             REAL gate, int limit) {
    for (int iteration = 0;; iteration++) {
        REAL residual[RILLE_UNKNOWNS], step[RILLE_UNKNOWNS], changes[RILLE_SLIP_SYSTEMS];
        const REAL top = TYPED(rille_slip_rescale)(slip, exponent),
                   size = TYPED(rille_slip_residual)(slip, residual);
        REAL reach = 0, gain = 0;
        TYPED(rille_slip_newton)(slip, exponent, residual, step);
        RILLE_EACH(k, RILLE_UNKNOWNS) gain += residual[k] * step[k];
        RILLE_EACH(system, RILLE_SLIP_SYSTEMS) {
            changes[system] = TYPED(rille_resolve)(system, step);
            reach = TYPED(rille_most)(reach, MATH(fabs)(changes[system]));
        }
        /* The exponent magnifies the rounding of the resolved stresses. */
        const bool is_settled = exponent * reach <= SMALL_STEP * top && size < 1,
                   is_stalled = size <= ROUNDING * (goal + 10) &&
                                (gain <= ROUNDING / 8 * reach || iteration >= RILLE_NEWTON_STEPS);
        if (exponent == goal && (is_settled || is_stalled)) {
            TYPED(rille_slip_finish)(slip, step, changes, exponent, is_settled ? 1 : 0);
            return true;
        }
        if (iteration == limit) return false;
        TYPED(rille_slip_advance)(slip, step, changes, top + TYPED(rille_quotient)(top, exponent));
        if (size < gate) exponent = 2 * exponent < goal ? 2 * exponent : goal;
    }
}

/* The solution for an exponent of 1. */
RILLE_ELEMENT void TYPED(rille_slip_start)(TYPED(rille_slip) * slip) {
    RILLE_EACH(k, 2) slip->unknowns[k] = 2 * slip->work[k] - slip->work[1 - k];
    RILLE_FROM(k, 2, RILLE_UNKNOWNS) slip->unknowns[k] = (REAL)1.5 * slip->work[k];
}

/* Tries from the unknowns as they are, if they do any work; then afresh in quick stages; and then
 * in careful ones. `stretching` is in the crystal's frame. */
RILLE_ELEMENT bool TYPED(rille_slip_solve)(TYPED(rille_slip) * slip, REAL stretching[3][3],
                                           REAL goal) {
    const REAL root = (REAL)RILLE_ROOT_6;
    REAL work = 0;
    slip->work[0] = root * stretching[1][1];
    slip->work[1] = -root * stretching[0][0];
    RILLE_EACH(k, 3) slip->work[2 + k] = 2 * root * stretching[(k + 1) % 3][(k + 2) % 3];
    RILLE_EACH(k, RILLE_UNKNOWNS) work += slip->unknowns[k] * slip->work[k];
    for (int attempt = work > 0 ? 0 : 1; attempt < 3; attempt++) {
        const REAL first = attempt == 0 ? goal : attempt == 1 ? 7 : 2;
        if (attempt > 0) TYPED(rille_slip_start)(slip);
        if (TYPED(rille_slip_descend)(slip, first < goal ? first : goal, goal,
                                      attempt == 1 ? 1 : (REAL)0.003,
                                      RILLE_NEWTON_STEPS * (1 + 4 * attempt)))
            return true;
    }
    return false;
}

/* The solution in the crystal's frame. Gives the total slip. */
RILLE_ELEMENT REAL TYPED(rille_slip_results)(const TYPED(rille_slip) * slip, REAL stress[3][3],
                                             REAL *spin) {
    const REAL root = (REAL)RILLE_ROOT_6, *unknowns = slip->unknowns,
               differences[3] = {unknowns[0], unknowns[1], -unknowns[0] - unknowns[1]};
    REAL total = 0;
    RILLE_EACH(system, RILLE_SLIP_SYSTEMS)
    total += MATH(fabs)(slip->rates[system]);
    RILLE_EACH(k, 3) {
        const int next = (k + 1) % 3, last = (k + 2) % 3;
        stress[k][k] = root / 3 * (differences[last] - differences[next]);
        stress[next][last] = stress[last][next] = root * unknowns[2 + k];
        spin[k] = 0;
        RILLE_EACH(system, RILLE_SLIP_SYSTEMS)
        spin[k] += (REAL)(rille_slip_axis(system, k) / (2 * RILLE_ROOT_6)) * slip->rates[system];
    }
    return total;
}
