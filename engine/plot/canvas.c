/* A canvas's life: its surface, its view, and its bytes. */
#include "plot/canvas.h"
#include "expr/copy.h"
#include "io/file.h"
#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <endian.h>
#include <sixel.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static cairo_status_t append(void *closure, const unsigned char *bytes, unsigned int size) {
    rille_canvas *canvas = closure;
    rille_error err;
    canvas->overflowed |= rille_host_reserve(canvas->size + size, 1, &canvas->bytes,
                                             &canvas->capacity, &err) != RILLE_OK;
    if (canvas->overflowed) return CAIRO_STATUS_NO_MEMORY;
    if (size > 0) memcpy(canvas->bytes + canvas->size, bytes, size);
    canvas->size += size;
    return CAIRO_STATUS_SUCCESS;
}

static bool is_vector(const rille_canvas *canvas) {
    return canvas->format == RILLE_CANVAS_SVG || canvas->format == RILLE_CANVAS_PDF;
}

static cairo_surface_t *create_surface(rille_canvas *canvas) {
    if (canvas->format == RILLE_CANVAS_SVG) {
        cairo_surface_t *surface =
            cairo_svg_surface_create_for_stream(append, canvas, canvas->width, canvas->height);
        cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PT);
        return surface;
    }
    if (canvas->format == RILLE_CANVAS_PDF)
        return cairo_pdf_surface_create_for_stream(append, canvas, canvas->width, canvas->height);
    return cairo_image_surface_create(
        canvas->format == RILLE_CANVAS_PIXELS ? CAIRO_FORMAT_ARGB32 : CAIRO_FORMAT_RGB24,
        (int)lround(canvas->width * canvas->scale), (int)lround(canvas->height * canvas->scale));
}

static void prepare(rille_canvas *canvas) {
    cairo_t *cairo = canvas->cairo;
    if (!is_vector(canvas)) cairo_scale(cairo, canvas->scale, canvas->scale);
    if (canvas->format == RILLE_CANVAS_PIXELS) {
        cairo_set_antialias(cairo, CAIRO_ANTIALIAS_NONE);
    } else {
        cairo_set_source_rgb(cairo, 1, 1, 1);
        cairo_paint(cairo);
    }
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    cairo_select_font_face(cairo, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    /* Unhinted text has the same width in every format. */
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
}

rille_status rille_canvas_create(rille_canvas_format format, double width, double height,
                                 double scale, rille_canvas **out, rille_error *err) {
    *out = NULL;
    const double columns = width * scale, rows = height * scale, most = RILLE_CANVAS_MAX_PIXELS;
    if (!(scale > 0 && columns >= 1 && rows >= 1 && columns <= most && rows <= most))
        return RILLE_INVALID(err,
                             "a picture has 1 to %.0f pixels along each side, not %.0f by %.0f",
                             most, columns, rows);
    rille_canvas *canvas;
    RILLE_TRY(RILLE_ALLOCATE(1, &canvas, err));
    *canvas = (rille_canvas){.format = format, .width = width, .height = height, .scale = scale};
    canvas->surface = create_surface(canvas);
    canvas->cairo = cairo_create(canvas->surface);
    prepare(canvas);
    const rille_status status = rille_canvas_view(canvas, NULL, err);
    if (status == RILLE_OK)
        *out = canvas;
    else
        rille_canvas_destroy(canvas);
    return status;
}

void rille_canvas_destroy(rille_canvas *canvas) {
    if (!canvas) return;
    if (canvas->cairo) cairo_destroy(canvas->cairo);
    cairo_surface_destroy(canvas->surface);
    free(canvas->bytes);
    free(canvas);
}

static rille_status check_cairo(cairo_status_t status, rille_error *err) {
    if (status == CAIRO_STATUS_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, status == CAIRO_STATUS_NO_MEMORY ? RILLE_ENOMEM : RILLE_EINVAL,
                      "drawing failed: %s", cairo_status_to_string(status));
}

rille_status rille_canvas_check(const rille_canvas *canvas, rille_error *err) {
    if (!canvas->cairo) return RILLE_INVALID(err, "the canvas is finished");
    RILLE_TRY(check_cairo(cairo_status(canvas->cairo), err));
    return rille_interrupt_check(NULL, err);
}

static bool spans(double from, double to) { return isfinite(to - from) && from != to; }

rille_status rille_canvas_view(rille_canvas *canvas, const rille_view *view, rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    const rille_view page = {0, 0, canvas->width, canvas->height, 0, canvas->width, canvas->height};
    if (!view) view = &page;
    if (!(view->width > 0 && view->width <= page.width && fabs(view->left) <= page.width &&
          view->height > 0 && view->height <= page.height && fabs(view->top) <= page.height))
        return RILLE_INVALID(err, "a view must fit on the page");
    if (!spans(view->x_left, view->x_right) || !spans(view->y_bottom, view->y_top))
        return RILLE_INVALID(err, "a view's edges need finite coordinates that differ");
    canvas->view = *view;
    cairo_reset_clip(canvas->cairo);
    cairo_rectangle(canvas->cairo, view->left, view->top, view->width, view->height);
    cairo_clip(canvas->cairo);
    return RILLE_OK;
}

void rille_canvas_set_colour(rille_canvas *canvas, uint32_t colour) {
    cairo_set_source_rgba(canvas->cairo, (colour >> 16 & 255) / 255.0, (colour >> 8 & 255) / 255.0,
                          (colour & 255) / 255.0, (colour >> 24) / 255.0);
}

rille_status rille_canvas_fetch(const rille_array *array, int64_t count, rille_array **out,
                                rille_error *err) {
    if (array->shape.rank != 1 || array->size != count)
        return RILLE_INVALID(err, "coordinates must be vectors of one length");
    return rille_array_fetch(array, RILLE_FLOAT64, out, err);
}

static int append_sixels(char *bytes, int size, void *canvas) {
    return append(canvas, (unsigned char *)bytes, (unsigned)size) ? -1 : size;
}

static rille_status encode_sixels(rille_canvas *canvas, rille_error *err) {
    const int width = cairo_image_surface_get_width(canvas->surface),
              height = cairo_image_surface_get_height(canvas->surface);
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(canvas->surface);
    RILLE_SCRATCH unsigned char *rgb = NULL;
    RILLE_TRY(rille_host_allocate((int64_t)width * height, 3, &rgb, err));
    for (int64_t k = 0; k < (int64_t)width * height * 3; k++)
        rgb[k] = pixels[k / 3] >> (16 - 8 * (k % 3)) & 255;
    sixel_output_t *output = NULL;
    sixel_dither_t *palette = NULL;
    bool failed = SIXEL_FAILED(sixel_output_new(&output, append_sixels, canvas, NULL)) ||
                  SIXEL_FAILED(sixel_dither_new(&palette, SIXEL_PALETTE_MAX, NULL)) ||
                  SIXEL_FAILED(sixel_dither_initialize(
                      palette, rgb, width, height, SIXEL_PIXELFORMAT_RGB888, SIXEL_LARGE_AUTO,
                      SIXEL_REP_AVERAGE_PIXELS, SIXEL_QUALITY_FULL));
    if (!failed) {
        sixel_dither_set_diffusion_type(palette, SIXEL_DIFFUSE_NONE); /* it would look like noise */
        failed = SIXEL_FAILED(sixel_encode(rgb, width, height, 3, palette, output));
    }
    sixel_dither_unref(palette);
    sixel_output_unref(output);
    return failed ? RILLE_FAIL(err, RILLE_ENOMEM, "the sixels could not be encoded") : RILLE_OK;
}

/* Cairo does not record the resolution, so a pHYs chunk is put in after the header's. */
static rille_status encode_png(rille_canvas *canvas, rille_error *err) {
    enum { HEADER_END = 33, CHUNK = 21 };
    unsigned char chunk[CHUNK] = {0, 0, 0, 9, 'p', 'H', 'Y', 's', [16] = 1};
    const uint32_t per_metre = htobe32((uint32_t)lround(canvas->scale * 72 / 0.0254));
    memcpy(chunk + 8, &per_metre, 4);
    memcpy(chunk + 12, &per_metre, 4);
    memcpy(chunk + 17, &(uint32_t){htobe32(crc32(0, chunk + 4, 13))}, 4);
    RILLE_TRY(check_cairo(cairo_surface_write_to_png_stream(canvas->surface, append, canvas), err));
    RILLE_TRY(check_cairo(append(canvas, chunk, CHUNK), err));
    memmove(canvas->bytes + HEADER_END + CHUNK, canvas->bytes + HEADER_END,
            canvas->size - HEADER_END - CHUNK);
    memcpy(canvas->bytes + HEADER_END, chunk, CHUNK);
    return RILLE_OK;
}

static rille_status encode(rille_canvas *canvas, rille_error *err) {
    cairo_surface_t *surface = canvas->surface;
    cairo_surface_flush(surface);
    if (canvas->format == RILLE_CANVAS_SIXEL) return encode_sixels(canvas, err);
    if (canvas->format == RILLE_CANVAS_PNG) return encode_png(canvas, err);
    if (is_vector(canvas))
        cairo_surface_finish(surface);
    else
        append(canvas, cairo_image_surface_get_data(surface),
               cairo_image_surface_get_stride(surface) * cairo_image_surface_get_height(surface));
    return check_cairo(cairo_surface_status(surface), err);
}

rille_status rille_canvas_finish(rille_canvas *canvas, const char **bytes, int64_t *size,
                                 rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    cairo_destroy(canvas->cairo);
    canvas->cairo = NULL;
    RILLE_TRY(encode(canvas, err));
    if (canvas->overflowed) return check_cairo(CAIRO_STATUS_NO_MEMORY, err);
    *bytes = canvas->bytes;
    *size = canvas->size;
    return RILLE_OK;
}

static rille_status write_bytes(const char *path, const void *content, rille_error *err) {
    const rille_canvas *canvas = content;
    RILLE_CLOSED FILE *file = fopen(path, "wb");
    if (!file || fwrite(canvas->bytes, 1, canvas->size, file) != (size_t)canvas->size)
        return rille_file_failure(err);
    return rille_file_flush(file, err);
}

rille_status rille_canvas_save(rille_canvas *canvas, const char *path, rille_error *err) {
    const char *bytes;
    int64_t size;
    RILLE_TRY(rille_canvas_finish(canvas, &bytes, &size, err));
    return rille_error_about(path, rille_file_replace(path, write_bytes, canvas, err), err);
}
