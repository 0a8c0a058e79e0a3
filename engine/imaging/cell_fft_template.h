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

/* One lane of a butterfly, whose elements lie `rest` apart. The last stage has no twiddles. */
INLINED void TYPED(butterfly)(int radix, VECTOR *data, int64_t rest, int lane, bool is_last,
                              const COMPLEX *twiddles) {
    static const int reversed[] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    const int twos = radix & -radix, odd = radix / twos;
    REAL re[LAST_RADIX], im[LAST_RADIX];
    UNROLLED for (int64_t k = 0; k < twos; k++) TYPED(transform_prime)(
        odd, data + reversed[k] * twos / 16 * rest, twos * rest, lane, re + k * odd, im + k * odd);
    UNROLLED for (int64_t k = 0; k < twos / 2; k++)
        TYPED(join_halves)(odd, re + 2 * k * odd, im + 2 * k * odd);
    UNROLLED for (int64_t k = 0; k < twos / 4; k++) TYPED(join_halves)(2, re + 4 * k, im + 4 * k);
    UNROLLED for (int64_t k = 0; k < twos / 8; k++) TYPED(join_halves)(4, re + 8 * k, im + 8 * k);
    if (twos == 16) TYPED(join_halves)(8, re, im);
    UNROLLED for (int p = 0; p < radix; p++) {
        const bool turns = !is_last && p > 0;
        const REAL c = turns ? twiddles[p].re : 1, s = turns ? twiddles[p].im : 0;
        data[p * rest].re[lane] = turns ? c * re[p] - s * im[p] : re[p];
        data[p * rest].im[lane] = turns ? c * im[p] + s * re[p] : im[p];
    }
}

/* A stage of transforms of `length` each, which fill the data up to `end`. */
INLINED void TYPED(stage_of)(int radix, VECTOR *data, const VECTOR *end, int64_t length,
                             const COMPLEX *twiddles) {
    const int64_t rest = length / radix;
    if (rest == 1 || radix > MOST_RADIX) {
        for (; data < end; data += radix)
            EACH_LANE TYPED(butterfly)(radix, data, 1, lane, true, NULL);
        return;
    }
    for (; data < end; data += length)
        for (int64_t k = 0; k < rest; k++)
            EACH_LANE TYPED(butterfly)(radix, data + k, rest, lane, false, twiddles + k * radix);
}

/* From a stage on. It goes depth first, until the work fits the L1 cache. */
RILLE_WITH_FMA static void TYPED(transform)(const stage *now, VECTOR *data, const VECTOR *end) {
    for (; now->length > 1; now++) {
        switch (now->radix) {
        case 2: TYPED(stage_of)(2, data, end, now->length, now->twiddles); break;
        case 3: TYPED(stage_of)(3, data, end, now->length, now->twiddles); break;
        case 4: TYPED(stage_of)(4, data, end, now->length, now->twiddles); break;
        case 5: TYPED(stage_of)(5, data, end, now->length, now->twiddles); break;
        case 6: TYPED(stage_of)(6, data, end, now->length, now->twiddles); break;
        case 7: TYPED(stage_of)(7, data, end, now->length, now->twiddles); break;
        case 8: TYPED(stage_of)(8, data, end, now->length, now->twiddles); break;
        default: TYPED(stage_of)(LAST_RADIX, data, end, LAST_RADIX, NULL);
        }
        if (end - data <= NEAR_VECTORS) continue;
        for (const int rest = now[1].length; data < end; data += rest)
            TYPED(transform)(now + 1, data, data + rest);
        return;
    }
}

/* For each row, the phases that move its waves to the lanes' residues, counted from the centre.
 * Most are the product of two others, which is quicker than looking each lane up. */
RILLE_WITH_FMA static void TYPED(make_phases)(const plan *all, int pass, VECTOR *phases) {
    const COMPLEX *roots = all->roots;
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

/* Rows a and b become a + i b, of which the mirror is conj(a) + i conj(b). It clears a and b. */
INLINED void TYPED(pair_rows)(VECTOR *a, VECTOR *b, REAL scale, VECTOR *own, VECTOR *mirror) {
    EACH_LANE {
        const REAL re = scale * a->re[lane], im = scale * a->im[lane];
        const REAL other_re = b->re[lane], other_im = b->im[lane];
        a->re[lane] = a->im[lane] = b->re[lane] = b->im[lane] = 0;
        own->re[lane] = re - scale * other_im, own->im[lane] = scale * other_re + im;
        mirror->re[lane] = re + scale * other_im, mirror->im[lane] = scale * other_re - im;
    }
}

/* Adds the waves from `slot` on to the columns from `first` to `end`, and gives the next slot. */
INLINED int TYPED(fold_waves)(const plan *all, int64_t image, int slot, uint32_t first,
                              uint32_t end, const workspace *room) {
    const rille_wave_span span = all->job->spans[image];
    const rille_wave *waves = all->job->waves + span.first_wave;
    const COMPLEX *values = (const COMPLEX *)all->job->values + image * all->job->most_slots;
    for (; slot < span.slots && rille_wave_u(waves[slot]) < end; slot++) {
        const uint32_t row = rille_wave_row(waves[slot]),
                       column = rille_wave_u(waves[slot]) - first;
        const VECTOR *phase = (const VECTOR *)room->phases + row;
        VECTOR *sum =
            (VECTOR *)room->columns + (column * all->down.stages->length + all->folded[row]);
        const REAL re = values[slot].re, im = values[slot].im;
        EACH_LANE {
            const REAL c = phase->re[lane], s = phase->im[lane];
            sum->re[lane] = sum->re[lane] + re * c - im * s;
            sum->im[lane] = sum->im[lane] + re * s + im * c;
        }
    }
    return slot;
}

/* Fills the spectra of the pairs of rows. */
RILLE_WITH_FMA static void TYPED(make_columns)(const plan *all, int64_t image,
                                               const workspace *room) {
    const int64_t nx = all->across.stages->length, count = all->down.stages->length;
    const REAL scale = (REAL)all->job->spans[image].scale;
    VECTOR *columns = room->columns, *zero = columns + count * COLUMNS_TOGETHER;
    for (int first = 0, slot = 0; first <= nx / 2; first += COLUMNS_TOGETHER) {
        const int end = (int)rille_smaller(first + COLUMNS_TOGETHER, nx / 2 + 1), before = slot;
        slot = TYPED(fold_waves)(all, image, slot, first, end, room);
        if (slot > before)
            TYPED(transform)(all->down.stages, columns, columns + (end - first) * count);
        for (int64_t row = 0; row < count; row += 2) {
            VECTOR *pair = (VECTOR *)room->pairs + row / 2 * (nx + 1);
            const bool has_partner = row + 1 < count;
            VECTOR *a = columns + all->down.places[row];
            VECTOR *b = has_partner ? columns + all->down.places[row + 1] : zero;
            for (int64_t u = first; u < end; u++, a += count, b += has_partner ? count : 0)
                TYPED(pair_rows)(a, b, scale, pair + u, pair + nx - u);
            if (first > 0) continue;
            EACH_LANE pair->re[lane] += pair[nx].re[lane], pair->im[lane] += pair[nx].im[lane];
        }
    }
}

/* Transposes the real or the imaginary parts of a pair, whose lanes are neighbouring rows. Rows of
 * whole cache lines go straight to memory, and others are first joined. */
RILLE_WITH_FMA static void TYPED(write_rows)(const axis *across, const REAL *parts,
                                             const workspace *room, REAL *pixels) {
    const int64_t nx = across->stages->length;
    const int count = room->lanes;
    const bool is_whole = nx % LANES == 0 && (uintptr_t)pixels % VECTOR_BYTES == 0;
    REAL *joined = room->pixels;
    for (int64_t next = 0; next < nx && nx >= LANES; next += LANES) {
        const int64_t x = rille_smaller(next, nx - LANES);
        const int *places = across->places + x;
        alignas(VECTOR_BYTES) REAL tile[LANES][LANES];
        EACH_LANE {
            UNROLLED for (int k = 0; k < LANES; k++) tile[lane][k] =
                parts[(int64_t)places[k] * 2 * LANES + lane];
        }
        if (is_whole) {
            for (int row = 0; row < count; row++) stream_line(pixels + row * nx + x, tile[row]);
        } else {
            UNROLLED for (int row = 0; row < LANES; row++) EACH_LANE joined[row * nx + x + lane] =
                tile[row][lane];
        }
    }
    for (int64_t k = 0; nx < LANES && k < count * nx; k++)
        joined[k] = parts[(int64_t)across->places[k % nx] * 2 * LANES + k / nx];
    if (!is_whole) stream((char *)pixels, (const char *)joined, count * nx * (int64_t)sizeof(REAL));
}

static void TYPED(make_pass)(const plan *all, int pass, int64_t first, int64_t end, void *memory) {
    const int64_t nx = all->across.stages->length, count = all->down.stages->length;
    VECTOR *columns = (VECTOR *)memory + all->ny, *pairs = columns + count * COLUMNS_TOGETHER + 1;
    const workspace room = {memory, columns, pairs, pairs + (count + 1) / 2 * (nx + 1),
                            (int)rille_smaller(LANES, all->residues - pass * LANES)};
    memset(columns, 0, (pairs - columns) * sizeof *columns);
    TYPED(make_phases)(all, pass, room.phases);
    for (int64_t image = first; image < end; image++) {
        REAL *pixels = (REAL *)all->job->images + (image * all->ny + (int64_t)pass * LANES) * nx;
        TYPED(make_columns)(all, image, &room);
        for (int64_t row = 0; row < count; row++) {
            VECTOR *pair = pairs + row / 2 * (nx + 1);
            if (row % 2 == 0) TYPED(transform)(all->across.stages, pair, pair + nx);
            TYPED(write_rows)
            (&all->across, (const REAL *)pair + row % 2 * LANES, &room,
             pixels + row * nx * all->residues);
        }
    }
}

#undef LANES
#undef VECTOR
#undef EACH_LANE
#undef REAL
#undef COMPLEX
#undef TYPED
