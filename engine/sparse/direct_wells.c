/* Wells as a border of A, for the direct method. W itself would be dense among each well's cells,
 * so the steps of its product become equations instead, for two more unknowns u and y each:
 *
 *     A x - C^T y = b
 *     u = B x, less what the elimination of a tree passes from each segment to its outlet
 *     y = inv(D) u, or for a tree the substitution from its root */
#include "sparse/direct.h"
#include <stdlib.h>

typedef struct {
    rille_queue *queue;
    rille_triplets *list;
    int64_t u, y; /* where those unknowns start, and their equations */
} border;

/* A copy on the host, stored through `pointer`. Release it with free. */
static rille_status fetch(rille_queue *queue, const void *from, int64_t count, size_t size,
                          void *pointer) {
    RILLE_TRY(rille_host_allocate(count, size, pointer, queue->err));
    if (count == 0) return RILLE_OK;
    return rille_queue_download(queue, *(void **)pointer, from, count * (int64_t)size);
}
#define FETCH(queue, from, count, pointer) fetch(queue, from, count, sizeof **(pointer), pointer)

static rille_status subtract(const border *self, const rille_well_matrix *part, int64_t first_row,
                             int64_t first_column) {
    RILLE_CSR rille_csr host = {part->matrix.rows};
    RILLE_SCRATCH int32_t *target = NULL;
    RILLE_TRY(FETCH(self->queue, part->matrix.start, host.rows + 1, &host.start));
    RILLE_TRY(FETCH(self->queue, part->matrix.column, rille_csr_entries(&host), &host.column));
    RILLE_TRY(FETCH(self->queue, part->matrix.values, rille_csr_entries(&host), &host.values));
    if (part->target) RILLE_TRY(FETCH(self->queue, part->target, host.rows, &target));
    for (int32_t row = 0; row < host.rows; row++)
        for (int32_t k = host.start[row]; k < host.start[row + 1]; k++)
            RILLE_TRY(rille_triplets_add(self->list, first_row + (target ? target[row] : row),
                                         first_column + host.column[k], -host.values[k],
                                         self->queue->err));
    return RILLE_OK;
}

static rille_status add_block(const border *self, int64_t row, int64_t column, int width,
                              double sign, const double *block) {
    for (int k = 0; k < width * width; k++)
        RILLE_TRY(rille_triplets_add(self->list, row + k / width, column + k % width,
                                     sign * block[k], self->queue->err));
    return RILLE_OK;
}

static rille_status add_trees(const border *self, const rille_wells *wells) {
    RILLE_SCRATCH int32_t *start = NULL;
    RILLE_SCRATCH rille_segment *segments = NULL;
    RILLE_SCRATCH double *blocks = NULL;
    RILLE_TRY(FETCH(self->queue, wells->trees.start, wells->tree_count + 1, &start));
    const int32_t count = start[wells->tree_count];
    RILLE_TRY(FETCH(self->queue, wells->trees.segments, count, &segments));
    const rille_segment last = segments[count - 1];
    RILLE_TRY(FETCH(self->queue, wells->trees.blocks, last.blocks + 3L * last.width * last.width,
                    &blocks));
    for (const rille_segment *at = segments; at < segments + count; at++) {
        const int width = at->width, area = width * width;
        const double *inverse = blocks + at->blocks, *down = inverse + area, *up = down + area;
        RILLE_TRY(add_block(self, self->y + at->self, self->u + at->self, width, -1, inverse));
        if (at->outlet < 0) continue;
        RILLE_TRY(add_block(self, self->u + at->outlet, self->u + at->self, width, 1, down));
        RILLE_TRY(add_block(self, self->y + at->self, self->y + at->outlet, width, 1, up));
    }
    return RILLE_OK;
}

rille_status rille_wells_border(const rille_wells *wells, int64_t first, rille_queue *queue,
                                rille_triplets *list) {
    const border self = {queue, list, first, first + wells->unknowns};
    for (int64_t row = first; row < self.y + wells->unknowns; row++)
        RILLE_TRY(rille_triplets_add(list, row, row, 1, queue->err));
    RILLE_TRY(subtract(&self, &wells->b, self.u, 0));
    RILLE_TRY(subtract(&self, &wells->inverse, self.y, self.u));
    RILLE_TRY(subtract(&self, &wells->c_transposed, 0, self.y));
    return wells->tree_count > 0 ? add_trees(&self, wells) : RILLE_OK;
}
