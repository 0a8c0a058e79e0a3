/* What a terminal is like: its size, and its answers to questions. */
#include "bindings.h"
#include "colour.h"
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { PATIENCE = 1000 /* milliseconds, for a slow link */, LONGEST_REPLY = 4096 };

/* Columns, rows, and the width and height in pixels, which may be 0. Nothing for a file or pipe. */
UNGUARDED_BINDING(terminal_size) {
    struct winsize size;
    if (ioctl((int)luaL_checkinteger(L, 1), TIOCGWINSZ, &size) != 0) return 0;
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
    lua_pushinteger(L, size.ws_xpixel);
    lua_pushinteger(L, size.ws_ypixel);
    return 4;
}

static bool has_attributes(const char *reply) {
    const char *start = strstr(reply, "\033[?");
    return start && start[3 + strspn(start + 3, "0123456789;")] == 'c';
}

/* Sends a question and then the one for the device's attributes, which every terminal answers.
 * Gives all that arrives until it does, keys typed meanwhile included. */
UNGUARDED_BINDING(ask_terminal) {
    const char *question = luaL_checkstring(L, 1);
    char reply[LONGEST_REPLY] = "";
    struct termios usual, raw;
    if (!isatty(STDOUT_FILENO) || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
        tcgetattr(STDIN_FILENO, &usual) != 0)
        return 0;
    raw = usual;
    raw.c_lflag &= ~(ICANON | ECHO | ISIG); /* a signal would leave the terminal so */
    raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    printf("%s\033[c", question);
    fflush(stdout);
    size_t length = 0;
    while (!has_attributes(reply) &&
           poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, PATIENCE) > 0) {
        const ssize_t count = read(STDIN_FILENO, reply + length, sizeof reply - 1 - length);
        if (count <= 0) break;
        length += count;
    }
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    lua_pushlstring(L, reply, length);
    return 1;
}

UNGUARDED_BINDING(has_colour) {
    lua_pushboolean(L, has_colour((int)luaL_checkinteger(L, 1)));
    return 1;
}
