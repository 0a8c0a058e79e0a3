/* Algorithms that are many operations on whole arrays, written without a test after each.
 *
 * A *work* owns every array that is made in it, until it leaves scope. It keeps its first failure.
 * From then on each operation does nothing, and gives NULL or NaN. So calls may be nested, and a
 * function needs only to end with rille_work_status. An *inner* work shares its outer one's failure
 * but has arrays of its own; a loop opens one for each turn. */
#ifndef RILLE_NUMERIC_WORK_H
#define RILLE_NUMERIC_WORK_H

#include "expr/copy.h"
#include "expr/fold.h"
#include "rille/numeric.h"

typedef struct {
    rille_context *context; /* where new arrays go */
    rille_status *status;   /* the first failure, which belongs to the outermost work */
    rille_error *err;       /* its message */
    int count;              /* of the arrays that are held */
    rille_array *made;      /* where RILLE_STEP receives its result */
    rille_array *held[32];  /* references, which end with the work */
} rille_work;

void rille_work_end(rille_work (*work)[1]);

#define RILLE_WORK(name, context, err)                                                             \
    rille_status name##_status = RILLE_OK;                                                         \
    __attribute__((cleanup(rille_work_end))) rille_work name[1] = {{context, &name##_status, err}}
#define RILLE_INNER_WORK(name, outer)                                                              \
    __attribute__((cleanup(rille_work_end)))                                                       \
    rille_work name[1] = {{(outer)->context, (outer)->status, (outer)->err}}

static inline rille_status rille_work_status(const rille_work *work) { return *work->status; }
static inline bool rille_work_ok(const rille_work *work) { return *work->status == RILLE_OK; }

/* Makes a call that gives a status, unless the work has failed. Its arguments are then not even
 * evaluated, so they may look inside the work's arrays, but must not themselves be operations. */
#define RILLE_DO(work, call) ((void)(rille_work_ok(work) && (*(work)->status = (call))))
#define RILLE_REFUSE(work, ...) RILLE_DO(work, RILLE_INVALID((work)->err, __VA_ARGS__))
/* The same for a function whose last two parameters are a new array and the error. It gives that
 * array. No other operation may stand beside it in a list of arguments. */
#define RILLE_STEP(work, function, ...)                                                            \
    (RILLE_DO(work, function(__VA_ARGS__, &(work)->made, (work)->err)), rille_work_hold(work))
rille_array *rille_work_hold(rille_work *work);

/* Makes the work an owner of an array too, as of one that is to outlive an inner work. */
rille_array *rille_work_share(rille_work *work, const rille_array *array);
/* Puts a reference into *slot, in place of any other, unless the work has failed. */
void rille_work_keep(const rille_work *work, rille_array **slot, const rille_array *array);
/* As a public function's last step. */
rille_status rille_work_give(const rille_work *work, const rille_array *array, rille_array **out);

/* Formulas and their terms are those of expr/formula.h. */
rille_array *rille_work_formula(rille_work *work, const char *formula, const rille_term *terms);
/* Its value takes the place of the array in *slot, which the formula may read. */
void rille_work_update(rille_work *work, rille_array **slot, const char *formula,
                       const rille_term *terms);
/* Its value is written into an array, and converted to that array's type. */
void rille_work_assign(rille_work *work, rille_array *target, const char *formula,
                       const rille_term *terms);
/* Its sum over some axes, which stay with length 1; and over all of them, on the host. */
rille_array *rille_work_sum(rille_work *work, uint32_t axes, const char *formula,
                            const rille_term *terms);
double rille_work_total(rille_work *work, const char *formula, const rille_term *terms);
#define RILLE_EVALUATE(work, formula, ...)                                                         \
    rille_work_formula(work, formula, RILLE_TERMS(__VA_ARGS__))
#define RILLE_UPDATE(work, slot, formula, ...)                                                     \
    rille_work_update(work, slot, formula, RILLE_TERMS(__VA_ARGS__))
#define RILLE_ASSIGN(work, target, formula, ...)                                                   \
    rille_work_assign(work, target, formula, RILLE_TERMS(__VA_ARGS__))
#define RILLE_SUM_ALONG(work, axes, formula, ...)                                                  \
    rille_work_sum(work, axes, formula, RILLE_TERMS(__VA_ARGS__))
#define RILLE_SUM_OF(work, formula, ...) rille_work_total(work, formula, RILLE_TERMS(__VA_ARGS__))

/* These wait for the device. */
double rille_work_item(rille_work *work, const rille_array *array, int64_t position);
double rille_work_reduce(rille_work *work, const rille_array *array, rille_reduction reduction);
double rille_work_largest(rille_work *work, const rille_array *array); /* in absolute value */
double rille_work_median(rille_work *work, const rille_array *array);

static inline int64_t rille_length(const rille_array *array) { return array ? array->size : 0; }

/* Contiguous and of that type; the array itself if it is so already. */
rille_array *rille_work_as(rille_work *work, const rille_array *array, rille_dtype dtype);
/* The same on the CPU. */
rille_array *rille_work_fetch(rille_work *work, const rille_array *array, rille_dtype dtype);
rille_array *rille_work_flat(rille_work *work, const rille_array *array);
rille_array *rille_work_pick(rille_work *work, const rille_array *array, int axis,
                             int64_t position);
/* The first `count` positions from `first` on, along one axis. */
rille_array *rille_work_part(rille_work *work, const rille_array *array, int axis, int64_t first,
                             int64_t count);
rille_array *rille_work_join(rille_work *work, const rille_array *a, const rille_array *b,
                             int axis);
/* `index` is a mask or a list of positions, along the first axis. */
rille_array *rille_work_take(rille_work *work, const rille_array *array, const rille_array *index);
void rille_work_put(rille_work *work, rille_array *array, const rille_array *index,
                    const rille_array *values);
rille_array *rille_work_nonzero(rille_work *work, const rille_array *array);
rille_array *rille_work_argsort(rille_work *work, const rille_array *list);
/* For each entry of a list but the first, whether it differs from the one before. */
rille_array *rille_work_changes(rille_work *work, const rille_array *list);

/* range_sums.c: in float64, the sum of the terms from each bound up to the next. */
rille_status rille_range_sums(const rille_array *terms, const rille_array *bounds,
                              rille_array **out, rille_error *err);

#endif
