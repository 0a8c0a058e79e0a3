/* Orders of elimination: the natural one, a greedy colouring, and the reverse of Cuthill and
 * McKee's (1969). A row's *level* is 1 more than the highest among the rows that it needs, so the
 * rows of a level can be swept together (Saad 2003, Iterative Methods for Sparse Linear Systems,
 * chapter 11). */
#include "sparse/ordering.h"
#include <string.h>

void rille_row_order_clear(rille_row_order *rows) { RILLE_FREE(rows->order, rows->position); }

/* The pattern of P + P^T, without the diagonal and in no order. */
static rille_status find_neighbours(const rille_csr *pattern, rille_csr *out, rille_error *err) {
    RILLE_TRY(
        rille_csr_allocate(pattern->rows, (int64_t)2 * rille_csr_entries(pattern), 0, out, err));
    for (int filling = 0; filling < 2; filling++) {
        for (int32_t row = 0; row < pattern->rows; row++)
            for (int32_t k = pattern->start[row]; k < pattern->start[row + 1]; k++) {
                const int32_t ends[] = {row, pattern->column[k]};
                const int ways = ends[1] == row                              ? 0
                                 : rille_csr_find(pattern, ends[1], row) < 0 ? 2
                                                                             : 1;
                for (int way = 0; way < ways; way++)
                    if (filling)
                        out->column[--out->start[ends[way]]] = ends[1 - way];
                    else
                        out->start[ends[way]]++;
            }
        for (int32_t row = 0; row < pattern->rows && !filling; row++)
            out->start[row + 1] += out->start[row];
    }
    return RILLE_OK;
}

/* Each row in turn takes the first colour that none of its neighbours has. */
static rille_status order_by_colour(const rille_csr *graph, int32_t *order, rille_error *err) {
    RILLE_SCRATCH int32_t *colour = NULL;
    RILLE_SCRATCH int32_t *barred_for = NULL;
    RILLE_CSR rille_csr groups = {0};
    RILLE_TRY(RILLE_ALLOCATE(graph->rows, &colour, err));
    RILLE_TRY(RILLE_ALLOCATE(graph->rows + 1, &barred_for, err));
    for (int32_t row = 0; row < graph->rows; row++) {
        for (int32_t k = graph->start[row]; k < graph->start[row + 1]; k++)
            if (graph->column[k] < row) barred_for[colour[graph->column[k]]] = row + 1;
        while (barred_for[colour[row]] == row + 1) colour[row]++;
    }
    RILLE_TRY(rille_csr_group(colour, graph->rows, graph->rows, &groups, err));
    memcpy(order, groups.column, graph->rows * sizeof *order);
    return RILLE_OK;
}

static int64_t degree_key(const rille_csr *graph, int32_t row) {
    return (int64_t)(graph->start[row + 1] - graph->start[row]) << 32 | row;
}

/* Lists a component breadth first, each row's neighbours by rising degree, and gives its size. */
static int32_t visit(const rille_csr *graph, int32_t root, int round, char *visited,
                     int64_t *queue) {
    int32_t end = 1;
    queue[0] = root;
    visited[root] = (char)round;
    for (int32_t next = 0; next < end; next++) {
        const int32_t row = (int32_t)queue[next], first = end;
        for (int32_t k = graph->start[row]; k < graph->start[row + 1]; k++)
            if (visited[graph->column[k]] != round) {
                visited[graph->column[k]] = (char)round;
                queue[end++] = degree_key(graph, graph->column[k]);
            }
        rille_sort_keys(queue + first, end - first);
    }
    return end;
}

/* Reverse Cuthill-McKee. Each search starts where the last one ended, to find a far corner. */
static rille_status order_by_band(const rille_csr *graph, int32_t *order, rille_error *err) {
    RILLE_SCRATCH char *visited = NULL;
    RILLE_SCRATCH int64_t *queue = NULL;
    RILLE_TRY(rille_host_allocate(graph->rows, 1, &visited, err));
    RILLE_TRY(RILLE_ALLOCATE(graph->rows, &queue, err));
    for (int32_t row = 0, left = graph->rows; row < graph->rows; row++) {
        if (visited[row]) continue;
        int32_t size = visit(graph, row, 1, visited, queue);
        for (int round = 2; round <= 3; round++)
            size = visit(graph, (int32_t)queue[size - 1], round, visited, queue);
        for (int32_t k = 0; k < size; k++) order[--left] = (int32_t)queue[k];
    }
    return RILLE_OK;
}

static rille_status invert_order(const int32_t *order, int32_t count, int32_t **position,
                                 rille_error *err) {
    RILLE_TRY(RILLE_ALLOCATE(count, position, err));
    memset(*position, -1, count * sizeof **position);
    for (int32_t place = 0; place < count; place++) {
        if ((*position)[order[place]] >= 0)
            return RILLE_INVALID(err, "the ordering lists block row %d twice", order[place] + 1);
        (*position)[order[place]] = place;
    }
    return RILLE_OK;
}

rille_status rille_order_elimination(const rille_csr *pattern, const rille_sparse_settings *opts,
                                     rille_row_order *out, rille_error *err) {
    const int32_t rows = pattern->rows;
    if (opts->permutation) {
        if (opts->permutation->size != rows)
            return RILLE_INVALID(err, "the ordering must list all %d block rows", rows);
        RILLE_TRY(
            rille_fetch_indices(opts->permutation, opts->base, rows, "ordering", &out->order, err));
        return invert_order(out->order, rows, &out->position, err);
    }
    if (opts->ordering == rille_ordering_natural) return RILLE_OK;
    RILLE_CSR rille_csr graph = {0};
    RILLE_TRY(RILLE_ALLOCATE(rows, &out->order, err));
    RILLE_TRY(find_neighbours(pattern, &graph, err));
    RILLE_TRY((opts->ordering == rille_ordering_rcm ? order_by_band
                                                    : order_by_colour)(&graph, out->order, err));
    return invert_order(out->order, rows, &out->position, err);
}

int32_t rille_find_levels(const rille_csr *pattern, bool both_sweeps, int32_t *level) {
    const int32_t *column = pattern->column;
    int32_t count = 0;
    for (int32_t row = 0; row < pattern->rows; row++) {
        const int32_t end = pattern->start[row + 1];
        int32_t k = pattern->start[row], own = both_sweeps ? level[row] : 0;
        for (; k < end && column[k] < row; k++)
            own = level[column[k]] >= own ? level[column[k]] + 1 : own;
        for (; k < end && both_sweeps; k++)
            if (level[column[k]] <= own) level[column[k]] = own + 1;
        level[row] = own;
        count = own >= count ? own + 1 : count;
    }
    return count;
}
