/* Truncating a list of rows. By Parseval's theorem, leaving rows out costs exactly their power, so
 * a dataset's relative root-mean-square error is sqrt(lost / (lost + kept)). */
#include "expr/copy.h"
#include "expr/formula.h"
#include "rille/numeric.h"
#include <stdlib.h>

#include "spectral/rows.h"

rille_status rille_row_powers(const rille_array *last, int64_t length,
                              const rille_array *coefficients, rille_array **out,
                              rille_error *err) {
    return rille_compute(
        "where(eq(k, 0), 1, where(eq(2 * k, n), 1, 2)) * (square(real(c)) + square(imag(c)))",
        RILLE_TERMS({"k", last}, {"n", NULL, (double)length}, {"c", coefficients}), out, err);
}

rille_status rille_rows_sum(const rille_array *powers, int64_t first, double *sums,
                            rille_error *err) {
    RILLE_OWNED rille_array *rest = NULL, *total = NULL;
    RILLE_TRY(rille_array_slice(powers, 0, first, powers->shape.length[0] - first, 1, &rest, err));
    RILLE_TRY(
        rille_array_reduce(rest, RILLE_REDUCE_SUM, &(rille_reduce_opts){.axes = 1}, &total, err));
    return rille_array_to_host(total, sums, err);
}

/* The sums start from the weakest row, so that a small remainder is not lost in rounding. */
rille_status rille_rows_needed(const rille_array *powers, double lost, double tolerance,
                               int64_t *count, rille_error *err) {
    RILLE_OWNED rille_array *reversed = NULL, *tails = NULL, *is_needed = NULL, *needed = NULL;
    rille_scalar kept, rows;
    RILLE_TRY(rille_array_slice(powers, 0, powers->size - 1, powers->size, -1, &reversed, err));
    RILLE_TRY(rille_array_cumsum(reversed, 0, &tails, err));
    RILLE_TRY(rille_array_item(tails, tails->size - 1, &kept, err));
    const double total = kept.re + lost, allowed = tolerance * tolerance * total;
    if (lost > allowed)
        return RILLE_INVALID(err, "all its rows leave an error of %.2g already",
                             sqrt(lost / total));
    RILLE_TRY(rille_compute(
        "gt(tails + lost, allowed)",
        RILLE_TERMS({"tails", tails}, {"lost", NULL, lost}, {"allowed", NULL, allowed}), &is_needed,
        err));
    RILLE_TRY(rille_array_reduce(is_needed, RILLE_REDUCE_SUM, &(rille_reduce_opts){.axes = 1},
                                 &needed, err));
    RILLE_TRY(rille_array_item(needed, 0, &rows, err));
    *count = rille_larger(*count, rows.integer);
    return RILLE_OK;
}

static void release(rille_spectral_rows rows) {
    rille_array_release((rille_array *)rows.numbers);
    rille_array_release((rille_array *)rows.coefficients);
}

rille_status rille_rows_keep(rille_spectral_rows *rows, const rille_array *numbers,
                             const rille_array *coefficients, rille_error *err) {
    RILLE_OWNED rille_array *own_numbers = NULL, *own_coefficients = NULL;
    RILLE_TRY(rille_array_fetch(numbers, numbers->dtype, &own_numbers, err));
    RILLE_TRY(rille_array_fetch(coefficients, RILLE_COMPLEX128, &own_coefficients, err));
    release(*rows);
    *rows = (rille_spectral_rows){rille_array_retain(own_numbers),
                                  rille_array_retain(own_coefficients)};
    return RILLE_OK;
}

void rille_rows_free(rille_spectral_rows *lists, int64_t count) {
    for (int64_t k = 0; lists && k < count; k++) release(lists[k]);
    free(lists);
}

/* Where a list ends. */
typedef struct {
    int64_t count;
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

static rille_status count_rows(const rille_row_list *list, const rille_array *powers,
                               const rille_spectral_settings *limits, int64_t *count,
                               rille_error *err) {
    const bool has_tolerance = limits->tolerance >= 0 && powers->size > 0;
    *count = has_tolerance ? 1 : powers->shape.length[0];
    for (int64_t set = 0; has_tolerance && set < powers->shape.length[1]; set++) {
        RILLE_OWNED rille_array *own = NULL;
        RILLE_TRY(rille_array_pick(powers, 1, set, &own, err));
        RILLE_TRY(rille_rows_needed(own, list->lost[set], limits->tolerance, count, err));
    }
    *count = rille_smaller(*count, limits->rows);
    return RILLE_OK;
}

/* A copy, so that the rest can be freed. */
static rille_status copy_leading(const rille_array *array, int64_t count, rille_array **out,
                                 rille_error *err) {
    RILLE_OWNED rille_array *leading = NULL;
    RILLE_TRY(rille_array_slice(array, 0, 0, count, 1, &leading, err));
    return rille_array_copy(leading, array->dtype, out, err);
}

static rille_status cut(const rille_row_list *list, const rille_array *powers, list_end end,
                        rille_error *err) {
    RILLE_OWNED rille_array *numbers = NULL, *coefficients = NULL;
    RILLE_SCRATCH double *dropped = NULL;
    const int64_t width = powers->shape.length[1];
    RILLE_TRY(rille_host_allocate(width, sizeof *dropped, &dropped, err));
    RILLE_TRY(rille_rows_sum(powers, end.count, dropped, err));
    RILLE_TRY(copy_leading(list->rows->numbers, end.count, &numbers, err));
    RILLE_TRY(copy_leading(list->rows->coefficients, end.count, &coefficients, err));
    for (int64_t set = 0; set < width; set++) {
        list->lost[set] += dropped[set];
        if (!end.is_halved) continue;
        const int64_t at = (end.count - 1) * width + set;
        rille_complex128 *value = (rille_complex128 *)coefficients->data + at;
        *value = (rille_complex128){value->re / 2, value->im / 2};
        list->lost[set] += ((const double *)powers->data)[at] / 4;
    }
    return rille_rows_keep(list->rows, numbers, coefficients, err);
}

static rille_status find_powers(const rille_row_list *list, rille_array **last,
                                rille_array **powers, rille_error *err) {
    RILLE_OWNED rille_array *column = NULL;
    const rille_array *numbers = list->rows->numbers;
    rille_array_replace(last, NULL);
    rille_array_replace(powers, NULL);
    RILLE_TRY(rille_array_slice(numbers, 1, numbers->shape.length[1] - 1, 1, 1, &column, err));
    RILLE_TRY(rille_array_fetch(column, RILLE_INT64, last, err));
    return rille_row_powers(*last, list->length, list->rows->coefficients, powers, err);
}

rille_status rille_rows_truncate(const rille_row_list *list, const rille_spectral_settings *limits,
                                 double *errors, rille_error *err) {
    RILLE_OWNED rille_array *last = NULL, *powers = NULL;
    int64_t rows;
    RILLE_TRY(find_powers(list, &last, &powers, err));
    RILLE_TRY(count_rows(list, powers, limits, &rows, err));
    const list_end end = count_terms(last, list->length, rows, limits->terms);
    if (end.count < last->size || end.is_halved) {
        RILLE_TRY(cut(list, powers, end, err));
        RILLE_TRY(find_powers(list, &last, &powers, err));
    }
    RILLE_TRY(rille_rows_sum(powers, 0, errors, err));
    for (int64_t set = 0; set < powers->shape.length[1]; set++) {
        const double lost = list->lost[set], kept = errors[set];
        errors[set] = lost > 0 ? sqrt(lost / (lost + kept)) : 0;
    }
    return RILLE_OK;
}
