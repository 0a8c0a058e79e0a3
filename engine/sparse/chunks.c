/* Sweeps on the CPU's threads. The rows stay in the order of elimination, so that memory is read in
 * long runs, and are cut into *chunks*. A chunk waits only for the chunks that its blocks name, and
 * not for a whole level (Park, Smelyanskiy, Sundaram and Dubey 2014, Sparsifying synchronization
 * for high-performance shared-memory sparse triangular solver). Each row's arithmetic is that of
 * one thread, so the bits are too. */
#include "sparse/ordering.h"
#include <omp.h>
#include <sched.h>
#include <string.h>

enum {
    LEAST_WORK = 2000,    /* of a chunk, in multiplications: far more than handing it over costs */
    ROW_WORK = 8,         /* what a row costs beside its blocks */
    LEAST_CHUNKS = 32,    /* of the least work, for threads to be worth starting */
    PATIENT_POLLS = 20000 /* some tens of microseconds, in which a running chunk mostly ends */
};

enum { FREE, CLAIMED, DONE };

/* A chunk that ran on from the end of one layer of a grid into the next would make all of that
 * layer wait, so a row that could start before the chunk begins a new one. Otherwise a chunk ends
 * with a line of the grid, where the level stops rising, unless the line is too long. */
static int32_t cut(const int32_t *level, int32_t rows, int64_t length, int32_t *first_row,
                   int32_t *chunk_of) {
    int32_t chunk = 0;
    for (int32_t row = 1, line = 0; row < rows; chunk_of[row++] = chunk) {
        if (level[row] <= level[row - 1]) line = row;
        const bool is_full =
            row - first_row[chunk] >= length && (line == row || row - line >= length);
        if (is_full || level[row] < level[first_row[chunk]]) first_row[++chunk] = line = row;
    }
    first_row[++chunk] = rows;
    return chunk;
}

static rille_status find_needs(const rille_csr *pattern, const rille_chunks *chunks,
                               const int32_t *chunk_of, rille_csr needs[2], rille_error *err) {
    RILLE_SCRATCH int32_t *listed_for = NULL;
    int64_t capacity[2] = {0};
    RILLE_TRY(RILLE_ALLOCATE(chunks->count, &listed_for, err));
    for (int side = 0; side < 2; side++) {
        needs[side].rows = chunks->count;
        RILLE_TRY(RILLE_ALLOCATE(chunks->count + 1, &needs[side].start, err));
    }
    for (int32_t chunk = 0; chunk < chunks->count; chunk++) {
        const int32_t end = pattern->start[chunks->first_row[chunk + 1]];
        for (int side = 0; side < 2; side++)
            needs[side].start[chunk + 1] = needs[side].start[chunk];
        listed_for[chunk] = chunk + 1;
        for (int32_t k = pattern->start[chunks->first_row[chunk]]; k < end; k++) {
            const int32_t other = chunk_of[pattern->column[k]], side = other > chunk;
            if (listed_for[other] == chunk + 1) continue;
            listed_for[other] = chunk + 1;
            const int32_t place = needs[side].start[chunk + 1]++;
            RILLE_TRY(RILLE_GROW(place + 1, &needs[side].column, &capacity[side], err));
            needs[side].column[place] = other;
        }
    }
    return RILLE_OK;
}

/* Groups the chunks by their own levels in one sweep. */
static rille_status order_turns(const rille_csr *needs, int side, rille_csr *turns,
                                rille_error *err) {
    RILLE_SCRATCH int32_t *level = NULL;
    int32_t count = 1;
    RILLE_TRY(RILLE_ALLOCATE(needs->rows, &level, err));
    for (int32_t turn = 0; turn < needs->rows; turn++) {
        const int32_t chunk = side == RILLE_LOWER ? turn : needs->rows - 1 - turn;
        for (int32_t k = needs->start[chunk]; k < needs->start[chunk + 1]; k++)
            level[chunk] = (int32_t)rille_larger(level[chunk], level[needs->column[k]] + 1);
        count = (int32_t)rille_larger(count, level[chunk] + 1);
    }
    return rille_csr_group(level, needs->rows, count, turns, err);
}

/* The rows along the longest chain of chunks, which no number of threads can shorten. */
static rille_status count_serial_rows(const rille_chunks *chunks, int32_t *most, rille_error *err) {
    const rille_csr *needs = &chunks->needs[RILLE_LOWER];
    RILLE_SCRATCH int32_t *until = NULL;
    RILLE_TRY(RILLE_ALLOCATE(chunks->count, &until, err));
    for (int32_t chunk = 0; chunk < chunks->count; chunk++) {
        for (int32_t k = needs->start[chunk]; k < needs->start[chunk + 1]; k++)
            until[chunk] = (int32_t)rille_larger(until[chunk], until[needs->column[k]]);
        until[chunk] += chunks->first_row[chunk + 1] - chunks->first_row[chunk];
        *most = (int32_t)rille_larger(*most, until[chunk]);
    }
    return RILLE_OK;
}

static void clear_host(rille_chunks *host) {
    RILLE_FREE(host->first_row);
    for (int side = 0; side < 2; side++) rille_csr_clear(&host->needs[side]);
}

static rille_status keep(rille_arena *arena, const rille_chunks *host, rille_chunks *out,
                         rille_error *err) {
    for (int side = 0; side < 2; side++) {
        RILLE_CSR rille_csr turns = {0};
        const rille_csr *needs = &host->needs[side];
        RILLE_TRY(order_turns(needs, side, &turns, err));
        RILLE_TRY(RILLE_KEEP(arena, turns.column, host->count, &out->turns[side], err));
        RILLE_TRY(RILLE_KEEP(arena, needs->start, host->count + 1, &out->needs[side].start, err));
        RILLE_TRY(RILLE_KEEP(arena, needs->column, rille_csr_entries(needs),
                             &out->needs[side].column, err));
    }
    out->count = host->count;
    RILLE_TRY(RILLE_KEEP(arena, host->first_row, host->count + 1, &out->first_row, err));
    return RILLE_RESERVE(arena, host->count, &out->state, err);
}

/* On a grid, chunks of twice a level's rows for each thread leave every thread one or two to take.
 */
rille_status rille_chunks_create(rille_arena *arena, const rille_csr *pattern, int block,
                                 const int32_t *level, int32_t level_count, rille_chunks *out,
                                 rille_error *err) {
    const int64_t rows = pattern->rows, threads = omp_get_max_threads(),
                  work = ROW_WORK + rille_csr_entries(pattern) / 2 / rows * block * block,
                  least = rille_parts(LEAST_WORK, work),
                  length = rille_larger(least, 2 * rows / level_count / threads);
    *out = (rille_chunks){0};
    if (threads == 1 || rows < LEAST_CHUNKS * least) return RILLE_OK;
    __attribute__((cleanup(clear_host))) rille_chunks host = {0};
    RILLE_SCRATCH int32_t *chunk_of = NULL;
    int32_t serial_rows = 0;
    RILLE_TRY(RILLE_ALLOCATE(rows, &chunk_of, err));
    RILLE_TRY(RILLE_ALLOCATE(rows + 1, &host.first_row, err));
    host.count =
        cut(level, pattern->rows, rille_smaller(length, 64 * least), host.first_row, chunk_of);
    RILLE_TRY(find_needs(pattern, &host, chunk_of, host.needs, err));
    RILLE_TRY(count_serial_rows(&host, &serial_rows, err));
    return serial_rows > rows * 2 / 3 ? RILLE_OK : keep(arena, &host, out, err);
}

/* One sweep, as its threads see it. */
typedef struct {
    const rille_chunks *chunks;
    int side;
    rille_chunk_work *work;
    const void *job;
} sweep;

static int32_t state_of(const sweep *self, int32_t chunk) {
    return __atomic_load_n(&self->chunks->state[chunk], __ATOMIC_ACQUIRE);
}

/* Waits a little for what a chunk needs, and then does it unless another thread has begun to. This
 * gives false if the wait was too long. */
static bool attempt(const sweep *self, int32_t chunk) {
    const rille_chunks *chunks = self->chunks;
    const rille_csr *needs = &chunks->needs[self->side];
    int32_t expected = FREE;
    for (int32_t k = needs->start[chunk], polls = 0; k < needs->start[chunk + 1]; k++)
        while (state_of(self, needs->column[k]) != DONE)
            if (++polls == PATIENT_POLLS) return false;
    if (__atomic_compare_exchange_n(&chunks->state[chunk], &expected, CLAIMED, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        self->work(self->job, self->side, chunks->first_row[chunk], chunks->first_row[chunk + 1]);
        __atomic_store_n(&chunks->state[chunk], DONE, __ATOMIC_RELEASE);
    }
    return true;
}

/* Tickets spread the threads over the chunks. But a thread may lose its core while it holds one,
 * so a ticket gives no right to a chunk: after a long wait, a thread takes the first that is free.
 * Any one thread can thus finish the sweep. */
static void take_part(const sweep *self, int64_t *ticket) {
    const int32_t *turns = self->chunks->turns[self->side], count = self->chunks->count;
    int64_t turn;
    do turn = __atomic_fetch_add(ticket, 1, __ATOMIC_RELAXED);
    while (turn < count && attempt(self, turns[turn]));
    if (turn >= count) return;
    for (turn = 0; turn < count; turn++)
        while (state_of(self, turns[turn]) == FREE && !attempt(self, turns[turn])) sched_yield();
}

void rille_chunks_run(const rille_chunks *chunks, int32_t rows, int side, rille_chunk_work *work,
                      const void *job) {
    if (chunks->count == 0 || omp_get_max_threads() == 1) {
        work(job, side, 0, rows);
        return;
    }
    struct {
        alignas(64) int64_t next; /* alone in its line of the cache */
    } ticket = {0};
    const sweep self = {chunks, side, work, job};
    memset(chunks->state, FREE, chunks->count * sizeof *chunks->state);
#pragma omp parallel
    take_part(&self, &ticket.next);
}
