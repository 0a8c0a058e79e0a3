/* The parts of gridder_tasks.h that depend on the type REAL. It forgets its macros at the end. */
#define LANES TYPED(RILLE_LANES)

/* exp(2 pi i turns). The CPU sums the series of the half angle, which vectorises. */
RILLE_ELEMENT COMPLEX TYPED(rille_phasor)(double turns) {
    const REAL part = (REAL)(turns - rint(turns));
    COMPLEX phasor = {part, 0};
#ifdef __CUDA_ARCH__
    SINCOSPI(2 * part, &phasor.im, &phasor.re);
#elif !defined(__CUDACC__)
    const REAL half = (REAL)RILLE_PI * part, square = half * half;
    REAL sine = 1, cosine = 1;
    RILLE_WHOLLY_UNROLLED
    for (int k = SERIES_TERMS; k > 0; k--) {
        sine = 1 - sine * (square * (REAL)(1. / (2 * k * (2 * k + 1))));
        cosine = 1 - cosine * (square * (REAL)(1. / (2 * k * (2 * k - 1))));
    }
    sine *= half;
    phasor.re = (cosine - sine) * (cosine + sine), phasor.im = 2 * sine * cosine;
#endif
    return phasor;
}

RILLE_ELEMENT REAL TYPED(rille_tap)(const rille_window *window, int cell, REAL place) {
    REAL tap = 0;
    RILLE_WHOLLY_UNROLLED
    for (int k = 0; k < TYPED(RILLE_TERMS); k++) tap = tap * place + window->TYPED(of)[k][cell];
    return tap;
}

RILLE_ELEMENT void TYPED(rille_taps)(const rille_window *window, double place, REAL *taps) {
    RILLE_SIDE_BY_SIDE
    for (int cell = 0; cell < LANES; cell++)
        taps[cell] = TYPED(rille_tap)(window, cell, (REAL)place);
}

/* A sample's value as it is spread: mirrored, and turned by the middle of the w term. */
RILLE_ELEMENT COMPLEX TYPED(rille_spread_value)(const rille_visit_job *job, int64_t sample,
                                                const rille_footprint *at) {
    const COMPLEX given = ((const COMPLEX *)job->values)[sample],
                  turn = TYPED(rille_phasor)(at->w * job->geometry.middle_drop);
    const REAL im = (REAL)at->sign * given.im;
    const COMPLEX value = {given.re * turn.re - im * turn.im, given.re * turn.im + im * turn.re};
    return value;
}

/* Adds a plane's cells under a sample, weighted along v, to a sum for each u. */
RILLE_ELEMENT void TYPED(rille_gather_plane)(const rille_geometry *g, const rille_footprint *at,
                                             const COMPLEX *plane, const REAL *along_v, REAL weight,
                                             COMPLEX *sums) {
    const bool wraps = at->u + LANES > g->nu;
    RILLE_UNROLLED
    for (int j = 0; j < LANES; j++) {
        if (j >= g->window.support) break;
        const COMPLEX *row =
            plane + (int64_t)(at->v + j - (at->v + j < g->nv ? 0 : g->nv)) * g->nu + at->u;
        const REAL tap = weight * along_v[j];
        if (wraps) {
            RILLE_UNROLLED
            for (int i = 0; i < LANES; i++) {
                const COMPLEX cell = row[at->u + i < g->nu ? i : i - g->nu];
                sums[i].re += tap * cell.re, sums[i].im += tap * cell.im;
            }
        } else {
            RILLE_SIDE_BY_SIDE
            for (int i = 0; i < LANES; i++) {
                const COMPLEX cell = row[i];
                sums[i].re += tap * cell.re, sums[i].im += tap * cell.im;
            }
        }
    }
}

/* Adds the share of the planes that are held to a sample's value. */
RILLE_ELEMENT void TYPED(rille_gather)(const rille_visit_job *job, int64_t place) {
    const rille_geometry *g = &job->geometry;
    const int64_t sample = job->order[place];
    const rille_footprint at = rille_locate(g, sample);
    const int64_t first = at.plane - job->first_plane;
    REAL along_u[LANES], along_v[LANES], re = 0, im = 0;
    COMPLEX sums[LANES] = {{0, 0}};
    TYPED(rille_taps)(&g->window, at.place_v, along_v);
    for (int64_t k = rille_larger(0, -first); k < g->depth && first + k < job->plane_count; k++) {
        const COMPLEX *plane = (const COMPLEX *)job->planes + (first + k) * g->nv * g->nu;
        const REAL weight =
            g->depth > 1 ? TYPED(rille_tap)(&g->window, (int)k, (REAL)at.place_w) : 1;
        TYPED(rille_gather_plane)(g, &at, plane, along_v, weight, sums);
    }
    TYPED(rille_taps)(&g->window, at.place_u, along_u);
    RILLE_UNROLLED
    for (int i = 0; i < LANES; i++) re += along_u[i] * sums[i].re, im += along_u[i] * sums[i].im;
    const COMPLEX turn = TYPED(rille_phasor)(at.w * g->middle_drop);
    COMPLEX *value = (COMPLEX *)job->values + sample;
    value->re += re * turn.re + im * turn.im;
    value->im += (REAL)at.sign * (im * turn.re - re * turn.im);
}

RILLE_ELEMENT void TYPED(rille_screen)(const rille_screen_job *job, bool is_back, int64_t pixel,
                                       int64_t cell) {
    const COMPLEX turn = TYPED(rille_phasor)(job->w * job->drops[pixel]);
    COMPLEX *columns = (COMPLEX *)job->columns;
    REAL *image = (REAL *)job->image;
    if (is_back) {
        const COMPLEX turned = {image[pixel] * turn.re, -image[pixel] * turn.im};
        columns[cell] = turned;
    } else {
        const COMPLEX found = columns[cell];
        image[pixel] += found.re * turn.re - found.im * turn.im;
    }
}

#undef LANES
#undef REAL
#undef COMPLEX
#undef TYPED
#undef SINCOSPI
#undef SERIES_TERMS
