/* Lines and bands. Both are thinned to what a column of pixels can show before cairo sees them. */
#include "plot/sheet.h"
#include <stdatomic.h>
#include <stdlib.h>

#define MOST_CORNERS 40000 /* a path with more, or with more ink in pixels, is drawn as pixels */
#define MOST_INK 2e5
#define SEGMENTS_AT_ONCE 65536
#define PIECE 512 /* corners in one stroke, since cairo compares each edge with those near it */

/* Points on the page, with NaN at the gaps. */
typedef struct {
    rille_point *points;
    int64_t count, capacity;
} path;

static void path_drop(path *self) { free(self->points); }
#define PATH __attribute__((cleanup(path_drop)))

static const rille_point gap = {NAN, NAN};

static rille_status path_add(path *self, rille_point p, rille_error *err) {
    if (!self->points || self->count == self->capacity)
        RILLE_TRY(RILLE_GROW(self->count + 1, &self->points, &self->capacity, err));
    self->points[self->count++] = p;
    return RILLE_OK;
}

/* Keeps the first, highest, lowest and last of each run of points within one column. */
static rille_status thin(const rille_canvas *canvas, int64_t count, const double *x,
                         const double *y, path *out, rille_error *err) {
    for (int64_t first = 0, end; first < count; first = end) {
        const rille_point start = rille_view_place(&canvas->view, x[first], y[first]);
        const bool is_gap = !rille_point_is_finite(start);
        const double left = floor(start.x * canvas->scale) / canvas->scale,
                     right = left + 1 / canvas->scale;
        int64_t least = first, most = first;
        for (end = first + 1; end < count; end++) {
            const rille_point p = rille_view_place(&canvas->view, x[end], y[end]);
            if (is_gap ? rille_point_is_finite(p) : !(p.x >= left && p.x < right && isfinite(p.y)))
                break;
            least = y[end] < y[least] ? end : least;
            most = y[end] > y[most] ? end : most;
        }
        const int64_t kept[] = {first, least < most ? least : most, least < most ? most : least,
                                end - 1};
        RILLE_TRY(path_add(out, is_gap ? gap : start, err));
        for (int k = 1; k < RILLE_COUNT_OF(kept) && !is_gap; k++)
            if (kept[k] != kept[k - 1])
                RILLE_TRY(
                    path_add(out, rille_view_place(&canvas->view, x[kept[k]], y[kept[k]]), err));
    }
    return RILLE_OK;
}

/* Moves one end of a segment along it until it is inside an edge. False if both are outside. */
static bool cut(double *a_across, double *a_along, double *b_across, double *b_along, double edge,
                double inwards) {
    const bool a_out = (*a_across - edge) * inwards < 0, b_out = (*b_across - edge) * inwards < 0;
    if (a_out == b_out) return !a_out;
    /* From the inner end, which is the accurate one when the other is very far. */
    const double slope = (*b_along - *a_along) / (*b_across - *a_across);
    const double along =
        a_out ? *b_along + (edge - *b_across) * slope : *a_along + (edge - *a_across) * slope;
    *(a_out ? a_along : b_along) = along;
    *(a_out ? a_across : b_across) = edge;
    return isfinite(along);
}

/* Cairo's coordinates have 24 bits before the point, so far ends must be cut off here. */
static bool clip(const rille_view *view, double margin, rille_point *a, rille_point *b) {
    return rille_point_is_finite(*a) && rille_point_is_finite(*b) &&
           cut(&a->x, &a->y, &b->x, &b->y, view->left - margin, 1) &&
           cut(&a->x, &a->y, &b->x, &b->y, view->left + view->width + margin, -1) &&
           cut(&a->y, &a->x, &b->y, &b->x, view->top - margin, 1) &&
           cut(&a->y, &a->x, &b->y, &b->x, view->top + view->height + margin, -1);
}

static double distance(rille_point a, rille_point b) { return hypot(b.x - a.x, b.y - a.y); }

static bool is_dense(const rille_canvas *canvas, const path *line) {
    int64_t corners = 0;
    double ink = 0;
    for (int64_t k = 1; k < line->count && corners <= MOST_CORNERS; k++) {
        rille_point a = line->points[k - 1], b = line->points[k];
        if (!clip(&canvas->view, 0, &a, &b)) continue;
        corners++;
        ink += distance(a, b) * canvas->scale;
    }
    return corners > MOST_CORNERS || ink > MOST_INK;
}

static void stroke(rille_canvas *canvas, const path *line, rille_pen pen) {
    cairo_t *cairo = canvas->cairo;
    const double dashes[] = {pen.dash, pen.gap};
    rille_point last = gap;
    double travelled = 0;
    cairo_save(cairo);
    rille_canvas_set_colour(canvas, pen.colour);
    cairo_set_line_width(cairo, pen.width);
    cairo_set_dash(cairo, dashes, pen.gap > 0 ? 2 : 0, 0);
    for (int64_t k = 1, corners = 0; k < line->count; k++) {
        rille_point a = line->points[k - 1], b = line->points[k];
        if (!clip(&canvas->view, pen.width, &a, &b)) continue;
        const bool continues = a.x == last.x && a.y == last.y, is_full = ++corners % PIECE == 0;
        travelled = continues ? travelled : 0;
        if (is_full || (!continues && pen.gap > 0)) {
            cairo_stroke(cairo);
            cairo_set_dash(cairo, dashes, pen.gap > 0 ? 2 : 0, travelled);
        }
        if (is_full || !continues) cairo_move_to(cairo, a.x, a.y);
        cairo_line_to(cairo, b.x, b.y);
        travelled += distance(a, b);
        last = b;
    }
    cairo_stroke(cairo);
    cairo_restore(cairo);
}

/* A point of the view's box as a column and a row of the sheet, with 32 bits after the point. */
static void locate(const rille_sheet *sheet, rille_point p, int64_t place[2]) {
    const double shares[] = {(p.x - sheet->view.left) / sheet->view.width,
                             (p.y - sheet->view.top) / sheet->view.height};
    for (int k = 0; k < 2; k++)
        place[k] = (int64_t)(fmin(fmax(shares[k], 0), 1 - 1e-9) *
                             (k ? sheet->rows : sheet->columns) * 0x1p32);
}

static void mark_segment(const rille_sheet *sheet, rille_point a, rille_point b,
                         atomic_bool *marked) {
    int64_t from[2], to[2];
    locate(sheet, a, from);
    locate(sheet, b, to);
    const int64_t steps = (rille_larger(labs(to[0] - from[0]), labs(to[1] - from[1])) >> 32) + 1;
    const int64_t across = (to[0] - from[0]) / steps, down = (to[1] - from[1]) / steps,
                  columns = sheet->columns;
    for (int64_t k = 0, x = from[0], y = from[1]; k <= steps; k++, x += across, y += down) {
        atomic_bool *pixel = marked + (y >> 32) * columns + (x >> 32);
        if (!atomic_load_explicit(pixel, memory_order_relaxed))
            atomic_store_explicit(pixel, true, memory_order_relaxed);
    }
}

static rille_status rasterise(rille_canvas *canvas, const path *line, rille_pen pen,
                              rille_error *err) {
    RILLE_SHEET rille_sheet sheet = {0};
    RILLE_SCRATCH atomic_bool *marked = NULL;
    RILLE_TRY(rille_sheet_open(&sheet, canvas, RILLE_CANVAS_MARKER_CIRCLE, pen.width, err));
    const int64_t pixels = (int64_t)sheet.columns * sheet.rows;
    RILLE_TRY(RILLE_ALLOCATE(pixels, &marked, err));
    for (int64_t first = 1; first < line->count; first += SEGMENTS_AT_ONCE) {
        RILLE_TRY(rille_interrupt_check(NULL, err));
#pragma omp parallel for if (line->count > SEGMENTS_AT_ONCE)
        for (int64_t k = first; k < rille_smaller(first + SEGMENTS_AT_ONCE, line->count); k++) {
            rille_point a = line->points[k - 1], b = line->points[k];
            if (clip(&canvas->view, 0, &a, &b)) mark_segment(&sheet, a, b, marked);
        }
    }
    for (int64_t pixel = 0; pixel < pixels; pixel++)
        if (marked[pixel]) rille_sheet_stamp(&sheet, pixel, pen.colour | 0xff000000, 1);
    rille_sheet_fade(&sheet, pen.colour >> 24); /* last, so that the line's opacity counts once */
    return rille_canvas_cover(canvas, sheet.pixels, err);
}

rille_status rille_canvas_line(rille_canvas *canvas, const rille_array *x, const rille_array *y,
                               rille_pen pen, rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    if (!(pen.width > 0 && pen.width <= 100))
        return RILLE_INVALID(err, "a line is up to 100 points wide");
    RILLE_OWNED rille_array *across = NULL;
    RILLE_OWNED rille_array *up = NULL;
    PATH path line = {0};
    RILLE_TRY(rille_canvas_fetch(x, x->size, &across, err));
    RILLE_TRY(rille_canvas_fetch(y, x->size, &up, err));
    RILLE_TRY(
        thin(canvas, x->size, (const double *)across->data, (const double *)up->data, &line, err));
    if (is_dense(canvas, &line)) return rasterise(canvas, &line, pen, err);
    stroke(canvas, &line, pen);
    return rille_canvas_check(canvas, err);
}

/* Draws on from a to b, pressing what lies beyond cairo's reach onto the edges of a square. A
 * segment is first split at each edge that it crosses, so that its slope inside stays true. */
static void trace(const rille_canvas *canvas, rille_point a, rille_point b, int edge) {
    const double reach = 1e6 / fmax(1, canvas->scale), inwards = edge % 2 ? 1 : -1;
    if (edge == 4) {
        cairo_line_to(canvas->cairo, fmin(fmax(b.x, -reach), reach),
                      fmin(fmax(b.y, -reach), reach));
        return;
    }
    rille_point from = a, to = b;
    const bool is_cut = edge < 2 ? cut(&from.x, &from.y, &to.x, &to.y, -inwards * reach, inwards)
                                 : cut(&from.y, &from.x, &to.y, &to.x, -inwards * reach, inwards);
    const rille_point corners[] = {a, is_cut ? from : a, is_cut ? to : b, b};
    for (int k = 0; k < 3; k++)
        if (k == 1 || corners[k].x != corners[k + 1].x || corners[k].y != corners[k + 1].y)
            trace(canvas, corners[k], corners[k + 1], edge + 1);
}

/* Fills out along the even points of the outline and back along the odd ones, and empties it. */
static void fill(rille_canvas *canvas, path *outline) {
    for (int64_t k = 0, last = 1; k < outline->count; k++) {
        const int64_t place = 2 * k < outline->count ? 2 * k : 2 * (outline->count - k) - 1;
        trace(canvas, outline->points[last], outline->points[place], 0);
        last = place;
    }
    cairo_fill(canvas->cairo);
    outline->count = 0;
}

/* A column of pixels keeps its first and last points, and between them one that spans the rest. */
static rille_status extend(const rille_canvas *canvas, path *outline, rille_point a, rille_point b,
                           rille_error *err) {
    rille_point *end = outline->count >= 6 ? outline->points + outline->count : NULL;
    if (end && floor(end[-6].x * canvas->scale) == floor(a.x * canvas->scale)) {
        end[-4].y = fmin(fmin(end[-4].y, end[-2].y), end[-1].y);
        end[-3].y = fmax(fmax(end[-3].y, end[-2].y), end[-1].y);
        outline->count -= 2;
    }
    RILLE_TRY(path_add(outline, a.y < b.y ? a : b, err));
    return path_add(outline, a.y < b.y ? b : a, err);
}

rille_status rille_canvas_band(rille_canvas *canvas, const rille_array *x, const rille_array *low,
                               const rille_array *high, uint32_t colour, rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    RILLE_OWNED rille_array *across = NULL;
    RILLE_OWNED rille_array *from = NULL;
    RILLE_OWNED rille_array *to = NULL;
    PATH path outline = {0};
    RILLE_TRY(rille_canvas_fetch(x, x->size, &across, err));
    RILLE_TRY(rille_canvas_fetch(low, x->size, &from, err));
    RILLE_TRY(rille_canvas_fetch(high, x->size, &to, err));
    rille_canvas_set_colour(canvas, colour);
    for (int64_t k = 0; k < x->size; k++) {
        const double at = ((const double *)across->data)[k];
        const rille_point a = rille_view_place(&canvas->view, at, ((const double *)from->data)[k]),
                          b = rille_view_place(&canvas->view, at, ((const double *)to->data)[k]);
        if (isnan(a.x) || isnan(a.y) || isnan(b.y))
            fill(canvas, &outline);
        else
            RILLE_TRY(extend(canvas, &outline, a, b, err));
    }
    fill(canvas, &outline);
    return rille_canvas_check(canvas, err);
}
