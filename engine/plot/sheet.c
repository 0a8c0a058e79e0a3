/* Drawing as pixels: images, and sheets of stamps. */
#include "plot/sheet.h"
#include "expr/copy.h"

static rille_status create_pixels(cairo_format_t format, int columns, int rows,
                                  cairo_surface_t **out, rille_error *err) {
    *out = cairo_image_surface_create(format, columns, rows);
    if (cairo_surface_status(*out) == CAIRO_STATUS_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, RILLE_ENOMEM, "no memory for %d by %d pixels", columns, rows);
}

rille_status rille_sheet_open(rille_sheet *sheet, const rille_canvas *canvas, rille_marker marker,
                              double size, rille_error *err) {
    sheet->view = canvas->view;
    sheet->columns = (int)fmax(1, round(canvas->view.width * canvas->scale));
    sheet->rows = (int)fmax(1, round(canvas->view.height * canvas->scale));
    sheet->reach = (int)(0.7 * size * canvas->scale + 0.5);
    const int side = 2 * sheet->reach + 1;
    RILLE_TRY(create_pixels(CAIRO_FORMAT_ARGB32, sheet->columns, sheet->rows, &sheet->pixels, err));
    RILLE_TRY(create_pixels(CAIRO_FORMAT_A8, side, side, &sheet->stamp, err));
    cairo_t *cairo = cairo_create(sheet->stamp);
    cairo_set_antialias(cairo, cairo_get_antialias(canvas->cairo));
    rille_marker_draw(cairo, marker, (rille_point){side / 2.0, side / 2.0}, size * canvas->scale);
    cairo_destroy(cairo);
    cairo_surface_flush(sheet->stamp);
    return RILLE_OK;
}

void rille_sheet_close(rille_sheet *sheet) {
    cairo_surface_destroy(sheet->pixels);
    cairo_surface_destroy(sheet->stamp);
}

/* Cairo's pixels are multiplied by their opacity. Two channels are mixed in each product. */
static uint32_t blend(uint32_t under, uint32_t colour, uint32_t opacity) {
    const uint32_t weight = opacity + (opacity >> 7), lanes = 0x00ff00ff, half = 0x00800080;
    colour |= 0xff000000;
    const uint32_t low = (colour & lanes) * weight + (under & lanes) * (256 - weight) + half,
                   high = (colour >> 8 & lanes) * weight + (under >> 8 & lanes) * (256 - weight) +
                          half;
    return (low >> 8 & lanes) | (high & ~lanes);
}

void rille_sheet_stamp(rille_sheet *sheet, int64_t pixel, uint32_t colour, double times) {
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(sheet->pixels);
    const unsigned char *stamp = cairo_image_surface_get_data(sheet->stamp);
    const int stride = cairo_image_surface_get_stride(sheet->stamp), side = 2 * sheet->reach + 1;
    const int left = (int)(pixel % sheet->columns) - sheet->reach,
              top = (int)(pixel / sheet->columns) - sheet->reach;
    const uint32_t opacity = (uint32_t)lround(255 * (1 - pow(1 - (colour >> 24) / 255.0, times)));
    for (int j = top < 0 ? -top : 0; j < side && top + j < sheet->rows; j++) {
        uint32_t *row = pixels + (int64_t)(top + j) * sheet->columns;
        for (int i = left < 0 ? -left : 0; i < side && left + i < sheet->columns; i++)
            row[left + i] = blend(row[left + i], colour, stamp[j * stride + i] * opacity / 255);
    }
}

/* A group painted with an opacity would do the same, but Cairo 1.16 leaks each group in an SVG. */
void rille_sheet_fade(rille_sheet *sheet, uint32_t opacity) {
    unsigned char *channels = cairo_image_surface_get_data(sheet->pixels);
    const int64_t count = (int64_t)cairo_image_surface_get_stride(sheet->pixels) * sheet->rows;
    for (int64_t k = 0; opacity < 255 && k < count; k++)
        channels[k] = (unsigned char)((channels[k] * opacity + 127) / 255);
}

rille_status rille_canvas_cover(rille_canvas *canvas, cairo_surface_t *pixels, rille_error *err) {
    const rille_view *view = &canvas->view;
    const int columns = cairo_image_surface_get_width(pixels),
              rows = cairo_image_surface_get_height(pixels);
    cairo_surface_mark_dirty(pixels);
    cairo_save(canvas->cairo);
    cairo_translate(canvas->cairo, view->left, view->top);
    cairo_scale(canvas->cairo, view->width / columns, view->height / rows);
    cairo_set_source_surface(canvas->cairo, pixels, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(canvas->cairo), CAIRO_FILTER_NEAREST);
    cairo_paint(canvas->cairo);
    cairo_restore(canvas->cairo);
    return rille_canvas_check(canvas, err);
}

rille_status rille_canvas_image(rille_canvas *canvas, const rille_array *colours,
                                rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    const int64_t *length = colours->shape.length;
    if (colours->shape.rank != 2 || colours->size == 0 || length[0] > RILLE_CANVAS_MAX_PIXELS ||
        length[1] > RILLE_CANVAS_MAX_PIXELS)
        return RILLE_INVALID(err, "an image has two axes of 1 to %d", RILLE_CANVAS_MAX_PIXELS);
    RILLE_OWNED rille_array *host = NULL;
    RILLE_SURFACE cairo_surface_t *surface = NULL;
    RILLE_TRY(rille_array_fetch(colours, RILLE_INT64, &host, err));
    RILLE_TRY(create_pixels(CAIRO_FORMAT_ARGB32, (int)length[1], (int)length[0], &surface, err));
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(surface);
    for (int64_t k = 0; k < host->size; k++) {
        const uint32_t colour = (uint32_t)((const int64_t *)host->data)[k];
        pixels[k] = blend(0, colour, colour >> 24);
    }
    return rille_canvas_cover(canvas, surface, err);
}
