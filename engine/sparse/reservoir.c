/* RES: the Newton system of a black-oil model with upwind fluxes on a box of cells. The unknowns
 * are pressure and the saturations of water and gas; the equations are those of oil, water and gas.
 */
#include "sparse/csr.h"
#include <string.h>

enum { PHASES = 3, MOST_CELLS = 300000000 };

typedef struct {
    int32_t length[3], stride[3];
    uint64_t seed;
    bool stiff;
    double *permeability;
} grid;

typedef struct {
    int32_t number, at[3];
    double saturation[PHASES], mobility[PHASES], by_water[PHASES], by_gas[PHASES],
        potential[PHASES];
} cell;

/* SplitMix64's output function, as a number in [0, 1). */
static double draw(const grid *box, uint64_t stream, uint64_t number) {
    uint64_t z = (box->seed << 40) + (stream << 32) + number + 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return ldexp((double)((z ^ z >> 31) >> 11), -53);
}

static int32_t place_along(const grid *box, int32_t number, int axis) {
    return number / box->stride[axis] % box->length[axis];
}

/* Log-normal, and correlated over 5 by 9 cells of a layer. */
static double find_permeability(const grid *box, int32_t number) {
    const int64_t nx = box->length[0], ny = box->length[1];
    const int64_t i = place_along(box, number, 0), j = place_along(box, number, 1),
                  layer = number - i - nx * j;
    double sum = 0;
    for (int dj = -4; dj <= 4; dj++)
        for (int di = -2; di <= 2; di++)
            sum +=
                draw(box, 0, layer + (i + di + 2 * nx) % nx + nx * ((j + dj + 4 * ny) % ny)) - 0.5;
    return exp(2.5 * sqrt(12.0 / 45) * sum);
}

static cell describe(const grid *box, int32_t number) {
    static const double gravity[PHASES] = {0.1, 0.3, -0.3};
    const double water = 0.2 + 0.4 * draw(box, 1, number), gas = 0.05 + 0.15 * draw(box, 2, number),
                 oil = 1 - water - gas;
    cell self = {.number = number,
                 .saturation = {oil, water, gas},
                 .mobility = {oil * oil / 2, 2 * water * water, 10 * gas * gas},
                 .by_water = {-oil, 4 * water, 0},
                 .by_gas = {-oil, 0, 20 * gas}};
    for (int axis = 0; axis < 3; axis++) self.at[axis] = place_along(box, number, axis);
    for (int e = 0; e < PHASES; e++)
        self.potential[e] =
            draw(box, 3, number) - 0.5 * self.at[0] - 0.25 * self.at[1] - gravity[e] * self.at[2];
    return self;
}

/* Storage, the producers in the corners, and the injector in the middle. */
static void add_cell(const grid *box, const cell *self, double diagonal[PHASES][PHASES],
                     double *b) {
    const double volume = (box->stiff ? 10 : 100) * (0.5 + draw(box, 4, self->number));
    const double squeeze = box->stiff ? 1e-5 : 1e-4, permeability = box->permeability[self->number];
    bool produces = true, injects = true;
    for (int axis = 0; axis < 2; axis++) {
        produces &= self->at[axis] == 0 || self->at[axis] == box->length[axis] - 1;
        injects &= self->at[axis] == box->length[axis] / 2;
    }
    for (int e = 0; e < PHASES; e++) {
        diagonal[e][0] = squeeze * volume * (e == 2 ? 10 : 1) * self->saturation[e] +
                         (produces ? permeability * self->mobility[e] : 0);
        for (int k = 1; k < PHASES; k++) diagonal[e][k] = e == 0 ? -volume : e == k ? volume : 0;
        b[e] = 1e-3 * volume * (draw(box, 5 + e, self->number) - 0.5) +
               (injects && e == 1 ? permeability : 0);
    }
}

/* The derivatives of the flow out through one face. A tie is upwind of the lower cell. */
static void add_face(const grid *box, const cell *self, int32_t neighbour,
                     double diagonal[PHASES][PHASES], double across[PHASES][PHASES]) {
    static const double geometry[3] = {1, 4, 10};
    const cell other = describe(box, neighbour);
    const int axis = other.at[0] != self->at[0] ? 0 : other.at[1] != self->at[1] ? 1 : 2;
    const double near = box->permeability[self->number], far = box->permeability[neighbour];
    const double transmissibility = geometry[axis] * 2 * near * far / (near + far);
    for (int e = 0; e < PHASES; e++) {
        const double drop = self->potential[e] - other.potential[e];
        const bool flows_out = drop > 0 || (drop == 0 && self->number < neighbour);
        const cell *upwind = flows_out ? self : &other;
        double *by_upwind = flows_out ? diagonal[e] : across[e];
        diagonal[e][0] += transmissibility * upwind->mobility[e];
        across[e][0] -= transmissibility * upwind->mobility[e];
        by_upwind[1] += transmissibility * drop * upwind->by_water[e];
        by_upwind[2] += transmissibility * drop * upwind->by_gas[e];
    }
}

static void fill_row(const grid *box, const rille_csr *pattern, int32_t row,
                     double (*blocks)[PHASES][PHASES], double *b) {
    const cell self = describe(box, row);
    const int32_t first = pattern->start[row], end = pattern->start[row + 1],
                  own = rille_csr_find(pattern, row, row);
    memset(blocks + first, 0, (end - first) * sizeof *blocks);
    add_cell(box, &self, blocks[own], b + (int64_t)PHASES * row);
    for (int32_t k = first; k < end; k++)
        if (k != own) add_face(box, &self, pattern->column[k], blocks[own], blocks[k]);
}

static void fill_pattern(const grid *box, rille_csr *pattern) {
    for (int32_t row = 0, k = 0; row < pattern->rows; pattern->start[++row] = k) {
        for (int axis = 2; axis >= 0; axis--)
            if (place_along(box, row, axis) > 0) pattern->column[k++] = row - box->stride[axis];
        pattern->column[k++] = row;
        for (int axis = 0; axis < 3; axis++)
            if (place_along(box, row, axis) + 1 < box->length[axis])
                pattern->column[k++] = row + box->stride[axis];
    }
}

rille_status rille_sparse_reservoir(const int64_t cells[3], uint64_t seed, bool stiff,
                                    rille_sparse **matrix, rille_array **b, rille_error *err) {
    grid box = {.seed = seed, .stiff = stiff};
    int32_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (cells[axis] < 1 || cells[axis] > MOST_CELLS / count)
            return RILLE_INVALID(err, "a reservoir has 1 to %d cells", MOST_CELLS);
        box.stride[axis] = count;
        count *= box.length[axis] = (int32_t)cells[axis];
    }
    RILLE_OWNED rille_array *right = NULL;
    RILLE_CSR rille_csr pattern = {0};
    RILLE_SCRATCH double *permeability = NULL;
    RILLE_TRY(
        rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE((int64_t)PHASES * count), &right, err));
    RILLE_TRY(rille_csr_allocate(count, (int64_t)7 * count, 0, &pattern, err));
    RILLE_TRY(rille_host_allocate(count, sizeof *permeability, &permeability, err));
    fill_pattern(&box, &pattern);
    RILLE_TRY(rille_sparse_from_csr(&pattern, count, PHASES, matrix, err));
    box.permeability = permeability;
#pragma omp parallel for
    for (int32_t row = 0; row < count; row++) permeability[row] = find_permeability(&box, row);
#pragma omp parallel for
    for (int32_t row = 0; row < count; row++)
        fill_row(&box, &pattern, row, (void *)(*matrix)->values->data, (double *)right->data);
    return rille_array_give(&right, b);
}
