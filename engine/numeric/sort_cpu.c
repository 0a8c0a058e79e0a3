/* A radix sort from the top digit down, so that the work soon fits in cache. */
#include "numeric/sort.h"
#include <omp.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SHORT_LIST = 48 };
enum { WORTH_THREADS = 1 << 15, WORTH_A_TASK = 1 << 10 }; /* items */

static void insertion_sort(rille_keyed *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const rille_keyed item = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* The shift of the highest digit in which the keys differ, or -1 if they are all equal. */
static int leading_shift(const rille_keyed *items, int64_t count) {
    uint64_t differing = 0;
    for (int64_t i = 1; i < count; i++) differing |= items[i].key ^ items[0].key;
    return differing ? (int)rille_larger(0, 64 - DIGIT_BITS - __builtin_clzll(differing)) : -1;
}

void rille_sort_keyed(const rille_context *context, rille_keyed *items, rille_keyed *spare,
                      int64_t count) {
    const int shift = count > SHORT_LIST ? leading_shift(items, count) : -1;
    if (shift < 0) {
        insertion_sort(items, count);
        return;
    }
    int64_t start[DIGITS + 1] = {0}, next[DIGITS];
    for (int64_t i = 0; i < count; i++) start[(items[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++) start[digit + 1] += next[digit] = start[digit];
    for (int64_t i = 0; i < count; i++) spare[next[(items[i].key >> shift) % DIGITS]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (int digit = 0; shift > 0 && digit < DIGITS; digit++) {
        const int64_t first = start[digit], length = start[digit + 1] - first;
        if (length > WORTH_A_TASK && !rille_interrupt_pending(context)) {
#pragma omp task
            rille_sort_keyed(context, items + first, spare + first, length);
        } else if (length > 1 && !rille_interrupt_pending(context)) {
            rille_sort_keyed(context, items + first, spare + first, length);
        }
    }
#pragma omp taskwait
}

static rille_status order(const rille_array *rows, rille_array *offsets, rille_error *err) {
    const rille_context *context = rows->context;
    const int64_t count = rows->shape.length[0], length = rows->shape.length[1];
    const int lists = (int)rille_smaller(count, omp_get_max_threads());
    RILLE_OWNED rille_array *memory = NULL;
    RILLE_TRY(rille_array_create(rows->context, RILLE_UINT8,
                                 RILLE_SHAPE(lists, 2, length, sizeof(rille_keyed)), &memory, err));
    /* Threads with no list of their own take up the others' tasks. */
#pragma omp parallel for schedule(static, 1) if (rows->size > WORTH_THREADS)
    for (int list = 0; list < lists; list++) {
        rille_keyed *items = (rille_keyed *)memory->data + 2 * length * list;
        const int64_t share = rille_parts(count, lists) * length;
        const int64_t end = rille_smaller(rows->size, (list + 1) * share);
        for (int64_t first = list * share; first < end; first += length) {
            for (int64_t i = 0; i < length; i++)
                items[i] =
                    (rille_keyed){rille_sort_key(rows->dtype, rows->data, first + i), first + i};
            rille_sort_keyed(context, items, items + length, length);
            for (int64_t i = 0; i < length; i++)
                ((int64_t *)offsets->data)[first + i] = items[i].value;
        }
    }
    return rille_interrupt_check(context, err);
}

const rille_sort_kernels rille_sort_cpu = {order};
