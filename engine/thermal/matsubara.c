/* Rules for a sum over Matsubara frequencies: T sum_n f(q0_n) becomes sum_k w_k (f(x_k) + f(-x_k)),
 * beside any zero mode. The Gaussian rule is that of Monien (2010, Math. Comp. 79, 857). The wide
 * and finite-support rules are Gauss rules of the same sum, in a logarithmic variable and on a
 * range. */
#include "core/array.h"
#include "core/hash.h"
#include "thermal/rules.h"
#include <pthread.h>
#include <stdlib.h>

enum { FINE_NODES = 16, FIRST_BLOCK = 32, MOST_OCTAVES = 200, MOST_WIDE = 256, CACHED_RULES = 256 };

static double lowest_frequency(const rille_matsubara_opts *opts) {
    return (opts->is_fermionic ? 1 : 2) * RILLE_PI * opts->temperature;
}

/* Monien's: the Gauss rule in 1 / q0^2, from the continued fraction of coth or tanh. */
static rille_status make_gauss(const rille_matsubara_opts *opts, rille_rule_node *nodes, int count,
                               rille_error *err) {
    const double t = opts->is_fermionic ? 1 : 3;
    double c[2 * RILLE_MOST_NODES + 1] = {0};
    rille_rule_node found[RILLE_MOST_NODES];
    RILLE_ASSERT(count <= RILLE_MOST_NODES);
    rille_jacobi matrix = {count, 1 / (8 * t)};
    for (int m = 1; m <= 2 * count; m++) c[m] = 1 / (4 * (2 * m + t - 2) * (2 * m + t));
    for (int64_t j = 0; j < count; j++)
        matrix.diagonal[j] = c[2 * j] + c[2 * j + 1],
        matrix.beside[j] = sqrt(c[2 * j + 1] * c[2 * j + 2]);
    RILLE_TRY(rille_gauss_rule(&matrix, found, err));
    for (int k = 0; k < count; k++)
        nodes[count - 1 - k] =
            (rille_rule_node){opts->temperature / sqrt(found[k].node),
                              opts->temperature * found[k].weight / found[k].node};
    return RILLE_OK;
}

/* The frequencies in (start, start + width), where `start` is midway between two of them. */
static rille_status make_block(double temperature, double start, double width,
                               rille_rule_node *nodes, int count, rille_error *err) {
    RILLE_TRY(rille_block_rule(round(width / (2 * RILLE_PI * temperature)), count, nodes, err));
    for (int k = 0; k < count; k++)
        nodes[k] = (rille_rule_node){start + width * nodes[k].node,
                                     width * nodes[k].weight / (2 * RILLE_PI)};
    return RILLE_OK;
}

static double frequencies_within(const rille_matsubara_opts *opts) {
    return fmax(0,
                ceil((opts->high - lowest_frequency(opts)) / (2 * RILLE_PI * opts->temperature)));
}

static rille_status make_finite(const rille_matsubara_opts *opts, rille_rule_node *nodes, int count,
                                rille_error *err) {
    const double t = opts->temperature;
    return make_block(t, lowest_frequency(opts) - RILLE_PI * t,
                      t > 0 ? 2 * RILLE_PI * t * frequencies_within(opts) : opts->high, nodes,
                      count, err);
}

static double wide_variable(const rille_matsubara_opts *opts, double frequency) {
    return asinh(opts->high / hypot(frequency, opts->low));
}

static double wide_density(const rille_matsubara_opts *opts, double r) {
    return 1 / (r * hypot(r, opts->high));
}

/* Blocks that double, up to where no more can show. */
static rille_status make_fine(const rille_matsubara_opts *opts, rille_rule_node *points, int *count,
                              rille_error *err) {
    const double spacing = 2 * RILLE_PI * opts->temperature,
                 base = lowest_frequency(opts) - spacing / 2,
                 first = spacing > 0 ? FIRST_BLOCK * spacing : opts->low;
    RILLE_TRY(make_block(opts->temperature, base, first, points,
                         *count = spacing > 0 ? FIRST_BLOCK : FINE_NODES, err));
    for (int octave = 0;
         octave < MOST_OCTAVES && ldexp(first, octave) < 1e17 * fmax(opts->high, spacing);
         octave++, *count += FINE_NODES)
        RILLE_TRY(make_block(opts->temperature, base + ldexp(first, octave), ldexp(first, octave),
                             points + *count, FINE_NODES, err));
    return RILLE_OK;
}

/* The Gauss rule of the true sum in a logarithmic variable. */
static rille_status make_wide(const rille_matsubara_opts *opts, rille_rule_node *nodes, int count,
                              rille_error *err) {
    RILLE_SCRATCH rille_rule_node *points = NULL;
    rille_rule_node found[MOST_WIDE];
    int point_count;
    RILLE_ASSERT(count <= MOST_WIDE);
    RILLE_TRY(RILLE_ALLOCATE(FIRST_BLOCK + MOST_OCTAVES * FINE_NODES, &points, err));
    RILLE_TRY(make_fine(opts, points, &point_count, err));
    for (rille_rule_node *point = points; point < points + point_count; point++)
        *point =
            (rille_rule_node){wide_variable(opts, point->node),
                              point->weight * wide_density(opts, hypot(point->node, opts->low))};
    RILLE_TRY(rille_lanczos_rule(points, point_count, count, found, err));
    for (int k = 0; k < count; k++) {
        const double r = opts->high / sinh(found[k].node);
        nodes[count - 1 - k] = (rille_rule_node){sqrt(fmax(0, (r - opts->low) * (r + opts->low))),
                                                 found[k].weight / wide_density(opts, r)};
    }
    return RILLE_OK;
}

static rille_status check_energies(const rille_matsubara_opts *opts, rille_error *err) {
    const double t = opts->temperature;
    if (!(t >= 0 && isfinite(t))) return RILLE_INVALID(err, "T must be 0 or more, not %g", t);
    if (opts->kind == RILLE_GAUSS_RULE)
        return t > 0
                   ? RILLE_OK
                   : RILLE_INVALID(err, "the Gaussian rule needs T > 0; the wide one serves T = 0");
    if (!(opts->high > 0 && isfinite(opts->high) && opts->low >= 0 && opts->low <= opts->high))
        return RILLE_INVALID(err, "a window is {low, high}, with 0 <= low <= high and high > 0");
    if (opts->kind == RILLE_WIDE_RULE && opts->high > 1e40 * (t > 0 ? t : opts->low))
        return RILLE_INVALID(err,
                             "the window's high end is over 1e40 times T, or at T = 0 its low end");
    return RILLE_OK;
}

static rille_status count_nodes(const rille_matsubara_opts *opts, int *count, rille_error *err) {
    const int most = opts->kind == RILLE_WIDE_RULE ? MOST_WIDE : RILLE_MOST_NODES;
    double wanted = opts->count;
    if (opts->kind == RILLE_WIDE_RULE && opts->count == 0)
        wanted = fmin(
            most, ceil(opts->digits * (0.4 * wide_variable(opts, lowest_frequency(opts)) + 0.6)));
    if (!(wanted >= 1 && wanted <= most))
        return RILLE_INVALID(err, "this rule has from 1 to %d frequencies, not %g", most, wanted);
    *count =
        (int)(opts->kind == RILLE_FINITE_RULE ? fmin(wanted, frequencies_within(opts)) : wanted);
    return RILLE_OK;
}

typedef struct {
    double key[6]; /* all the options that the rule depends on */
    rille_rule_node *nodes;
} cached_rule;

/* A rule's place in the cache follows from its key, and a newcomer takes that place over. */
static rille_status fetch_rule(const rille_matsubara_opts *opts, rille_rule_node *nodes, int count,
                               rille_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cached_rule cache[CACHED_RULES];
    cached_rule own = {
        {opts->kind, opts->is_fermionic, count, opts->temperature, opts->low, opts->high}};
    cached_rule *entry =
        &cache[rille_hash(RILLE_HASH_START, own.key, sizeof own.key) % CACHED_RULES];
    const size_t bytes = count * sizeof *nodes;
    bool is_known = true;
    pthread_mutex_lock(&lock);
    for (int k = 0; k < RILLE_COUNT_OF(own.key); k++) is_known &= entry->key[k] == own.key[k];
    if (is_known) memcpy(nodes, entry->nodes, bytes);
    pthread_mutex_unlock(&lock);
    if (is_known) return RILLE_OK;
    RILLE_TRY((opts->kind == RILLE_GAUSS_RULE  ? make_gauss
               : opts->kind == RILLE_WIDE_RULE ? make_wide
                                               : make_finite)(opts, nodes, count, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &own.nodes, err));
    memcpy(own.nodes, nodes, bytes);
    pthread_mutex_lock(&lock);
    free(entry->nodes);
    *entry = own;
    pthread_mutex_unlock(&lock);
    return RILLE_OK;
}

rille_status rille_table_add_matsubara(rille_rule_table *table, const rille_matsubara_opts *opts,
                                       rille_rule_place *place, rille_error *err) {
    const bool has_zero = !opts->is_fermionic && opts->temperature > 0;
    int count;
    RILLE_TRY(check_energies(opts, err));
    RILLE_TRY(count_nodes(opts, &count, err));
    RILLE_TRY(rille_table_add(table, count + has_zero, place, err));
    rille_rule_node *nodes = table->nodes + place->first;
    if (has_zero) *nodes = (rille_rule_node){0, opts->temperature / 2};
    if (count > 0) RILLE_TRY(fetch_rule(opts, nodes + has_zero, count, err));
    for (int k = 0; k < place->count; k++) nodes[k].check = nodes[k].weight *= 2 * RILLE_PI;
    return RILLE_OK;
}

rille_status rille_matsubara_rule(const rille_options *options, rille_array **out,
                                  rille_error *err) {
    __attribute__((cleanup(rille_table_clear))) rille_rule_table table = {0};
    rille_matsubara_opts opts;
    rille_rule_place place;
    RILLE_TRY(rille_matsubara_read(options, &opts, err));
    RILLE_TRY(rille_table_add_matsubara(&table, &opts, &place, err));
    const int first = !opts.is_fermionic && opts.temperature > 0;
    RILLE_TRY(
        rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(place.count - first, 2), out, err));
    double *values = (double *)(*out)->data;
    for (int k = first; k < place.count; k++)
        *values++ = table.nodes[k].node, *values++ = table.nodes[k].weight / (2 * RILLE_PI);
    return RILLE_OK;
}
