/* The adaptive rule's tiles: for radial panels, blocks of frequencies, and tails. */
#include "thermal/rules.h"
#include <pthread.h>

enum { TAIL_OCTAVES = 18 }; /* beyond these, one point holds all that is left */

static rille_rule_node *tile_at(rille_rule_node *tiles, int64_t tile) {
    return tiles + tile * RILLE_TILE;
}

static void mark_low(rille_rule_node *tile) {
    for (int k = RILLE_HIGH_NODES; k < RILLE_TILE; k++)
        tile[k].check = tile[k].weight, tile[k].weight = 0;
}

/* The ratio of the matrix's monic polynomial of degree count - 2 to the next one. */
static double last_ratio(const rille_jacobi *matrix, double x) {
    double ratio = 0;
    for (int j = 0; j < matrix->count - 1; j++)
        ratio = 1 / (x - matrix->diagonal[j] -
                     (j > 0 ? matrix->beside[j - 1] * matrix->beside[j - 1] * ratio : 0));
    return ratio;
}

/* The low rule is Lobatto's, so that no step can hide near an end. A piece's own ends may be
 * singular, so there it stays just inside. Golub (1973) gives the matrix's last row for that. */
static rille_status make_panel(rille_rule_node *tile, bool has_start, bool has_end,
                               rille_error *err) {
    const double inside = 0x1p-16, start = has_start ? 0 : inside, end = has_end ? 1 : 1 - inside;
    rille_jacobi matrix;
    rille_jacobi_of_block(&matrix, INFINITY, RILLE_LOW_NODES);
    const double square = (end - start) / (last_ratio(&matrix, end) - last_ratio(&matrix, start));
    matrix.diagonal[RILLE_LOW_NODES - 1] = start - square * last_ratio(&matrix, start);
    matrix.beside[RILLE_LOW_NODES - 2] = sqrt(square);
    RILLE_TRY(rille_gauss_rule(&matrix, tile + RILLE_HIGH_NODES, err));
    tile[RILLE_HIGH_NODES].node = start; /* exactly, since a look starts there */
    mark_low(tile);
    return rille_block_rule(INFINITY, RILLE_HIGH_NODES, tile, err);
}

/* The shortest block is summed term by term, and so has no error. */
static rille_status make_block(rille_rule_node *tile, int power, rille_error *err) {
    const double points = power == RILLE_LONGEST_BLOCK ? INFINITY : ldexp(1, power);
    for (int k = 0; k < RILLE_TILE; k++)
        tile[k] = (rille_rule_node){(k + 0.5) / RILLE_TILE, 1.0 / RILLE_TILE, 1.0 / RILLE_TILE};
    if (power == RILLE_SHORTEST_BLOCK) return RILLE_OK;
    RILLE_TRY(rille_block_rule(points, RILLE_LOW_NODES, tile + RILLE_HIGH_NODES, err));
    mark_low(tile);
    return rille_block_rule(points, RILLE_HIGH_NODES, tile, err);
}

/* The Gauss rule in u = start / q0, of the frequencies from number 2^power on. */
static rille_status make_tail(rille_rule_node *tiles, int power, double offset, rille_error *err) {
    rille_rule_node points[TAIL_OCTAVES * RILLE_TILE + 1],
        *tile = tile_at(tiles, RILLE_TAIL_TILES + power - RILLE_SHORTEST_BLOCK);
    const double start = ldexp(1, power) + offset,
                 rest = start / (ldexp(1, power + TAIL_OCTAVES) + offset);
    int count = 0;
    for (int own = power; own < power + TAIL_OCTAVES; own++) {
        const rille_rule_node *block =
            tile_at(tiles, RILLE_BLOCK_TILES + rille_smaller(own, RILLE_LONGEST_BLOCK) -
                               RILLE_SHORTEST_BLOCK);
        for (int k = 0; k < RILLE_TILE && block[k].weight > 0; k++) {
            const double u = start / (ldexp(1 + block[k].node, own) + offset);
            points[count++] = (rille_rule_node){u, ldexp(block[k].weight, own) / start * u * u};
        }
    }
    points[count++] = (rille_rule_node){rest / 2, rest};
    RILLE_TRY(rille_lanczos_rule(points, count, RILLE_HIGH_NODES, tile, err));
    RILLE_TRY(rille_lanczos_rule(points, count, RILLE_LOW_NODES, tile + RILLE_HIGH_NODES, err));
    for (int k = 0; k < RILLE_TILE; k++)
        tile[k] =
            (rille_rule_node){1 / tile[k].node, tile[k].weight / (tile[k].node * tile[k].node)};
    mark_low(tile);
    return RILLE_OK;
}

/* A tail's nodes are above 1, and its variable is their inverse. */
static void add_tilts(rille_rule_node *tiles) {
    for (rille_rule_node *own = tiles; own < tile_at(tiles, RILLE_ZERO_TILE); own++) {
        const double place = own < tile_at(tiles, RILLE_TAIL_TILES) ? own->node : 1 / own->node;
        own->tilt = (own->weight - own->check) * (2 * place - 1);
    }
}

static rille_status make_tiles(rille_rule_node *tiles, bool is_fermionic, rille_error *err) {
    for (int k = 0; k < 4; k++)
        RILLE_TRY(make_panel(tile_at(tiles, RILLE_PANEL_TILES + k), k & 1, k & 2, err));
    for (int k = 0; k < RILLE_BLOCK_LENGTHS; k++)
        RILLE_TRY(make_block(tile_at(tiles, RILLE_BLOCK_TILES + k), RILLE_SHORTEST_BLOCK + k, err));
    for (int k = 0; k < RILLE_BLOCK_LENGTHS; k++)
        RILLE_TRY(make_tail(tiles, RILLE_SHORTEST_BLOCK + k, is_fermionic ? 0 : 0.5, err));
    add_tilts(tiles);
    *tile_at(tiles, RILLE_ZERO_TILE) = (rille_rule_node){0, 0.5, 0.5};
    return RILLE_OK;
}

rille_status rille_table_add_tiles(rille_rule_table *table, bool is_fermionic, rille_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static rille_rule_node tiles[2][RILLE_TILES * RILLE_TILE];
    static bool is_made[2];
    rille_rule_place place;
    RILLE_TRY(rille_table_add(table, RILLE_COUNT_OF(*tiles), &place, err));
    pthread_mutex_lock(&lock);
    const rille_status status =
        is_made[is_fermionic] ? RILLE_OK : make_tiles(tiles[is_fermionic], is_fermionic, err);
    is_made[is_fermionic] = status == RILLE_OK;
    memcpy(table->nodes + place.first, tiles[is_fermionic], sizeof *tiles);
    pthread_mutex_unlock(&lock);
    return status;
}
