/* A batch: operands that broadcast, as the words of a stage's parameters, and its table of results.
 */
#ifndef RILLE_THERMAL_BATCH_H
#define RILLE_THERMAL_BATCH_H

#include "core/arena.h"
#include "expr/stage.h"
#include "rille/thermal.h"

enum { RILLE_MAILBOX_VALUES = 2047 };

/* Host memory that a GPU reads and writes directly. For a small batch, that saves the copies. */
typedef struct {
    int32_t has_failed;
    double values[RILLE_MAILBOX_VALUES];
} rille_mail;

typedef struct rille_mailbox {
    rille_mail *mail;
    void *event; /* marks the end of the work that uses it */
    int device;
    struct rille_mailbox *next; /* among those that are not in use */
} rille_mailbox;

/* What a GPU provides. Kernels are named "kernel", take one structure, and last until exit. */
typedef struct {
    int (*processors)(const rille_context *context);
    int (*shared_bytes)(const rille_context *context); /* the most for a block */
    /* Into the disk cache, where `load` will find it. This needs no GPU. */
    rille_status (*compile)(const char *source, int architecture, rille_error *err);
    rille_status (*load)(rille_context *context, const char *source, void **kernel,
                         rille_error *err);
    rille_status (*launch)(rille_context *context, void *kernel, int64_t blocks, int threads,
                           int shared_bytes, const void *job, rille_error *err);
    rille_status (*open)(rille_context *context, rille_mailbox **out, rille_error *err);
    /* Marks the end of the work that uses the mailbox. */
    rille_status (*seal)(rille_context *context, rille_mailbox *box, rille_error *err);
    bool (*is_ready)(const rille_mailbox *box);
    rille_status (*wait)(rille_context *context, const rille_mailbox *box, rille_error *err);
    /* That work must have ended. */
    void (*close)(rille_mailbox *box);
} rille_thermal_kernels;

/* NULL on the CPU. */
static inline const rille_thermal_kernels *rille_thermal_kernels_of(const rille_context *context) {
    return (const rille_thermal_kernels *)rille_context_kernels(context, "thermal", NULL);
}

/* The parameters' types, which is all that a batch needs to know of a stage. */
typedef struct {
    int count;
    bool is_complex[RILLE_THERMAL_MAX_PARAMETERS];
} rille_signature;

rille_status rille_signature_read(rille_signature *signature, rille_graph *graph, int count,
                                  const rille_node *nodes, rille_error *err);

/* Starts zeroed; clear it after a failure too, once nothing runs on it. */
typedef struct {
    rille_arena arena;   /* in the context that computes */
    rille_context *home; /* of the results */
    rille_mailbox *box;  /* on a GPU */
    rille_shape shape;
    int64_t items;
    int rows;
    bool is_mailed;
    rille_array *table;
    double *results;
    int32_t *has_failed, own_flag;
} rille_batch;
void rille_batch_clear(rille_batch *batch);

typedef struct {
    rille_array *table; /* float64 [row][the batch's shape]; release it */
    rille_stop reason;  /* the gravest of any item */
    rille_error about;  /* if that is a failure, the first item that has it */
} rille_batch_result;

/* With `copies`, the operands may change while the CPU works. */
rille_status rille_batch_open(rille_batch *batch, rille_context *context,
                              const rille_signature *signature, const rille_operand *operands,
                              int rows, bool copies, uint64_t *words, rille_error *err);
/* Waits for a kernel that writes every result once, and nothing else. */
rille_status rille_batch_wait(rille_batch *batch, rille_error *err);
/* These two follow the end of the work. The first finds the first item with the gravest outcome. */
rille_status rille_batch_find_worst(const rille_batch *batch, int row, int64_t *item, int *outcome,
                                    rille_error *err);
/* Adds the table to a result that has its reason. A lone item that has no value is an error. */
rille_status rille_batch_finish(rille_batch *batch, rille_batch_result *result, rille_error *err);
/* Copies doubles from memory that the batch's kernel can read. */
rille_status rille_batch_read(const rille_batch *batch, void *to, const void *from, int64_t bytes,
                              rille_error *err);
/* "item [2, 3]: ", or nothing if there is only one. */
rille_phrase rille_batch_item_phrase(const rille_batch *batch, int64_t item);

#endif
