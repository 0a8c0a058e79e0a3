/* Pixels over the view's box, on which one marker is stamped many times. Cairo's time grows much
 * faster than the number of shapes that overlap, and so does a viewer's. */
#ifndef RILLE_PLOT_SHEET_H
#define RILLE_PLOT_SHEET_H

#include "plot/canvas.h"

typedef struct {
    rille_view view;
    int columns, rows, reach;
    cairo_surface_t *pixels, *stamp;
} rille_sheet;

/* The sheet starts zeroed. */
rille_status rille_sheet_open(rille_sheet *sheet, const rille_canvas *canvas, rille_marker marker,
                              double size, rille_error *err);
void rille_sheet_close(rille_sheet *sheet);
#define RILLE_SHEET __attribute__((cleanup(rille_sheet_close)))

/* The row-major pixel under a point of the page, or -1. */
static inline int64_t rille_sheet_pixel(const rille_sheet *sheet, rille_point p) {
    const double column = (p.x - sheet->view.left) / sheet->view.width * sheet->columns,
                 row = (p.y - sheet->view.top) / sheet->view.height * sheet->rows;
    if (!(column >= 0 && column < sheet->columns && row >= 0 && row < sheet->rows)) return -1;
    return (int64_t)row * sheet->columns + (int64_t)column;
}

/* Stamps the marker so many times over. */
void rille_sheet_stamp(rille_sheet *sheet, int64_t pixel, uint32_t colour, double times);
/* Scales the opacity of all that was stamped, by 0 to 255. */
void rille_sheet_fade(rille_sheet *sheet, uint32_t opacity);
/* Stretches a surface over the view's box. */
rille_status rille_canvas_cover(rille_canvas *canvas, cairo_surface_t *pixels, rille_error *err);

void rille_marker_draw(cairo_t *cairo, rille_marker marker, rille_point centre, double size);

#endif
