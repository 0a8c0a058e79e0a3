/* Forming a unit's sums on the CPU: sum w conj(a) b over its samples, for each two of its vectors,
 * which are the directions' models and the data.
 *
 * A chunk of samples is weighed and copied, so that it stays in the cache for all those products.
 * They keep parts apart, as (a.re b.re, a.im b.im) and (a.im b.re, a.re b.im), until the chunk
 * ends. */
#include "gains/vectors_cpu.h"

enum { CHUNK = 64, STEP = 2 * RILLE_SAMPLE_FLOATS, TOGETHER = 3 };

typedef struct {
    rille_floats sample[CHUNK];
} chunk;

/* Where a chunk's samples lie, in the models and in the data. */
typedef struct {
    int count;
    int64_t in_model[CHUNK], in_data[CHUNK];
} offsets;

static inline void locate(const rille_forming_job *job, const rille_gains_unit *unit, int32_t first,
                          offsets *found) {
    const rille_gains_samples *samples = &job->piece.samples;
    found->count = (int)rille_smaller(CHUNK, unit->count - first);
    int32_t position = unit->cell.position + first / unit->width, along = first % unit->width;
    for (int n = 0; n < found->count; n++) {
        const int32_t channel = unit->channel + along;
        found->in_model[n] = rille_sample_offset(&job->batch, &job->piece, position, channel);
        found->in_data[n] = samples->has_raw_data
                                ? job->batch.plan.rows[position] * samples->row_stride + channel
                                : found->in_model[n];
        if (++along == unit->width) along = 0, position++;
    }
}

static inline const rille_floats *sample_of(const rille_forming_job *job, const offsets *where,
                                            int vector, int n) {
    const int64_t at = vector < job->batch.plan.directions ? where->in_model[n] : where->in_data[n];
    return (const rille_floats *)(rille_vector_of(&job->batch, &job->piece, vector) + at);
}

/* Gives false for a sample that is not to be used. */
static inline bool find_roots(const rille_gains_samples *samples, int64_t at, rille_floats *roots) {
    static const float ones[RILLE_CORRELATIONS] = {1, 1, 1, 1};
    const float *weight = samples->weight ? samples->weight + at * RILLE_CORRELATIONS : ones;
    float root[RILLE_CORRELATIONS];
    uint32_t flags = 0;
    if (samples->flag) memcpy(&flags, samples->flag + at * RILLE_CORRELATIONS, sizeof flags);
    for (int k = 0; k < RILLE_CORRELATIONS; k++) root[k] = sqrtf(weight[k]);
    *roots = rille_for_both_parts(root);
    return flags == 0 && (root[0] + root[1]) + (root[2] + root[3]) < INFINITY; /* so not NaN */
}

/* A sample of zeros follows the last, as they are taken two at a time. */
static inline void copy_chunk(const rille_forming_job *job, const offsets *where, chunk *vectors) {
    const rille_gains_samples *samples = &job->piece.samples;
    const bool has_weights = samples->weight || samples->flag;
    rille_floats roots[CHUNK];
    bool is_usable[CHUNK];
    for (int n = 0; has_weights && n < where->count; n++)
        is_usable[n] = find_roots(samples, where->in_data[n], &roots[n]);
    for (int d = 0; d <= job->batch.plan.directions; d++) {
        for (int n = 0; n < where->count; n++) {
            rille_floats value = {0};
            if (!has_weights || is_usable[n]) value = *sample_of(job, where, d, n);
            if (has_weights && is_usable[n]) value *= roots[n];
            vectors[d].sample[n] = value;
        }
        if (where->count % 2) vectors[d].sample[where->count] = (rille_floats){0};
    }
}

/* sums[k] += conj(a) b[k], for `width` vectors b. */
static inline __attribute__((always_inline)) void add_products(const chunk *a, const chunk *swapped,
                                                               const chunk *b, int width, int count,
                                                               rille_floats *sums) {
    float like[TOGETHER][STEP] = {0}, unlike[TOGETHER][STEP] = {0};
    for (int n = 0; n < count; n += 2)
        for (int k = 0; k < width; k++) {
            const float *x = (const float *)(a->sample + n),
                        *s = (const float *)(swapped->sample + n),
                        *y = (const float *)(b[k].sample + n);
#pragma omp simd
            for (int m = 0; m < STEP; m++) like[k][m] += x[m] * y[m], unlike[k][m] += s[m] * y[m];
        }
    for (int k = 0; k < width; k++) {
        const rille_floats *halves = (const rille_floats *)like[k],
                           *others = (const rille_floats *)unlike[k];
        const rille_floats same = halves[0] + halves[1], mixed = others[0] + others[1];
        const rille_floats re = same + rille_swap_parts(same), im = mixed - rille_swap_parts(mixed);
        sums[k] += RILLE_MIX(re, im, 0, 9, 2, 11, 4, 13, 6, 15);
    }
}

/* Meanwhile it asks for the chunk that comes next, whose rows are too many for the processor to
 * foresee. */
static inline void multiply_chunk(const rille_forming_job *job, const chunk *vectors, int count,
                                  const offsets *next, rille_floats *sums) {
    const int directions = job->batch.plan.directions;
    chunk swapped;
    for (int d = 0; d <= directions; d++) {
        for (int n = 0; n < next->count; n += 2)
            __builtin_prefetch(sample_of(job, next, d, n), 0, 2);
        if (d == directions) break;
        for (int n = 0; n < count + count % 2; n++)
            swapped.sample[n] = rille_swap_parts(vectors[d].sample[n]);
        int e = d;
        for (; e + TOGETHER <= directions + 1; e += TOGETHER, sums += TOGETHER)
            add_products(&vectors[d], &swapped, &vectors[e], TOGETHER, count, sums);
        if (e + 1 == directions) add_products(&vectors[d], &swapped, &vectors[e], 2, count, sums);
        if (e == directions) add_products(&vectors[d], &swapped, &vectors[e], 1, count, sums);
        sums += directions + 1 - e;
    }
}

static inline void store_sums(const rille_forming_job *job, int64_t nth, const rille_floats *sums) {
    const int64_t item = rille_nth_item(&job->batch, &job->sums, &job->piece, nth);
    const int directions = job->batch.plan.directions;
    rille_floats *pairs =
        (rille_floats *)rille_pairs_of(&job->batch, &job->sums, item, RILLE_CORRELATIONS);
    for (int d = 0; d < directions; d++)
        for (int e = d; e <= directions; e++, sums++) {
            if (d < e && e < directions) {
                pairs[rille_pair_count(e) + d] = *sums;
                continue;
            }
            for (int k = 0; k < RILLE_CORRELATIONS; k++)
                rille_store_sum(&job->batch, &job->sums, item + k, RILLE_CORRELATIONS, d, e,
                                rille_c((*sums)[2 * k], (*sums)[2 * k + 1]));
        }
}

/* The first chunk of the unit after this one, if `first` is past this one's end. */
static inline void locate_ahead(const rille_forming_job *job, int64_t nth,
                                const rille_gains_unit *unit, int32_t first, offsets *found) {
    found->count = 0;
    if (first < unit->count) {
        locate(job, unit, first, found);
    } else if (nth + 1 < rille_units_in(&job->batch, job->piece.cells)) {
        const rille_gains_unit next = rille_nth_unit(&job->batch, &job->piece, nth + 1);
        locate(job, &next, 0, found);
    }
}

RILLE_FLATTENED RILLE_WITH_FMA static void form_unit(const void *given, int64_t nth,
                                                     void *scratch) {
    const rille_forming_job *job = given;
    const rille_gains_unit unit = rille_nth_unit(&job->batch, &job->piece, nth);
    const int vector_count = job->batch.plan.directions + 1;
    chunk *vectors = scratch;
    rille_floats *sums = (rille_floats *)(vectors + vector_count);
    offsets where;
    memset(sums, 0, rille_pair_count(vector_count + 1) * sizeof *sums);
    locate(job, &unit, 0, &where);
    for (int32_t first = 0; first < unit.count; first += CHUNK) {
        const int count = where.count;
        copy_chunk(job, &where, vectors);
        locate_ahead(job, nth, &unit, first + CHUNK, &where);
        multiply_chunk(job, vectors, count, &where, sums);
    }
    store_sums(job, nth, sums);
}

rille_status rille_gains_form_on_cpu(const rille_queue *queue, const rille_forming_job *job) {
    const int64_t vectors = job->batch.plan.directions + 1;
    return rille_gains_for_each(queue, job, rille_units_in(&job->batch, job->piece.cells),
                                vectors * (int64_t)sizeof(chunk) +
                                    rille_pair_count(vectors + 1) * (int64_t)sizeof(rille_floats),
                                form_unit);
}
