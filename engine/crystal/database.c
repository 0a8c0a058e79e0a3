/* The database of a crystal: the strongest Fourier coefficients of its nine values over (phi1, Phi,
 * phi2, theta), ranked by the sum over the datasets of |c|^2 / variance (Knezevic, Al-Harbi and
 * Kalidindi 2009, Acta Materialia 57, 1777). Symmetry leaves a sixty-second part of the grid to be
 * solved, and a sixteenth to be transformed:
 *
 * - phi2 + pi/2 changes nothing, and Phi + pi is the same as -phi2;
 * - phi1 + pi, or -Phi, negates the components 02 and 12;
 * - theta + pi negates both tensors.
 *
 * Its kernels are compiled with the engine, so a first call on a GPU waits for no compiler. */
#include "crystal/database_tasks.h"
#include "crystal/grain.h"
#include "crystal/settings.h"
#include "numeric/fft.h"
#include "numeric/sort.h"
#include <stdlib.h>

enum { LARGEST_SIZE = 256, FAMILIES = 3 };

static const rille_family families[FAMILIES] = {
    {0, 0, 1, {8}}, {0, 1, 4, {0, 1, 4, 5}}, {1, 1, 4, {2, 3, 6, 7}}};

typedef struct {
    rille_material material;
    int32_t size;
    int64_t most; /* rows */
    rille_arena memory;
    double *values;                      /* on the device, as in rille_family_job */
    rille_complex128 *circle;            /* likewise */
    rille_family_row *rows;              /* on the host: each family's strongest, in turn */
    int64_t ends[FAMILIES];              /* of their rows */
    double totals[RILLE_CRYSTAL_VALUES]; /* each dataset's mean square */
} generator;

static void clear_generator(generator *self) {
    rille_arena_clear(&self->memory);
    free(self->rows);
}

static int64_t count_orientations(int32_t size) {
    return (int64_t)(size / 2) * (size / 4 + 1) * (size / 4);
}

/* Where phi1 < pi, Phi <= pi/2, phi2 < pi/2 and theta < pi. */
static rille_status solve_grid(generator *self, rille_error *err) {
    const int32_t half = self->size / 2, quarter = self->size / 4;
    const int64_t count = count_orientations(self->size);
    const double step = 2 * RILLE_PI / self->size,
                 shifts[] = {-RILLE_PI / 3, RILLE_PI / 3, RILLE_PI};
    RILLE_SCRATCH double(*orientations)[4] = NULL;
    double directions[LARGEST_SIZE / 2][3][3] = {{{0}}};
    RILLE_TRY(RILLE_ALLOCATE(count, &orientations, err));
    for (int32_t k = 0; k < count; k++) {
        const int32_t line = k / quarter, first = line / (quarter + 1);
        rille_from_bunge(first * step, line % (quarter + 1) * step, k % quarter * step,
                         orientations[k]);
    }
    for (int32_t theta = 0; theta < half; theta++)
        for (int k = 0; k < 3; k++)
            directions[theta][k][k] = sqrt(2. / 3) * cos(theta * step + shifts[k]);
    rille_respond_job job = {rille_slip_law_of(&self->material), true, .direction_count = half,
                             .repeats = half};
    RILLE_TRY(RILLE_KEEP(&self->memory, orientations, count, &job.orientations, err));
    RILLE_TRY(RILLE_KEEP(&self->memory, directions, half, &job.directions, err));
    RILLE_TRY(
        RILLE_RESERVE(&self->memory, count * half * RILLE_CRYSTAL_VALUES, &self->values, err));
    job.values = self->values;
    return RILLE_RUN(crystal, self->memory.context, err, respond, &job, count * half);
}

static rille_status transform(const generator *self, rille_family_job *job, rille_error *err) {
    rille_context *context = self->memory.context;
    const rille_transform angles = {RILLE_FFT_FORWARD,
                                    3,
                                    true,
                                    {job->size / 2, job->size, job->size / 4},
                                    job->family.count * job->harmonics};
    RILLE_OWNED rille_array *samples = NULL;
    RILLE_TRY(rille_array_create(context, RILLE_COMPLEX128,
                                 RILLE_SHAPE(angles.batch, rille_family_volume(job)), &samples,
                                 err));
    job->samples = (rille_complex128 *)samples->data;
    for (int k = 0; k < job->family.count; k++)
        job->scales[k] =
            16 / pow(job->size, 4) *
            (job->family.sets[k] < RILLE_SPIN_01 ? pow(self->material.gdot0, -self->material.m)
                                                 : 1);
    RILLE_TRY(RILLE_RUN(crystal, context, err, unfold, job,
                        count_orientations(job->size) * job->harmonics));
    return RILLE_KERNELS(fft, context)->execute(context, &angles, job->samples, job->spectra, err);
}

/* A grain that did not converge has left NaN in every sum. */
static rille_status find_powers(generator *self, rille_arena *memory, rille_family_job *job,
                                rille_error *err) {
    const int count = job->family.count;
    const int64_t rows = rille_family_volume(job) * job->harmonics;
    rille_queue queue = RILLE_QUEUE_FOR(crystal, memory->context, err);
    rille_sums powers[RILLE_FAMILY_MOST];
    RILLE_TRY(RILLE_RESERVE(memory, count * rille_total_parts(rows), &queue.parts, err));
    RILLE_TRY(RILLE_TAKE(memory, count, &queue.arrivals, err));
    RILLE_TRY(RILLE_RESERVE(memory, count, &job->powers, err));
    RILLE_QUEUE_OF(rille_crystal_kernels, &queue, add_powers, job, rows, count);
    RILLE_TRY(rille_queue_download(&queue, powers, job->powers, count * (int64_t)sizeof *powers));
    for (int k = 0; k < count; k++) self->totals[job->family.sets[k]] = powers[k].first;
    if (rille_is_finite(powers[0].first)) return RILLE_OK;
    return RILLE_INVALID(err, "some points of the grid did not converge; try a larger m");
}

static rille_status fetch_strongest(rille_arena *memory, rille_family_job *job, int64_t count,
                                    rille_family_row *rows, rille_error *err) {
    rille_context *context = memory->context;
    const rille_shape shape = RILLE_SHAPE(1, rille_family_volume(job) * job->harmonics);
    RILLE_OWNED rille_array *scores = NULL, *order = NULL;
    RILLE_TRY(rille_array_create(context, RILLE_FLOAT64, shape, &scores, err));
    RILLE_TRY(rille_array_create(context, RILLE_INT64, shape, &order, err));
    RILLE_TRY(RILLE_RESERVE(memory, count, &job->rows, err));
    job->scores = (double *)scores->data, job->order = (const int64_t *)order->data;
    RILLE_TRY(RILLE_RUN(crystal, context, err, score_row, job, scores->size));
    RILLE_TRY(RILLE_KERNELS(sort, context)->order(scores, order, err));
    RILLE_TRY(RILLE_RUN(crystal, context, err, keep_row, job, count));
    return rille_queue_download(&RILLE_QUEUE_FOR(crystal, context, err), rows, job->rows,
                                count * (int64_t)sizeof *rows);
}

static rille_family_job job_of(const generator *self, int family) {
    return (rille_family_job){families[family], self->size,
                              self->size / 4 + 1 - families[family].theta_parity, self->values,
                              self->circle};
}

static rille_status find_candidates(generator *self, rille_error *err) {
    rille_complex128 circle[LARGEST_SIZE];
    for (int k = 0; k < self->size; k++) circle[k] = rille_z_polar(-2 * RILLE_PI * k / self->size);
    RILLE_TRY(RILLE_KEEP(&self->memory, circle, self->size, &self->circle, err));
    for (int64_t k = 0, end = 0; k < FAMILIES; k++) {
        const rille_family_job job = job_of(self, (int)k);
        self->ends[k] = end += rille_smaller(self->most, rille_family_volume(&job) * job.harmonics);
    }
    RILLE_TRY(RILLE_ALLOCATE(self->ends[FAMILIES - 1], &self->rows, err));
    for (int64_t k = 0, first = 0; k < FAMILIES; first = self->ends[k++]) {
        __attribute__((cleanup(rille_arena_clear))) rille_arena memory = {self->memory.context};
        rille_family_job job = job_of(self, (int)k);
        RILLE_TRY(RILLE_RESERVE(&memory,
                                job.family.count * job.harmonics * rille_family_volume(&job),
                                &job.spectra, err));
        RILLE_TRY(transform(self, &job, err));
        RILLE_TRY(find_powers(self, &memory, &job, err));
        RILLE_TRY(fetch_strongest(&memory, &job, self->ends[k] - first, self->rows + first, err));
    }
    return RILLE_OK;
}

/* Equals go in row-major order. */
static bool is_stronger(const rille_family_row *a, const rille_family_row *b) {
    int axis = 0;
    while (axis < 3 && a->numbers[axis] == b->numbers[axis]) axis++;
    return a->score != b->score ? a->score < b->score : a->numbers[axis] < b->numbers[axis];
}

/* Merges the families' lists, and gives each dataset's mean square that the rows lack. */
static void merge_rows(const generator *self, int64_t count, int32_t (*numbers)[4],
                       rille_complex128 (*coefficients)[RILLE_CRYSTAL_VALUES], double *lost) {
    int64_t next[FAMILIES] = {0, self->ends[0], self->ends[1]};
    long double kept[RILLE_CRYSTAL_VALUES] = {0};
    for (int64_t at = 0; at < count; at++) {
        int best = 0;
        for (int k = 1; k < FAMILIES; k++)
            if (next[best] == self->ends[best] ||
                (next[k] < self->ends[k] &&
                 is_stronger(&self->rows[next[k]], &self->rows[next[best]])))
                best = k;
        const rille_family_row *row = &self->rows[next[best]++];
        memcpy(numbers[at], row->numbers, sizeof row->numbers);
        for (int k = 0; k < families[best].count; k++) {
            const int set = families[best].sets[k];
            coefficients[at][set] = row->coefficients[k];
            kept[set] += rille_theta_weight(row->numbers[3], self->size) *
                         rille_z_power(row->coefficients[k]);
        }
    }
    for (int set = 0; set < RILLE_CRYSTAL_VALUES; set++) {
        const double rest = (double)(self->totals[set] - kept[set]);
        lost[set] = rest > 1e-14 * self->totals[set] ? rest : 0;
    }
}

static rille_status make_series(const generator *self, const rille_options *options,
                                rille_series **out, rille_error *err) {
    const int64_t count = rille_smaller(self->most, self->ends[FAMILIES - 1]), size = self->size;
    const double turn = 2 * RILLE_PI;
    const rille_spectral_grid grid = {{4, {size, size, size, size}},
                                      .ends = {turn, turn, turn, turn}};
    RILLE_OWNED rille_array *numbers = NULL, *coefficients = NULL;
    double lost[RILLE_CRYSTAL_VALUES];
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(count, 4), &numbers, err));
    RILLE_TRY(rille_array_create_host(RILLE_COMPLEX128, RILLE_SHAPE(count, RILLE_CRYSTAL_VALUES),
                                      &coefficients, err));
    RILLE_TRY(rille_array_clear(coefficients, err));
    merge_rows(self, count, (void *)numbers->data, (void *)coefficients->data, lost);
    return rille_series_create(&grid, 1, &(rille_spectral_rows){numbers, coefficients}, lost,
                               self->memory.context, options, out, err);
}

static void destroy_options(rille_options **options) { rille_options_destroy(*options); }

rille_status rille_crystal_database(rille_context *context, const rille_options *options,
                                    rille_series **out, rille_error *err) {
    __attribute__((cleanup(clear_generator))) generator self = {.memory = {context}};
    __attribute__((cleanup(destroy_options))) rille_options *of_series = NULL;
    rille_crystal_settings given;
    RILLE_TRY(rille_material_read("DatabaseMakeOptions", options, &given, &self.material, err));
    if (given.size < 8 || given.size > LARGEST_SIZE || given.size % 4 != 0)
        return RILLE_INVALID(err, "size must be a multiple of 4 from 8 to %d, not %d", LARGEST_SIZE,
                             given.size);
    self.size = given.size, self.most = given.rows;
    RILLE_TRY(rille_options_create("spectral", &of_series, err));
    if (rille_options_has(options, "dtype") && given.dtype == rille_dtype_float32)
        RILLE_TRY(rille_options_set_choice(of_series, "dtype", "float32", err));
    if (given.memory > 0)
        RILLE_TRY(rille_options_set_number(of_series, "memory", given.memory, err));
    RILLE_TRY(solve_grid(&self, err));
    RILLE_TRY(find_candidates(&self, err));
    return make_series(&self, of_series, out, err);
}
