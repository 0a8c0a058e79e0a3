/* Canvases and contours. */
#include "bindings.h"

#define CANVAS "rille.canvas"

HANDLE_TYPE(CANVAS, rille_canvas_destroy)

/* Every drawing function takes it first. */
static rille_canvas *check_canvas(lua_State *L) { return check_handle(L, 1, CANVAS); }

static uint32_t check_colour(lua_State *L, int index) {
    return (uint32_t)check_integer(L, index, "a colour");
}

static double check_length(lua_State *L, int index) { return check_number(L, index, "a length"); }

/* (format, width, height, scale) */
UNGUARDED_BINDING(canvas) {
    static const char *const formats[] = {"png", "svg", "pdf", "sixel", "pixels", NULL};
    lua_settop(L, 4);
    rille_canvas **box = push_object(L, CANVAS, sizeof *box);
    CALL(L, rille_canvas_create, check_choice(L, 1, "format", formats), check_length(L, 2),
         check_length(L, 3), check_length(L, 4), box);
    return 1;
}

/* Saves to a path, or without one gives the bytes. */
UNGUARDED_BINDING(finish_canvas) {
    if (!lua_isnoneornil(L, 2)) {
        CALL(L, rille_canvas_save, check_canvas(L), check_path(L, 2));
        return 0;
    }
    const char *bytes;
    int64_t size;
    CALL(L, rille_canvas_finish, check_canvas(L), &bytes, &size);
    lua_pushlstring(L, bytes, size);
    return 1;
}

/* The fields of a view in order, or none. */
UNGUARDED_BINDING(set_view) {
    const bool is_given = lua_gettop(L) > 1;
    double v[8];
    for (int k = 0; k < 8; k++) v[k] = is_given ? check_length(L, k + 2) : 0;
    const rille_view view = {v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]};
    CALL(L, rille_canvas_view, check_canvas(L), is_given ? &view : NULL);
    return 0;
}

/* (canvas, x, y, colour, width, dash, gap) */
UNGUARDED_BINDING(draw_line) {
    const rille_pen pen = {check_colour(L, 4), check_length(L, 5), check_length(L, 6),
                           check_length(L, 7)};
    CALL(L, rille_canvas_line, check_canvas(L), check_array(L, 2), check_array(L, 3), pen);
    return 0;
}

/* (canvas, x, low, high, colour) */
UNGUARDED_BINDING(draw_band) {
    CALL(L, rille_canvas_band, check_canvas(L), check_array(L, 2), check_array(L, 3),
         check_array(L, 4), check_colour(L, 5));
    return 0;
}

/* (canvas, x, y, colours, marker, size) */
UNGUARDED_BINDING(draw_markers) {
    static const char *const markers[] = {"circle", "square", "diamond", "triangle",
                                          "plus",   "cross",  "ring",    NULL};
    const rille_marker marker = check_choice(L, 5, "marker", markers);
    CALL(L, rille_canvas_markers, check_canvas(L), check_array(L, 2), check_array(L, 3),
         check_array(L, 4), marker, check_length(L, 6));
    return 0;
}

UNGUARDED_BINDING(draw_image) {
    CALL(L, rille_canvas_image, check_canvas(L), check_array(L, 2));
    return 0;
}

/* (canvas, text, x, y, colour, size, along, upright) */
UNGUARDED_BINDING(draw_text) {
    const rille_font font = {check_colour(L, 5), check_length(L, 6), check_length(L, 7),
                             lua_toboolean(L, 8)};
    CALL(L, rille_canvas_text, check_canvas(L), check_string(L, 2, "the text"), check_length(L, 3),
         check_length(L, 4), font);
    return 0;
}

/* (canvas, text, size) */
UNGUARDED_BINDING(measure_text) {
    double width;
    CALL(L, rille_canvas_measure, check_canvas(L), check_string(L, 2, "the text"),
         check_length(L, 3), &width);
    lua_pushnumber(L, width);
    return 1;
}

/* (z, level) */
UNGUARDED_BINDING(contour) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    CALL(L, rille_contour_trace, check_array(L, 1), check_number(L, 2, "a level"), box);
    return 1;
}
