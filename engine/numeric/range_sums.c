/* Sums over consecutive ranges of a list. Differences of a running sum would lose small ranges, so
 * each range takes its odd ends, and the other terms are added in pairs, again and again. */
#include "numeric/work.h"

rille_status rille_range_sums(const rille_array *terms, const rille_array *bounds,
                              rille_array **out, rille_error *err) {
    RILLE_WORK(work, terms->context, err);
    RILLE_OWNED rille_array *low = NULL, *high = NULL, *left = NULL, *sums = NULL;
    const int64_t ranges = bounds->size - 1;
    rille_work_keep(work, &low, rille_work_part(work, bounds, 0, 0, ranges));
    rille_work_keep(work, &high, rille_work_part(work, bounds, 0, 1, ranges));
    RILLE_DO(work, rille_array_prepare(terms, work->context, RILLE_FLOAT64, &left, err));
    RILLE_DO(work,
             rille_array_zeros(work->context, RILLE_FLOAT64, RILLE_SHAPE(ranges), &sums, err));
    for (int64_t count = terms->size; count > 0 && rille_work_ok(work); count /= 2) {
        RILLE_INNER_WORK(turn, work);
        const rille_term *ends =
            RILLE_TERMS({"low", low}, {"high", high}, {"count", .number = (double)count});
        const rille_array *first =
            rille_work_take(turn, left, rille_work_formula(turn, "minimum(low, count - 1)", ends));
        const rille_array *last =
            rille_work_take(turn, left, rille_work_formula(turn, "maximum(high - 1, 0)", ends));
        RILLE_UPDATE(turn, &sums,
                     "sums + where(low < high && remainder(low, 2), first, 0) + "
                     "where(low < high && remainder(high, 2), last, 0)",
                     {"sums", sums}, {"low", low}, {"high", high}, {"first", first},
                     {"last", last});
        if (count == 1) break;
        const rille_array *even = RILLE_STEP(turn, rille_array_slice, left, 0, 0, count / 2, 2),
                          *odd = RILLE_STEP(turn, rille_array_slice, left, 0, 1, count / 2, 2);
        RILLE_UPDATE(turn, &low, "floor_divide(low + 1, 2)", {"low", low});
        RILLE_UPDATE(turn, &high, "floor_divide(high, 2)", {"high", high});
        RILLE_UPDATE(turn, &left, "a + b", {"a", even}, {"b", odd});
    }
    return rille_work_give(work, sums, out);
}
