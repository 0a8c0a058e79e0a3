/* Contours by marching squares, joined into lines so that dashes run along them. */
#include "expr/copy.h"
#include "plot/canvas.h"
#include <string.h>

/* A cell's corners in turn. Side k runs from corner k to the next, and faces that neighbour. */
static const int corner_x[] = {0, 1, 1, 0}, corner_y[] = {0, 0, 1, 1};
static const int beyond_x[] = {0, 1, 0, -1}, beyond_y[] = {-1, 0, 1, 0};

typedef struct {
    const double *z;
    int64_t columns, rows;
    double level;
    unsigned char *entered; /* for each cell, a bit for each side */
    rille_point *points;
    int64_t count, capacity;
} tracer;

typedef struct {
    int64_t x, y; /* of a cell */
    int side;     /* by which a line enters it: the one from corner `side` to the next */
} cell_side;

static double corner(const tracer *self, cell_side at, int k) {
    return self->z[(at.y + corner_y[k % 4]) * self->columns + at.x + corner_x[k % 4]];
}

static bool is_above(const tracer *self, cell_side at, int k) {
    return corner(self, at, k) > self->level;
}

static bool is_cell(const tracer *self, cell_side at) {
    if (at.x < 0 || at.y < 0 || at.x + 1 >= self->columns || at.y + 1 >= self->rows) return false;
    for (int k = 0; k < 4; k++)
        if (!isfinite(corner(self, at, k))) return false;
    return true;
}

/* Lines keep the higher ground on one hand, so each crossing leads into just one of its cells. */
static bool is_way_in(const tracer *self, cell_side at) {
    return is_above(self, at, at.side) && !is_above(self, at, at.side + 1) && is_cell(self, at) &&
           !(self->entered[at.y * self->columns + at.x] >> at.side & 1);
}

static cell_side other_side(cell_side at) {
    return (cell_side){at.x + beyond_x[at.side], at.y + beyond_y[at.side], (at.side + 2) % 4};
}

/* A saddle has two ways out, and the mean of its corners chooses. */
static int way_out(const tracer *self, cell_side at) {
    const int side = at.side;
    if (!is_above(self, at, side + 2)) return (side + (is_above(self, at, side + 3) ? 2 : 3)) % 4;
    double mean = 0;
    for (int k = 0; k < 4; k++) mean += corner(self, at, k) / 4;
    return (side + (is_above(self, at, side + 3) || mean > self->level ? 1 : 3)) % 4;
}

static rille_point crossing(const tracer *self, cell_side at) {
    const int from = at.side, to = (at.side + 1) % 4;
    const double share =
        (self->level - corner(self, at, from)) / (corner(self, at, to) - corner(self, at, from));
    return (rille_point){(double)(at.x + corner_x[from]) + share * (corner_x[to] - corner_x[from]),
                         (double)(at.y + corner_y[from]) + share * (corner_y[to] - corner_y[from])};
}

static rille_status add(tracer *self, rille_point p, rille_error *err) {
    RILLE_TRY(RILLE_GROW(self->count + 1, &self->points, &self->capacity, err));
    self->points[self->count++] = p;
    return RILLE_OK;
}

static rille_status follow(tracer *self, cell_side at, rille_error *err) {
    RILLE_TRY(add(self, crossing(self, at), err));
    do {
        self->entered[at.y * self->columns + at.x] |= 1 << at.side;
        at.side = way_out(self, at);
        RILLE_TRY(add(self, crossing(self, at), err));
        at = other_side(at);
    } while (is_cell(self, at) && is_way_in(self, at));
    return add(self, (rille_point){NAN, NAN}, err);
}

/* Open lines are followed first, from their starts; what is left are loops. */
static rille_status trace(tracer *self, rille_error *err) {
    for (int loops = 0; loops < 2; loops++)
        for (int64_t y = 0; y + 1 < self->rows; y++) {
            RILLE_TRY(rille_interrupt_check(NULL, err));
            for (int64_t k = 0; k < 4 * (self->columns - 1); k++) {
                const cell_side at = {k / 4, y, (int)(k % 4)};
                if (is_way_in(self, at) && (loops || !is_cell(self, other_side(at))))
                    RILLE_TRY(follow(self, at, err));
            }
        }
    return RILLE_OK;
}

rille_status rille_contour_trace(const rille_array *z, double level, rille_array **out,
                                 rille_error *err) {
    *out = NULL;
    if (z->shape.rank != 2) return RILLE_INVALID(err, "contours need an array with two axes");
    RILLE_OWNED rille_array *host = NULL;
    RILLE_SCRATCH unsigned char *entered = NULL;
    RILLE_TRY(rille_array_fetch(z, RILLE_FLOAT64, &host, err));
    RILLE_TRY(rille_host_allocate(z->size, 1, &entered, err));
    tracer self = {(const double *)host->data, z->shape.length[1], z->shape.length[0], level,
                   entered};
    const rille_status status = trace(&self, err);
    RILLE_SCRATCH rille_point *points = self.points;
    RILLE_TRY(status);
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(self.count, 2), out, err));
    if (points) memcpy((*out)->data, points, self.count * sizeof *points);
    return RILLE_OK;
}
