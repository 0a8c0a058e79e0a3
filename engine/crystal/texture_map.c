/* Orientation maps from EBSD: EDAX's .ang, in radians, and Oxford's .ctf, in degrees. */
#include "crystal/texture_file.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PHASES = 256 };

typedef struct {
    rille_texture_file *file;
    bool is_ang;
    int described;              /* the phase that the header is at */
    int listed;                 /* how many phases a .ctf header has still to list */
    bool is_other[MOST_PHASES]; /* than cubic, by the header */
    int64_t columns, rows;      /* of a .ctf file's grid */
    int phase;                  /* that is being read, or -1 */
} map;

/* The number after a keyword that starts the line, or -1. */
static long value_after(const char *line, const char *keyword) {
    line += strspn(line, "# \t\"");
    if (strncasecmp(line, keyword, strlen(keyword)) != 0) return -1;
    line += strlen(keyword);
    line += strspn(line, " \t:,;\"");
    return *line >= '0' && *line <= '9' ? strtol(line, NULL, 10) : -1;
}

/* TSL's cubic symmetries are 23 and 43. */
static void note_ang_header(map *state, const char *line) {
    const long phase = value_after(line, "Phase"), symmetry = value_after(line, "Symmetry");
    if (phase >= 0 && phase < MOST_PHASES) state->described = (int)phase;
    if (symmetry >= 0) state->is_other[state->described] = symmetry != 23 && symmetry != 43;
}

/* A phase's line has its Laue group in the fourth field; 10 and 11 are cubic. */
static void note_ctf_header(map *state, const char *line) {
    const long phases = value_after(line, "Phases");
    char group[8];
    state->columns =
        rille_larger(state->columns, rille_smaller(value_after(line, "XCells"), INT_MAX));
    state->rows = rille_larger(state->rows, rille_smaller(value_after(line, "YCells"), INT_MAX));
    if (phases >= 0) {
        state->listed = (int)rille_smaller(phases, MOST_PHASES - 1);
        state->described = 0;
    } else if (state->described < state->listed &&
               sscanf(line, "%*[^\t]\t%*[^\t]\t%*[^\t]\t%7[0-9]", group) == 1) {
        state->is_other[++state->described] = strcmp(group, "10") != 0 && strcmp(group, "11") != 0;
    }
}

static rille_status accept_phase(map *state, int phase, rille_error *err) {
    const long long line = state->file->text->line;
    if (state->phase >= 0 && phase != state->phase)
        return RILLE_INVALID(err, "it has phases %d and %d (line %lld); choose one with 'phase'",
                             state->phase, phase, line);
    /* An .ang file of one phase may describe it as 1 and number its points 0. */
    if (state->is_other[phase] || (phase == 0 && state->is_other[1]))
        return RILLE_INVALID(err, "phase %d (line %lld) is not cubic; choose another with 'phase'",
                             phase, line);
    state->phase = phase;
    return RILLE_OK;
}

static rille_status add_point(map *state, const rille_text_row *row, rille_error *err) {
    rille_texture_file *file = state->file;
    const double *given = row->numbers, phase = given[state->is_ang ? 7 : 3],
                 unit = state->is_ang ? 1 : RILLE_DEGREE,
                 angles[3] = {given[0] * unit, given[1] * unit, given[2] * unit},
                 largest = fmax(fabs(angles[0]), fmax(fabs(angles[1]), fabs(angles[2])));
    if (!(phase >= -1 && phase < MOST_PHASES && phase == floor(phase)))
        return RILLE_INVALID(err, "line %lld: %g is not a phase's number", (long long)row->line,
                             phase);
    const bool is_unindexed =
        state->is_ang ? phase < 0 || given[6] < 0 || fabs(angles[1] - 4 * RILLE_PI) < 0.01
                      : phase < 1;
    if (is_unindexed || (state->is_ang && given[6] < file->opts->min_confidence) ||
        (file->opts->phase >= 0 && phase != file->opts->phase)) {
        file->facts.dropped++;
        return RILLE_OK;
    }
    if (largest > 2 * RILLE_PI + 0.01)
        return RILLE_INVALID(
            err, "line %lld: an angle of %g is more than a turn; this format has %s",
            (long long)row->line, largest / unit, state->is_ang ? "radians" : "degrees");
    RILLE_TRY(accept_phase(state, (int)phase, err));
    return rille_texture_add(file, angles, 1, err);
}

/* Passes over the header, and has the table take the line that names the columns. */
static rille_status read_ctf_header(map *state, rille_text_table *table, rille_error *err) {
    while (!table->headed) {
        char *line;
        RILLE_TRY(rille_text_next_line(table->text, &line, err));
        if (!line)
            return RILLE_INVALID(err, "no line names the columns Phase, Euler1, Euler2 and Euler3");
        note_ctf_header(state, line);
        if (strcasestr(line, "Euler1") && strcasestr(line, "Phase"))
            RILLE_TRY(rille_text_take_row(table, line, &(rille_text_row){0}, err));
    }
    return RILLE_OK;
}

rille_status rille_texture_read_map(rille_texture_file *file, rille_error *err) {
    static const rille_text_form ang = {{"phi1", "Phi", "phi2", "x", "y", "image quality",
                                         "confidence", "phase"},
                                        8,
                                        .open_ended = true},
                                 ctf = {{"Euler1", "Euler2", "Euler3", "Phase"},
                                        4,
                                        .open_ended = true};
    map state = {file, file->opts->format == RILLE_TEXTURE_ANG, .described = 1, .phase = -1};
    rille_text_table table = {file->text, state.is_ang ? &ang : &ctf};
    if (!state.is_ang) RILLE_TRY(read_ctf_header(&state, &table, err));
    for (char *line;;) {
        rille_text_row row;
        RILLE_TRY(rille_text_next_line(file->text, &line, err));
        if (!line) break;
        if (state.is_ang && !table.has_begun) note_ang_header(&state, line);
        RILLE_TRY(rille_text_take_row(&table, line, &row, err));
        if (row.count > 0) RILLE_TRY(add_point(&state, &row, err));
    }
    file->facts.missing =
        rille_larger(0, state.columns * state.rows - file->count - file->facts.dropped);
    return RILLE_OK;
}
