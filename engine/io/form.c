/* Finding a form's fields among the columns of a sheet. */
#include "io/form.h"
#include <math.h>
#include <string.h>

static const rille_form_unit *find_unit(const char *text, const rille_form_unit *units) {
    for (; units && units->words; units++)
        if (rille_word_has_key(text, strlen(text), units->words)) return units;
    return NULL;
}

/* If a name heads the field, what follows the field's own word: nothing, anything in brackets, or
 * one of its units, as in "east_km". Otherwise NULL. */
static const char *match_name(const char *name, const rille_form_field *field, bool must_be_whole) {
    const size_t length = strlen(name);
    if (must_be_whole) return rille_word_has_key(name, length, field->words) ? name + length : NULL;
    for (size_t cut = 1; cut < length && length < sizeof(rille_phrase); cut++) {
        const char *rest = name + cut + (strncmp(name + cut, " in ", 4) == 0 ? 4 : 0);
        if (rille_word_has_key(name, cut, field->words) &&
            (strchr("([", *rest) || find_unit(rest, field->units)))
            return rest;
    }
    return NULL;
}

typedef struct {
    int64_t place[RILLE_FORM_FIELDS];
    const char *unit[RILLE_FORM_FIELDS]; /* as the name spells it */
    int required;                        /* how many of those fields were found */
    int64_t repeated; /* a column that heads a field for the second time, or -1 */
} placing;

static bool is_taken(const placing *found, int64_t column) {
    for (int field = 0; field < RILLE_FORM_FIELDS; field++)
        if (found->place[field] == column) return true;
    return false;
}

/* Whole names go first, so that "phi(1)" is phi1, and not Phi in a unit of 1. */
static placing place_fields(const rille_form_file *file, const rille_sheet_row *heading,
                            int64_t shift) {
    const rille_form *form = file->form;
    placing found = {.repeated = -1};
    for (int field = 0; field < RILLE_FORM_FIELDS; field++) found.place[field] = -1;
    for (int pass = 0; pass < 2; pass++)
        for (int field = 0; form->fields[field].name; field++)
            for (int64_t column = shift; column < heading->count + shift; column++) {
                const char *name = rille_sheet_cell(&file->sheet, heading, column - shift);
                const char *unit = is_taken(&found, column)
                                       ? NULL
                                       : match_name(name, &form->fields[field], pass == 0);
                if (unit && found.place[field] >= 0 && field >= form->is_keyed &&
                    field < form->ordered)
                    found.repeated = column;
                if (!unit || found.place[field] >= 0) continue;
                found.place[field] = column, found.unit[field] = unit;
                found.required += field < form->required;
            }
    return found;
}

/* A comment or a title may name all the required fields, though it is not the last line above the
 * rows. A comment may also leave further columns out. */
static rille_status search_prose(rille_form_file *file, rille_error *err) {
    rille_sheet *sheet = &file->sheet;
    for (const char *line = sheet->source; line < rille_form_prose_end(file);
         line = rille_sheet_next_line(line)) {
        rille_sheet_row row;
        RILLE_TRY(rille_sheet_fit(sheet, line, file->form->required, &row, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
        if (place_fields(file, &row, 0).required < file->form->required) continue;
        if (row.count < sheet->width && line[strspn(line, " \t")] != '#')
            return RILLE_INVALID(err,
                                 "its heading has %d names, but its rows have %lld columns; name "
                                 "every column, row numbers too",
                                 row.count, (long long)sheet->width);
        if (row.source != sheet->heading.source) sheet->units = (rille_sheet_row){0};
        sheet->heading = row;
        sheet->is_heading_comment = true;
    }
    return RILLE_OK;
}

/* Such as pandas' 0, R's V1 and astropy's col0, which say nothing. */
static bool has_default_names(const rille_sheet *sheet) {
    for (int64_t column = rille_sheet_has_row_names(sheet); column < sheet->width; column++) {
        const char *name = rille_sheet_name(sheet, column);
        const size_t stem = strcspn(name, "0123456789");
        if (!rille_cell_is_whole(name + stem) ||
            (stem > 0 && !rille_word_has_key(name, stem, "|v|col|column|var|")))
            return false;
    }
    return true;
}

/* Most are symbols such as "r1" or "h", which prose does not have. */
static bool has_symbols(const rille_sheet *sheet) {
    int64_t symbols = 0;
    for (int64_t column = 0; column < sheet->heading.count; column++) {
        const char *name = rille_sheet_name(sheet, column);
        symbols += strlen(name) == 1 || strpbrk(name, "0123456789_");
    }
    return 2 * symbols > sheet->heading.count;
}

/* A comment that has as many words as the table has columns may be prose by chance. */
static bool is_meant_as_heading(const rille_sheet *sheet, const placing *found) {
    if (!sheet->heading.written || has_default_names(sheet)) return false;
    const char *first = rille_sheet_name(sheet, 0), *line = sheet->source + sheet->heading.source;
    return !sheet->is_heading_comment || found->required >= 2 || has_symbols(sheet) ||
           strchr(",;", line[strcspn(line, ",;\r\n")]) ||
           rille_word_has_key(first, strlen(first), "|id|index|no|name|grain|grainid|");
}

/* Such as "columns are latitude and longitude". With a digit, it may be the site's latitude. */
static rille_status check_foreign_words(const rille_form_file *file, rille_error *err) {
    for (const char *line = file->sheet.source, *end; line < rille_form_prose_end(file);
         line = end) {
        end = rille_sheet_next_line(line);
        const rille_phrase one = rille_prose_find(line, end, file->form->foreign);
        if (!*one.text || line + strcspn(line, "0123456789\r\n") < line + strcspn(line, "\r\n"))
            continue;
        const rille_phrase other =
            rille_prose_find(strstr(line, one.text) + strlen(one.text), end, file->form->foreign);
        if (*other.text)
            return RILLE_INVALID(err,
                                 "the text above its rows speaks of '%s' and '%s'; it needs %s",
                                 one.text, other.text, file->form->cure);
    }
    return RILLE_OK;
}

/* A sentence that names every field, but in another order than the one that would be taken. */
static rille_status check_order_in_prose(const rille_form_file *file, rille_error *err) {
    const rille_form *form = file->form;
    for (const char *line = file->sheet.source, *end; line < rille_form_prose_end(file);
         line = end) {
        end = rille_sheet_next_line(line);
        const char *last = line;
        bool is_in_order = true;
        for (int field = form->is_keyed; field < form->required && last; field++) {
            const char *word = rille_prose_locate(line, end, form->fields[field].words);
            is_in_order &= word && word >= last;
            last = word;
        }
        if (last && !is_in_order)
            return RILLE_INVALID(err,
                                 "the text above its rows names the columns in an unusual order; "
                                 "it needs %s, or a heading with nothing but their names",
                                 form->cure);
    }
    return RILLE_OK;
}

static rille_status place_in_order(rille_form_file *file, rille_error *err) {
    const rille_sheet *sheet = &file->sheet;
    const rille_form *form = file->form;
    const bool has_keys = form->is_keyed && sheet->width == form->required;
    const int64_t shift = rille_sheet_has_row_names(sheet) && !has_keys;
    for (int field = 0; field < RILLE_FORM_FIELDS; field++)
        file->place[field] =
            field < form->required || (field < form->ordered && field + shift < sheet->width)
                ? field + shift
                : -1;
    RILLE_TRY(check_foreign_words(file, err));
    RILLE_TRY(check_order_in_prose(file, err));
    if (form->is_open_ended || sheet->width <= form->ordered + shift) return RILLE_OK;
    return RILLE_INVALID(
        err, "it has %lld columns, and only %d are known without a heading; it needs %s",
        (long long)sheet->width, form->ordered, form->cure);
}

static rille_status read_unit(rille_form_file *file, int field, const char *text,
                              rille_error *err) {
    const rille_form_field *own = &file->form->fields[field];
    if (!own->units || !text || !text[strspn(text, "()[]- ")]) return RILLE_OK;
    const rille_form_unit *unit = find_unit(text, own->units);
    if (unit && !isnan(unit->factor) && (!file->unit[field] || file->unit[field] == unit)) {
        file->unit[field] = unit;
        return RILLE_OK;
    }
    return RILLE_INVALID(
        err, "%s cannot be read in the unit '%.40s'; convert it to %s, and say so in its heading",
        own->name, text + strspn(text, " "), rille_form_unit_name(own->units).text);
}

static rille_status place_by_name(rille_form_file *file, placing *found, rille_error *err) {
    const rille_sheet *sheet = &file->sheet;
    const rille_form *form = file->form;
    if (form->is_keyed && found->place[0] < 0 && !is_taken(found, 0)) {
        const bool has_other = rille_sheet_has_row_names(sheet) && !is_taken(found, 1);
        found->place[0] = has_other;
    }
    for (int field = 0; field < form->required; field++)
        if (found->place[field] < 0) {
            const char *line = sheet->source + sheet->heading.source;
            const size_t length = strcspn(line, "\r\n");
            return RILLE_INVALID(
                err, "the heading '%.*s' has no column %s; it needs %s%s",
                length < 80 ? (int)length : 80, line, form->fields[field].name, form->cure,
                sheet->is_heading_comment ? "" : ". If that line is a title, put # before it");
        }
    if (found->repeated >= 0)
        return RILLE_INVALID(err, "the heading '%.60s' repeats another; remove one of the two",
                             rille_sheet_name(sheet, found->repeated));
    /* A comment may have left the optional field out. */
    if (form->ordered > form->required && found->place[form->required] < 0 &&
        sheet->is_heading_comment && sheet->heading.count == form->required &&
        sheet->width == form->required + 1)
        found->place[form->required] = form->required;
    memcpy(file->place, found->place, sizeof file->place);
    file->is_named = true;
    for (int field = 0; form->fields[field].name; field++)
        RILLE_TRY(read_unit(file, field, found->unit[field], err));
    return RILLE_OK;
}

/* A column such as "unit" or "phase_unit" gives that of every field that it can, and "height_unit"
 * that of one. Where it holds numbers, it counts some pieces of equipment. */
static rille_status read_unit_column(rille_form_file *file, int64_t column, rille_error *err) {
    static const char stems[] = "||pos|position|coord|length|phase|angle|euler|";
    const rille_sheet *sheet = &file->sheet;
    const rille_form_field *fields = file->form->fields;
    const char *name = rille_sheet_name(sheet, column), *word = strcasestr(name, "unit");
    const char *text = rille_sheet_cell(sheet, &sheet->rows[0], column);
    if (!word || !rille_word_has_key(word, strlen(word), "|unit|units|") ||
        rille_cell_guess(text) == RILLE_CELL_NUMBER)
        return RILLE_OK;
    const bool is_common = rille_word_has_key(name, word - name, stems);
    bool is_used = false;
    for (int field = 0; fields[field].name; field++) {
        if (is_common ? !find_unit(text, fields[field].units)
                      : !rille_word_has_key(name, word - name, fields[field].words))
            continue;
        RILLE_TRY(read_unit(file, field, text, err));
        is_used = true;
    }
    if (is_common && !is_used && *text)
        return RILLE_INVALID(err,
                             "the unit '%.40s' in the column '%.40s' is not known; it needs %s",
                             text, name, file->form->cure);
    for (int64_t row = 1; row < sheet->row_count && (is_used || is_common); row++)
        if (strcmp(rille_sheet_cell(sheet, &sheet->rows[row], column), text) != 0)
            return RILLE_INVALID(err,
                                 "the column '%.40s' changes in line %d; give all rows one unit",
                                 name, sheet->rows[row].line);
    return RILLE_OK;
}

static rille_status find_fields(rille_form_file *file, rille_error *err) {
    rille_sheet *sheet = &file->sheet;
    if (!sheet->heading.written || sheet->is_heading_comment) RILLE_TRY(search_prose(file, err));
    placing found = place_fields(file, &sheet->heading, sheet->is_heading_short);
    RILLE_TRY(is_meant_as_heading(sheet, &found) ? place_by_name(file, &found, err)
                                                 : place_in_order(file, err));
    for (int field = 0; file->form->fields[field].name; field++)
        RILLE_TRY(read_unit(file, field, rille_sheet_cell(sheet, &sheet->units, file->place[field]),
                            err));
    for (int64_t column = 0; column < sheet->width; column++)
        RILLE_TRY(read_unit_column(file, column, err));
    return RILLE_OK;
}

/* A row that is short of the heading's width would have its cells under the wrong names, unless
 * the separators keep their places. */
static rille_status check_row(const rille_form_file *file, const rille_sheet_row *row,
                              rille_error *err) {
    const rille_form *form = file->form;
    for (int field = 0; form->fields[field].name; field++)
        if (file->place[field] >= row->written)
            return RILLE_INVALID(err, "line %d: it ends after %d of %lld columns; '%s' is missing",
                                 row->line, row->written,
                                 (long long)(file->sheet.width > form->required ? file->sheet.width
                                                                                : form->required),
                                 form->fields[field].name);
    if (form->is_open_ended && !file->is_named) return RILLE_OK;
    if (file->sheet.separator != ' ' && row->count <= file->sheet.width) return RILLE_OK;
    return rille_sheet_check_width(&file->sheet, row, err);
}

rille_status rille_form_read(const char *path, const rille_form *form, rille_form_file *file,
                             rille_error *err) {
    rille_sheet *sheet = &file->sheet;
    file->form = form;
    sheet->is_form = true;
    sheet->opts.comments = 1;
    RILLE_TRY(rille_sheet_read(path, sheet, err));
    int64_t kept = 0;
    for (int64_t row = 0; row < sheet->row_count; row++)
        if (sheet->rows[row].count > 0) sheet->rows[kept++] = sheet->rows[row];
    sheet->row_count = kept;
    if (kept == 0) return RILLE_INVALID(err, "it has no rows of numbers; it needs %s", form->cure);
    RILLE_TRY(rille_text_blame(sheet->heading.line, find_fields(file, err), err));
    for (int64_t row = 0; row < kept; row++) RILLE_TRY(check_row(file, &sheet->rows[row], err));
    return RILLE_OK;
}

rille_status rille_form_number(const rille_form_file *file, int64_t row, int field, double *value,
                               rille_error *err) {
    const rille_sheet *sheet = &file->sheet;
    const char *cell = rille_form_cell(file, row, field);
    /* Such files are often typed, and a slip of the mark must not pass for thousands. */
    if (rille_text_number(cell, sheet->decimal, value) ||
        (!rille_cell_may_be_thousands(cell) && rille_cell_number(cell, sheet->decimal, value)))
        return rille_interrupt_check(NULL, err);
    return rille_text_blame(sheet->rows[row].line,
                            RILLE_INVALID(err, "%s is '%.60s', which is not a %snumber%s",
                                          file->form->fields[field].name, cell,
                                          rille_cell_may_be_thousands(cell) ? "plain " : "",
                                          sheet->decimal == ',' ? " with a decimal comma" : ""),
                            err);
}

void rille_form_clear(rille_form_file *file) { rille_sheet_clear(&file->sheet); }
