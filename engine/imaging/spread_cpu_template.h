/* The gridder's CPU loops in the type REAL. It forgets its macros at the end. */
#define LANES TYPED(RILLE_LANES)
#define SIDE (RILLE_TILE + LANES)

/* The cells that one tile's samples reach, summed apart so that threads seldom meet. */
typedef struct {
    alignas(64) REAL cells[LANES][SIDE][2 * SIDE];
    int64_t plane;
    int32_t u, v, first_row, end_row, first_column, end_column;
} TYPED(tile);

static inline void TYPED(empty_row)(REAL *sums, REAL *row, const TYPED(tile) * tile, int32_t nu) {
    const int end = 2 * tile->end_column, unwrapped = (int)rille_smaller(end, 2L * (nu - tile->u));
    row += 2L * tile->u;
    for (int i = 2 * tile->first_column; i < unwrapped; i++) row[i] += sums[i];
    for (int i = unwrapped; i < end; i++) row[i - 2 * nu] += sums[i];
    for (int i = 0; i < 2 * SIDE; i++) sums[i] = 0;
}

static inline void TYPED(empty_tile)(const rille_visit_job *job, TYPED(tile) * tile,
                                     omp_lock_t *locks) {
    const rille_geometry *g = &job->geometry;
    for (int64_t k = rille_larger(0, -tile->plane);
         k < g->depth && tile->plane + k < job->plane_count; k++) {
        omp_lock_t *held = NULL;
        for (int j = tile->first_row; j < tile->end_row; j++) {
            const int64_t row = (tile->plane + k) * g->nv + (tile->v + j) % g->nv;
            held = change_lock(held, &locks[row / RILLE_TILE % LOCKS]);
            TYPED(empty_row)(tile->cells[k][j], (REAL *)job->planes + 2 * row * g->nu, tile, g->nu);
        }
        change_lock(held, NULL);
    }
    tile->first_row = tile->first_column = SIDE, tile->end_row = tile->end_column = 0;
}

static inline void TYPED(add_sample)(const rille_visit_job *job, TYPED(tile) * tile,
                                     const rille_footprint *at, COMPLEX value) {
    const rille_geometry *g = &job->geometry;
    const int support = g->window.support, row = at->v - tile->v, column = at->u - tile->u;
    REAL along_u[LANES], along_v[LANES], along_w[LANES] = {1}, line[2 * LANES];
    TYPED(rille_taps)(&g->window, at->place_u, along_u);
    TYPED(rille_taps)(&g->window, at->place_v, along_v);
    if (g->depth > 1) TYPED(rille_taps)(&g->window, at->place_w, along_w);
    RILLE_SIDE_BY_SIDE
    for (int64_t i = 0; i < LANES; i++)
        line[2 * i] = along_u[i] * value.re, line[2 * i + 1] = along_u[i] * value.im;
    for (int64_t k = rille_larger(0, -tile->plane);
         k < g->depth && tile->plane + k < job->plane_count; k++) {
        for (int j = 0; j < support; j++) {
            REAL *sums = &tile->cells[k][row + j][2L * column];
            const REAL tap = along_w[k] * along_v[j];
            RILLE_SIDE_BY_SIDE
            for (int i = 0; i < 2 * LANES; i++) sums[i] += tap * line[i];
        }
    }
    tile->first_row = (int)rille_smaller(tile->first_row, row);
    tile->end_row = (int)rille_larger(tile->end_row, row + support);
    tile->first_column = (int)rille_smaller(tile->first_column, column);
    tile->end_column = (int)rille_larger(tile->end_column, column + support);
}

static inline void TYPED(fetch_ahead)(const rille_visit_job *job, int64_t place, int64_t end) {
    if (place + AHEAD >= end) return;
    __builtin_prefetch((const COMPLEX *)job->values + job->order[place + AHEAD]);
    __builtin_prefetch(job->geometry.uvw +
                       3 * (job->order[place + AHEAD] / job->geometry.channels));
}

RILLE_FLATTENED RILLE_WITH_FMA static void TYPED(spread)(const rille_visit_job *job, int64_t first,
                                                         int64_t end, omp_lock_t *locks) {
    TYPED(tile) tile = {{{{0}}}, .u = -1};
    for (int64_t place = first; place < end; place++) {
        TYPED(fetch_ahead)(job, place, end);
        const rille_footprint at = rille_locate(&job->geometry, job->order[place]);
        const int32_t u = at.u - at.u % RILLE_TILE, v = at.v - at.v % RILLE_TILE;
        if (u != tile.u || v != tile.v || at.plane - job->first_plane != tile.plane) {
            TYPED(empty_tile)(job, &tile, locks);
            tile.u = u, tile.v = v, tile.plane = at.plane - job->first_plane;
        }
        TYPED(add_sample)(job, &tile, &at, TYPED(rille_spread_value)(job, job->order[place], &at));
    }
    TYPED(empty_tile)(job, &tile, locks);
}

RILLE_FLATTENED RILLE_WITH_FMA static void TYPED(gather)(const rille_visit_job *job, int64_t first,
                                                         int64_t end) {
    for (int64_t place = first; place < end; place++) {
        TYPED(fetch_ahead)(job, place, end);
        TYPED(rille_gather)(job, place);
    }
}

static void TYPED(turn)(const rille_turn_job *job, int32_t first_x, int32_t end_x) {
    for (int32_t x = first_x; x < end_x; x++) {
        COMPLEX *column = (COMPLEX *)job->columns + (int64_t)x * job->nv + job->first_row;
        if (!job->rows) {
            memset(column, 0, job->row_count * sizeof *column);
            continue;
        }
        COMPLEX *across = (COMPLEX *)job->rows + rille_pixel_cell(x, job->nx, job->nu);
        for (int64_t row = 0; row < job->row_count && job->is_back; row++)
            across[row * job->nu] = column[row];
        for (int64_t row = 0; row < job->row_count && !job->is_back; row++)
            column[row] = across[row * job->nu];
    }
}

/* Each half of a column lies in one piece. */
RILLE_FLATTENED RILLE_WITH_FMA static void TYPED(screen)(const rille_screen_job *given,
                                                         int64_t column) {
    const rille_screen_job job = *given;
    const int32_t ends[] = {0, job.ny / 2, job.ny};
    for (int half = 0; half < 2; half++) {
        const int64_t pixel = column * job.ny + ends[half], count = ends[half + 1] - ends[half],
                      cell = column * job.nv + rille_pixel_cell(ends[half], job.ny, job.nv);
        if (job.is_back) { /* NOLINT(bugprone-branch-clone): it cannot see into OpenMP's loops */
            RILLE_SIDE_BY_SIDE
            for (int64_t k = 0; k < count; k++)
                TYPED(rille_screen)(&job, true, pixel + k, cell + k);
        } else {
            RILLE_SIDE_BY_SIDE
            for (int64_t k = 0; k < count; k++)
                TYPED(rille_screen)(&job, false, pixel + k, cell + k);
        }
    }
}

#undef LANES
#undef SIDE
#undef REAL
#undef COMPLEX
#undef TYPED
