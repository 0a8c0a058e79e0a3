/* What the text of one cell spells. The reader and the writer of tables both ask here, so that the
 * writer protects just what the reader would take for something else. */
#ifndef RILLE_IO_SHEET_CELLS_H
#define RILLE_IO_SHEET_CELLS_H

#include "io/text.h"

typedef enum {
    RILLE_CELL_GAP,
    RILLE_CELL_NUMBER,
    RILLE_CELL_BOOLEAN,
    RILLE_CELL_TEXT
} rille_cell_kind;

/* *value is NaN for a gap. */
rille_cell_kind rille_cell_read(const char *cell, char decimal, double *value);
/* The same where either decimal mark will do, and a complex number is a number too. */
rille_cell_kind rille_cell_guess(const char *cell);

/* A number, whose thousands may be grouped: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5. */
bool rille_cell_number(const char *cell, char decimal, double *value);
/* Without its grouping and with an ASCII sign, in `room`; or else the cell itself. */
const char *rille_cell_ungroup(const char *cell, char decimal, rille_phrase *room);
/* Digits alone, perhaps with a sign. */
bool rille_cell_is_whole(const char *cell);
/* 1,234 and 1.234 may each be a fraction, or a thousand and more. */
bool rille_cell_may_be_thousands(const char *cell);

/* As 192.168.100.200, which has the form of grouped thousands. */
bool rille_cell_is_address(const char *cell);
/* A complex number as Python spells it: (1+2j), or 2j. */
bool rille_cell_complex(const char *cell, double *real, double *imaginary);
/* With the fewest digits, of two choices, that read back as the same value. */
rille_phrase rille_cell_spell(double value, bool is_single);

/* Such as "m/s", "deg C" or anything in brackets. */
bool rille_cell_is_unit(const char *cell);
/* A piece of a line that is drawn across a table, or Markdown's fence round one. */
bool rille_cell_is_rule(const char *cell);

typedef enum {
    RILLE_LABEL_OTHER,
    RILLE_LABEL_TOTAL,  /* "Total", "Sum" and the like */
    RILLE_LABEL_MARGIN, /* pandas' "All", which may hold any statistic of data that are not shown */
    RILLE_LABEL_MAYBE_SUM, /* "North total": also the name of an ordinary row */
    RILLE_LABEL_MAYBE_MEAN
} rille_cell_label;
rille_cell_label rille_cell_summary(const char *cell);

/* Spreadsheets run text that starts with one of these (OWASP, "CSV Injection"). */
#define RILLE_FORMULA_LEADS "=+-@\t\r"

/* Whether a cell starts with an apostrophe that only says "this is text", as spreadsheets have it.
 * That is written before formulas, and where quotes cannot say as much. */
bool rille_cell_is_guarded(const char *cell, bool is_quoted);

/* Whether a word is one of a list such as "|one|two|", letter for letter. */
bool rille_word_is_among(const char *word, size_t length, const char *words);
/* The same for a text's key: the text in lower case, without blanks and punctuation. */
bool rille_word_has_key(const char *text, size_t length, const char *keys);

#endif
