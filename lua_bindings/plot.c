/* Canvases and contours. */
#include "bindings.h"

#define CANVAS "rille.canvas"

static int release_canvas(lua_State *L) {
    rille_canvas **box = luaL_checkudata(L, 1, CANVAS);
    rille_canvas_destroy(*box);
    *box = NULL;
    return 0;
}

/* Every drawing function takes it first. */
static rille_canvas *check_canvas(lua_State *L) { return check_handle(L, 1, CANVAS); }

static uint32_t check_colour(lua_State *L, int index) {
    return (uint32_t)check_integer(L, index, "a colour");
}

static double check_length(lua_State *L, int index) { return check_number(L, index, "a length"); }

/* (format, width, height, scale) */
static int core_canvas(lua_State *L) {
    static const char *const formats[] = {"png", "svg", "pdf", "sixel", "pixels", NULL};
    lua_settop(L, 4);
    rille_canvas **box = push_object(L, CANVAS, sizeof *box);
    rille_error err;
    check(L,
          rille_canvas_create(check_choice(L, 1, "format", formats), check_length(L, 2),
                              check_length(L, 3), check_length(L, 4), box, &err),
          &err);
    return 1;
}

/* Saves to a path, or without one gives the bytes. */
static int core_finish_canvas(lua_State *L) {
    rille_error err;
    if (!lua_isnoneornil(L, 2)) {
        check(L, rille_canvas_save(check_canvas(L), check_path(L, 2), &err), &err);
        return 0;
    }
    const char *bytes;
    int64_t size;
    check(L, rille_canvas_finish(check_canvas(L), &bytes, &size, &err), &err);
    lua_pushlstring(L, bytes, size);
    return 1;
}

/* The fields of a view in order, or none. */
static int core_set_view(lua_State *L) {
    const bool is_given = lua_gettop(L) > 1;
    double v[8];
    for (int k = 0; k < 8; k++) v[k] = is_given ? check_length(L, k + 2) : 0;
    const rille_view view = {v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]};
    rille_error err;
    check(L, rille_canvas_view(check_canvas(L), is_given ? &view : NULL, &err), &err);
    return 0;
}

/* (canvas, x, y, colour, width, dash, gap) */
static int core_draw_line(lua_State *L) {
    const rille_pen pen = {check_colour(L, 4), check_length(L, 5), check_length(L, 6),
                           check_length(L, 7)};
    rille_error err;
    check(L, rille_canvas_line(check_canvas(L), check_array(L, 2), check_array(L, 3), pen, &err),
          &err);
    return 0;
}

/* (canvas, x, low, high, colour) */
static int core_draw_band(lua_State *L) {
    rille_error err;
    check(L,
          rille_canvas_band(check_canvas(L), check_array(L, 2), check_array(L, 3),
                            check_array(L, 4), check_colour(L, 5), &err),
          &err);
    return 0;
}

/* (canvas, x, y, colours, marker, size) */
static int core_draw_markers(lua_State *L) {
    static const char *const markers[] = {"circle", "square", "diamond", "triangle",
                                          "plus",   "cross",  "ring",    NULL};
    const rille_marker marker = check_choice(L, 5, "marker", markers);
    rille_error err;
    check(L,
          rille_canvas_markers(check_canvas(L), check_array(L, 2), check_array(L, 3),
                               check_array(L, 4), marker, check_length(L, 6), &err),
          &err);
    return 0;
}

static int core_draw_image(lua_State *L) {
    rille_error err;
    check(L, rille_canvas_image(check_canvas(L), check_array(L, 2), &err), &err);
    return 0;
}

/* (canvas, text, x, y, colour, size, along, upright) */
static int core_draw_text(lua_State *L) {
    const rille_font font = {check_colour(L, 5), check_length(L, 6), check_length(L, 7),
                             lua_toboolean(L, 8)};
    rille_error err;
    check(L,
          rille_canvas_text(check_canvas(L), check_string(L, 2, "the text"), check_length(L, 3),
                            check_length(L, 4), font, &err),
          &err);
    return 0;
}

/* (canvas, text, size) */
static int core_measure_text(lua_State *L) {
    double width;
    rille_error err;
    check(L,
          rille_canvas_measure(check_canvas(L), check_string(L, 2, "the text"), check_length(L, 3),
                               &width, &err),
          &err);
    lua_pushnumber(L, width);
    return 1;
}

/* (z, level) */
static int core_contour(lua_State *L) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, rille_contour_trace(check_array(L, 1), check_number(L, 2, "a level"), box, &err),
          &err);
    return 1;
}

void open_plot(lua_State *L) {
    define_type(L, CANVAS, release_canvas);
    luaL_setfuncs(L,
                  (luaL_Reg[]){{"canvas", core_canvas},
                               {"finish_canvas", core_finish_canvas},
                               {"set_view", core_set_view},
                               {"draw_line", core_draw_line},
                               {"draw_band", core_draw_band},
                               {"draw_markers", core_draw_markers},
                               {"draw_image", core_draw_image},
                               {"draw_text", core_draw_text},
                               {"measure_text", core_measure_text},
                               {"contour", core_contour},
                               {NULL}},
                  0);
}
