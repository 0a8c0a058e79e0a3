/* Drawing arrays on a page. Lengths are in points from the top left corner, and colours are
 * 0xAARRGGBB. Arrays may be on any device; a point that is not finite is a gap. */
#ifndef RILLE_PLOT_H
#define RILLE_PLOT_H

#include "rille/array.h"

#define RILLE_CANVAS_MAX_PIXELS 16384 /* along each side */

typedef struct rille_canvas rille_canvas;

typedef enum {
    RILLE_CANVAS_PNG,
    RILLE_CANVAS_SVG,
    RILLE_CANVAS_PDF,
    RILLE_CANVAS_SIXEL,
    RILLE_CANVAS_PIXELS /* rows of native 32-bit colours, on no background and with hard edges */
} rille_canvas_format;

/* `scale` is in pixels per point. In SVG and PDF it holds for images and for dense data, which are
 * drawn as pixels. Drop the canvas with rille_canvas_destroy, which accepts NULL. */
RILLE_API rille_status rille_canvas_create(rille_canvas_format format, double width, double height,
                                           double scale, rille_canvas **out, rille_error *err);
RILLE_API void rille_canvas_destroy(rille_canvas *canvas);

/* Each ends the drawing. The bytes belong to the canvas. */
RILLE_API rille_status rille_canvas_finish(rille_canvas *canvas, const char **bytes, int64_t *size,
                                           rille_error *err);
RILLE_API rille_status rille_canvas_save(rille_canvas *canvas, const char *path, rille_error *err);

/* A box on the page, and the coordinates of its edges. Nothing is drawn outside it. */
typedef struct {
    double left, top, width, height;
    double x_left, x_right, y_bottom, y_top;
} rille_view;

/* NULL goes back to the whole page, in points. */
RILLE_API rille_status rille_canvas_view(rille_canvas *canvas, const rille_view *view,
                                         rille_error *err);

typedef struct {
    uint32_t colour;
    double width;
    double dash, gap; /* both 0 for a solid line */
} rille_pen;

RILLE_API rille_status rille_canvas_line(rille_canvas *canvas, const rille_array *x,
                                         const rille_array *y, rille_pen pen, rille_error *err);
/* Fills between two lines, which may be infinite. */
RILLE_API rille_status rille_canvas_band(rille_canvas *canvas, const rille_array *x,
                                         const rille_array *low, const rille_array *high,
                                         uint32_t colour, rille_error *err);

typedef enum {
    RILLE_CANVAS_MARKER_CIRCLE,
    RILLE_CANVAS_MARKER_SQUARE,
    RILLE_CANVAS_MARKER_DIAMOND,
    RILLE_CANVAS_MARKER_TRIANGLE,
    RILLE_CANVAS_MARKER_PLUS,
    RILLE_CANVAS_MARKER_CROSS,
    RILLE_CANVAS_MARKER_RING
} rille_marker;

/* `colours` holds one colour, or one for each point. */
RILLE_API rille_status rille_canvas_markers(rille_canvas *canvas, const rille_array *x,
                                            const rille_array *y, const rille_array *colours,
                                            rille_marker marker, double size, rille_error *err);
/* Stretches colours [y, x], top row first, over the view's box. */
RILLE_API rille_status rille_canvas_image(rille_canvas *canvas, const rille_array *colours,
                                          rille_error *err);

typedef struct {
    uint32_t colour;
    double size;
    double along; /* which point of the text is placed: 0 for its start, 1 for its end */
    bool upright; /* whether it reads upwards */
} rille_font;

/* Text is UTF-8, in which ^{...} is raised and _{...} lowered. It is placed in points, whatever
 * the view, with y halfway up its digits. */
RILLE_API rille_status rille_canvas_text(rille_canvas *canvas, const char *text, double x, double y,
                                         rille_font font, rille_error *err);
RILLE_API rille_status rille_canvas_measure(rille_canvas *canvas, const char *text, double size,
                                            double *width, rille_error *err);

/* The lines on which z[y, x] equals `level`, as points [n, 2] of x and y counted from 0, with NaN
 * after each line. Cells with a corner that is not finite are left out. *out is on the CPU. */
RILLE_API rille_status rille_contour_trace(const rille_array *z, double level, rille_array **out,
                                           rille_error *err);

#endif
