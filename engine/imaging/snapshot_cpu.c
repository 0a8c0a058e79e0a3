/* Listing the waves of snapshots on the CPU. A task is one part of the cells of up to RILLE_BAND
 * images of neighbouring channels, whose samples share cache lines. */
#include "core/threads.h"
#include "imaging/snapshot.h"
#include <omp.h>
#include <string.h>

enum { CELLS_PER_PART = 1024 };
enum { AHEAD = 48 }; /* entries between asking for a sample and using it */

#define INLINED static inline __attribute__((always_inline))

/* One value for each channel of a band. The widest are in halves, which AVX2 holds in registers. */
#define BAND(type, count) type __attribute__((vector_size((count) * sizeof(type))))
typedef BAND(float, RILLE_BAND) floats;
typedef BAND(int32_t, RILLE_BAND) integers;
typedef BAND(double, RILLE_BAND / 2) doubles;

typedef struct {
    doubles re[2], im[2], weight[2];
    integers samples;
} band_sum;

#define HALF(x, k) ((doubles){(x)[4 * (k)], (x)[4 * (k) + 1], (x)[4 * (k) + 2], (x)[4 * (k) + 3]})
#define ALTERNATE(a, b, k)                                                                         \
    ((floats){(a)[k], (a)[(k) + 2], (a)[(k) + 4], (a)[(k) + 6], (b)[k], (b)[(k) + 2],              \
              (b)[(k) + 4], (b)[(k) + 6]})
#define SPACED(x, step)                                                                            \
    {                                                                                              \
        (x)[0], (x)[step], (x)[2 * (step)], (x)[3 * (step)], (x)[4 * (step)], (x)[5 * (step)],     \
            (x)[6 * (step)], (x)[7 * (step)]                                                       \
    }

typedef struct {
    floats re, im, weight;
    integers counts; /* all bits, or none */
} band_samples;

/* rille_sample_stored for a band, whose samples are `step` apart. It does not clear the others. */
INLINED band_samples read_band(const rille_sample_source *source, int64_t at, int64_t step) {
    const float *data = (const float *)source->data + 2 * at;
    band_samples band = {SPACED(data, 2 * step), SPACED(data + 1, 2 * step), (floats){0} + 1};
    if (step == 1) {
        floats low, high;
        memcpy(&low, data, sizeof low);
        memcpy(&high, data + RILLE_BAND, sizeof high);
        band.re = ALTERNATE(low, high, 0);
        band.im = ALTERNATE(low, high, 1);
    }
    band.counts = band.re - band.re == band.im - band.im; /* neither is NaN */
    if (source->weight) {
        band.weight = (floats)SPACED((const float *)source->weight + at, step);
        band.counts &= (band.weight > 0) & (band.weight < INFINITY);
    }
    if (source->flag) band.counts &= (integers)SPACED(source->flag + at, step) == 0;
    return band;
}

INLINED void add_product(const band_samples *product, const band_samples *common, uint32_t entry,
                         band_sum *sum) {
    const floats re = (floats)((integers)product->re & common->counts);
    const floats im = (floats)(((integers)product->im ^ (int32_t)(entry << 31)) & common->counts);
    for (int k = 0; k < 2; k++) {
        sum->re[k] += HALF(common->weight, k) * HALF(re, k);
        sum->im[k] += HALF(common->weight, k) * HALF(im, k);
    }
}

/* The sum of rille_snapshot_sum_cell, for a band's samples of one row. */
INLINED void add_band(rille_source_kind kind, const rille_sample_source *source, int64_t at,
                      uint32_t entry, band_sum *sum) {
    const bool is_pair = kind == RILLE_TWO_PRODUCTS;
    const band_samples a = read_band(source, at + source->first, source->product_count);
    const band_samples b =
        is_pair ? read_band(source, at + source->second, source->product_count) : a;
    const integers absent =
        (integers){1, 2, 4, 8, 16, 32, 64, 128} & (int32_t)(entry >> RILLE_BAND_SHIFT);
    const integers is_less = is_pair ? b.weight < a.weight : (integers){0};
    band_samples common = {.weight = a.weight, .counts = a.counts & b.counts & (absent == 0)};
    if (kind != RILLE_BARE_PRODUCT)
        common.weight =
            (floats)((((integers)b.weight & is_less) | ((integers)a.weight & ~is_less)) &
                     common.counts);
    add_product(&a, &common, entry, sum);
    if (is_pair) add_product(&b, &common, entry, sum);
    for (int k = 0; k < 2 && kind != RILLE_BARE_PRODUCT; k++)
        sum->weight[k] += (is_pair ? 2 : 1) * HALF(common.weight, k);
    sum->samples -= common.counts;
}

/* Samples are read in no order that the processor could foresee. */
INLINED void fetch_ahead(const rille_snapshot_job *job, const rille_sample_source *source,
                         const rille_snapshot_image *image, uint32_t place) {
    const uint32_t entry =
        image->entries[rille_smaller(place + AHEAD, image->table->entry_count - 1)];
    const int64_t at = source->product_count * rille_entry_sample(job, image, entry);
    const int64_t part = source->is_double ? sizeof(double) : sizeof(float);
    for (int64_t line = 0; line < source->product_count; line++)
        __builtin_prefetch((const char *)source->data + 2 * part * at + line * RILLE_CACHE_LINE, 0,
                           2);
    if (source->weight) __builtin_prefetch((const char *)source->weight + part * at, 0, 2);
    if (source->flag) __builtin_prefetch(source->flag + at, 0, 2);
}

INLINED void sum_band(rille_source_kind kind, const rille_snapshot_job *job,
                      const rille_sample_source *source, const rille_snapshot_image *image,
                      int64_t cell, band_sum *sum) {
    const int products = source->product_count;
    for (uint32_t k = rille_cell_start(image, cell); k < image->cells[cell].end; k++) {
        fetch_ahead(job, source, image, k);
        add_band(kind, source, products * rille_entry_sample(job, image, image->entries[k]),
                 image->entries[k], sum);
    }
    for (int k = 0; k < 2 && kind == RILLE_BARE_PRODUCT; k++)
        sum->weight[k] = HALF(sum->samples, k);
}

/* rille_snapshot_list_cell for most cells: on the grid, off the centre, and naturally weighted. */
INLINED void list_plainly(const band_sum *sum, rille_complex64 *value, int64_t apart,
                          band_sum *all) {
    all->samples += sum->samples;
    for (int k = 0; k < 2; k++) {
        all->re[k] += sum->re[k] * sum->re[k] + sum->im[k] * sum->im[k];
        all->weight[k] += sum->weight[k];
    }
#pragma GCC unroll 8
    for (int k = 0; k < RILLE_BAND; k++)
        value[k * apart] =
            (rille_complex64){(float)sum->re[k / 4][k % 4], (float)sum->im[k / 4][k % 4]};
}

static rille_cell_sum channel_of(const band_sum *sum, int k) {
    return (rille_cell_sum){sum->re[k / 4][k % 4], sum->im[k / 4][k % 4], sum->weight[k / 4][k % 4],
                            sum->samples[k]};
}

INLINED void list_band_of(rille_source_kind kind, const rille_snapshot_job *job,
                          const rille_sample_source *source, const rille_snapshot_image *images,
                          int64_t first, int64_t end, rille_snapshot_totals *totals) {
    const int64_t apart = job->lists.most_slots;
    rille_complex64 *values = (rille_complex64 *)job->lists.values + images->number * apart;
    band_sum plain = {0}; /* with the squares of the values as its real part */
    for (int64_t cell = first; cell < end; cell++) {
        band_sum sum = {0};
        sum_band(kind, job, source, images, cell, &sum);
        if (images->cells[cell].slot > 0 && !job->uniform && !job->grid) {
            list_plainly(&sum, values + images->cells[cell].slot, apart, &plain);
            continue;
        }
        const band_sum stored = sum; /* so that the sum itself stays in registers */
        for (int k = 0; k < RILLE_BAND; k++)
            rille_snapshot_list_cell(job, &images[k], cell, channel_of(&stored, k), 1, &totals[k]);
    }
    for (int k = 0; k < RILLE_BAND; k++) {
        const rille_cell_sum own = channel_of(&plain, k);
        totals[k].of[RILLE_IMAGING_TALLY_SAMPLES] += own.samples;
        totals[k].of[RILLE_IMAGING_TALLY_WEIGHT] += own.weight;
        totals[k].of[RILLE_GRID_WEIGHT] += 2 * own.weight;
        totals[k].of[RILLE_VALUES_POWER] += own.re;
    }
}

RILLE_VECTORISED static void list_band(const rille_snapshot_job *job,
                                       const rille_snapshot_image *images, int64_t first,
                                       int64_t end, rille_snapshot_totals *totals) {
    const rille_sample_source source = job->source, bare = {source.data, .product_count = 1};
    const rille_source_kind kind = rille_source_kind_of(&source);
    if (kind == RILLE_BARE_PRODUCT && source.product_count == 1)
        list_band_of(kind, job, &bare, images, first, end, totals);
    else if (kind == RILLE_TWO_PRODUCTS)
        list_band_of(kind, job, &source, images, first, end, totals);
    else
        list_band_of(RILLE_ONE_PRODUCT, job, &source, images, first, end, totals);
}

INLINED rille_snapshot_totals list_alone(const rille_snapshot_job *job, rille_snapshot_image image,
                                         int64_t first, int64_t end) {
    rille_snapshot_totals totals = {{0}};
    for (int64_t cell = first; cell < end; cell++) {
        fetch_ahead(job, &job->source, &image, rille_cell_start(&image, cell));
        rille_snapshot_list_cell(job, &image, cell, rille_snapshot_sum_cell(job, &image, cell), 1,
                                 &totals);
    }
    return totals;
}

/* The commonest case is compiled apart, without the tests that it has no need of. */
__attribute__((flatten)) static rille_snapshot_totals
list_apart(const rille_snapshot_job *job, const rille_snapshot_image *image, int64_t first) {
    const int64_t end = rille_smaller(first + CELLS_PER_PART, image->table->cell_count);
    if (rille_source_kind_of(&job->source) != RILLE_BARE_PRODUCT || job->source.product_count > 1 ||
        job->uniform || job->grid)
        return list_alone(job, *image, first, end);
    rille_snapshot_job bare = *job;
    bare.source = (rille_sample_source){job->source.data, .product_count = 1};
    bare.uniform = false, bare.grid = NULL;
    return list_alone(&bare, *image, first, end);
}

/* Groups are counted over all times. The chunk may hold only some images of one. */
static void list_part(const rille_snapshot_job *job, int64_t group, int64_t part) {
    const int64_t groups = rille_parts(job->images_per_step, RILLE_BAND);
    const int64_t step = group / groups * job->images_per_step - job->first_image;
    const int64_t start = step + group % groups * RILLE_BAND, first = rille_larger(0, start);
    const int64_t end = rille_smaller(
        rille_smaller(start + RILLE_BAND, step + job->images_per_step), job->image_count);
    const int count = (int)(end - first);
    rille_snapshot_image images[RILLE_BAND];
    rille_snapshot_totals totals[RILLE_BAND] = {{{0}}};
    for (int k = 0; k < count; k++) images[k] = rille_snapshot_find(job, first + k);
    if (job->band > 1 && count == RILLE_BAND &&
        rille_source_kind_of(&job->source) != RILLE_ANY_SOURCE)
        list_band(job, images, part * CELLS_PER_PART,
                  rille_smaller((part + 1) * CELLS_PER_PART, images->table->cell_count), totals);
    else
        for (int k = 0; k < count; k++)
            totals[k] = list_apart(job, &images[k], part * CELLS_PER_PART);
    for (int k = 0; k < count; k++) job->totals[(first + k) * job->parts + part] = totals[k];
}

static int64_t group_of(const rille_snapshot_job *job, int64_t number) {
    const int64_t image = job->first_image + number, each = job->images_per_step;
    return image / each * rille_parts(each, RILLE_BAND) + image % each / RILLE_BAND;
}

static void finish_list(const rille_snapshot_job *job, int64_t number) {
    const rille_snapshot_image image = rille_snapshot_find(job, number);
    rille_snapshot_totals totals = {{0}};
    for (int64_t part = 0; part < job->parts; part++)
        for (int k = 0; k < RILLE_TOTALS; k++)
            totals.of[k] += job->totals[number * job->parts + part].of[k];
    rille_snapshot_finish(job, &image, &totals);
    if (rille_snapshot_is_extreme(&totals)) rille_snapshot_list_again(job, &image, 0, 1, totals);
}

/* With enough tasks, one thread takes all those that read the same pages. */
static int64_t tasks_together(const rille_snapshot_job *job, int64_t tasks) {
    return tasks >= 2 * job->parts * omp_get_max_threads() ? job->parts : 1;
}

static rille_status list_values(rille_context *context, const rille_snapshot_job *job,
                                rille_error *err) {
    const int64_t first = group_of(job, 0);
    const int64_t tasks = (group_of(job, job->image_count - 1) + 1 - first) * job->parts;
#pragma omp parallel for schedule(dynamic, tasks_together(job, tasks)) if (tasks > 1)
    for (int64_t task = tasks - 1; task >= 0; task--) /* the last parts take longest */
        if (!rille_interrupt_pending(context))
            list_part(job, first + task / job->parts, task % job->parts);
    RILLE_TRY(rille_interrupt_check(context, err));
    for (int64_t number = 0; number < job->image_count; number++) finish_list(job, number);
    return RILLE_OK;
}

static rille_status fill_planes(RILLE_UNUSED rille_context *context, const rille_snapshot_job *job,
                                RILLE_UNUSED rille_error *err) {
    const int64_t slots = rille_larger(1, job->lists.most_slots);
#pragma omp parallel for collapse(2) if (job->image_count * slots > 1 << 12)
    for (int64_t number = 0; number < job->image_count; number++)
        for (int64_t slot = 0; slot < slots; slot++) rille_snapshot_spread(job, number, slot);
    return RILLE_OK;
}

const rille_snapshot_kernels rille_snapshot_cpu = {
    CELLS_PER_PART, 1, list_values, fill_planes, rille_cell_fft_plan_cpu, rille_cell_fft_run_cpu};
