/* The direct method's factors: forming A - W on the host, deciding whether its factors can be
 * afforded and of which kind they are, and applying them to a solver's vectors. */
#include "core/memory_limit.h"
#include "sparse/solver.h"
#include <stdlib.h>
#include <string.h>

/* What factors may cost where the caller has not asked for them, nor said how much. */
#define UNASKED_BYTES 0x1p31
#define UNASKED_OPERATIONS 1e12

#define ANALYSIS_BYTES 100   /* that the copies and the ordering of a matrix take, for each entry */
#define SINGULAR_SHIFT 1e-14 /* this and the next are shares of the sum of a row's magnitudes */
#define WEAK_PIVOT 0.01

#define SIGN_PATTERNS 6     /* that are tried on the rounding of the rows */
#define MOST_CORRECTION 0.1 /* the share of a solution that refinement may change */

struct rille_direct {
    const rille_factoriser *kinds;
    void *factors[RILLE_FACTORISERS]; /* NULL for a kind that has not analysed this pattern */
    int kind;                         /* the one in use */
    bool has_diagonal;                /* as the analyses were told */
    rille_factor_cost most;
    rille_long_csr matrix;      /* A with its border; it has values only while it is factorised */
    double *row_scales, *b, *x; /* on the host, each for all of its rows */
    double *staged;             /* on the device, for a vector in float64 */
    int64_t bytes;
};

static void clear_matrix(rille_long_csr *matrix) {
    RILLE_FREE(matrix->start, matrix->column, matrix->values);
    *matrix = (rille_long_csr){0};
}

static void drop_factors(rille_direct *self, int kind) {
    if (self->factors[kind]) self->kinds[kind].destroy(self->factors[kind]);
    self->factors[kind] = NULL;
}

void rille_direct_destroy(rille_direct *self) {
    if (!self) return;
    for (int kind = 0; kind < RILLE_FACTORISERS; kind++) drop_factors(self, kind);
    clear_matrix(&self->matrix);
    RILLE_FREE(self->row_scales, self);
}

static rille_status check_cost(const rille_direct *self, rille_factor_cost cost, rille_error *err) {
    if (cost.bytes > self->most.bytes)
        return RILLE_INVALID(err,
                             "the factors would take %s, and %s are allowed; raise 'memory', or "
                             "use an iterative method",
                             rille_bytes_phrase((int64_t)fmin(cost.bytes, 1e18)).text,
                             rille_bytes_phrase((int64_t)self->most.bytes).text);
    if (cost.operations > self->most.operations)
        return RILLE_INVALID(err,
                             "the factors would take %.1e operations; to allow that, give 'memory'",
                             cost.operations);
    return RILLE_OK;
}

rille_status rille_direct_create(rille_sparse_solver *solver, rille_error *err) {
    const double area = solver->matrix.layout.block * solver->matrix.layout.block,
                 entries = area * (double)solver->pattern.column->size;
    const bool is_unasked = solver->opts.fallback & rille_fallback_method;
    int64_t host_bytes;
    const void *kinds;
    rille_error cause;
    RILLE_TRY(rille_host_memory_limit(&host_bytes, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &solver->direct, err));
    rille_direct *self = solver->direct;
    self->most = (rille_factor_cost){(double)host_bytes, INFINITY};
    if (solver->opts.memory > 0)
        self->most.bytes = fmin(solver->opts.memory, self->most.bytes);
    else if (is_unasked)
        self->most =
            (rille_factor_cost){fmin(UNASKED_BYTES, self->most.bytes / 4), UNASKED_OPERATIONS};
    RILLE_TRY(check_cost(self, (rille_factor_cost){ANALYSIS_BYTES * entries}, err));
    if (rille_plugin_load("suitesparse", &kinds, &cause) != RILLE_OK)
        return RILLE_INVALID(err, "the direct method needs SuiteSparse: %s", cause.message);
    self->kinds = kinds;
    return RILLE_RESERVE(&solver->arena, solver->length, &self->staged, err);
}

static rille_status fetch_plain(const rille_plain *plain, rille_queue *queue, rille_csr *out) {
    const rille_csr *from = &plain->matrix;
    const int64_t entries = plain->entries;
    RILLE_TRY(rille_csr_allocate(from->rows, entries, 1, out, queue->err));
    rille_queue_download(queue, out->start, from->start, (from->rows + 1L) * 4);
    if (entries == 0) return queue->status;
    rille_queue_download(queue, out->column, from->column, entries * 4);
    return rille_queue_download(queue, out->values, from->values, entries * 8);
}

typedef struct {
    double diagonal, magnitude; /* the latter is the sum for all its entries */
} row_sizes;

static row_sizes measure_row(const rille_csr *a, int32_t row) {
    row_sizes sizes = {0};
    for (int32_t k = a->start[row]; k < a->start[row + 1]; k++) {
        if (a->column[k] == row) sizes.diagonal = a->values[k];
        sizes.magnitude += fabs(a->values[k]);
    }
    return sizes;
}

/* Whether nearly all of the diagonal could serve as pivots, as that of a saddle point cannot. */
static bool has_diagonal(const rille_csr *a) {
    int32_t weak = 0;
    for (int32_t row = 0; row < a->rows; row++) {
        const row_sizes sizes = measure_row(a, row);
        weak += fabs(sizes.diagonal) <= WEAK_PIVOT * sizes.magnitude;
    }
    return weak <= a->rows / 100;
}

/* What is added to A: the wells' border, and any shift of the diagonal. */
static rille_status form_additions(const rille_sparse_solver *solver, const rille_csr *a,
                                   bool is_shifted, rille_queue *queue, rille_csr *out) {
    RILLE_TRIPLETS rille_triplets list = {0};
    const int64_t rows = a->rows + (solver->wells ? 2L * solver->wells->unknowns : 0);
    RILLE_TRY(rille_sparse_check_shape((int64_t[]){rows, rows}, 1, queue->err));
    for (int32_t row = 0; is_shifted && row < a->rows; row++) {
        const row_sizes sizes = measure_row(a, row);
        const double shift = SINGULAR_SHIFT * (sizes.magnitude > 0 ? sizes.magnitude : 1);
        RILLE_TRY(rille_triplets_add(&list, row, row, copysign(shift, sizes.diagonal), queue->err));
    }
    if (solver->wells) RILLE_TRY(rille_wells_border(solver->wells, a->rows, queue, &list));
    return rille_triplets_compress(&list, rows, 1, out, queue->err);
}

/* `more` may have more rows than A. */
static rille_status add(const rille_csr *a, const rille_csr *more, rille_long_csr *sum,
                        rille_error *err) {
    const int64_t room = (int64_t)rille_csr_entries(a) + rille_csr_entries(more);
    sum->rows = more->rows;
    RILLE_TRY(RILLE_ALLOCATE(sum->rows + 1, &sum->start, err));
    RILLE_TRY(RILLE_ALLOCATE(room, &sum->column, err));
    RILLE_TRY(RILLE_ALLOCATE(room, &sum->values, err));
    for (int64_t row = 0, count = 0, j = 0, k = 0; row < sum->rows; sum->start[++row] = count)
        for (const int64_t end = row < a->rows ? a->start[row + 1] : j;
             j < end || k < more->start[row + 1]; count++) {
            const int32_t left = j < end ? a->column[j] : INT32_MAX,
                          right = k < more->start[row + 1] ? more->column[k] : INT32_MAX;
            sum->column[count] = rille_smaller(left, right);
            if (left <= right) sum->values[count] += a->values[j++];
            if (right <= left) sum->values[count] += more->values[k++];
        }
    return RILLE_OK;
}

static bool has_same_pattern(const rille_long_csr *a, const rille_long_csr *b) {
    return a->rows == b->rows && memcmp(a->start, b->start, (a->rows + 1) * 8) == 0 &&
           memcmp(a->column, b->column, a->start[a->rows] * 8) == 0;
}

/* Takes the new matrix, and keeps the analyses if they still suit it. */
static rille_status take_matrix(rille_sparse_solver *solver, bool is_shifted, rille_queue *queue) {
    rille_direct *self = solver->direct;
    __attribute__((cleanup(clear_matrix))) rille_long_csr other = {0};
    RILLE_CSR rille_csr a = {0};
    RILLE_CSR rille_csr additions = {0};
    RILLE_TRY(fetch_plain(&solver->plain, queue, &a));
    RILLE_TRY(form_additions(solver, &a, is_shifted, queue, &additions));
    RILLE_TRY(add(&a, &additions, &other, queue->err));
    const rille_long_csr matrix = other;
    const bool is_regular = has_diagonal(&a);
    if (is_regular != self->has_diagonal || !has_same_pattern(&matrix, &self->matrix))
        for (int kind = 0; kind < RILLE_FACTORISERS; kind++) drop_factors(self, kind);
    other = self->matrix, self->matrix = matrix, self->has_diagonal = is_regular;
    free(self->row_scales), self->row_scales = NULL;
    RILLE_TRY(RILLE_ALLOCATE(3 * matrix.rows, &self->row_scales, queue->err));
    self->b = self->row_scales + matrix.rows, self->x = self->b + matrix.rows;
    for (int64_t row = 0; row < matrix.rows; row++) self->row_scales[row] = 1;
    return RILLE_OK;
}

static void scale_row(rille_direct *self, int64_t row, double factor) {
    for (int64_t k = self->matrix.start[row]; k < self->matrix.start[row + 1]; k++)
        self->matrix.values[k] *= factor;
    self->row_scales[row] *= factor;
}

/* Pivots are chosen by size, so the rows are brought to one size, by exact factors. */
static rille_status balance_rows(rille_direct *self, rille_error *err) {
    const rille_long_csr *matrix = &self->matrix;
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0;
        for (int64_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
            sum += fabs(matrix->values[k]);
        if (!isfinite(sum))
            return RILLE_INVALID(err, "row %lld of the matrix has NaN or infinity",
                                 (long long)row + 1);
        scale_row(self, row, sum > 0 ? rille_unit_for(sum) : 1);
    }
    return RILLE_OK;
}

/* The libraries cannot be interrupted, so the looks for that come between their steps. */
static rille_status factorise_as(rille_direct *self, int kind, rille_queue *queue) {
    const rille_factoriser *by = &self->kinds[kind];
    rille_error *err = queue->err;
    RILLE_TRY(rille_interrupt_check(queue->context, err));
    if (!self->factors[kind]) {
        rille_factor_cost cost;
        rille_status status =
            by->analyse(&self->matrix, self->has_diagonal, &self->factors[kind], &cost, err);
        if (status == RILLE_OK) status = check_cost(self, cost, err);
        if (status != RILLE_OK) drop_factors(self, kind);
        RILLE_TRY(status);
        RILLE_TRY(rille_interrupt_check(queue->context, err));
    }
    self->kind = kind;
    return by->factorise(self->factors[kind], &self->matrix, &self->bytes, err);
}

static rille_status try_cholesky(rille_direct *self, rille_queue *queue) {
    const bool is_negative = self->matrix.values[0] < 0; /* the first row starts at its diagonal */
    for (int64_t row = 0; is_negative && row < self->matrix.rows; row++) scale_row(self, row, -1);
    return factorise_as(self, RILLE_CHOLESKY, queue);
}

static rille_status try_lu(rille_direct *self, rille_queue *queue) {
    drop_factors(self, RILLE_CHOLESKY);
    RILLE_TRY(balance_rows(self, queue->err));
    return factorise_as(self, RILLE_LU, queue);
}

/* A singular matrix gets the factors of one beside it. They solve a closed system, and let the
 * probes of condition.c show what is wrong with any other. */
rille_status rille_direct_factorise(rille_sparse_solver *solver, rille_queue *queue) {
    rille_direct *self = solver->direct;
    const rille_csr *plain = &solver->plain.matrix;
    const int cholesky = RILLE_DEFINITE | RILLE_SOUND;
    int traits;
    RILLE_TRY(queue->status);
    RILLE_TRY(rille_solver_survey(solver, (rille_survey_job){*plain, 1, plain->values}, &traits,
                                  queue->err));
    RILLE_TRY(take_matrix(solver, false, queue));
    self->bytes = 0;
    if ((traits & cholesky) == cholesky) RILLE_TRY(try_cholesky(self, queue));
    if (self->bytes > 0) drop_factors(self, RILLE_LU);
    if (self->bytes == 0) RILLE_TRY(try_lu(self, queue));
    if (self->bytes == 0) RILLE_TRY(take_matrix(solver, true, queue));
    if (self->bytes == 0) RILLE_TRY(try_lu(self, queue));
    free(self->matrix.values), self->matrix.values = NULL;
    if (self->bytes > 0) return RILLE_OK;
    return RILLE_INVALID(queue->err, "the matrix is singular: look for dependent equations");
}

/* to = inv(M) from, on the host. Both vectors include any border. */
static rille_status invert(const rille_direct *self, const double *from, double *to,
                           rille_error *err) {
    for (int64_t row = 0; row < self->matrix.rows; row++)
        self->b[row] = from[row] * self->row_scales[row];
    return self->kinds[self->kind].solve(self->factors[self->kind], self->b, to, err);
}

/* The border's equations have zeros on the right, which stay there. */
void rille_direct_apply(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                        void *to) {
    const rille_direct *self = solver->direct;
    const int64_t length = solver->length;
    RILLE_QUEUE(queue, copy, &(rille_copy_job){{self->staged}, {(void *)from, solver->single}},
                length);
    if (rille_queue_download(queue, self->b, self->staged, 8 * length) != RILLE_OK) return;
    queue->status = invert(self, self->b, self->x, queue->err);
    rille_queue_upload(queue, self->staged, self->x, 8 * length);
    RILLE_QUEUE(queue, copy, &(rille_copy_job){{to, solver->single}, {self->staged}}, length);
}

static double length_of(const double *vector, int32_t count) {
    double length = 0;
    for (int32_t i = 0; i < count; i++) length = hypot(length, vector[i]);
    return length;
}

/* |inv(A) v|, or infinity if a step of refinement shows that the factors cannot tell. It overwrites
 * v. */
static rille_status find_effect(const rille_direct *self, const rille_csr *a, double *v,
                                double *effect, rille_error *err) {
    RILLE_TRY(invert(self, v, self->x, err));
    const double length = length_of(self->x, a->rows);
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t k = a->start[row]; k < a->start[row + 1]; k++)
            v[row] -= a->values[k] * self->x[a->column[k]];
    RILLE_TRY(invert(self, v, self->x, err));
    *effect = length_of(self->x, a->rows) <= MOST_CORRECTION * length ? length : INFINITY;
    return RILLE_OK;
}

static rille_status fetch_vector(const rille_sparse_solver *solver, rille_queue *queue, void *from,
                                 double *to) {
    double *staged = solver->direct->staged;
    RILLE_QUEUE(queue, copy, &(rille_copy_job){{staged}, {from, solver->single}}, solver->length);
    return rille_queue_download(queue, to, staged, 8 * solver->length);
}

/* Rounding that is alike in all rows is met by the first two patterns: ones, and the signs of x. */
static void choose_signs(int pattern, const double *x, int32_t count, double *signs) {
    for (int32_t i = 0; i < count; i++) signs[i] = x[i];
    const rille_trial_job noise = {{signs}, .mean = pattern == 0 ? 2 : 0, 1, (uint32_t)pattern};
    for (int32_t i = 0; pattern != 1 && i < count; i++) rille_task_start_trial(&noise, i);
}

rille_status rille_direct_find_error(const rille_sparse_solver *solver, rille_queue *queue,
                                     double epsilon, double *error) {
    RILLE_CSR rille_csr a = {0};
    RILLE_SCRATCH double *x = NULL;
    RILLE_TRY(fetch_plain(&solver->plain, queue, &a));
    RILLE_TRY(RILLE_ALLOCATE(2L * a.rows, &x, queue->err));
    double *v = x + a.rows, of_residual, of_rounding = 0, effect;
    RILLE_TRY(fetch_vector(solver, queue, solver->x, x));
    RILLE_TRY(fetch_vector(solver, queue, solver->r, v));
    RILLE_TRY(find_effect(solver->direct, &a, v, &of_residual, queue->err));
    for (int pattern = 0; pattern < SIGN_PATTERNS; pattern++) {
        RILLE_TRY(rille_interrupt_check(queue->context, queue->err));
        choose_signs(pattern, x, a.rows, v);
        for (int32_t row = 0; row < a.rows; row++) {
            double terms = 0;
            for (int32_t k = a.start[row]; k < a.start[row + 1]; k++)
                terms += fabs(a.values[k] * x[a.column[k]]);
            v[row] = copysign(epsilon * terms, v[row]);
        }
        RILLE_TRY(find_effect(solver->direct, &a, v, &effect, queue->err));
        of_rounding = fmax(of_rounding, effect);
    }
    *error = of_residual + of_rounding < INFINITY ? of_residual + of_rounding : NAN;
    return RILLE_OK;
}

void rille_direct_describe(const rille_direct *self, rille_info *facts) {
    if (self) rille_info_set_text(facts, "factors", self->kinds[self->kind].name);
    rille_info_set_number(facts, "factor_bytes", self ? (double)self->bytes : 0);
}
