/* Textures as plain tables of Bunge angles or quaternions. Such a file declares no format, so
 * whatever in its heading, its comments or its numbers points to another meaning is refused. */
#include "crystal/files/texture_file.h"
#include <string.h>

/* The fields after those of the orientation. */
enum { WEIGHT, PHASE, CONFIDENCE };

#define WEIGHTS                                                                                    \
    "|weight|weights|wt|wgt|volume|vol|vf|volfrac|volumefraction|fraction|area|areafraction|"      \
    "intensity|"
#define PHASES "|phase|phaseid|phaseindex|phasenumber|phasename|mineral|material|"
#define OTHER_LATTICES                                                                             \
    "|hexagonal|hcp|tetragonal|bct|trigonal|rhombohedral|orthorhombic|monoclinic|triclinic|"
#define CONFIDENCES "|ci|confidence|confidenceindex|"

static const rille_form euler = {
    {{"phi1", "|phi1|euler1|φ1|ϕ1|φ₁|", rille_form_angles},
     {"Phi", "|phi|euler2|Φ|φ|ϕ|", rille_form_angles},
     {"phi2", "|phi2|euler3|φ2|ϕ2|φ₂|", rille_form_angles},
     {"weight", "|w" WEIGHTS},
     {"phase", PHASES},
     {"confidence", CONFIDENCES}},
    .required = 3,
    .ordered = 4,
    .foreign = "|psi|theta|omega|alpha|beta|gamma|qw|qx|qy|qz|axis|angle|ψ|θ|Ψ|Θ|",
    .cure = "Bunge's angles, as the columns phi1, Phi, phi2 and perhaps weight (for other files, "
            "give the option format)"};

static const rille_form quaternions = {{{"w", "|w|qw|q0|"},
                                        {"x", "|x|qx|q1|"},
                                        {"y", "|y|qy|q2|"},
                                        {"z", "|z|qz|q3|"},
                                        {"weight", WEIGHTS},
                                        {"phase", PHASES},
                                        {"confidence", CONFIDENCES}},
                                       .required = 4,
                                       .ordered = 5,
                                       .foreign = "|scalar|last|",
                                       .cure = "the columns w, x, y, z and perhaps weight"};

static int field_of(const rille_form_file *table, int extra) {
    return table->form->required + extra;
}

static bool has_field(const rille_form_file *table, int extra) {
    return table->place[field_of(table, extra)] >= 0;
}

/* A map under another name would escape the checks of its phases and its grid. */
static rille_status check_for_map(const char *text, const char *end, rille_error *err) {
    if (strncmp(text, "Channel Text File", 17) == 0 ||
        rille_prose_locate(text, end, "|xcells|jobmode|"))
        return RILLE_INVALID(err, "it is Oxford's map; give format = \"ctf\"");
    if (rille_prose_locate(text, end, "|pixperum|latticeconstants|materialname|ncols|"))
        return RILLE_INVALID(err, "it is EDAX's map; give format = \"ang\"");
    return RILLE_OK;
}

/* The head of another format explains more than any fault that was found in the table. */
static rille_status check_format(const char *text, rille_error *err) {
    enum { LINES_SEARCHED = 20 };
    const char *end = text;
    for (int k = 0; k < LINES_SEARCHED; k++, end = rille_sheet_next_line(end))
        if (rille_texture_vpsc_convention(end + strspn(end, "# ")))
            return RILLE_INVALID(
                err,
                "it has a line of VPSC's, with a convention and a count; give format = \"vpsc\"");
    return check_for_map(text, end, err);
}

/* A word for another convention or lattice. */
static rille_status check_prose(const rille_form_file *table, bool is_phase_chosen,
                                rille_error *err) {
    const char *start = table->sheet.source, *end = rille_form_prose_end(table);
    rille_phrase word = rille_prose_find(start, end, OTHER_LATTICES);
    if (*word.text && !is_phase_chosen)
        return RILLE_INVALID(err,
                             "the text above its rows says '%s', but only cubic grains are read; "
                             "if these are cubic, remove that word",
                             word.text);
    if (table->form != &euler || (table->is_named && *rille_prose_find(start, end, "|bunge|").text))
        return RILLE_OK;
    word = rille_prose_find(start, end,
                            "|kocks|roe|matthies|canova|zyz|rodrigues|quaternion|quaternions|");
    if (!*word.text) return RILLE_OK;
    return RILLE_INVALID(
        err,
        "the text above its rows says '%s', but plain angles are Bunge's; Kocks' and Roe's need "
        "format = \"vpsc\" and its line such as 'K 500', and quaternions format = \"quaternions\". "
        "If they are Bunge's, remove that word",
        word.text);
}

/* A column of numbers with no known name may be the weight under another. */
static rille_status check_other_columns(const rille_form_file *table, rille_error *err) {
    static const char harmless[] = "|id|index|n|no|number|grain|grainid|grainindex|grainno|x|y|z|"
                                   "xpos|ypos|bands|error|mad|bc|bs|iq|imagequality|fit|sem|";
    const rille_sheet *sheet = &table->sheet;
    for (int64_t column = 0; column < sheet->width && table->is_named && !has_field(table, WEIGHT);
         column++) {
        const char *name = rille_sheet_name(sheet, column);
        bool is_known =
            (column == 0 && !*name) || rille_word_has_key(name, strcspn(name, "(["), harmless) ||
            rille_cell_guess(rille_sheet_cell(sheet, &sheet->rows[0], column)) != RILLE_CELL_NUMBER;
        for (int field = 0; field < RILLE_FORM_FIELDS; field++)
            is_known |= table->place[field] == column;
        if (!is_known)
            return RILLE_INVALID(
                err,
                "the column '%.60s' is not known; head it 'weight' if it is that, or remove it",
                name);
    }
    return RILLE_OK;
}

typedef struct {
    const rille_form_file *table;
    rille_texture_file *file;
    int64_t symmetry_column; /* or -1 */
    const char *phase_name;  /* of the grains so far, as it is written; or NULL */
    double phase;            /* its number; NaN if it is a name */
} reading;

/* Oxford marks a point without an orientation by phase 0 and angles of 0; EDAX's only phase is 0.
 */
static rille_status judge_phase(reading *state, int64_t row, const double *given, bool *is_kept,
                                rille_error *err) {
    const rille_form_file *table = state->table;
    const char *name = rille_form_cell(table, row, field_of(table, PHASE));
    const int wanted = state->file->opts->phase, line = table->sheet.rows[row].line;
    double phase;
    if (!rille_text_number(name, table->sheet.decimal, &phase)) phase = NAN;
    const bool is_zero = given[0] == 0 && given[1] == 0 && given[2] == 0;
    if (isnan(phase) && wanted >= 0)
        return RILLE_INVALID(
            err, "line %d: the phase is '%.40s', and the option 'phase' needs numbers", line, name);
    *is_kept =
        !(phase < 0) && !(phase == 0 && is_zero) && (wanted < 0 || phase == wanted) &&
        !*rille_prose_find(name, strchr(name, '\0'), "|notindexed|unindexed|indexed|solution|")
              .text;
    if (!*is_kept) return RILLE_OK;
    if (!state->phase_name) state->phase_name = name, state->phase = phase;
    if (phase == state->phase || strcmp(name, state->phase_name) == 0) return RILLE_OK;
    return RILLE_INVALID(err, "it has phases %.40s and %.40s (line %d); %s", state->phase_name,
                         name, line,
                         isnan(phase) ? "keep only the rows of one" : "choose one with 'phase'");
}

/* By a word for its lattice, or else as one of the usual materials that are not cubic. */
static bool names_other_lattice(const char *name) {
    static const char materials[] =
        "|hex|ti|titanium|ti64|ti6al4v|zr|zirconium|zircaloy|zircaloy2|zircaloy4|zirc|mg|magnesium|"
        "az31|zn|zinc|co|cobalt|be|beryllium|cd|cadmium|hf|hafnium|sn|tin|uranium|graphite|"
        "cementite|"
        "fe3c|alumina|al2o3|corundum|hematite|quartz|calcite|dolomite|olivine|forsterite|enstatite|"
        "diopside|feldspar|plagioclase|albite|anorthite|ice|";
    const char *end = strchr(name, '\0');
    if (rille_prose_locate(name, end, OTHER_LATTICES)) return true;
    return rille_prose_locate(name, end, materials) && strcmp(name, "TiN") != 0 &&
           !rille_prose_locate(name, end, "|cubic|fcc|bcc|beta|β|oxide|nitride|carbide|");
}

static bool is_cubic_symmetry(const char *text) {
    return rille_prose_locate(text, strchr(text, '\0'), "|cubic|fcc|bcc|") ||
           rille_word_has_key(text, strlen(text),
                              "|43|23|432|m3m|m3|43m|oh|fm3m|im3m|fd3m|pm3m|11|");
}

static int64_t find_symmetry_column(const rille_sheet *sheet) {
    static const char words[] = "|symmetry|crystalsymmetry|lattice|structure|crystalstructure|"
                                "crystalsystem|pointgroup|laue|lauegroup|";
    for (int64_t column = 0; column < sheet->width; column++) {
        const char *name = rille_sheet_name(sheet, column);
        if (rille_word_has_key(name, strlen(name), words)) return column;
    }
    return -1;
}

static rille_status check_lattice(const reading *state, int64_t row, rille_error *err) {
    const rille_sheet *sheet = &state->table->sheet;
    const char *symmetry = rille_sheet_cell(sheet, &sheet->rows[row], state->symmetry_column);
    const char *phase = rille_form_cell(state->table, row, field_of(state->table, PHASE));
    if (*symmetry ? is_cubic_symmetry(symmetry)
                  : state->file->count > 0 || !names_other_lattice(phase))
        return RILLE_OK;
    return RILLE_INVALID(err,
                         "line %d: the phase is '%.40s', but only cubic grains are read; if it is "
                         "cubic, call it so",
                         sheet->rows[row].line, *symmetry ? symmetry : phase);
}

static rille_status add_row(reading *state, int64_t row, rille_error *err) {
    const rille_form_file *table = state->table;
    const int line = table->sheet.rows[row].line;
    double given[4] = {0}, weight = 1, confidence = INFINITY;
    bool is_kept = true;
    for (int field = 0; field < table->form->required; field++)
        RILLE_TRY(rille_form_number(table, row, field, &given[field], err));
    if (has_field(table, WEIGHT))
        RILLE_TRY(rille_form_number(table, row, field_of(table, WEIGHT), &weight, err));
    if (has_field(table, CONFIDENCE))
        RILLE_TRY(rille_form_number(table, row, field_of(table, CONFIDENCE), &confidence, err));
    if (confidence < 0 || (rille_texture_is_lost(given) && given[0] == given[2]))
        is_kept = false;
    else if (has_field(table, PHASE))
        RILLE_TRY(judge_phase(state, row, given, &is_kept, err));
    state->file->facts.dropped += !is_kept;
    if (!is_kept) return RILLE_OK;
    RILLE_TRY(check_lattice(state, row, err));
    const double norm = hypot(hypot(given[0], given[1]), hypot(given[2], given[3]));
    if (table->form == &quaternions && fabs(norm - 1) > 0.02)
        return RILLE_INVALID(err, "line %d: the quaternion's length is %g, not 1", line, norm);
    return rille_texture_add(state->file, line, given, weight, err);
}

static rille_status convert_angles(const rille_form_file *table, rille_texture_file *file,
                                   rille_error *err) {
    const rille_texture_opts *opts = file->opts;
    const rille_form_unit *stated = NULL;
    bool is_prose = true;
    for (int field = 0; field < 3; field++)
        if (table->unit[field] && stated && table->unit[field] != stated)
            return RILLE_INVALID(err, "its heading gives the angles different units");
        else if (table->unit[field])
            stated = table->unit[field], is_prose = false;
    if (!stated)
        stated =
            rille_prose_unit(table->sheet.source, rille_form_prose_end(table), rille_form_angles);
    const bool says_degrees = stated == rille_form_angles,
               is_given = opts->in_degrees || opts->in_radians;
    if (!is_given && is_prose)
        return RILLE_INVALID(err, "give the angles' 'unit' as 'degrees' or 'radians'");
    if (is_given && stated && says_degrees != opts->in_degrees)
        return RILLE_INVALID(err, "its heading says that the angles are in %s, but 'unit' does not",
                             rille_form_unit_name(stated).text);
    if (!stated && opts->in_degrees && rille_texture_seems_radians(file, 8))
        return RILLE_INVALID(err, "no angle is more than 2 pi; give unit = \"radians\", or if they "
                                  "are degrees, head them as in 'phi1 (deg)'");
    return rille_texture_convert(file, is_given ? opts->in_degrees : says_degrees, 2, err);
}

/* Four columns without names may be quaternions, too. */
static rille_status add_rows(reading *state, rille_error *err) {
    const rille_form_file *table = state->table;
    const bool names_all =
        table->is_named &&
        table->sheet.heading.count >= table->sheet.width - table->sheet.is_heading_short;
    const bool is_doubtful = table->form == &euler && !names_all && has_field(table, WEIGHT);
    bool are_units = is_doubtful, is_tilted = false;
    for (int64_t row = 0; row < table->sheet.row_count && are_units; row++) {
        double parts[4];
        for (int field = 0; field < 4; field++)
            RILLE_TRY(rille_form_number(table, row, field, &parts[field], err));
        are_units = fabs(hypot(hypot(parts[0], parts[1]), hypot(parts[2], parts[3])) - 1) < 0.005;
        is_tilted |= parts[3] != 1;
    }
    if (are_units && is_tilted)
        return RILLE_INVALID(err, "its rows have length 1, as quaternions do; give format = "
                                  "\"quaternions\", or head the columns phi1, Phi, phi2, weight");
    for (int64_t row = 0; row < table->sheet.row_count; row++) RILLE_TRY(add_row(state, row, err));
    return is_doubtful ? rille_texture_check_four_columns(state->file, err) : RILLE_OK;
}

rille_status rille_texture_read_columns(const char *path, rille_texture_file *file,
                                        rille_error *err) {
    RILLE_LOCAL_FORM(table);
    const bool is_euler = file->opts->format == RILLE_CRYSTAL_FILE_EULER;
    const rille_status status =
        rille_form_read(path, is_euler ? &euler : &quaternions, &table, err);
    if (status != RILLE_OK && (status != RILLE_EINVAL || !table.sheet.source)) return status;
    if (status != RILLE_OK || !table.is_named) RILLE_TRY(check_format(table.sheet.source, err));
    RILLE_TRY(status);
    RILLE_TRY(check_for_map(table.sheet.source, rille_form_prose_end(&table), err));
    RILLE_TRY(check_prose(&table, file->opts->phase > 0, err));
    RILLE_TRY(check_other_columns(&table, err));
    if (file->opts->phase > 0 && !has_field(&table, PHASE))
        return RILLE_INVALID(err, "the option 'phase' needs a column that is headed so");
    RILLE_TRY(add_rows(&(reading){&table, file, find_symmetry_column(&table.sheet)}, err));
    return is_euler ? convert_angles(&table, file, err) : RILLE_OK;
}
