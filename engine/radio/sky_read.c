/* Reading makesourcedb's text format. */
#include "core/portable.h"
#include "radio/sky_fields.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 1 << 24, DEFAULT_BYTES = 512 };

/* Up to ORIENTATION, these are also the columns of a file that has no header. */
enum {
    NAME,
    TYPE,
    RA,
    DEC,
    STOKES_I,
    STOKES_Q,
    STOKES_U,
    STOKES_V,
    MAJOR,
    MINOR,
    ORIENTATION,
    PATCH,
    FREQUENCY,
    TERMS,
    LOGARITHMIC,
    ABSOLUTE,
    MEASURE,
    ANGLE,
    FRACTION,
    COLUMNS
};
static const char *const names[COLUMNS] = {"Name",
                                           "Type",
                                           "Ra",
                                           "Dec",
                                           "I",
                                           "Q",
                                           "U",
                                           "V",
                                           "MajorAxis",
                                           "MinorAxis",
                                           "Orientation",
                                           "Patch",
                                           "ReferenceFrequency",
                                           "SpectralIndex",
                                           "LogarithmicSI",
                                           "OrientationIsAbsolute",
                                           "RotationMeasure",
                                           "PolarizationAngle",
                                           "PolarizedFraction"};

typedef struct {
    int count;
    int meaning[RILLE_TEXT_FIELDS]; /* -1 for a column that is not known */
    char defaults[COLUMNS][DEFAULT_BYTES];
    bool lacks_axes;
} format;

/* A patch's name where it is declared or used. */
typedef struct {
    char name[RILLE_SKY_NAME];
    int64_t line, place;
    bool declares;
} mention;

typedef struct {
    rille_sky *sky;
    format format;
    bool header_is_fresh;   /* no row has followed it yet */
    bool header_is_guessed; /* from a comment, so that a proper one overrides it */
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

static int plain_letter(char letter) {
    const int lower = tolower((unsigned char)letter);
    return lower == 'z' ? 's' : lower;
}

/* "Major Axis", "spectral_index" and "PolarisedFraction" are all known. */
static int find_column(const char *name) {
    for (int k = 0; k < COLUMNS; k++)
        for (const char *given = name, *known = names[k];; given++, known++) {
            given += strspn(given, " _-");
            if (plain_letter(*given) != plain_letter(*known)) break;
            if (!*known) return k;
        }
    return -1;
}

/* A column that is ignored must not be one that was meant to count. */
static rille_status check_unknown(const char *name, const bool *has, rille_error *err) {
    for (int k = MAJOR; k < COLUMNS; k++)
        if (!has[k] && strncasecmp(name, names[k], 5) == 0)
            return RILLE_INVALID(err, "there is no column '%.40s'; did you mean %s?", name,
                                 names[k]);
    return RILLE_OK;
}

/* The columns in "format = ..." or "(...) = format", or NULL. */
static char *find_column_list(char *line) {
    char *opening = strchr(line, '('), *closing = strrchr(line, ')');
    char *after = line + strspn(line, "#\" \t");
    if (strncasecmp(after, "format", 6) == 0) {
        after += 6 + strspn(after + 6, " \t");
        return *after == '=' ? after + 1 : NULL;
    }
    if (!opening || !closing || opening > closing) return NULL;
    after = closing + 1 + strspn(closing + 1, " \t");
    if (*after != '=' || strncasecmp(after + 1 + strspn(after + 1, " \t"), "format", 6) != 0)
        return NULL;
    *closing = '\0';
    return opening + 1;
}

static bool names_a_position(const rille_text_fields *fields) {
    bool has[COLUMNS + 1] = {false};
    for (int k = 0; k < fields->count; k++) has[find_column(fields->text[k]) + 1] = true;
    return has[RA + 1] && has[DEC + 1];
}

static rille_status read_header(reader *self, const rille_text_fields *fields, rille_error *err) {
    bool has[COLUMNS] = {false};
    self->format = (format){fields->count};
    self->header_is_fresh = true;
    self->header_is_guessed = false;
    for (int k = 0; k < fields->count; k++) {
        char *value = strchr(fields->text[k], '=');
        if (value) *value++ = '\0';
        const char *name = rille_text_trim(fields->text[k]);
        const int column = self->format.meaning[k] = find_column(name);
        if (strncasecmp(name, "SpectralIndex:", 14) == 0)
            return RILLE_INVALID(err, "give the spectral terms in one column, as [-0.7, 0.1]");
        if (column < 0) continue;
        if (has[column]) return RILLE_INVALID(err, "the header has %s twice", names[column]);
        has[column] = true;
        if (value && snprintf(self->format.defaults[column], DEFAULT_BYTES, "%s",
                              rille_text_trim(value)) >= DEFAULT_BYTES)
            return RILLE_INVALID(err, "a default has fewer than %d bytes", DEFAULT_BYTES);
    }
    for (int k = 0; k < fields->count; k++)
        if (self->format.meaning[k] < 0)
            RILLE_TRY(check_unknown(rille_text_trim(fields->text[k]), has, err));
    if (has[MAJOR] && !has[TYPE])
        return RILLE_INVALID(err, "the header has axes, but no column Type");
    self->format.lacks_axes = !has[MAJOR];
    for (int column = NAME; column <= STOKES_I; column++)
        if (!has[column] && column != TYPE)
            return RILLE_INVALID(err, "the header has no column %s", names[column]);
    return RILLE_OK;
}

static rille_status copy_name(char *to, const char *name, rille_error *err) {
    if (snprintf(to, RILLE_SKY_NAME, "%s", name) < RILLE_SKY_NAME) return RILLE_OK;
    return RILLE_INVALID(err, "a name has fewer than %d bytes", RILLE_SKY_NAME);
}

/* Every row makes one mention. */
static rille_status mention_patch(reader *self, const char *name, int64_t place, bool declares,
                                  rille_error *err) {
    if (self->mention_count == MOST_ROWS) return RILLE_INVALID(err, "a sky has at most 2^24 rows");
    RILLE_TRY(rille_host_reserve(self->mention_count + 1, sizeof *self->mentions, &self->mentions,
                                 &self->mention_capacity, err));
    mention *added = &self->mentions[self->mention_count++];
    *added = (mention){"", self->text.line, place, declares};
    return copy_name(added->name, name, err);
}

static rille_status add_patch(rille_sky *sky, const char *name, double ra, double dec,
                              rille_error *err) {
    RILLE_TRY(rille_host_reserve(sky->patch_count + 1, sizeof *sky->patches, &sky->patches,
                                 &sky->patch_capacity, err));
    sky->patches[sky->patch_count] = (rille_patch){.ra = ra, .dec = dec};
    return copy_name(sky->patches[sky->patch_count++].name, name, err);
}

static rille_status read_position(const char *const *row, double *ra, double *dec,
                                  rille_error *err) {
    RILLE_TRY(rille_error_about(names[RA], rille_sky_angle(row[RA], false, ra, err), err));
    return rille_error_about(names[DEC], rille_sky_angle(row[DEC], true, dec, err), err);
}

static rille_status read_patch(reader *self, const char *const *row, rille_error *err) {
    double ra = NAN, dec = NAN, flux;
    if (!*row[PATCH]) return RILLE_INVALID(err, "it has neither a Name nor a Patch");
    rille_text_scan_number(row[STOKES_I], '.', &flux);
    if (flux != 0 && row[STOKES_I] != self->format.defaults[STOKES_I])
        return RILLE_INVALID(err, "it has a flux but no Name; only a patch's row has none");
    RILLE_TRY(read_position(row, &ra, &dec, err));
    RILLE_TRY(mention_patch(self, row[PATCH], self->sky->patch_count, true, err));
    return add_patch(self->sky, row[PATCH], ra, dec, err);
}

static rille_status read_values(const char *const *row, bool is_gaussian, rille_component *to,
                                rille_error *err) {
    double *const numbers[COLUMNS] = {[STOKES_I] = to->flux,
                                      [STOKES_Q] = to->flux + 1,
                                      [STOKES_U] = to->flux + 2,
                                      [STOKES_V] = to->flux + 3,
                                      [MAJOR] = &to->major,
                                      [MINOR] = &to->minor,
                                      [ORIENTATION] = &to->orientation,
                                      [FREQUENCY] = &to->reference_frequency,
                                      [MEASURE] = &to->rotation_measure,
                                      [ANGLE] = &to->polarisation_angle,
                                      [FRACTION] = &to->polarised_fraction};
    bool is_logarithmic = true;
    for (int k = 0; k < COLUMNS; k++)
        if (numbers[k])
            RILLE_TRY(rille_error_about(names[k], rille_sky_number(row[k], numbers[k], err), err));
    RILLE_TRY(rille_error_about(names[TERMS], rille_sky_terms(row[TERMS], to, err), err));
    RILLE_TRY(rille_error_about(names[LOGARITHMIC],
                                rille_sky_truth(row[LOGARITHMIC], &is_logarithmic, err), err));
    RILLE_TRY(rille_error_about(names[ABSOLUTE], rille_sky_truth(row[ABSOLUTE], &to->absolute, err),
                                err));
    to->polynomial = !is_logarithmic;
    to->major *= is_gaussian * RILLE_PI / 648000;
    to->minor *= is_gaussian * RILLE_PI / 648000;
    to->orientation *= is_gaussian * RILLE_PI / 180;
    return read_position(row, &to->ra, &to->dec, err);
}

static rille_status read_component(const char *const *row, rille_component *to, rille_error *err) {
    const bool is_gaussian = strcasecmp(row[TYPE], "GAUSSIAN") == 0;
    if (!is_gaussian && *row[TYPE] && strcasecmp(row[TYPE], "POINT") != 0)
        return RILLE_INVALID(err, "Type is POINT or GAUSSIAN, not '%.40s'", row[TYPE]);
    for (int column = RA; column <= STOKES_I; column++)
        if (!*row[column]) return RILLE_INVALID(err, "'%.60s' has no %s", row[NAME], names[column]);
    RILLE_TRY(read_values(row, is_gaussian, to, err));
    if (to->term_count > 0 && !(to->reference_frequency > 0))
        return RILLE_INVALID(err, "a SpectralIndex needs a ReferenceFrequency above 0");
    if (to->rotation_measure != 0 && to->polarised_fraction == 0 &&
        (to->flux[1] != 0 || to->flux[2] != 0))
        return RILLE_INVALID(err,
                             "a RotationMeasure needs a PolarizedFraction, in place of Q and U");
    return RILLE_OK;
}

static rille_status read_source(reader *self, const char *const *row, rille_error *err) {
    rille_sky *sky = self->sky;
    rille_source source = {.component.direction = (int32_t)sky->patch_count};
    RILLE_TRY(copy_name(source.name, row[NAME], err));
    RILLE_TRY(read_component(row, &source.component, err));
    if (self->format.lacks_axes && strcasecmp(row[TYPE], "GAUSSIAN") == 0)
        return RILLE_INVALID(err, "a GAUSSIAN needs the column MajorAxis");
    if (*row[PATCH]) {
        RILLE_TRY(mention_patch(self, row[PATCH], sky->source_count, false, err));
    } else {
        RILLE_TRY(mention_patch(self, row[NAME], sky->patch_count, true, err));
        RILLE_TRY(add_patch(sky, source.name, source.component.ra, source.component.dec, err));
    }
    RILLE_TRY(rille_host_reserve(sky->source_count + 1, sizeof source, &sky->sources,
                                 &sky->source_capacity, err));
    sky->sources[sky->source_count++] = source;
    return RILLE_OK;
}

static rille_status read_row(reader *self, const rille_text_fields *fields, rille_error *err) {
    const char *row[COLUMNS];
    if (fields->count > self->format.count)
        return RILLE_INVALID(err,
                             "it has %d fields, but there are %d columns; is a header or a pair of "
                             "brackets missing?",
                             fields->count, self->format.count);
    for (int k = 0; k < COLUMNS; k++) row[k] = self->format.defaults[k];
    for (int k = 0; k < fields->count; k++)
        if (self->format.meaning[k] >= 0 && *fields->text[k])
            row[self->format.meaning[k]] = fields->text[k];
    self->header_is_fresh = false;
    return *row[NAME] ? read_source(self, row, err) : read_patch(self, row, err);
}

static bool is_at_start(const reader *self) {
    return !self->header_is_fresh && self->sky->patch_count + self->sky->source_count == 0;
}

/* Text before any header or row is a title, unless it has a source's type or an angle where a row
 * would. */
static bool is_title(const reader *self, const rille_text_fields *fields) {
    bool is_first = is_at_start(self);
    double angle;
    if (fields->count > TYPE)
        is_first &= strcasecmp(fields->text[TYPE], "POINT") != 0 &&
                    strcasecmp(fields->text[TYPE], "GAUSSIAN") != 0;
    for (int k = RA; k <= DEC && fields->count > STOKES_I; k++)
        is_first &= rille_sky_angle(fields->text[k], false, &angle, &(rille_error){0}) != RILLE_OK;
    return is_first;
}

static rille_status read_comment(reader *self, char *line, rille_error *err) {
    rille_text_fields fields;
    line += strspn(line, "#\"( \t");
    if (strncasecmp(line, "format ", 7) == 0) line += 7;
    line[strcspn(line, ")")] = '\0';
    if (rille_sky_split(line, &fields, err) != RILLE_OK || !names_a_position(&fields) ||
        find_column(fields.text[0]) < 0)
        return RILLE_OK;
    RILLE_TRY(read_header(self, &fields, err));
    self->header_is_guessed = true;
    return RILLE_OK;
}

/* A header may stand in a comment, and before the first row it needs no word "format" there. One
 * that does so right after another is a spare. */
static rille_status read_line(reader *self, char *line, rille_error *err) {
    rille_text_fields fields;
    const bool is_comment = rille_text_is_comment(line + strspn(line, "\" \t"));
    char *list = find_column_list(line);
    if (is_comment &&
        ((self->header_is_fresh && !self->header_is_guessed) || (!list && !is_at_start(self))))
        return RILLE_OK;
    if (is_comment && !list) return read_comment(self, line, err);
    RILLE_TRY(rille_sky_split(list ? list : line, &fields, err));
    if (names_a_position(&fields) || (list && !is_comment)) return read_header(self, &fields, err);
    if (is_comment || fields.count == 0 || is_title(self, &fields)) return RILLE_OK;
    return read_row(self, &fields, err);
}

static int compare_mentions(const void *first, const void *second) {
    const mention *a = first, *b = second;
    const int by_name = strcmp(a->name, b->name);
    return by_name                      ? by_name
           : a->declares != b->declares ? b->declares - a->declares
           : a->line < b->line          ? -1
                                        : 1;
}

static rille_status join_patches(reader *self, rille_error *err) {
    const mention *declared = NULL;
    if (!self->mentions) return RILLE_OK;
    qsort(self->mentions, self->mention_count, sizeof *self->mentions, compare_mentions);
    for (int64_t k = 0; k < self->mention_count; k++) {
        const mention *at = &self->mentions[k];
        const bool is_known = declared && strcmp(declared->name, at->name) == 0;
        if (at->declares == is_known)
            return RILLE_INVALID(
                err, "line %lld: the patch '%.60s' is %s", (long long)at->line, at->name,
                is_known ? "there twice; a source without a patch is one by its own name"
                         : "not declared; a row with no Name declares one");
        if (at->declares)
            declared = at;
        else if (declared)
            self->sky->sources[at->place].component.direction = (int32_t)declared->place;
    }
    return RILLE_OK;
}

static rille_status read_file(const char *path, rille_sky *sky, rille_error *err) {
    __attribute__((cleanup(close_reader))) reader self = {sky, {ORIENTATION + 1}};
    for (int k = 0; k <= ORIENTATION; k++) self.format.meaning[k] = k;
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
