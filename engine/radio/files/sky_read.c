/* Reading makesourcedb's text format. */
#include "radio/files/sky_format.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 1 << 24 };

/* A patch's name where it is declared or used. */
typedef struct {
    char name[RILLE_SKY_NAME];
    int64_t line, place;
    bool declares;
} mention;

typedef struct {
    rille_sky *sky;
    rille_sky_format format;
    bool header_is_fresh;   /* no row has followed it yet */
    bool header_is_guessed; /* from a comment, so that a proper one overrides it */
    const char *separator;  /* the name of the one in the header, which rows must use; or NULL */
    rille_text text;
    mention *mentions;
    int64_t mention_count, mention_capacity;
} reader;

static void close_reader(reader *self) {
    rille_text_close(&self->text);
    free(self->mentions);
}

void rille_sky_clear(rille_sky *sky) {
    free(sky->sources);
    free(sky->patches);
    *sky = (rille_sky){0};
}

static rille_status read_header(reader *self, const rille_text_fields *fields,
                                const char *separator, rille_error *err) {
    self->separator = separator;
    self->header_is_fresh = true;
    self->header_is_guessed = false;
    return rille_sky_read_format(fields, &self->format, err);
}

static rille_status copy_name(char *to, const char *name, rille_error *err) {
    if (snprintf(to, RILLE_SKY_NAME, "%s", name) < RILLE_SKY_NAME) return RILLE_OK;
    return RILLE_INVALID(err, "a name has fewer than %d bytes", RILLE_SKY_NAME);
}

/* Every row makes one mention. */
static rille_status mention_patch(reader *self, const char *name, int64_t place, bool declares,
                                  rille_error *err) {
    if (self->mention_count == MOST_ROWS) return RILLE_INVALID(err, "a sky has at most 2^24 rows");
    RILLE_TRY(RILLE_GROW(self->mention_count + 1, &self->mentions, &self->mention_capacity, err));
    mention *added = &self->mentions[self->mention_count++];
    *added = (mention){"", self->text.line, place, declares};
    return copy_name(added->name, name, err);
}

static rille_status add_patch(rille_sky *sky, const char *name, double ra, double dec,
                              rille_error *err) {
    RILLE_TRY(RILLE_GROW(sky->patch_count + 1, &sky->patches, &sky->patch_capacity, err));
    sky->patches[sky->patch_count] = (rille_patch){.ra = ra, .dec = dec};
    return copy_name(sky->patches[sky->patch_count++].name, name, err);
}

static rille_status read_patch(reader *self, const rille_sky_row *row, rille_error *err) {
    const char *name = row->text[RILLE_COLUMN_PATCH];
    double ra, dec, flux;
    if (!*name) return RILLE_INVALID(err, "it has neither a Name nor a Patch");
    rille_text_scan_number(row->text[RILLE_COLUMN_I], '.', &flux);
    if (flux != 0 && row->text[RILLE_COLUMN_I] != self->format.defaults[RILLE_COLUMN_I])
        return RILLE_INVALID(err, "it has a flux but no Name; only a patch's row has none");
    RILLE_TRY(rille_sky_row_position(row, &ra, &dec, err));
    RILLE_TRY(mention_patch(self, name, self->sky->patch_count, true, err));
    return add_patch(self->sky, name, ra, dec, err);
}

static rille_status read_source(reader *self, const rille_sky_row *row, rille_error *err) {
    rille_sky *sky = self->sky;
    rille_source source = {.component.direction = (int32_t)sky->patch_count};
    RILLE_TRY(copy_name(source.name, row->text[RILLE_COLUMN_NAME], err));
    RILLE_TRY(rille_sky_row_component(&self->format, row, &source.component, err));
    if (*row->text[RILLE_COLUMN_PATCH]) {
        RILLE_TRY(
            mention_patch(self, row->text[RILLE_COLUMN_PATCH], sky->source_count, false, err));
    } else {
        RILLE_TRY(mention_patch(self, source.name, sky->patch_count, true, err));
        RILLE_TRY(add_patch(sky, source.name, source.component.ra, source.component.dec, err));
    }
    RILLE_TRY(RILLE_GROW(sky->source_count + 1, &sky->sources, &sky->source_capacity, err));
    sky->sources[sky->source_count++] = source;
    return RILLE_OK;
}

/* DP3 splits a row only where the header says, and makes a source of 1 Jy of what it cannot split.
 */
static rille_status read_row(reader *self, const rille_text_fields *fields, const char *separator,
                             rille_error *err) {
    rille_sky_row row;
    if (self->separator && fields->count > 1 && strcmp(separator, self->separator) != 0)
        return RILLE_INVALID(err,
                             "it has %s between its fields, but the header has %s; use the same "
                             "separator in both",
                             separator, self->separator);
    RILLE_TRY(rille_sky_fill_row(&self->format, fields, &row, err));
    self->header_is_fresh = false;
    return *row.text[RILLE_COLUMN_NAME] ? read_source(self, &row, err)
                                        : read_patch(self, &row, err);
}

static bool is_at_start(const reader *self) {
    return !self->header_is_fresh && self->sky->patch_count + self->sky->source_count == 0;
}

/* Text before any header or row is a title, unless it has a source's type or an angle where a row
 * would. */
static bool is_title(const reader *self, const rille_text_fields *fields) {
    bool is_first = is_at_start(self);
    double angle;
    if (fields->count > RILLE_COLUMN_TYPE)
        is_first &= strcasecmp(fields->text[RILLE_COLUMN_TYPE], "POINT") != 0 &&
                    strcasecmp(fields->text[RILLE_COLUMN_TYPE], "GAUSSIAN") != 0;
    for (int k = RILLE_COLUMN_RA; k <= RILLE_COLUMN_DEC && fields->count > RILLE_COLUMN_I; k++)
        is_first &= rille_sky_angle(fields->text[k], false, &angle, &(rille_error){0}) != RILLE_OK;
    return is_first;
}

static rille_status read_comment(reader *self, char *line, rille_error *err) {
    rille_text_fields fields;
    line += strspn(line, "#\"( \t");
    if (strncasecmp(line, "format ", 7) == 0) line += 7;
    line[strcspn(line, ")")] = '\0';
    if (rille_sky_split(line, &fields, NULL, err) != RILLE_OK ||
        !rille_sky_names_a_position(&fields) || rille_sky_find_column(fields.text[0]) < 0)
        return RILLE_OK;
    RILLE_TRY(read_header(self, &fields, NULL, err));
    self->header_is_guessed = true;
    return RILLE_OK;
}

/* A header may stand in a comment, and before the first row it needs no word "format" there. One
 * that does so right after another is a spare. */
static rille_status read_line(reader *self, char *line, rille_error *err) {
    rille_text_fields fields;
    const bool is_comment = rille_text_is_comment(line + strspn(line, "\" \t"));
    char *list = rille_sky_find_column_list(line);
    if (is_comment &&
        ((self->header_is_fresh && !self->header_is_guessed) || (!list && !is_at_start(self))))
        return RILLE_OK;
    if (is_comment && !list) return read_comment(self, line, err);
    const char *separator;
    RILLE_TRY(rille_sky_split(list ? list : line, &fields, &separator, err));
    /* A comment such as "# format = makesourcedb" is too short for a header. */
    if (rille_sky_names_a_position(&fields) || (list && (!is_comment || fields.count > 3)))
        return read_header(self, &fields, separator, err);
    if (is_comment || fields.count == 0 || is_title(self, &fields)) return RILLE_OK;
    return read_row(self, &fields, separator, err);
}

static int compare_mentions(const void *first, const void *second) {
    const mention *a = first, *b = second;
    const int by_name = strcmp(a->name, b->name);
    return by_name                      ? by_name
           : a->declares != b->declares ? b->declares - a->declares
           : a->line < b->line          ? -1
                                        : 1;
}

/* Drops each patch for which `first` names an earlier one, and numbers the sources' patches anew.
 */
static void merge_patches(rille_sky *sky, int32_t *first) {
    int32_t kept = 0;
    for (int32_t k = 0; k < sky->patch_count; k++) {
        if (first[k] == k) sky->patches[kept] = sky->patches[k];
        first[k] = first[k] == k ? kept++ : first[first[k]];
    }
    sky->patch_count = kept;
    for (int64_t k = 0; k < sky->source_count; k++)
        sky->sources[k].component.direction = first[sky->sources[k].component.direction];
}

/* Gives each source its patch. Patches of one name are one patch, as they are to DP3. */
static rille_status join_patches(reader *self, rille_error *err) {
    const mention *declared = NULL;
    RILLE_SCRATCH int32_t *first = NULL;
    if (!self->mentions) return RILLE_OK;
    RILLE_TRY(RILLE_ALLOCATE(self->sky->patch_count, &first, err));
    qsort(self->mentions, self->mention_count, sizeof *self->mentions, compare_mentions);
    for (int64_t k = 0; k < self->mention_count; k++) {
        const mention *at = &self->mentions[k];
        if (!declared || strcmp(declared->name, at->name) != 0) declared = at;
        if (!declared->declares)
            return RILLE_INVALID(
                err,
                "line %lld: the patch '%.60s' is not declared; a row with no Name declares one",
                (long long)at->line, at->name);
        if (at->declares)
            first[at->place] = (int32_t)declared->place;
        else
            self->sky->sources[at->place].component.direction = (int32_t)declared->place;
    }
    merge_patches(self->sky, first);
    return RILLE_OK;
}

static rille_status read_file(const char *path, rille_sky *sky, rille_error *err) {
    __attribute__((cleanup(close_reader))) reader self = {sky};
    rille_sky_default_format(&self.format);
    RILLE_TRY(rille_text_open(path, &self.text, err));
    for (char *line;;) {
        RILLE_TRY(rille_text_next_line(&self.text, &line, err));
        if (!line) break;
        RILLE_TRY(rille_text_blame(self.text.line, read_line(&self, line, err), err));
    }
    return sky->source_count > 0 ? join_patches(&self, err)
                                 : RILLE_INVALID(err, "it has no sources");
}

rille_status rille_sky_read(const char *path, rille_sky *sky, rille_error *err) {
    return rille_error_about(path, read_file(path, sky, err), err);
}
