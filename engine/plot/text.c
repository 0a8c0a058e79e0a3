/* Text with superscripts and subscripts. */
#include "plot/canvas.h"
#include <string.h>

#define SCRIPT_SIZE 0.72
#define DIGIT_HEIGHT 0.73

/* Takes the next run off the text, which it cuts there. *rise is in units of the font's size. */
static const char *next_run(char **text, double *rise) {
    char *run = *text;
    const bool is_script = (run[0] == '^' || run[0] == '_') && run[1] == '{' && strchr(run, '}');
    *rise = !is_script ? 0 : run[0] == '^' ? 0.38 : -0.18;
    if (is_script) {
        *text = strchr(run, '}');
        *(*text)++ = '\0';
        return run + 2;
    }
    *text = run + 1 + strcspn(run + 1, "^_");
    return run;
}

/* Goes through the text from the origin, drawing it or not, and gives its width. */
static rille_status set_text(rille_canvas *canvas, const char *text, double size, bool draw,
                             double *width, rille_error *err) {
    RILLE_SCRATCH char *copy = NULL;
    const size_t length = strlen(text) + 1;
    RILLE_TRY(rille_host_allocate((int64_t)length, 1, &copy, err));
    *width = 0;
    for (char *rest = memcpy(copy, text, length); *rest;) {
        double rise;
        const char *run = next_run(&rest, &rise);
        const char next = *rest;
        *rest = '\0';
        cairo_text_extents_t extents;
        cairo_set_font_size(canvas->cairo, rise != 0 ? SCRIPT_SIZE * size : size);
        cairo_text_extents(canvas->cairo, run, &extents);
        if (draw) {
            cairo_move_to(canvas->cairo, *width, -rise * size);
            cairo_show_text(canvas->cairo, run);
            cairo_new_path(canvas->cairo);
        }
        *width += extents.x_advance;
        *rest = next;
    }
    return rille_canvas_check(canvas, err);
}

rille_status rille_canvas_measure(rille_canvas *canvas, const char *text, double size,
                                  double *width, rille_error *err) {
    RILLE_TRY(rille_canvas_check(canvas, err));
    if (!(size > 0 && size <= 1000))
        return RILLE_INVALID(err, "text has a size of up to 1000 points");
    return set_text(canvas, text, size, false, width, err);
}

rille_status rille_canvas_text(rille_canvas *canvas, const char *text, double x, double y,
                               rille_font font, rille_error *err) {
    double width;
    RILLE_TRY(rille_canvas_measure(canvas, text, font.size, &width, err));
    if (!(fabs(x) <= 2 * canvas->width && fabs(y) <= 2 * canvas->height)) return RILLE_OK;
    rille_canvas_set_colour(canvas, font.colour);
    cairo_save(canvas->cairo);
    cairo_translate(canvas->cairo, x, y);
    if (font.upright) cairo_rotate(canvas->cairo, -M_PI / 2);
    cairo_translate(canvas->cairo, -font.along * width, DIGIT_HEIGHT / 2 * font.size);
    const rille_status status = set_text(canvas, text, font.size, true, &width, err);
    cairo_restore(canvas->cairo);
    return status;
}
