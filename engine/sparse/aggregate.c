/* Choosing the next level of an algebraic multigrid, by matching rows in pairs, twice (Notay 2010,
 * Electron. Trans. Numer. Anal. 37, 123). The strength of a link is |a_ij / a_ii| + |a_ji / a_jj|,
 * and two rows pair if each is the other's strongest free neighbour. The coarse matrix is P' A P,
 * where P copies each aggregate's value to its rows. */
#include "sparse/multigrid.h"
#include <string.h>

#define ROUNDS 8
#define STRONG_ENOUGH 0.25
#define WORTH_THREADS 10000

typedef struct {
    const rille_csr *matrix;
    double *strength;  /* of each entry */
    double *strongest; /* of each row */
    int32_t *leader;   /* the lower row of each row's pair, or -1 */
    int32_t *choice;
} matching;

static void clear_matching(matching *self) {
    RILLE_FREE(self->strength, self->strongest, self->leader, self->choice);
}

/* |a_ij| / |a_ii|, or 0 where that means nothing. */
static double influence(const rille_csr *matrix, int32_t row, int32_t entry) {
    const int32_t own = rille_csr_find(matrix, row, row);
    const double ratio =
        entry >= 0 && own >= 0 ? fabs(matrix->values[entry] / matrix->values[own]) : 0;
    return isfinite(ratio) ? ratio : 0;
}

static void measure(matching *self, int32_t row) {
    const rille_csr *matrix = self->matrix;
    for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
        const int32_t other = matrix->column[k];
        if (other == row) continue;
        self->strength[k] = influence(matrix, row, k) +
                            influence(matrix, other, rille_csr_find(matrix, other, row));
        self->strongest[row] = fmax(self->strongest[row], self->strength[k]);
    }
    self->leader[row] = -1;
}

/* Both ends of a link break a tie alike. With "the lowest wins", equal coefficients would pair
 * almost nothing. */
static uint64_t lot(int32_t a, int32_t b) {
    uint64_t z = ((uint64_t)(a < b ? a : b) << 32 | (uint32_t)(a < b ? b : a)) * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 32) * 0xBF58476D1CE4E5B9;
    return z ^ z >> 29;
}

/* The strongest of the neighbours that are paired, or of those that are not; or -1. */
static int32_t choose(const matching *self, int32_t row, bool paired, double least) {
    const rille_csr *matrix = self->matrix;
    int32_t best = -1;
    for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
        const int32_t other = matrix->column[k];
        const double strength = self->strength[k];
        if (strength == 0 || strength < least || (self->leader[other] >= 0) != paired) continue;
        if (best >= 0 && strength == least && lot(row, other) < lot(row, best)) continue;
        best = other;
        least = strength;
    }
    return best;
}

static void match(matching *self) {
    const int32_t rows = self->matrix->rows;
#pragma omp parallel if (rows > WORTH_THREADS)
    {
#pragma omp for
        for (int32_t row = 0; row < rows; row++) measure(self, row);
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp for
            for (int32_t row = 0; row < rows; row++)
                self->choice[row] =
                    self->leader[row] >= 0
                        ? -1
                        : choose(self, row, false, STRONG_ENOUGH * self->strongest[row]);
#pragma omp for
            for (int32_t row = 0; row < rows; row++) {
                const int32_t other = self->choice[row];
                if (other >= 0 && self->choice[other] == row)
                    self->leader[row] = other < row ? other : row;
            }
        }
    }
}

/* Numbers the aggregates in the order of their first rows, and gives their count. */
static int32_t number_aggregates(matching *self, bool drop_lone_rows, int32_t *aggregate) {
    int32_t count = 0, *number = memset(self->choice, -1, self->matrix->rows * sizeof *number);
    for (int32_t row = 0; row < self->matrix->rows; row++) {
        const int32_t paired = self->leader[row] >= 0 ? row : choose(self, row, true, 0);
        const int32_t leader = paired >= 0 ? self->leader[paired] : row;
        if (number[leader] < 0 && !(drop_lone_rows && self->strongest[row] == 0))
            number[leader] = count++;
        aggregate[row] = number[leader];
    }
    return count;
}

/* Lists the distinct aggregates that a coarse row touches, in order, and gives their count. */
static int32_t list_columns(const rille_csr *matrix, const rille_csr *members,
                            const int32_t *aggregate, int32_t coarse_row, int32_t *listed_for,
                            int64_t *columns) {
    int32_t count = 0;
    for (int32_t m = members->start[coarse_row]; m < members->start[coarse_row + 1]; m++)
        for (int32_t k = matrix->start[members->column[m]];
             k < matrix->start[members->column[m] + 1]; k++) {
            const int32_t column = aggregate[matrix->column[k]];
            if (column < 0 || listed_for[column] == coarse_row + 1) continue;
            listed_for[column] = coarse_row + 1;
            columns[count++] = column;
        }
    rille_sort_keys(columns, count);
    return count;
}

static rille_status find_coarse_pattern(const rille_csr *matrix, const int32_t *aggregate,
                                        int32_t count, rille_csr *coarse, rille_error *err) {
    RILLE_CSR rille_csr members = {0};
    RILLE_SCRATCH int32_t *listed_for = NULL;
    RILLE_SCRATCH int64_t *columns = NULL;
    RILLE_TRY(rille_csr_group(aggregate, matrix->rows, count, &members, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &listed_for, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &columns, err));
    RILLE_TRY(rille_csr_allocate(count, rille_csr_entries(matrix), 1, coarse, err));
    for (int32_t row = 0; row < count; row++) {
        const int32_t length = list_columns(matrix, &members, aggregate, row, listed_for, columns);
        for (int32_t k = 0; k < length; k++)
            coarse->column[coarse->start[row] + k] = (int32_t)columns[k];
        coarse->start[row + 1] = coarse->start[row] + length;
    }
    return RILLE_OK;
}

static rille_status make_pass(const rille_context *context, const rille_csr *matrix,
                              bool drop_lone_rows, int32_t *aggregate, int32_t *entry,
                              rille_csr *coarse, rille_error *err) {
    __attribute__((cleanup(clear_matching))) matching self = {matrix};
    RILLE_TRY(rille_interrupt_check(context, err));
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(matrix), &self.strength, err));
    RILLE_TRY(RILLE_ALLOCATE(matrix->rows, &self.strongest, err));
    RILLE_TRY(RILLE_ALLOCATE(matrix->rows, &self.leader, err));
    RILLE_TRY(RILLE_ALLOCATE(matrix->rows, &self.choice, err));
    match(&self);
    RILLE_TRY(find_coarse_pattern(
        matrix, aggregate, number_aggregates(&self, drop_lone_rows, aggregate), coarse, err));
#pragma omp parallel for if (matrix->rows > WORTH_THREADS)
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
            entry[k] = aggregate[row] < 0
                           ? -1
                           : rille_csr_find(coarse, aggregate[row], aggregate[matrix->column[k]]);
    for (int32_t k = 0; k < rille_csr_entries(matrix); k++)
        if (entry[k] >= 0) coarse->values[entry[k]] += matrix->values[k];
    return RILLE_OK;
}

static void compose(int32_t *first, int32_t count, const int32_t *second) {
    for (int32_t k = 0; k < count; k++)
        if (first[k] >= 0) first[k] = second[first[k]];
}

/* A pair with no neighbours keeps its coarse row, since smoothing alone would not find its mean. */
rille_status rille_aggregate(const rille_context *context, const rille_csr *matrix,
                             int32_t *aggregate, int32_t *entry, rille_csr *coarse,
                             rille_error *err) {
    RILLE_CSR rille_csr pairs = {0};
    RILLE_SCRATCH int32_t *pair_aggregate = NULL;
    RILLE_SCRATCH int32_t *pair_entry = NULL;
    RILLE_TRY(make_pass(context, matrix, true, aggregate, entry, &pairs, err));
    RILLE_TRY(RILLE_ALLOCATE(pairs.rows, &pair_aggregate, err));
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(&pairs), &pair_entry, err));
    RILLE_TRY(make_pass(context, &pairs, false, pair_aggregate, pair_entry, coarse, err));
    compose(aggregate, matrix->rows, pair_aggregate);
    compose(entry, rille_csr_entries(matrix), pair_entry);
    return RILLE_OK;
}
