/* Binding a batch's operands, and collecting its results. */
#include "thermal/batch.h"
#include "expr/copy.h"
#include <stdio.h>

rille_status rille_signature_read(rille_signature *signature, rille_graph *graph, int count,
                                  const rille_node *nodes, rille_error *err) {
    if (count > RILLE_THERMAL_MAX_PARAMETERS)
        return RILLE_INVALID(err, "there are at most %d parameters, not %d",
                             RILLE_THERMAL_MAX_PARAMETERS, count);
    if (!rille_graph_usable(graph, count, nodes)) return rille_graph_status(graph, err);
    signature->count = count;
    for (int k = 0; k < count; k++)
        signature->is_complex[k] =
            rille_dtype_kind(rille_graph_dtype(graph, nodes[k])) == RILLE_KIND_COMPLEX;
    return RILLE_OK;
}

void rille_batch_clear(rille_batch *self) {
    if (self->box) rille_thermal_kernels_of(self->arena.context)->close(self->box);
    rille_array_release(self->table);
    rille_arena_clear(&self->arena);
    rille_context_release(self->home);
}

/* Gives how many values the arrays will hold when they are broadcast, for each item. */
static rille_status survey(rille_batch *self, const rille_signature *signature,
                           const rille_operand *operands, int *values, rille_error *err) {
    for (int k = 0; k < signature->count; k++) {
        const rille_array *array = operands[k].array;
        if (!signature->is_complex[k] && (array ? rille_dtype_kind(array->dtype)
                                                : operands[k].number.kind) == RILLE_KIND_COMPLEX)
            return RILLE_INVALID(err, "parameter %d is complex, but must be real", k + 1);
        if (!array) continue;
        if (!self->home) self->home = rille_context_retain(array->context);
        RILLE_TRY(rille_array_check_device(array, self->home, err));
        RILLE_TRY(rille_shape_broadcast(self->shape, array->shape, &self->shape, err));
        *values += 1 + signature->is_complex[k];
    }
    if (self->shape.rank > RILLE_MAX_RANK - 2)
        return RILLE_INVALID(err, "a batch has at most %d axes", RILLE_MAX_RANK - 2);
    RILLE_TRY(rille_shape_size(self->shape, &self->items, err));
    if (self->items > INT32_MAX) return RILLE_INVALID(err, "a batch has fewer than 2^31 items");
    if (self->home) return RILLE_OK;
    RILLE_TRY(rille_context_shared("cpu", &self->home, err));
    rille_context_retain(self->home);
    return RILLE_OK;
}

/* `free_mail` is where the next array may go, if the batch is mailed. */
static rille_status bind_array(rille_batch *self, const rille_array *array, bool is_complex,
                               bool copies, double **free_mail, uint64_t *words, rille_error *err) {
    RILLE_OWNED rille_array *spread = NULL;
    RILLE_OWNED rille_array *packed = NULL;
    const rille_dtype dtype = is_complex ? RILLE_COMPLEX128 : RILLE_FLOAT64;
    double *values = *free_mail;
    if (!rille_shape_equal(array->shape, self->shape)) {
        RILLE_TRY(rille_array_broadcast(array, self->shape, &spread, err));
        array = spread;
    }
    RILLE_TRY(copies ? rille_array_copy(array, dtype, &packed, err)
                     : rille_array_prepare(array, array->context, dtype, &packed, err));
    if (self->is_mailed) {
        memcpy(values, packed->data, rille_array_bytes(packed));
        *free_mail += (1 + is_complex) * self->items;
    } else {
        RILLE_TRY(rille_array_move(&packed, self->arena.context, err));
        RILLE_TRY(rille_arena_hold(&self->arena, packed, &values, err));
    }
    for (int part = 0; part <= is_complex; part++)
        *words++ = (uintptr_t)(values + part), *words++ = 1 + is_complex;
    return RILLE_OK;
}

static void bind_number(rille_scalar number, bool is_complex, uint64_t *words) {
    memcpy(words, (double[]){0, number.re, 0, number.im}, (is_complex ? 4 : 2) * sizeof *words);
}

static rille_status create_table(rille_batch *self, rille_context *context, rille_error *err) {
    rille_shape shape = {self->shape.rank + 1, {self->rows}};
    memcpy(shape.length + 1, self->shape.length, self->shape.rank * sizeof *shape.length);
    return rille_array_create(context, RILLE_FLOAT64, shape, &self->table, err);
}

rille_status rille_batch_open(rille_batch *self, rille_context *context,
                              const rille_signature *signature, const rille_operand *operands,
                              int rows, bool copies, uint64_t *words, rille_error *err) {
    const rille_thermal_kernels *gpu = rille_thermal_kernels_of(context);
    int values = self->rows = rows;
    self->arena.context = context;
    RILLE_TRY(survey(self, signature, operands, &values, err));
    if (gpu) RILLE_TRY(gpu->open(context, &self->box, err));
    self->is_mailed =
        gpu && rille_context_is_host(self->home) && values * self->items <= RILLE_MAILBOX_VALUES;
    self->has_failed = gpu ? &self->box->mail->has_failed : &self->own_flag;
    *self->has_failed = false;
    RILLE_TRY(create_table(self, self->is_mailed ? self->home : context, err));
    self->results = self->is_mailed ? self->box->mail->values : (double *)self->table->data;
    double *free_mail = self->results + rows * self->items;
    if (self->is_mailed) memset(self->results, 0xFF, rille_array_bytes(self->table));
    for (int k = 0; k < signature->count; words += signature->is_complex[k++] ? 4 : 2)
        if (operands[k].array)
            RILLE_TRY(bind_array(self, operands[k].array, signature->is_complex[k], copies && !gpu,
                                 &free_mail, words, err));
        else
            bind_number(operands[k].number, signature->is_complex[k], words);
    return RILLE_OK;
}

/* Mailed results start with every bit set. To see them arrive is some microseconds quicker than to
 * be told that the kernel has ended. */
rille_status rille_batch_wait(rille_batch *self, rille_error *err) {
    enum { MOST_POLLS = 200000 };
    const uint64_t *results = (const uint64_t *)self->results;
    int polls = 0;
    if (!self->is_mailed) return rille_context_sync(self->arena.context, err);
    for (int64_t k = self->rows * self->items; k-- > 0;)
        while (__atomic_load_n(results + k, __ATOMIC_ACQUIRE) == UINT64_MAX)
            if (++polls == MOST_POLLS) return rille_context_sync(self->arena.context, err);
    return RILLE_OK;
}

rille_status rille_batch_read(const rille_batch *self, void *to, const void *from, int64_t bytes,
                              rille_error *err) {
    const rille_context *context = self->arena.context;
    return bytes > 0 ? context->device.backend->download(context->stream, to, from, bytes, err)
                     : RILLE_OK;
}

rille_status rille_batch_find_worst(const rille_batch *self, int row, int64_t *item, int *outcome,
                                    rille_error *err) {
    RILLE_SCRATCH double *fetched = NULL;
    const double *outcomes = self->results + row * self->items;
    *item = *outcome = 0;
    if (!self->is_mailed) { /* the flag of a mailed batch may come after its results */
        if (!*self->has_failed) return RILLE_OK;
        RILLE_TRY(RILLE_ALLOCATE(self->items, &fetched, err));
        RILLE_TRY(
            rille_batch_read(self, fetched, outcomes, self->items * (int64_t)sizeof *fetched, err));
        outcomes = fetched;
    }
    for (int64_t k = 0; k < self->items; k++)
        if (outcomes[k] > *outcome) *item = k, *outcome = (int)outcomes[k];
    return RILLE_OK;
}

rille_status rille_batch_finish(rille_batch *self, rille_batch_result *result, rille_error *err) {
    if (self->shape.rank == 0 &&
        (result->reason == RILLE_STOP_BAD_INPUT || result->reason == RILLE_STOP_NOT_FINITE))
        return RILLE_INVALID(err, "%s", result->about.message);
    if (self->is_mailed) memcpy(self->table->data, self->results, rille_array_bytes(self->table));
    return rille_array_to(self->table, self->home, &result->table, err);
}

rille_phrase rille_batch_item_phrase(const rille_batch *self, int64_t item) {
    rille_phrase phrase = {""};
    for (int axis = 0; axis < self->shape.rank; axis++) {
        const int64_t inner = rille_shape_span(self->shape, axis + 1, self->shape.rank);
        const size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%lld%s", axis ? ", " : "item [",
                 (long long)(item / inner % self->shape.length[axis]) + 1,
                 axis + 1 < self->shape.rank ? "" : "]: ");
    }
    return phrase;
}
