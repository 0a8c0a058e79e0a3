/* Markers: as shapes, or stamped as pixels when there are many. */
#include "expr/copy.h"
#include "plot/sheet.h"

#define MOST_SHAPES 10000

static void add_polygon(cairo_t *cairo, rille_point centre, int corners, double radius,
                        double turn) {
    for (int k = 0; k < corners; k++) {
        const double angle = 2 * M_PI * (k + turn) / corners;
        cairo_line_to(cairo, centre.x + radius * sin(angle), centre.y - radius * cos(angle));
    }
    cairo_close_path(cairo);
}

static void add_cross(cairo_t *cairo, rille_point centre, double dx, double dy) {
    cairo_move_to(cairo, centre.x - dx, centre.y - dy);
    cairo_line_to(cairo, centre.x + dx, centre.y + dy);
    cairo_move_to(cairo, centre.x + dy, centre.y - dx);
    cairo_line_to(cairo, centre.x - dy, centre.y + dx);
}

void rille_marker_draw(cairo_t *cairo, rille_marker marker, rille_point centre, double size) {
    switch (marker) {
    case RILLE_CANVAS_MARKER_SQUARE: add_polygon(cairo, centre, 4, size * M_SQRT1_2, 0.5); break;
    case RILLE_CANVAS_MARKER_DIAMOND: add_polygon(cairo, centre, 4, 0.65 * size, 0); break;
    case RILLE_CANVAS_MARKER_TRIANGLE: add_polygon(cairo, centre, 3, 0.68 * size, 0); break;
    case RILLE_CANVAS_MARKER_PLUS: add_cross(cairo, centre, 0.6 * size, 0); break;
    case RILLE_CANVAS_MARKER_CROSS: add_cross(cairo, centre, 0.45 * size, 0.45 * size); break;
    default: cairo_arc(cairo, centre.x, centre.y, size / 2, 0, 2 * M_PI);
    }
    cairo_set_line_width(cairo, 0.3 * sqrt(size * 2));
    (marker >= RILLE_CANVAS_MARKER_PLUS ? cairo_stroke : cairo_fill)(cairo);
}

typedef struct {
    int64_t count, colour_step; /* the step is 0 if all have one colour */
    const double *x, *y;
    const int64_t *colours;
    rille_marker marker;
    double size;
} points;

static uint32_t colour_of(const points *all, int64_t k) {
    return (uint32_t)all->colours[k * all->colour_step];
}

static rille_status draw_shapes(rille_canvas *canvas, const points *all, rille_error *err) {
    const rille_view *view = &canvas->view;
    for (int64_t k = 0; k < all->count; k++) {
        const rille_point p = rille_view_place(view, all->x[k], all->y[k]);
        if (!(fabs(p.x - view->left - view->width / 2) < view->width / 2 + all->size &&
              fabs(p.y - view->top - view->height / 2) < view->height / 2 + all->size))
            continue;
        rille_canvas_set_colour(canvas, colour_of(all, k));
        rille_marker_draw(canvas->cairo, all->marker, p, all->size);
    }
    return rille_canvas_check(canvas, err);
}

static int64_t pixel_of(const rille_sheet *sheet, const points *all, int64_t k) {
    if (colour_of(all, k) >> 24 == 0) return -1;
    return rille_sheet_pixel(sheet, rille_view_place(&sheet->view, all->x[k], all->y[k]));
}

/* Of the points on one pixel only the last is stamped, with the weight of them all. */
static rille_status stamp(rille_canvas *canvas, const points *all, rille_error *err) {
    RILLE_SHEET rille_sheet sheet = {0};
    RILLE_SCRATCH struct { uint32_t total, seen; } *tally = NULL;
    RILLE_TRY(rille_sheet_open(&sheet, canvas, all->marker, all->size, err));
    RILLE_TRY(RILLE_ALLOCATE((int64_t)sheet.columns * sheet.rows, &tally, err));
    for (int64_t k = 0; k < all->count; k++) {
        const int64_t pixel = pixel_of(&sheet, all, k);
        if (pixel >= 0) tally[pixel].total++;
    }
    for (int64_t k = 0; k < all->count; k++) {
        if (k % 4096 == 0) RILLE_TRY(rille_interrupt_check(NULL, err));
        const int64_t pixel = pixel_of(&sheet, all, k);
        if (pixel >= 0 && ++tally[pixel].seen == tally[pixel].total)
            rille_sheet_stamp(&sheet, pixel, colour_of(all, k), tally[pixel].total);
    }
    return rille_canvas_cover(canvas, sheet.pixels, err);
}

rille_status rille_canvas_markers(rille_canvas *canvas, const rille_array *x, const rille_array *y,
                                  const rille_array *colours, rille_marker marker, double size,
                                  rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    if (!(size > 0 && size <= 100)) return RILLE_INVALID(err, "a marker is up to 100 points wide");
    if (colours->size != 1 && colours->size != x->size)
        return RILLE_INVALID(err, "give one colour, or one for each point");
    RILLE_OWNED rille_array *across = NULL;
    RILLE_OWNED rille_array *up = NULL;
    RILLE_OWNED rille_array *paint = NULL;
    RILLE_TRY(rille_canvas_fetch(x, x->size, &across, err));
    RILLE_TRY(rille_canvas_fetch(y, x->size, &up, err));
    RILLE_TRY(rille_array_fetch(colours, RILLE_INT64, &paint, err));
    const points all = {x->size,
                        paint->size > 1,
                        (const double *)across->data,
                        (const double *)up->data,
                        (const int64_t *)paint->data,
                        marker,
                        size};
    const bool as_pixels = all.count > MOST_SHAPES || canvas->format == RILLE_CANVAS_PIXELS;
    return (as_pixels ? stamp : draw_shapes)(canvas, &all, err);
}
