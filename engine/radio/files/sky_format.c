/* Reading the header of a sky model. */
#include "radio/files/sky_format.h"
#include <ctype.h>
#include <string.h>

#define NAME_OF(constant, name) name,
const char *const rille_sky_column_names[RILLE_SKY_COLUMN_COUNT] = {RILLE_SKY_COLUMNS(NAME_OF)};
static const char *const *const names = rille_sky_column_names;

void rille_sky_default_format(rille_sky_format *format) {
    *format = (rille_sky_format){RILLE_COLUMN_ORIENTATION + 1};
    for (int k = 0; k < format->count; k++) format->meaning[k] = k, format->has[k] = true;
}

static int plain_letter(char letter) {
    const int lower = tolower((unsigned char)letter);
    return lower == 'z' ? 's' : lower;
}

/* A no-break space comes with text that was copied from a page. */
static const char *skip_spacing(const char *at, const char *end) {
    while (at < end && (strchr(" \t_-", *at) || strncmp(at, "\u00a0", 2) == 0))
        at += (unsigned char)*at < 0x80 ? 1 : 2;
    return at;
}

/* "Major Axis", "spectral_index" and "PolarisedFraction" are all known. */
static int find_name(const char *name, const char *end) {
    for (int k = 0; k < RILLE_SKY_COLUMN_COUNT; k++)
        for (const char *given = name, *known = names[k];; given++, known++) {
            given = skip_spacing(given, end);
            if (given == end && !*known) return k;
            if (given == end || plain_letter(*given) != plain_letter(*known)) break;
        }
    return -1;
}

int rille_sky_find_column(const char *field) {
    return find_name(field, field + strcspn(field, "="));
}

char *rille_sky_find_column_list(char *line) {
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

static bool has_coordinate(const bool *has, int whole, int parts) {
    return has[whole] || has[parts + RILLE_SKY_HOURS] || has[parts + RILLE_SKY_DEGREES];
}

bool rille_sky_names_a_position(const rille_text_fields *fields) {
    bool has[RILLE_SKY_COLUMN_COUNT] = {false};
    for (int k = 0; k < fields->count; k++) {
        const int column = rille_sky_find_column(fields->text[k]);
        if (column >= 0) has[column] = true;
    }
    return has_coordinate(has, RILLE_COLUMN_RA, RILLE_COLUMN_RA_H) &&
           has_coordinate(has, RILLE_COLUMN_DEC, RILLE_COLUMN_DEC_H);
}

/* Whether a name is several columns with other separators than the rest, as makesourcedb allows. */
static bool is_several_columns(const char *name) {
    static const char separators[] = " \t,;:./|";
    int known = 0, words = 0;
    for (const char *end; *(name += strspn(name, separators)); name = end, words++) {
        end = name + strcspn(name, separators);
        known += find_name(name, end) >= 0 || strncasecmp(name, "dummy", 5) == 0 ||
                 strncasecmp(name, "Category", 8) == 0;
    }
    return words > 1 && (known > 1 || known == words);
}

/* A column that is ignored must not be one that was meant to count. */
static rille_status check_unknown(const char *name, const bool *has, rille_error *err) {
    if (strncasecmp(name, "SpectralIndex:", 14) == 0)
        return RILLE_INVALID(err, "give the spectral terms in one column, as [-0.7, 0.1]");
    if (is_several_columns(name))
        return RILLE_INVALID(err, "'%.40s' is several columns; put the same separator between all",
                             name);
    int meant = -1;
    size_t longest = 4; /* the letters in common at the start */
    for (int k = RILLE_COLUMN_MAJOR; k <= RILLE_COLUMN_FRAME; k++) {
        size_t common = 0;
        while (name[common] && plain_letter(name[common]) == plain_letter(names[k][common]))
            common++;
        if (common > longest || (common == longest && meant >= 0 && has[meant]))
            meant = k, longest = common;
    }
    if (meant < 0 || has[meant]) return RILLE_OK;
    return RILLE_INVALID(err, "there is no column '%.40s'; did you mean %s?", name, names[meant]);
}

/* A coordinate is one column, or hours or degrees with any of minutes and seconds. */
static rille_status check_coordinate(const bool *has, int whole, int parts, rille_error *err) {
    if (!has_coordinate(has, whole, parts))
        return RILLE_INVALID(err, "the header has no column %s", names[whole]);
    const int first = has[whole] ? whole : parts + RILLE_SKY_HOURS;
    const int end = has[whole] ? parts + RILLE_SKY_PARTS : parts + RILLE_SKY_MINUTES;
    for (int k = parts; has[first] && k < end; k++)
        if (k != first && has[k])
            return RILLE_INVALID(err, "the header has both %s and %s", names[first], names[k]);
    return RILLE_OK;
}

static rille_status check_complete(const bool *has, rille_error *err) {
    if (has[RILLE_COLUMN_MAJOR] && !has[RILLE_COLUMN_TYPE])
        return RILLE_INVALID(err, "the header has axes, but no column Type");
    if (!has[RILLE_COLUMN_NAME]) return RILLE_INVALID(err, "the header has no column Name");
    RILLE_TRY(check_coordinate(has, RILLE_COLUMN_RA, RILLE_COLUMN_RA_H, err));
    RILLE_TRY(check_coordinate(has, RILLE_COLUMN_DEC, RILLE_COLUMN_DEC_H, err));
    return has[RILLE_COLUMN_I] ? RILLE_OK : RILLE_INVALID(err, "the header has no column I");
}

/* "Name", "Name='default'" or "Name=fixed'value'", which is cut after the name. */
static rille_status add_column(rille_sky_format *format, char *field, rille_error *err) {
    const int column = rille_sky_find_column(field);
    char *value = field + strcspn(field, "=");
    if (*value) *value++ = '\0';
    if (!rille_sky_take_fixed(&value)) format->meaning[format->count++] = column;
    if (column < 0) return RILLE_OK;
    if (format->has[column]) return RILLE_INVALID(err, "the header has %s twice", names[column]);
    format->has[column] = true;
    if (snprintf(format->defaults[column], RILLE_SKY_DEFAULT_BYTES, "%s", rille_text_trim(value)) >=
        RILLE_SKY_DEFAULT_BYTES)
        return RILLE_INVALID(err, "a default has fewer than %d bytes", RILLE_SKY_DEFAULT_BYTES);
    return RILLE_OK;
}

rille_status rille_sky_read_format(const rille_text_fields *fields, rille_sky_format *format,
                                   rille_error *err) {
    *format = (rille_sky_format){0};
    for (int k = 0; k < fields->count; k++) RILLE_TRY(add_column(format, fields->text[k], err));
    for (int k = 0; k < fields->count; k++)
        if (rille_sky_find_column(fields->text[k]) < 0)
            RILLE_TRY(check_unknown(rille_text_trim(fields->text[k]), format->has, err));
    return check_complete(format->has, err);
}

rille_status rille_sky_fill_row(const rille_sky_format *format, const rille_text_fields *fields,
                                rille_sky_row *row, rille_error *err) {
    if (fields->count > format->count)
        return RILLE_INVALID(err,
                             "it has %d fields, but there are %d columns; is a header or a pair of "
                             "brackets missing?",
                             fields->count, format->count);
    for (int k = 0; k < RILLE_SKY_COLUMN_COUNT; k++) row->text[k] = format->defaults[k];
    for (int k = 0; k < fields->count; k++)
        if (format->meaning[k] >= 0 && *fields->text[k])
            row->text[format->meaning[k]] = fields->text[k];
    return RILLE_OK;
}
