/* The passes of cell_fft_cpu.c in one precision. Define REAL, COMPLEX and TYPED first. */

#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define VECTOR TYPED(vector)
#define EACH_LANE _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)

typedef struct {
    alignas(VECTOR_BYTES) REAL re[LANES];
    REAL im[LANES];
} VECTOR;

/* Of an odd prime length, or 1. Outputs k and n - k share their sums. */
INLINED void TYPED(transform_prime)(int n, const VECTOR *in, int64_t stride, int lane, REAL *re,
                                    REAL *im) {
    UNROLLED for (int k = 0; k <= n / 2; k++) {
        REAL even_re = in->re[lane], even_im = in->im[lane], odd_re = -(REAL)0, odd_im = -(REAL)0;
        UNROLLED for (int j = 1; j <= n / 2; j++) {
            const VECTOR *a = in + j * stride, *b = in + (n - j) * stride;
            const REAL c = (REAL)cos(2 * RILLE_PI * j * k / n),
                       s = (REAL)sin(2 * RILLE_PI * j * k / n);
            even_re += c * (a->re[lane] + b->re[lane]), even_im += c * (a->im[lane] + b->im[lane]);
            if (k > 0)
                odd_re += s * (a->re[lane] - b->re[lane]),
                    odd_im += s * (a->im[lane] - b->im[lane]);
        }
        re[k] = even_re - odd_im, im[k] = even_im + odd_re;
        if (k == 0)
            re[0] = even_re, im[0] = even_im;
        else
            re[n - k] = even_re + odd_im, im[n - k] = even_im - odd_re;
    }
}

/* Joins the transforms of the even and the odd elements, which lie one after the other. */
INLINED void TYPED(join_halves)(int half, REAL *re, REAL *im) {
    UNROLLED for (int k = 0; k < half; k++) {
        const REAL c = (REAL)cos(RILLE_PI * k / half), s = (REAL)sin(RILLE_PI * k / half);
        const REAL x = re[half + k], y = im[half + k];
        const REAL turned_re = k == 0 ? x : 2 * k == half ? -y : c * x - s * y;
        const REAL turned_im = k == 0 ? y : 2 * k == half ? x : c * y + s * x;
        re[half + k] = re[k] - turned_re, im[half + k] = im[k] - turned_im;
        re[k] += turned_re, im[k] += turned_im;
    }
}

/* One lane of a butterfly, whose elements lie `rest` apart. Output p is turned by roots[p * step].
 */
INLINED void TYPED(butterfly)(int radix, VECTOR *data, int64_t rest, int lane, const COMPLEX *roots,
                              int64_t step) {
    static const int reversed[] = {0, 4, 2, 6, 1, 5, 3, 7};
    const int twos = radix & -radix, odd = radix / twos;
    REAL re[MOST_RADIX], im[MOST_RADIX];
    UNROLLED for (int k = 0; k < twos; k++) TYPED(transform_prime)(
        odd, data + reversed[k] * twos / 8 * rest, twos * rest, lane, re + k * odd, im + k * odd);
    UNROLLED for (int k = 0; k < twos / 2; k++)
        TYPED(join_halves)(odd, re + 2 * k * odd, im + 2 * k * odd);
    UNROLLED for (int k = 0; k < twos / 4; k++) TYPED(join_halves)(2, re + 4 * k, im + 4 * k);
    if (twos == 8) TYPED(join_halves)(4, re, im);
    UNROLLED for (int p = 0; p < radix; p++) {
        const bool turns = step > 0 && p > 0;
        const REAL c = turns ? roots[p * step].re : 1, s = turns ? roots[p * step].im : 0;
        data[p * rest].re[lane] = turns ? c * re[p] - s * im[p] : re[p];
        data[p * rest].im[lane] = turns ? c * im[p] + s * re[p] : im[p];
    }
}

/* A stage of `count` transforms of `length` each. */
INLINED void TYPED(stage_of)(int radix, const axis *along, VECTOR *data, int length, int count) {
    const int64_t rest = length / radix, step = along->root_count / length;
    const COMPLEX *roots = along->roots;
    for (VECTOR *block = data; block < data + count * length; block += length) {
        EACH_LANE TYPED(butterfly)(radix, block, rest, lane, roots, 0);
        for (int64_t k = 1; k < rest; k++) {
            if (k * step <= 0) __builtin_unreachable();
            EACH_LANE TYPED(butterfly)(radix, block + k, rest, lane, roots, k * step);
        }
    }
}

/* From a stage on. It goes depth first, until the work fits the L1 cache. */
RILLE_WITH_FMA static void TYPED(transform)(const axis *along, int stage, VECTOR *data,
                                            int length) {
    for (int count = 1; length > 1; stage++) {
        const int radix = along->radices[stage];
        switch (radix) {
        case 2: TYPED(stage_of)(2, along, data, length, count); break;
        case 3: TYPED(stage_of)(3, along, data, length, count); break;
        case 4: TYPED(stage_of)(4, along, data, length, count); break;
        case 5: TYPED(stage_of)(5, along, data, length, count); break;
        case 6: TYPED(stage_of)(6, along, data, length, count); break;
        case 7: TYPED(stage_of)(7, along, data, length, count); break;
        default: TYPED(stage_of)(8, along, data, length, count);
        }
        length /= radix, count *= radix;
        if ((size_t)count * length * sizeof *data <= NEAR_BYTES) continue;
        for (int k = 0; k < count; k++)
            TYPED(transform)(along, stage + 1, data + k * length, length);
        return;
    }
}

/* For each row, the phases that move its waves to the lanes' residues, counted from the centre.
 * Most are the product of two others, which is quicker than looking each lane up. */
RILLE_WITH_FMA static void TYPED(make_phases)(const plan *all, int pass, VECTOR *phases) {
    const COMPLEX *roots = all->down.roots;
    const unsigned ny = all->ny, shift = pass * LANES + ny - ny / 2;
    for (unsigned row = 0; row < ny; row++) {
        const VECTOR *fine = phases + row % PHASE_STEP, *coarse = phases + row - row % PHASE_STEP;
        if (fine == phases || coarse == phases) {
            for (unsigned lane = 0, turns = row * shift % ny; lane < LANES; lane++) {
                phases[row].re[lane] = roots[turns].re, phases[row].im[lane] = roots[turns].im;
                turns += turns + row < ny ? row : row - ny;
            }
            continue;
        }
        EACH_LANE {
            const REAL re = fine->re[lane], im = fine->im[lane], c = coarse->re[lane],
                       s = coarse->im[lane];
            phases[row].re[lane] = re * c - im * s, phases[row].im[lane] = re * s + im * c;
        }
    }
}

/* Rows a and b become a + i b, of which the mirror is conj(a) + i conj(b). It clears the column. */
INLINED void TYPED(pair_rows)(const plan *all, VECTOR *column, int u, REAL scale, VECTOR *rows) {
    const int nx = all->across.length, count = all->down.length;
    for (int row = 0; row < count; row += 2, rows += nx + 1) {
        VECTOR *a = column + all->down.places[row];
        VECTOR *b = column + (row + 1 < count ? all->down.places[row + 1] : count);
        EACH_LANE {
            const REAL re = scale * a->re[lane], im = scale * a->im[lane];
            const REAL other_re = b->re[lane], other_im = b->im[lane];
            a->re[lane] = a->im[lane] = b->re[lane] = b->im[lane] = 0;
            rows[u].re[lane] = re - scale * other_im, rows[u].im[lane] = scale * other_re + im;
            rows[nx - u].re[lane] = re + scale * other_im,
                      rows[nx - u].im[lane] = scale * other_re - im;
        }
        if (u > 0) continue;
        EACH_LANE rows->re[lane] += rows[nx].re[lane], rows->im[lane] += rows[nx].im[lane];
    }
}

/* Fills the spectra of the pairs of rows. `column` is zeros, with one to spare at its end. */
RILLE_WITH_FMA static void TYPED(make_columns)(const plan *all, int64_t image, const VECTOR *phases,
                                               VECTOR *column, VECTOR *rows, const REAL *pixels,
                                               int used) {
    const rille_wave_span span = all->job->spans[image];
    const rille_wave *waves = all->job->waves + span.first_wave;
    const COMPLEX *values = (const COMPLEX *)all->job->values + image * all->job->most_slots;
    const int nx = all->across.length, count = all->down.length;
    for (int u = 0, slot = 0; 2 * u <= nx; u++) {
        const bool is_occupied =
            u == 0 || (slot < span.slots && (int)rille_wave_u(waves[slot]) == u);
        for (; slot < span.slots && (int)rille_wave_u(waves[slot]) == u; slot++) {
            const VECTOR *phase = phases + rille_wave_row(waves[slot]);
            VECTOR *sum = column + all->folded[rille_wave_row(waves[slot])];
            const REAL re = values[slot].re, im = values[slot].im;
            EACH_LANE {
                const REAL c = phase->re[lane], s = phase->im[lane];
                sum->re[lane] = sum->re[lane] + re * c - im * s;
                sum->im[lane] = sum->im[lane] + re * s + im * c;
            }
        }
        /* The pixels come from memory meanwhile: in each column, a share of every row of the pass.
         */
        for (int row = 0; row < count && PRE; row++) {
            const char *share = (const char *)(pixels + (int64_t)row * nx * all->residues +
                                               (PRE == 2 ? 1 : 2) * u * used);
            __builtin_prefetch(share, 1, 2);
            if (PRE == 1) __builtin_prefetch(share + VECTOR_BYTES, 1, 2);
        }
        if (is_occupied) TYPED(transform)(&all->down, 0, column, count);
        TYPED(pair_rows)(all, column, u, (REAL)span.scale, rows);
    }
}

/* Transposes the real or the imaginary parts of a pair, since its first `count` lanes are rows. */
RILLE_WITH_FMA static void TYPED(write_rows)(const axis *across, const REAL *parts, int count,
                                             REAL *pixels) {
    const int64_t nx = across->length;
    for (int64_t next = 0; next < nx && nx >= LANES; next += LANES) {
        const int64_t x = rille_smaller(next, nx - LANES);
        const int *places = across->places + x;
        alignas(VECTOR_BYTES) REAL tile[LANES * LANES];
        EACH_LANE {
            UNROLLED for (int k = 0; k < LANES; k++) tile[lane * LANES + k] =
                parts[(int64_t)places[k] * 2 * LANES + lane];
        }
        if (MODE == 1 && nx % LANES == 0) {
            for (int row = 0; row < count; row++)
                UNROLLED for (int k = 0; k < 4; k++)
                    _mm_stream_ps((float *)(pixels + row * nx + x) + 4 * k,
                                  _mm_load_ps((float *)(tile + row * LANES) + 4 * k));
            continue;
        }
        for (int row = 0; row < count; row++) {
            EACH_LANE pixels[row * nx + x + lane] = tile[row * LANES + lane];
        }
    }
    for (int64_t k = 0; nx < LANES && k < count * nx; k++)
        pixels[k] = parts[(int64_t)across->places[k % nx] * 2 * LANES + k / nx];
}

static void TYPED(make_pass)(const plan *all, int pass, int64_t first, int64_t end, void *room) {
    const int64_t nx = all->across.length;
    const int count = (int)rille_smaller(LANES, all->residues - pass * LANES);
    VECTOR *phases = room, *column = phases + all->ny, *rows = column + all->down.length + 1;
    memset(column, 0, (rows - column) * sizeof *column);
    uint64_t t = __builtin_ia32_rdtsc();
    TYPED(make_phases)(all, pass, phases);
    LAP(0);
    for (int64_t image = first; image < end; image++) {
        REAL *pixels = (REAL *)all->job->images + (image * all->ny + (int64_t)pass * LANES) * nx;
        TYPED(make_columns)(all, image, phases, column, rows, pixels, count);
        LAP(1);
        for (int row = 0; row < all->down.length; row++) {
            VECTOR *pair = rows + row / 2 * (nx + 1);
            if (row % 2 == 0) TYPED(transform)(&all->across, 0, pair, (int)nx);
            LAP(2);
            TYPED(write_rows)
            (&all->across, (const REAL *)pair + row % 2 * LANES, count,
             pixels + row * nx * all->residues);
            LAP(3);
        }
    }
}

#undef LANES
#undef VECTOR
#undef EACH_LANE
#undef REAL
#undef COMPLEX
#undef TYPED
