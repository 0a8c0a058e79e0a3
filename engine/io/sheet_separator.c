/* Which separator a sheet has. Its first rows are cut in each way, and the outcomes compared: the
 * true separator gives rows of one width, and leaves numbers whole. */
#include "io/sheet_steps.h"
#include <string.h>

enum { ROWS_SAMPLED = 200, CELLS_JUDGED = 64 };

typedef struct {
    const char *start;
    int cells;
    int numbers, texts; /* among the first CELLS_JUDGED */
    int number_bytes;   /* so that "1,5" whole weighs more than its "5" */
    uint64_t empty;     /* a bit for each of those cells */
    bool has_digits;
    bool has_number_pair;   /* two side by side */
    bool has_quotes;        /* round some cell */
    bool has_comma_in_text; /* and not only as a decimal mark */
    bool is_cut_wrongly;    /* through a cell that another separator would have found quoted */
} sampled_row;

typedef struct {
    char separator; /* that is on trial */
    int count;
    sampled_row rows[ROWS_SAMPLED]; /* the first of the file, as that cuts them */
} sample;

static bool has_inner_quote(const rille_sheet_span *span) {
    bool is_open = false;
    for (const char *at = span->begin; at < span->end; at++) {
        if (*at != '"') continue;
        if (at == span->begin || strchr("\t;|,", at[-1])) return true;
        is_open = !is_open && at[-1] == ' ';
    }
    return is_open;
}

static rille_cell_kind kind_of_span(const rille_sheet_span *span) {
    char cell[80];
    const size_t length = span->end - span->begin;
    if (length >= sizeof cell) return RILLE_CELL_TEXT;
    memcpy(cell, span->begin, length);
    cell[length] = '\0';
    return rille_cell_guess(cell);
}

/* The end of a row whose quotes are taken in pairs, so that lines inside them are not sampled. */
static const char *end_of_quotes(const char *at) {
    while (*(at += strcspn(at, "\"\r\n")) == '"') {
        const char *closing = strchr(at + 1, '"');
        at = closing ? closing + 1 : at + 1;
    }
    return at;
}

static const char *sample_row(const rille_sheet *sheet, char separator, const char *at,
                              sampled_row *row) {
    *row = (sampled_row){at};
    bool follows_number = false;
    for (rille_sheet_span span = {0}; !span.is_last; row->cells++) {
        at = rille_sheet_scan(sheet, separator, at, &span);
        row->is_cut_wrongly |= !span.quote && has_inner_quote(&span);
        row->has_quotes |= span.quote != 0;
        if (row->cells >= CELLS_JUDGED) continue;
        const rille_cell_kind kind = kind_of_span(&span);
        const bool is_number = kind == RILLE_CELL_NUMBER;
        row->numbers += is_number;
        row->number_bytes += is_number ? (int)(span.end - span.begin) : 0;
        row->texts += kind == RILLE_CELL_TEXT;
        row->empty |= (uint64_t)(span.begin == span.end) << row->cells;
        row->has_number_pair |= is_number && follows_number;
        row->has_comma_in_text |=
            !is_number && !span.quote && memchr(span.begin, ',', span.end - span.begin);
        follows_number = is_number;
    }
    row->has_digits = row->start + strcspn(row->start, "0123456789\r\n") < at;
    return row->is_cut_wrongly ? end_of_quotes(row->start) : at;
}

/* Markdown's fence, or the edge of a drawn table. */
static bool is_border(const char *line) {
    return strncmp(line, "```", 3) == 0 || strncmp(line, "+--", 3) == 0;
}

static void take_sample(const rille_sheet *sheet, char separator, sample *taken) {
    taken->separator = separator;
    taken->count = 0;
    for (const char *at = sheet->source; *at && taken->count < ROWS_SAMPLED;
         at = rille_sheet_next_line(at)) {
        const bool is_comment = sheet->opts.comments >= 0 && rille_sheet_is_comment(at);
        if (!is_comment && !rille_sheet_is_blank(at, ' ') && !is_border(at))
            at = sample_row(sheet, separator, at, &taken->rows[taken->count++]);
    }
}

static bool is_parted(const sampled_row *row) { return row->cells > 1 && !row->is_cut_wrongly; }

/* 0 unless it parts most rows, or the last ones below a long preamble. Numbers that it leaves
 * whole count first, and then rows. */
static int64_t merit(const sample *taken) {
    int parted = 0, last_run = 0;
    int64_t number_bytes = 0;
    for (int k = 0; k < taken->count; k++) {
        const sampled_row *row = &taken->rows[k];
        parted += is_parted(row);
        last_run = is_parted(row) && row->numbers > 0 ? last_run + 1 : 0;
        number_bytes += is_parted(row) ? row->number_bytes : 0;
    }
    const bool parts_last = taken->count > 0 && is_parted(&taken->rows[taken->count - 1]);
    if (2 * parted + parts_last <= taken->count && last_run < 2) return 0;
    return number_bytes * (ROWS_SAMPLED + 1) + parted;
}

/* Where the table starts if the mark is the separator: at the first row that it parts, or if that
 * has numbers at the row above, which may be a heading. */
static const char *start_of_table(const sample *marked) {
    int first = 0;
    while (first + 1 < marked->count && !is_parted(&marked->rows[first])) first++;
    return marked->rows[first - (first > 0 && marked->rows[first].has_digits)].start;
}

typedef struct {
    bool is_even;        /* all rows have one width, of two cells or more */
    bool has_even_holes; /* all rows have empty cells, and in the same places */
    bool has_comma_in_text;
    int texts; /* cells that are no numbers, below the first row unless it is alone */
} summary;

static summary summarise(const sample *taken, const char *start) {
    const sampled_row *first = taken->rows, *end = taken->rows + taken->count;
    while (first + 1 < end && first->start < start) first++;
    summary found = {true, true};
    for (const sampled_row *row = first; row < end; row++) {
        found.is_even &= is_parted(row) && row->cells == first->cells;
        found.has_even_holes &= row->empty && row->empty == first->empty;
        found.has_comma_in_text |= row->has_comma_in_text;
        if (row > first || first + 1 == end) found.texts += row->texts;
    }
    return found;
}

/* A mark may be only a decimal comma, a part of some text, or a tab that aligns columns. */
static rille_status weigh_against_blanks(rille_sheet *sheet, const sample *marked,
                                         const sample *blanks, rille_error *err) {
    const char *start = start_of_table(marked);
    const summary by_mark = summarise(marked, start), by_blanks = summarise(blanks, start);
    const bool aligns =
        marked->separator == '\t' && by_mark.has_even_holes && !sheet->is_spreadsheet;
    sheet->separator = marked->separator;
    const bool has_only_decimals = marked->separator == ',' && !by_blanks.has_comma_in_text;
    if (!by_blanks.is_even ||
        (by_blanks.texts > by_mark.texts && (by_mark.is_even || !has_only_decimals)))
        return RILLE_OK;
    if (marked->separator != '\t' && by_mark.is_even && marked->rows[0].numbers == 0 &&
        is_parted(&marked->rows[0]) && blanks->rows[0].numbers == 0)
        return RILLE_OK; /* a heading has the mark too */
    if (by_blanks.texts < by_mark.texts || !by_mark.is_even || aligns)
        sheet->separator = ' ';
    else if (has_only_decimals && !sheet->opts.decimal)
        return RILLE_INVALID(err,
                             "its commas may be separators, or decimal marks between blanks; %s",
                             sheet->is_form ? "part its columns with semicolons or tabs"
                                            : "give the option separator");
    return RILLE_OK;
}

/* With no mark, there are blanks between columns, or there is one column whose text has blanks. */
static rille_status weigh_blanks_alone(rille_sheet *sheet, const sample *blanks, rille_error *err) {
    int parted = 0;
    bool is_certain = sheet->is_form, has_numbers = false;
    for (int k = 0; k < blanks->count; k++) {
        const sampled_row *row = &blanks->rows[k];
        if (!is_parted(row)) continue;
        parted++;
        is_certain |= row->has_number_pair || row->has_quotes;
        has_numbers |= row->numbers > 0;
    }
    const bool parts_all = parted == blanks->count;
    /* One word above rows such as "NGC 1" is a title, or the name of one column. */
    const bool is_below_word = parted > 0 && parted + 1 == blanks->count &&
                               blanks->rows[0].cells == 1 && blanks->rows[1].numbers > 0;
    const bool is_doubtful = sheet->is_spreadsheet ? parts_all && has_numbers : is_below_word;
    const bool is_likely = !sheet->is_spreadsheet && !is_doubtful && (parts_all || has_numbers);
    sheet->separator = sheet->opts.decimal == ',' ? ';' : ',';
    if (parted > 0 && (is_certain || is_likely))
        sheet->separator = ' ';
    else if (is_doubtful)
        return RILLE_INVALID(err, "its blanks may part columns, or belong to the text of one; give "
                                  "the option separator = \" \" or \",\"");
    return RILLE_OK;
}

rille_status rille_sheet_find_separator(rille_sheet *sheet, rille_error *err) {
    sample tried, best;
    int64_t best_merit = 0;
    for (const char *mark = sheet->opts.decimal == ',' ? "\t;|" : "\t;|,"; *mark; mark++) {
        take_sample(sheet, *mark, &tried);
        const int64_t own = merit(&tried);
        if (own > best_merit) best = tried, best_merit = own;
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    /* With decimal commas, commas can still be the separator if such numbers are quoted. */
    if (best_merit == 0 && sheet->opts.decimal == ',') {
        take_sample(sheet, ',', &best);
        for (int k = 0; k < best.count && best_merit == 0; k++)
            if (best.rows[k].has_comma_in_text || best.rows[k].has_quotes)
                best_merit = merit(&best);
    }
    take_sample(sheet, ' ', &tried);
    if (best_merit == 0) return weigh_blanks_alone(sheet, &tried, err);
    return weigh_against_blanks(sheet, &best, &tried, err);
}
