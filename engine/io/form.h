/* A form is a table whose columns the program knows, such as an antenna's name and position. A
 * file may give them in their usual order, or in any order under a heading. What a heading says is
 * honoured or refused, never passed over. */
#ifndef RILLE_IO_FORM_H
#define RILLE_IO_FORM_H

#include "io/sheet.h"

enum { RILLE_FORM_FIELDS = 8 };

/* Words are listed as "|one|two|", by their keys (see rille_word_has_key). */
typedef struct {
    const char *words; /* the first is for messages; NULL ends a list of units */
    double factor;     /* to the first unit of its list; NaN if there is none */
} rille_form_unit;

extern const rille_form_unit rille_form_angles[]; /* degrees, and radians */

typedef struct {
    const char *name;             /* for messages; NULL ends the fields */
    const char *words;            /* that may head it */
    const rille_form_unit *units; /* NULL if any will do */
} rille_form_field;

typedef struct {
    rille_form_field fields[RILLE_FORM_FIELDS];
    int required;        /* the first so many are in every file */
    int ordered;         /* and so many can be given without a heading */
    bool is_keyed;       /* the first field names the row, and may have any heading, or none */
    bool is_open_ended;  /* without a heading, further columns are ignored, not refused */
    const char *foreign; /* words that head the columns of some other kind of table */
    const char *cure;    /* what a heading should be, to follow "it needs" */
} rille_form;

/* Starts zeroed. */
typedef struct {
    rille_sheet sheet;
    const rille_form *form;
    bool is_named;                                  /* a heading said where the fields are */
    int64_t place[RILLE_FORM_FIELDS];               /* each field's column, or -1 */
    const rille_form_unit *unit[RILLE_FORM_FIELDS]; /* that the heading states, or NULL */
} rille_form_file;

void rille_form_clear(rille_form_file *file);
#define RILLE_LOCAL_FORM(name) __attribute__((cleanup(rille_form_clear))) rille_form_file name = {0}

/* Leaves at least one row, and no empty ones. */
rille_status rille_form_read(const char *path, const rille_form *form, rille_form_file *file,
                             rille_error *err);

static inline const char *rille_form_cell(const rille_form_file *file, int64_t row, int field) {
    return rille_sheet_cell(&file->sheet, &file->sheet.rows[row], file->place[field]);
}

/* As it is written, in whatever unit. */
rille_status rille_form_number(const rille_form_file *file, int64_t row, int field, double *value,
                               rille_error *err);

/* The one unit that the heading states for some fields, or else that the text above the rows
 * speaks of, as in "phases in degrees"; or NULL. Prose may be about something else, so *is_prose
 * warns of it. */
rille_status rille_form_unit_of(const rille_form_file *file, int first, int second,
                                const rille_form_unit **unit, bool *is_prose, rille_error *err);
rille_phrase rille_form_unit_name(const rille_form_unit *unit);

/* Where the first of the words stands in a text, or NULL. */
const char *rille_prose_locate(const char *text, const char *end, const char *words);
/* That word as the text spells it, or "". */
rille_phrase rille_prose_find(const char *text, const char *end, const char *words);
/* The unit that a text says values are in, or NULL. Of several, the first of the list. */
const rille_form_unit *rille_prose_unit(const char *text, const char *end,
                                        const rille_form_unit *units);

/* The end of the text above the rows, which starts at the sheet's source. */
static inline const char *rille_form_prose_end(const rille_form_file *file) {
    return file->sheet.source + file->sheet.rows[0].source;
}

#endif
