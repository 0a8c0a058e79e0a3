/* A step of some grains on the CPU, in the type REAL. With a slice, vectors run across the grains
 * while their cells are found, and then across each cell's values. */

/* As rille_find_taps gives them, for each axis and lane. */
typedef struct {
    int32_t offsets[3][RILLE_CRYSTAL_MOST_ORDER][LANES];
    REAL weights[3][RILLE_CRYSTAL_MOST_ORDER][LANES];
} TYPED(taps);

static inline void TYPED(find_taps)(const rille_step_job *job, int order, int64_t first, int count,
                                    TYPED(taps) *restrict taps) {
    for (int lane = 0; lane < count; lane++) {
        const TYPED(rille_quaternion) q = TYPED(rille_in_frame)(job, first + lane);
        REAL angles[3], weights[RILLE_CRYSTAL_MOST_ORDER];
        int32_t offsets[RILLE_CRYSTAL_MOST_ORDER];
        TYPED(rille_bunge_angles)(q, angles);
        RILLE_EACH(axis, 3) {
            const REAL angle = TYPED(rille_is_rotation)(q) ? angles[axis] : 0;
            TYPED(rille_find_taps)(&job->layout, axis, angle, order, offsets, weights);
            RILLE_EACH(k, order) {
                taps->offsets[axis][k][lane] = offsets[k];
                taps->weights[axis][k][lane] = weights[k];
            }
        }
    }
}

/* Axis by axis, which keeps the chains of additions short. */
static inline void TYPED(read_taps)(const REAL *table, const TYPED(taps) * taps, int order,
                                    int lane, REAL *values) {
    typedef REAL eight __attribute__((vector_size(8 * sizeof(REAL)), aligned(16), may_alias));
    eight sums[3];
    REAL ninths[3];
#define ADD_TAP(axis, k, its_eight, its_ninth)                                                     \
    sums[axis] = ((k) ? sums[axis] : -(eight){0}) + taps->weights[axis][k][lane] * (its_eight),    \
    ninths[axis] = ((k) ? ninths[axis] : -(REAL)0) + taps->weights[axis][k][lane] * (its_ninth)
    RILLE_EACH(a, order) {
        RILLE_EACH(b, order) {
            const REAL *row = table + 4L * (taps->offsets[0][a][lane] + taps->offsets[1][b][lane]);
            RILLE_EACH(c, order) {
                const REAL *cell = row + 4L * taps->offsets[2][c][lane];
                ADD_TAP(2, c, *(const eight *)cell, cell[8]);
            }
            ADD_TAP(1, b, sums[2], ninths[2]);
        }
        ADD_TAP(0, a, sums[1], ninths[1]);
    }
#undef ADD_TAP
    *(eight *)values = sums[0];
    values[8] = ninths[0];
}

static inline void TYPED(step_lanes)(const rille_step_job *job, int order, int64_t first, int count,
                                     REAL *sums) {
    TYPED(taps) taps;
    TYPED(rille_crystal_cell) cells[LANES];
    TYPED(find_taps)(job, order, first, count, &taps);
    for (int lane = 0; lane < count; lane++)
        TYPED(read_taps)(job->table, &taps, order, lane, cells[lane].values);
    for (int64_t grain = first; grain < first + count; grain++) {
        const TYPED(rille_quaternion) q = TYPED(rille_in_frame)(job, grain);
        TYPED(rille_grain_advance)
        (job, grain, q, ((const REAL *)job->weights)[grain], ((const REAL *)job->resistance)[grain],
         TYPED(rille_is_rotation)(q), cells[grain - first].values, sums);
    }
}

static inline void TYPED(step_by)(const rille_step_job *job, int source, int64_t first, int64_t end,
                                  double *sums) {
    const int at_once = source > RILLE_BY_LIST ? LANES : 1;
    for (int64_t item = first; item < end; item += at_once) {
        REAL own[RILLE_STEP_SUMS] = {0};
        if (source > RILLE_BY_LIST) TYPED(step_lanes)
        (job, source, job->first + item, (int)rille_smaller(LANES, end - item), own);
        else TYPED(rille_grain_step)(job, source, item, own);
        for (int k = 0; k < RILLE_STEP_SUMS; k++) sums[k] += own[k];
    }
}

/* Each source gets its own copy of the loop, with everything inlined. */
RILLE_FLATTENED RILLE_VECTORISED static void TYPED(step)(const rille_step_job *restrict job,
                                                         int64_t first, int64_t end, double *sums) {
    switch (job->source) {
    case RILLE_BY_SOLVING: TYPED(step_by)(job, RILLE_BY_SOLVING, first, end, sums); break;
    case RILLE_BY_LIST: TYPED(step_by)(job, RILLE_BY_LIST, first, end, sums); break;
    case 2: TYPED(step_by)(job, 2, first, end, sums); break;
    case 3: TYPED(step_by)(job, 3, first, end, sums); break;
    default: TYPED(step_by)(job, RILLE_CRYSTAL_MOST_ORDER, first, end, sums);
    }
}

#undef REAL
#undef TYPED
