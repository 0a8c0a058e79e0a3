/* Orders of elimination: the natural one, a greedy colouring, and the reverse of Cuthill and
 * McKee's (1969). A row's *level* is 1 more than the highest among the rows that it needs, so the
 * rows of a level can be swept together (Saad 2003, Iterative Methods for Sparse Linear Systems,
 * chapter 11). */
#include "sparse/ordering.h"
#include <string.h>

void rille_row_order_clear(rille_row_order *rows) {
    RILLE_FREE(rows->order, rows->position, rows->level);
}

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

static rille_status order_elimination(const rille_csr *pattern, const rille_sparse_settings *opts,
                                      int32_t **order, rille_error *err) {
    if (opts->permutation) {
        if (opts->permutation->size != pattern->rows)
            return RILLE_INVALID(err, "the ordering must list all %d block rows", pattern->rows);
        return rille_fetch_indices(opts->permutation, opts->base, pattern->rows, "ordering", order,
                                   err);
    }
    RILLE_TRY(RILLE_ALLOCATE(pattern->rows, order, err));
    for (int32_t row = 0; row < pattern->rows; row++) (*order)[row] = row;
    if (opts->ordering == rille_ordering_natural) return RILLE_OK;
    RILLE_CSR rille_csr graph = {0};
    RILLE_TRY(find_neighbours(pattern, &graph, err));
    return (opts->ordering == rille_ordering_rcm ? order_by_band : order_by_colour)(&graph, *order,
                                                                                    err);
}

static rille_status invert_order(rille_row_order *rows, int32_t count, rille_error *err) {
    memset(rows->position, -1, count * sizeof *rows->position);
    for (int32_t place = 0; place < count; place++) {
        if (rows->position[rows->order[place]] >= 0)
            return RILLE_INVALID(err, "the ordering lists block row %d twice",
                                 rows->order[place] + 1);
        rows->position[rows->order[place]] = place;
    }
    return RILLE_OK;
}

/* Fills the levels, and gives their number. Those that serve both sweeps respect upper blocks too.
 */
static int32_t find_levels(const rille_csr *pattern, rille_row_order *rows, bool both_sweeps) {
    int32_t *level = memset(rows->level, 0, pattern->rows * sizeof *level), count = 0;
    for (int32_t place = 0; place < pattern->rows; place++) {
        const int32_t first = pattern->start[rows->order[place]],
                      end = pattern->start[rows->order[place] + 1];
        for (int32_t k = first; k < end; k++) {
            const int32_t other = rows->position[pattern->column[k]];
            if (other < place && level[other] >= level[place]) level[place] = level[other] + 1;
        }
        for (int32_t k = first; k < end && both_sweeps; k++) {
            const int32_t other = rows->position[pattern->column[k]];
            if (other > place && level[other] <= level[place]) level[other] = level[place] + 1;
        }
        if (level[place] >= count) count = level[place] + 1;
    }
    return count;
}

/* By level, and within one by the class of their lengths. */
static rille_status sort_by_level(const rille_csr *pattern, rille_row_order *rows,
                                  rille_error *err) {
    RILLE_CSR rille_csr groups = {0};
    RILLE_TRY(rille_csr_group(rows->level, pattern->rows, rows->level_count, &groups, err));
    for (int32_t k = 0; k < pattern->rows; k++) groups.column[k] = rows->order[groups.column[k]];
    for (int32_t level = 0, place = 0; level < groups.rows; level++)
        for (int class = 0; class < RILLE_LENGTH_CLASSES; class ++)
            for (int32_t k = groups.start[level]; k < groups.start[level + 1]; k++)
                if (rille_length_class(pattern, groups.column[k]) == class) {
                    rows->order[place] = groups.column[k];
                    rows->level[place++] = level;
                }
    return invert_order(rows, pattern->rows, err);
}

rille_status rille_order_rows(const rille_csr *pattern, const rille_sparse_settings *opts,
                              bool by_level, rille_row_order *out, rille_error *err) {
    RILLE_TRY(order_elimination(pattern, opts, &out->order, err));
    RILLE_TRY(RILLE_ALLOCATE(pattern->rows, &out->position, err));
    RILLE_TRY(RILLE_ALLOCATE(pattern->rows, &out->level, err));
    RILLE_TRY(invert_order(out, pattern->rows, err));
    out->forward_levels = find_levels(pattern, out, false);
    out->level_count = find_levels(pattern, out, true);
    return by_level ? sort_by_level(pattern, out, err) : RILLE_OK;
}
