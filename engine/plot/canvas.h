/* The inside of a canvas. */
#ifndef RILLE_PLOT_CANVAS_H
#define RILLE_PLOT_CANVAS_H

#include "core/array.h"
#include "rille/plot.h"
#include <cairo.h>
#include <math.h>

struct rille_canvas {
    rille_canvas_format format;
    double width, height, scale;
    rille_view view;
    cairo_surface_t *surface;
    cairo_t *cairo; /* NULL once finished */
    char *bytes;
    int64_t size, capacity;
    bool overflowed;
};

typedef struct {
    double x, y;
} rille_point;

static inline bool rille_point_is_finite(rille_point p) { return isfinite(p.x) && isfinite(p.y); }

/* Where coordinates fall on the page. */
static inline rille_point rille_view_place(const rille_view *view, double x, double y) {
    return (rille_point){
        view->left + (x - view->x_left) / (view->x_right - view->x_left) * view->width,
        view->top + (y - view->y_top) / (view->y_bottom - view->y_top) * view->height};
}

/* Fails if the canvas is finished, or if cairo has met an error. */
rille_status rille_canvas_check(const rille_canvas *canvas, rille_error *err);
void rille_canvas_set_colour(rille_canvas *canvas, uint32_t colour);
/* A vector of `count` doubles on the CPU. */
rille_status rille_canvas_fetch(const rille_array *array, int64_t count, rille_array **out,
                                rille_error *err);

static inline void rille_surface_drop(cairo_surface_t **surface) {
    cairo_surface_destroy(*surface);
}
#define RILLE_SURFACE __attribute__((cleanup(rille_surface_drop)))

#endif
