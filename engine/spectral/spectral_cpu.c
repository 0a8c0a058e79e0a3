/* The lookup's kernels on the CPU. A sum takes several points at once, in vector lanes, and gets
 * each wave's phasor as a product of its axes' harmonics. */
#include "core/tasks_cpu.h"
#include "spectral/series.h"
#include <omp.h>

enum { LANES = 8, FRESH_EVERY = 16 };

typedef struct {
    double re[LANES], im[LANES];
} phasors;

static inline void multiply(phasors *restrict product, const phasors *a, const phasors *b) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
        product->re[lane] = a->re[lane] * b->re[lane] - a->im[lane] * b->im[lane];
        product->im[lane] = a->re[lane] * b->im[lane] + a->im[lane] * b->re[lane];
    }
}

static void find_phasors(phasors *out, const uint64_t *turns, int64_t number) {
    for (int lane = 0; lane < LANES; lane++) {
        const rille_complex128 phasor = rille_phasor(turns[lane] * (uint64_t)number);
        out->re[lane] = phasor.re;
        out->im[lane] = phasor.im;
    }
}

/* Most harmonics follow from the one before. Now and then one is made afresh, against rounding. */
RILLE_VECTORISED static void tabulate(const rille_points *points, const rille_band *band,
                                      int64_t first, int axis, phasors *table) {
    const rille_harmonics *harmonics = &band->harmonics;
    uint64_t turns[LANES];
    phasors step;
    for (int lane = 0; lane < LANES; lane++)
        turns[lane] =
            rille_point_turn(points, rille_smaller(first + lane, points->count - 1), axis);
    find_phasors(&step, turns, band->repeats[axis]);
    for (int32_t place = harmonics->first[axis]; place < harmonics->first[axis + 1]; place++) {
        if ((place - harmonics->first[axis]) % FRESH_EVERY != 0 &&
            harmonics->numbers[place] - harmonics->numbers[place - 1] == band->repeats[axis])
            multiply(&table[place], &table[place - 1], &step);
        else
            find_phasors(&table[place], turns, harmonics->numbers[place]);
    }
}

/* The waves are in row-major order, so each shares its first factors with the one before. */
RILLE_VECTORISED static void add_waves(const rille_band *band, const phasors *table,
                                       double sums[restrict][LANES]) {
    const rille_waves waves = band->waves;
    phasors products[RILLE_MAX_RANK];
    for (int64_t wave = 0; wave < waves.count; wave++) {
        const int32_t *places = band->harmonics.of_wave + wave * waves.axes;
        int axis = 0;
        while (wave > 0 && axis < waves.axes - 1 && places[axis] == places[axis - waves.axes])
            axis++;
        if (axis == 0) products[axis++] = table[places[0]];
        for (; axis < waves.axes; axis++)
            multiply(&products[axis], &products[axis - 1], &table[places[axis]]);
        const phasors *phasor = &products[waves.axes - 1];
        for (int set = 0; set < waves.width; set++) {
            const rille_complex128 c = waves.coefficients[wave * waves.width + set];
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                sums[set][lane] += c.re * phasor->re[lane] - c.im * phasor->im[lane];
        }
    }
}

static void sum_lanes(const rille_lookup_job *job, const rille_band *band, int64_t first,
                      phasors *table) {
    double sums[RILLE_BAND][LANES] = {{0}};
    for (int axis = 0; axis < job->points.axes; axis++)
        tabulate(&job->points, band, first, axis, table);
    add_waves(band, table, sums);
    for (int lane = 0; lane < rille_smaller(LANES, job->points.count - first); lane++)
        for (int set = 0; set < job->waves.width; set++)
            rille_real_store(job->results, job->is_wide, (first + lane) * job->datasets + set,
                             sums[set][lane]);
}

static rille_status sum(const rille_queue *queue, const rille_lookup_job *job,
                        const rille_band *band) {
    const int64_t count = job->points.count, places = band->harmonics.first[job->points.axes];
    const int threads =
        count > LANES && count * band->waves.count > 1 << 14 ? omp_get_max_threads() : 1;
    RILLE_SCRATCH phasors *tables = NULL;
    RILLE_TRY(RILLE_ALLOCATE(threads * places, &tables, queue->err));
#pragma omp parallel for schedule(static) num_threads(threads)
    for (int64_t first = 0; first < count; first += LANES)
        if (!rille_interrupt_pending(queue->context))
            sum_lanes(job, band, first, tables + omp_get_thread_num() * places);
    return rille_interrupt_check(queue->context, queue->err);
}

static void interleave_cell(const rille_build_job *job, int64_t cell) {
    const int64_t layer = cell / job->layer_cells, width = job->waves.width,
                  from = cell + layer * (width - 1) * job->layer_cells,
                  to = (job->first_layer * job->layer_cells + cell) * job->layout.cell_width;
    for (int set = 0; set < job->layout.cell_width; set++)
        rille_real_store(job->table, job->is_wide, to + set,
                         set < width
                             ? job->units[set] * rille_real_load(job->planes, job->is_wide,
                                                                 from + set * job->layer_cells)
                             : 0);
}

static rille_status interleave(RILLE_UNUSED const rille_queue *queue, const rille_build_job *job) {
    const int64_t count = job->layers * job->layer_cells;
    FOR_EACH_PART(count, for (int64_t cell = first; cell < end; cell++) interleave_cell(job, cell));
    return RILLE_OK;
}

/* Cells are asked for some points ahead, since nearly every one misses the cache. */
static void gather_part(const rille_lookup_job *job, int64_t first, int64_t end) {
    const int64_t size = job->is_wide ? 8 : 4, bytes = job->waves.width * size;
    const char *cells[2 * LANES];
    for (; first < end; first += RILLE_COUNT_OF(cells)) {
        const int64_t count = rille_smaller(RILLE_COUNT_OF(cells), end - first);
        for (int k = 0; k < count; k++) {
            cells[k] = (const char *)job->table + rille_cell_offset(job, first + k) * size;
            __builtin_prefetch(cells[k]);
            __builtin_prefetch(cells[k] + bytes - 1);
        }
        for (int k = 0; k < count; k++)
            __builtin_memcpy((char *)job->results + (first + k) * job->datasets * size, cells[k],
                             bytes);
    }
}

static rille_status gather(RILLE_UNUSED const rille_queue *queue, const rille_lookup_job *job) {
    FOR_EACH_PART(job->points.count, gather_part(job, first, end));
    return RILLE_OK;
}

static rille_status survey(const rille_queue *queue, const rille_lookup_job *job,
                           rille_survey *out) {
    const rille_points *points = &job->points;
    const int64_t count = points->count;
    int64_t fault = 0;
    unsigned axes = 0;
    for (int axis = 0; axis < points->axes; axis++)
        out->first[axis] = rille_point_value(points, 0, axis);
#pragma omp parallel for if (count > LEAST_PART) reduction(max : fault) reduction(| : axes)
    for (int64_t point = 0; point < count; point++) {
        for (int axis = 0; axis < points->axes; axis++) {
            const double value = rille_point_value(points, point, axis);
            if (!rille_is_usable(points, axis, value))
                fault = rille_larger(fault, (count - point) * points->axes - axis);
            axes |= (unsigned)(value != out->first[axis]) << axis;
        }
    }
    out->fault = fault;
    out->varying = axes;
    return job->table && !fault ? gather(queue, job) : RILLE_OK;
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "spectral/tasks.def"

const rille_spectral_kernels rille_spectral_cpu = {
    {.term = {2e-9, 2e-9}, .element = {1e-8, 1.6e-8}, .share = 1e-7, .start = 1e-4, .tap = 2e-8},
    survey,
    sum,
    interleave,
    gather,
    NULL,
    NULL,
    false,
#define RILLE_TASK RILLE_TASK_NAME
#include "spectral/tasks.def"
};
