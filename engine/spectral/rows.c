/* Truncating a list of rows. By Parseval's theorem, leaving rows out costs exactly their power, so
 * a dataset's relative root-mean-square error is sqrt(lost / (lost + kept)). */
#include "spectral/rows.h"
#include <stdlib.h>

rille_array *rille_row_powers(rille_work *work, const rille_array *last, int64_t length,
                              const rille_array *coefficients) {
    return RILLE_EVALUATE(work,
                          "where(k == 0 || 2 * k == n, 1, 2) * (square(real(c)) + square(imag(c)))",
                          {"k", last}, {"n", NULL, (double)length}, {"c", coefficients});
}

/* The sums start from the weakest row, so that a small remainder is not lost in rounding. */
int64_t rille_rows_needed(rille_work *work, const rille_array *powers, double lost,
                          double tolerance) {
    const int64_t count = rille_length(powers);
    const rille_array *reversed =
                          RILLE_STEP(work, rille_array_slice, powers, 0, count - 1, count, -1),
                      *tails = RILLE_STEP(work, rille_array_cumsum, reversed, 0);
    const double total = rille_work_item(work, tails, count - 1) + lost,
                 allowed = tolerance * tolerance * total;
    if (lost > allowed)
        RILLE_REFUSE(work, "all its rows leave an error of %.2g already", sqrt(lost / total));
    return (int64_t)fmax(1, RILLE_SUM_OF(work, "tails + lost > allowed", {"tails", tails},
                                         {"lost", NULL, lost}, {"allowed", NULL, allowed}));
}

void rille_rows_free(rille_spectral_rows *lists, int64_t count) {
    for (int64_t k = 0; lists && k < count; k++)
        RILLE_RELEASE(lists[k].numbers, lists[k].coefficients);
    free(lists);
}

/* Where a list ends. */
typedef struct {
    int64_t count;  /* of its rows */
    bool is_halved; /* its last row, since only one of that row's two terms is kept */
} list_end;

/* A row uses as many of HPP's terms as its weight. */
static list_end count_terms(const rille_array *last, int64_t length, int64_t rows, int64_t terms) {
    const int64_t *numbers = (const int64_t *)last->data;
    int64_t count = 0, used = 0;
    for (; count < rows && used < terms; count++)
        used += numbers[count] == 0 || (length % 2 == 0 && numbers[count] == length / 2) ? 1 : 2;
    return (list_end){count, used > terms};
}

static int64_t count_rows(rille_work *outer, const rille_array *powers, const double *lost,
                          const rille_spectral_settings *limits) {
    const bool has_tolerance = limits->tolerance >= 0 && powers->size > 0;
    int64_t count = has_tolerance ? 1 : powers->shape.length[0];
    for (int64_t set = 0; has_tolerance && set < powers->shape.length[1]; set++) {
        RILLE_INNER_WORK(work, outer);
        const rille_array *own = rille_work_pick(work, powers, 1, set);
        count = rille_larger(count, rille_rows_needed(work, own, lost[set], limits->tolerance));
    }
    return rille_smaller(count, limits->rows);
}

/* A copy, so that the rest can be freed. */
static rille_array *copy_leading(rille_work *work, const rille_array *array, int64_t count) {
    const rille_array *leading = rille_work_part(work, array, 0, 0, count);
    return RILLE_STEP(work, rille_array_copy, leading, array->dtype);
}

/* Each dataset's sum over some rows. */
static const double *sum_rows(rille_work *work, const rille_array *powers, int64_t first,
                              int64_t count) {
    const rille_array *sums =
        RILLE_SUM_ALONG(work, 1, "p", {"p", rille_work_part(work, powers, 0, first, count)});
    return sums ? (const double *)sums->data : NULL;
}

rille_status rille_rows_truncate(rille_spectral_rows given, int64_t length,
                                 const rille_spectral_settings *limits, double *lost,
                                 double *errors, rille_spectral_rows *out, rille_error *err) {
    RILLE_WORK(work, given.numbers->context, err);
    const int64_t *shape = given.numbers->shape.length, width = given.coefficients->shape.length[1];
    rille_array *numbers = rille_work_fetch(work, given.numbers, given.numbers->dtype),
                *values = rille_work_fetch(work, given.coefficients, RILLE_COMPLEX128),
                *last = rille_work_fetch(work, rille_work_part(work, numbers, 1, shape[1] - 1, 1),
                                         RILLE_INT64),
                *powers = rille_row_powers(work, last, length, values);
    if (!powers) return rille_work_status(work);
    const list_end end =
        count_terms(last, length, count_rows(work, powers, lost, limits), limits->terms);
    if (end.count < shape[0] || end.is_halved) {
        numbers = copy_leading(work, numbers, end.count);
        values = copy_leading(work, values, end.count);
    }
    const double *dropped = sum_rows(work, powers, end.count, shape[0] - end.count);
    for (int64_t set = 0; dropped && set < width; set++) {
        lost[set] += dropped[set];
        if (!end.is_halved) continue;
        const int64_t at = (end.count - 1) * width + set;
        rille_complex128 *value = (rille_complex128 *)values->data + at;
        *value = (rille_complex128){value->re / 2, value->im / 2};
        ((double *)powers->data)[at] /= 4;
        lost[set] += ((const double *)powers->data)[at];
    }
    const double *kept = sum_rows(work, powers, 0, end.count);
    for (int64_t set = 0; kept && set < width; set++)
        errors[set] = lost[set] > 0 ? sqrt(lost[set] / (lost[set] + kept[set])) : 0;
    *out = (rille_spectral_rows){rille_array_retain(numbers), rille_array_retain(values)};
    return rille_work_status(work);
}
