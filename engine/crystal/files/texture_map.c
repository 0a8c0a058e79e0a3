/* Orientation maps from EBSD: EDAX's .ang, in radians, and Oxford's .ctf, in degrees unless it is
 * a block of several layers. */
#include "crystal/files/texture_file.h"
#include "crystal/files/texture_header.h"
#include <string.h>

enum { PHASE = 3, CONFIDENCE, FIELDS }; /* after the three angles */
enum { LEAST_ANG_COLUMNS = 6 };         /* OIM's first layout, with no confidence and no phase */

typedef struct {
    rille_texture_file *file;
    bool is_ang;
    rille_map_header header;
    int place[FIELDS]; /* each one's column, or -1 */
    int columns;       /* that the first row has */
    int phase;         /* of the points that are kept, or -1 */
    bool has_numbered; /* some point has a phase from 1 on */
    int64_t points;    /* all of them */
} map;

/* The only phase of an .ang file is described as 1, and its points are numbered 0. */
static const rille_map_phase *phase_of(const map *state, int number) {
    const rille_map_header *header = &state->header;
    return &header->phases[number == 0 && header->count == 1 ? header->current : number];
}

static rille_status refuse_lattice(const map *state, int number, long long line, rille_error *err) {
    int cubic = RILLE_MAP_PHASES - 1;
    while (cubic >= 0 &&
           (!state->header.phases[cubic].is_described || state->header.phases[cubic].is_other))
        cubic--;
    const char *name = *phase_of(state, number)->name ? phase_of(state, number)->name : "unnamed";
    if (cubic < 0)
        return RILLE_INVALID(
            err,
            "phase %d (%s) is not cubic, and only cubic grains are read; the map has no such phase",
            number, name);
    return RILLE_INVALID(
        err, "phase %d (line %lld) is not cubic: it is %s; choose another with 'phase', such as %d",
        number, line, name, cubic);
}

static rille_status accept_phase(map *state, int number, long long line, rille_error *err) {
    if (state->phase >= 0 && number != state->phase)
        return RILLE_INVALID(err, "it has phases %d and %d (line %lld); choose one with 'phase'",
                             state->phase, number, line);
    if (phase_of(state, number)->is_other) return refuse_lattice(state, number, line, err);
    if (state->header.count > 0 && !phase_of(state, number)->is_described)
        return RILLE_INVALID(
            err, "line %lld: the header does not describe phase %d, so it may not be cubic", line,
            number);
    state->phase = number;
    return RILLE_OK;
}

/* In an .ang file, 0 is the only phase, or else marks the points that have none. If the user names
 * the only phase by its number, the zeros are kept until a point turns out to bear that number. */
static bool is_wanted(map *state, int number) {
    rille_texture_file *file = state->file;
    const rille_map_header *header = &state->header;
    const int wanted = file->opts->phase;
    const bool wants_only =
        state->is_ang && header->count <= 1 && wanted == rille_larger(1, header->current);
    if (wants_only && number == wanted && state->phase == 0) {
        file->facts.dropped += file->count;
        rille_texture_restart(file);
        state->phase = -1;
    }
    state->has_numbered |= number > 0;
    if (number < 0 ||
        (number == 0 && (!state->is_ang || (header->count > 1 && !header->phases[0].is_described))))
        return false;
    return wanted < 0 || number == wanted || (wants_only && number == 0 && !state->has_numbered);
}

static rille_status check_columns(map *state, const rille_texture_row *row, rille_error *err) {
    const int count = row->fields.count;
    if (state->points == 0 && state->is_ang) {
        if (count < LEAST_ANG_COLUMNS)
            return RILLE_INVALID(err,
                                 "line %lld has %d columns, and an .ang map has %d or more; for "
                                 "plain angles give format = \"euler\"",
                                 (long long)row->line, count, LEAST_ANG_COLUMNS);
        if (count == LEAST_ANG_COLUMNS && state->file->opts->min_confidence > 0)
            return RILLE_INVALID(err,
                                 "it has no column of confidence, which 'min_confidence' needs");
        if (count <= 7 && state->header.count > 1)
            return RILLE_INVALID(
                err, "it describes several phases, but has no column to tell them apart");
        memcpy(state->place, (int[]){0, 1, 2, count > 7 ? 7 : -1, count > 6 ? 6 : -1},
               sizeof state->place);
    }
    if (state->points == 0) state->columns = count;
    /* An empty cell would move the angles of a .ctf row. In an .ang row, what follows the phase
     * does not matter. */
    if (count == state->columns || (state->is_ang && count >= 8 && state->columns >= 8))
        return RILLE_OK;
    return RILLE_INVALID(
        err, "line %lld has %d columns, and the first row %d; it is damaged, or was cut short",
        (long long)row->line, count, state->columns);
}

static rille_status add_point(map *state, rille_texture_row *row, rille_error *err) {
    static const char *const names[][FIELDS] = {
        {"Euler1", "Euler2", "Euler3", "Phase"},
        {"phi1", "Phi", "phi2", "the phase", "the confidence"}};
    rille_texture_file *file = state->file;
    double given[FIELDS] = {[CONFIDENCE] = INFINITY};
    RILLE_TRY(check_columns(state, row, err));
    state->points++;
    for (int k = 0; k < FIELDS; k++)
        if (state->place[k] >= 0)
            RILLE_TRY(rille_texture_number(row, state->place[k], names[state->is_ang][k], &given[k],
                                           err));
    if (!(given[PHASE] >= -1 && given[PHASE] < RILLE_MAP_PHASES &&
          given[PHASE] == floor(given[PHASE])))
        return RILLE_INVALID(err, "line %lld: %g is not a phase's number", (long long)row->line,
                             given[PHASE]);
    const bool is_indexed =
        !(given[CONFIDENCE] < 0) && !(state->is_ang && rille_texture_is_lost(given));
    if (!is_indexed || !is_wanted(state, (int)given[PHASE]) ||
        given[CONFIDENCE] < file->opts->min_confidence) {
        file->facts.dropped++;
        return RILLE_OK;
    }
    RILLE_TRY(accept_phase(state, (int)given[PHASE], row->line, err));
    return rille_texture_add(file, row->line, given, 1, err);
}

/* The header ends with the line that names the columns. */
static rille_status read_ctf_header(map *state, rille_text *text, rille_error *err) {
    static const char *const names[] = {"Euler1", "Euler2", "Euler3", "Phase"};
    for (int found = 0; found < RILLE_COUNT_OF(names);) {
        char *line;
        rille_texture_row row;
        RILLE_TRY(rille_text_next_line(text, &line, err));
        if (!line)
            return RILLE_INVALID(err, "no line names the columns Phase, Euler1, Euler2 and Euler3");
        rille_map_note_ctf(&state->header, line);
        rille_texture_cut_row(text, line, &row);
        for (found = 0; found < RILLE_COUNT_OF(names); found++) {
            int *place = &state->place[found];
            for (*place = 0; *place < row.fields.count &&
                             strcasecmp(rille_text_field(&row.fields, *place), names[found]) != 0;)
                ++*place;
            if (*place == row.fields.count) break;
        }
    }
    state->place[CONFIDENCE] = -1;
    return RILLE_OK;
}

/* Oxford's export of a block has radians, though other programs write such files in degrees. */
static rille_status convert_angles(const map *state, rille_error *err) {
    rille_texture_file *file = state->file;
    const rille_texture_opts *opts = file->opts;
    if (opts->in_degrees || opts->in_radians || state->is_ang)
        return rille_texture_convert(file, opts->in_degrees, 1, err);
    const bool seems_radians = rille_texture_seems_radians(file, 1);
    if (seems_radians && state->header.layers == 0)
        return RILLE_INVALID(err, "a flat .ctf map has degrees, but none of its angles is more "
                                  "than 2 pi; give the 'unit' as 'degrees' or 'radians'");
    return rille_texture_convert(file, !seems_radians, 1, err);
}

rille_status rille_texture_read_map(rille_text *text, rille_texture_file *file, rille_error *err) {
    map state = {file, file->opts->format == RILLE_CRYSTAL_FILE_ANG, .phase = -1};
    rille_texture_row row = {0};
    if (!state.is_ang) RILLE_TRY(read_ctf_header(&state, text, err));
    for (char *line;;) {
        RILLE_TRY(rille_text_next_line(text, &line, err));
        if (!line) break;
        if (state.is_ang && state.points == 0) {
            rille_map_note_ang(&state.header, line);
            if (!rille_text_looks_like_row(line)) continue;
        }
        rille_texture_cut_row(text, line, &row);
        if (row.fields.count > 0) RILLE_TRY(add_point(&state, &row, err));
    }
    const int64_t promised = rille_map_points(&state.header);
    file->facts.missing = rille_larger(0, promised - state.points);
    if (file->facts.missing > 0 && !file->opts->partial)
        return RILLE_INVALID(
            err,
            "it has %lld of the %lld points of the grid in its header, and may have been cut "
            "short; if it was cropped on purpose, give partial = true",
            (long long)state.points, (long long)promised);
    return convert_angles(&state, err);
}
