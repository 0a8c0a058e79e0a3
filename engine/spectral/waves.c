/* From a band's rows to its waves, on the host. */
#include "numeric/sort.h"
#include "spectral/series.h"
#include <float.h>

/* A row with Nyquist numbers stands for cosines, and so for a wave with each sign of each. */
typedef struct {
    int64_t row;
    int list;
    unsigned negated; /* a bit for each axis */
} source;

static int64_t pack(source from) {
    RILLE_ASSERT(from.list < 16 && from.negated < 256);
    return from.row << 12 | from.list << 8 | from.negated;
}

static source unpack(int64_t packed) {
    return (source){packed >> 12, (int)(packed >> 8 & 15), (unsigned)(packed & 255)};
}

typedef struct {
    rille_shape grid;
    int list_count;
    const rille_spectral_rows *lists; /* on the host; their datasets are the band's, in turn */
} band_rows;

static const int64_t *numbers_of(const band_rows *rows, source from) {
    return (const int64_t *)rows->lists[from.list].numbers->data + from.row * rows->grid.rank;
}

static const rille_complex128 *coefficients_of(const band_rows *rows, source from, int *width) {
    const rille_array *array = rows->lists[from.list].coefficients;
    *width = (int)array->shape.length[1];
    return (const rille_complex128 *)array->data + from.row * *width;
}

static unsigned nyquist_axes(const band_rows *rows, source from) {
    unsigned axes = 0;
    for (int axis = 0; axis < rows->grid.rank; axis++)
        axes |= (unsigned)(2 * numbers_of(rows, from)[axis] == rows->grid.length[axis]) << axis;
    return axes;
}

/* Of a wave and its mirror image, gives the one whose last non-zero number is positive, so that
 * the two merge. The sign is -1 if that is the mirror image, and 0 for the mean. */
static int sign_numbers(const band_rows *rows, source from, int32_t *numbers) {
    int sign = 0;
    for (int axis = RILLE_MAX_RANK - 1; axis >= 0; axis--) {
        if (axis >= rows->grid.rank) continue;
        const int64_t own = numbers_of(rows, from)[axis], length = rows->grid.length[axis];
        const int64_t number = 2 * own > length || from.negated >> axis & 1 ? own - length : own;
        if (sign == 0) sign = (number > 0) - (number < 0);
        numbers[axis] = (int32_t)(sign * number);
    }
    return sign;
}

static uint64_t key_of(const band_rows *rows, source from) {
    int32_t numbers[RILLE_MAX_RANK];
    uint64_t key = 0;
    sign_numbers(rows, from, numbers);
    for (int axis = 0; axis < rows->grid.rank; axis++)
        key = key * (rows->grid.length[axis] + 1) + (numbers[axis] + rows->grid.length[axis] / 2);
    return key;
}

static bool is_zero(const band_rows *rows, source from) {
    int width;
    const rille_complex128 *own = coefficients_of(rows, from, &width);
    for (int set = 0; set < width; set++)
        if (own[set].re != 0 || own[set].im != 0) return false;
    return true;
}

/* Counts them, and lists them unless `items` is NULL. */
static int64_t list_sources(const band_rows *rows, rille_keyed *items) {
    int64_t count = 0;
    for (source from = {0}; from.list < rows->list_count; from.list++) {
        for (from.row = 0; from.row < rows->lists[from.list].numbers->shape.length[0]; from.row++) {
            if (is_zero(rows, from)) continue;
            const unsigned axes = nyquist_axes(rows, from);
            do {
                if (items) items[count] = (rille_keyed){key_of(rows, from), pack(from)};
                count++;
            } while ((from.negated = (from.negated - axes) & axes)); /* the next subset */
        }
    }
    return count;
}

static void add_source(rille_waves *waves, int64_t wave, const band_rows *rows, source from) {
    const int last = waves->axes - 1;
    const unsigned axes = nyquist_axes(rows, from);
    const bool has_mirror = numbers_of(rows, from)[last] != 0 && !(axes >> last & 1);
    const double weight = ldexp(has_mirror ? 2 : 1, -__builtin_popcount(axes));
    const int sign = sign_numbers(rows, from, waves->numbers + wave * waves->axes);
    rille_complex128 *sums = waves->coefficients + wave * waves->width;
    for (int list = 0; list < from.list; list++)
        sums += rows->lists[list].coefficients->shape.length[1];
    int width;
    const rille_complex128 *own = coefficients_of(rows, from, &width);
    for (int set = 0; set < width; set++)
        sums[set] =
            rille_z_add(sums[set], rille_z(weight * own[set].re, sign * weight * own[set].im));
}

/* In row-major order. A band that is zero everywhere has one wave, of zeros. */
static rille_status make_waves(rille_band *band, const band_rows *rows, rille_error *err) {
    rille_waves *waves = &band->waves;
    const int64_t count = list_sources(rows, NULL);
    if (count > INT32_MAX) return RILLE_INVALID(err, "nine datasets have at most 2^31 - 1 rows");
    RILLE_SCRATCH rille_keyed *items = NULL;
    RILLE_TRY(RILLE_ALLOCATE(2 * count + 1, &items, err));
    list_sources(rows, items);
    rille_sort_keyed(band->device_memory.context, items, items + count, count);
    RILLE_TRY(rille_interrupt_check(band->device_memory.context, err));
    waves->count = 1;
    for (int64_t k = 1; k < count; k++) waves->count += items[k].key != items[k - 1].key;
    RILLE_TRY(RILLE_TAKE(&band->host_memory, waves->count * waves->axes, &waves->numbers, err));
    RILLE_TRY(
        RILLE_TAKE(&band->host_memory, waves->count * waves->width, &waves->coefficients, err));
    for (int64_t k = 0, wave = 0; k < count; k++) {
        wave += k > 0 && items[k].key != items[k - 1].key;
        add_source(waves, wave, rows, unpack(items[k].value));
    }
    return RILLE_OK;
}

static int32_t common_divisor(int32_t a, int32_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static rille_status find_harmonics_of(rille_band *band, int axis, int32_t length,
                                      rille_error *err) {
    const rille_waves *waves = &band->waves;
    rille_harmonics *harmonics = &band->harmonics;
    RILLE_SCRATCH int32_t *places = NULL;
    RILLE_TRY(RILLE_ALLOCATE(length + 1, &places, err));
    int32_t *of_number = places + length / 2, next = harmonics->first[axis];
    for (int64_t at = axis; at < waves->count * waves->axes; at += waves->axes)
        of_number[waves->numbers[at]] = 1;
    band->repeats[axis] = length;
    for (int32_t number = -(length / 2); number <= length / 2; number++) {
        if (!of_number[number]) continue;
        band->repeats[axis] = common_divisor(number < 0 ? -number : number, band->repeats[axis]);
        harmonics->numbers[next] = number;
        of_number[number] = next++;
    }
    harmonics->first[axis + 1] = next;
    const int64_t highest =
        rille_larger(-harmonics->numbers[harmonics->first[axis]], harmonics->numbers[next - 1]);
    band->highest[axis] = (int32_t)(highest / rille_larger(band->repeats[axis], 1));
    for (int64_t at = axis; at < waves->count * waves->axes; at += waves->axes)
        harmonics->of_wave[at] = of_number[waves->numbers[at]];
    return RILLE_OK;
}

/* Coefficients are scaled by the largest first, so that no square overflows. */
static void find_powers(rille_band *band, int set) {
    const rille_waves *waves = &band->waves;
    const rille_complex128 *own = waves->coefficients + set;
    double *powers = band->harmonics.powers + set, *sizes = band->harmonics.sizes + set, total = 0,
           largest = 0;
    for (int64_t at = 0; at < waves->count * waves->width; at += waves->width)
        largest = fmax(largest, fmax(fabs(own[at].re), fabs(own[at].im)));
    if (largest == 0) return;
    for (int64_t wave = 0; wave < waves->count; wave++) {
        const rille_complex128 c = own[wave * waves->width];
        bool is_mean = true;
        for (int axis = 0; axis < waves->axes; axis++)
            is_mean = is_mean && waves->numbers[wave * waves->axes + axis] == 0;
        const double square = rille_z_power(rille_z(c.re / largest, c.im / largest)),
                     power = square * (is_mean ? 2 : 1), size = sqrt(square);
        total += power;
        for (int axis = 0; axis < waves->axes; axis++) {
            const int64_t place = band->harmonics.of_wave[wave * waves->axes + axis];
            powers[place * waves->width] += power, sizes[place * waves->width] += size;
        }
    }
    for (int64_t place = 0; place < band->harmonics.first[waves->axes]; place++)
        powers[place * waves->width] /= total, sizes[place * waves->width] /= sqrt(total / 2);
    band->units[set] = ldexp(1, ilogb(fmin(largest * sqrt(total / 2), DBL_MAX)));
}

static rille_status find_harmonics(rille_band *band, rille_shape grid, rille_error *err) {
    const rille_waves *waves = &band->waves;
    rille_harmonics *harmonics = &band->harmonics;
    int64_t most = 0;
    for (int axis = 0; axis < grid.rank; axis++)
        most += rille_smaller(grid.length[axis] + 1, waves->count);
    RILLE_TRY(RILLE_TAKE(&band->host_memory, most, &harmonics->numbers, err));
    RILLE_TRY(RILLE_TAKE(&band->host_memory, most * waves->width, &harmonics->powers, err));
    RILLE_TRY(RILLE_TAKE(&band->host_memory, most * waves->width, &harmonics->sizes, err));
    RILLE_TRY(RILLE_TAKE(&band->host_memory, waves->count * grid.rank, &harmonics->of_wave, err));
    for (int axis = 0; axis < grid.rank; axis++)
        RILLE_TRY(find_harmonics_of(band, axis, (int32_t)grid.length[axis], err));
    for (int set = 0; set < waves->width; set++) find_powers(band, set);
    return RILLE_OK;
}

rille_status rille_band_make(rille_band *band, rille_shape grid, int list_count,
                             const rille_spectral_rows *lists, rille_error *err) {
    rille_waves *waves = &band->waves, *copy = &band->on_device;
    waves->axes = grid.rank;
    for (int list = 0; list < list_count; list++)
        waves->width += (int32_t)lists[list].coefficients->shape.length[1];
    RILLE_TRY(rille_context_shared("cpu", &band->host_memory.context, err));
    RILLE_TRY(make_waves(band, &(band_rows){grid, list_count, lists}, err));
    RILLE_TRY(find_harmonics(band, grid, err));
    *copy = *waves;
    if (rille_context_is_host(band->device_memory.context)) return RILLE_OK;
    RILLE_TRY(RILLE_KEEP(&band->device_memory, waves->numbers, waves->count * waves->axes,
                         &copy->numbers, err));
    return RILLE_KEEP(&band->device_memory, waves->coefficients, waves->count * waves->width,
                      &copy->coefficients, err);
}
