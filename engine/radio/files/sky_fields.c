/* Splitting a line of a sky model, and reading its numbers, angles and lists. */
#include "radio/files/sky_fields.h"
#include "core/portable.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

/* A quote that follows a letter is an apostrophe to the splitter, so the word in =fixed'value' is
 * overwritten with this mark. */
#define FIXED_MARK "\001"

static void mark_fixed(char *line) {
    for (char *word = line; (word = strchr(word, '='));) {
        word += 1 + strspn(word + 1, BLANKS);
        if (strncasecmp(word, "fixed", 5) != 0) continue;
        const size_t length = 5 + strspn(word + 5, BLANKS);
        if (word[length] == '\'' || word[length] == '"') memset(word, *FIXED_MARK, length);
    }
}

bool rille_sky_take_fixed(char **value) {
    *value += strspn(*value, BLANKS);
    const size_t length = strspn(*value, FIXED_MARK);
    *value += length;
    return length > 0;
}

rille_status rille_sky_split(char *line, rille_text_fields *fields, const char **kind,
                             rille_error *err) {
    static const char separators[] = ";,\t ";
    static const char *const kinds[] = {"semicolons", "commas", "tabs", "blanks"};
    const char *separator = separators;
    mark_fixed(line);
    rille_text_drop_comment(line);
    while (separator[1] && !*rille_text_find(line, (const char[]){*separator, '\0'})) separator++;
    rille_text_split(line, *separator, fields);
    if (kind) *kind = kinds[separator - separators];
    return fields->count <= RILLE_TEXT_FIELDS
               ? RILLE_OK
               : RILLE_INVALID(err, "a row has at most %d fields", RILLE_TEXT_FIELDS);
}

rille_status rille_sky_number(const char *text, double *value, rille_error *err) {
    if (!*text || (rille_text_number(text, '.', value) && isfinite(*value))) return RILLE_OK;
    return RILLE_INVALID(err, "'%.40s' is not a finite number", text);
}

rille_status rille_sky_truth(const char *text, bool *value, rille_error *err) {
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "0", "1"};
    for (int k = 0; k < RILLE_COUNT_OF(words); k++)
        if (strcasecmp(text, words[k]) == 0) {
            *value = k % 2;
            return RILLE_OK;
        }
    return *text ? RILLE_INVALID(err, "'%.40s' is neither true nor false", text) : RILLE_OK;
}

/* Whole units, whole minutes and seconds, with the two `marks` between them. */
static bool read_sixtieths(const char *text, const char *marks, double *value) {
    const double sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    const char *minutes = text + strspn(text, DIGITS);
    if (minutes == text || tolower((unsigned char)*minutes++) != marks[0]) return false;
    const char *seconds = minutes + strspn(minutes, DIGITS);
    const bool is_marked = tolower((unsigned char)*seconds) == marks[1];
    if (seconds == minutes || (!is_marked && (*seconds || *marks == '.'))) return false;
    seconds += is_marked;
    double parts[3] = {(double)strtol(text, NULL, 10), (double)strtol(minutes, NULL, 10)};
    const char *end = rille_text_scan_number(seconds, '.', &parts[2]);
    *value = sign * (parts[0] + parts[1] / 60 + parts[2] / 3600);
    return (!*end || strcasecmp(end, "s") == 0) && parts[1] <= 60 && parts[2] >= 0 &&
           parts[2] <= 60;
}

static bool read_degrees(const char *text, double *degrees) {
    if (read_sixtieths(text, "::", degrees) || read_sixtieths(text, "hm", degrees)) {
        *degrees *= 15;
        return true;
    }
    if (read_sixtieths(text, "..", degrees) || read_sixtieths(text, "dm", degrees)) return true;
    const char *unit = rille_text_scan_number(text, '.', degrees);
    if (unit == text) return false;
    unit += strspn(unit, BLANKS);
    if (strcasecmp(unit, "deg") == 0) return true;
    if (strcmp(unit, "h") == 0) {
        *degrees *= 15;
        return true;
    }
    *degrees *= 180 / RILLE_PI;
    return !*unit || strcasecmp(unit, "rad") == 0;
}

bool rille_sky_is_in_range(double degrees, bool is_declination) {
    return fabs(degrees) <= (is_declination ? 90 : 360) + 1e-6;
}

rille_status rille_sky_angle(const char *text, bool is_declination, double *radians,
                             rille_error *err) {
    if (!*text) return RILLE_OK;
    double degrees;
    if (is_declination && strchr(text, ':'))
        return RILLE_INVALID(
            err, "in '%.40s', colons would mean hours; write degrees with dots, as +48.13.02.5",
            text);
    if (!read_degrees(text, &degrees) || !isfinite(degrees))
        return RILLE_INVALID(
            err, "'%.40s' is not an angle such as 08:13:36.4, +48.13.02.5 or 123.4deg", text);
    if (!rille_sky_is_in_range(degrees, is_declination))
        return RILLE_INVALID(
            err, "'%.40s' is %g degrees, which is out of range; a bare number is radians", text,
            degrees);
    *radians = degrees * RILLE_PI / 180;
    return RILLE_OK;
}

/* Passes the gap before the term at place `count`. As in DP3, an empty place between commas is a
 * term of 0, so it is counted and the later terms keep their powers. */
static const char *skip_to_term(const char *at, int *count) {
    bool ends_term = *count > 0; /* the first comma after a term only ends it */
    for (; *at && strchr(",;" BLANKS, *at); at++) {
        if (strchr(BLANKS, *at)) continue;
        if (!ends_term && *count < RILLE_SKY_MAX_SPECTRAL_TERMS) ++*count;
        ends_term = false;
    }
    return at;
}

rille_status rille_sky_terms(const char *text, rille_component *component, rille_error *err) {
    const char *closing = *text == '[' ? "]" : "", *at = text + (*text == '[');
    for (int count = 0; strcmp(at = skip_to_term(at, &count), closing) != 0; count++) {
        double term;
        const char *end = rille_text_scan_number(at, '.', &term);
        /* Outside brackets, a comma between digits is more likely a decimal mark. */
        const bool is_split =
            !*closing && *end == ',' && isdigit((unsigned char)end[1]) && !strchr(text, '.');
        if (end == at || !isfinite(term) || !strchr(",;]" BLANKS, *end) || is_split)
            return RILLE_INVALID(err, "'%.60s' is not a list of finite numbers such as [-0.7, 0.1]",
                                 text);
        if (count == RILLE_SKY_MAX_SPECTRAL_TERMS)
            return RILLE_INVALID(err, "a spectrum has at most %d terms",
                                 RILLE_SKY_MAX_SPECTRAL_TERMS);
        component->terms[count] = term;
        if (term != 0) component->term_count = count + 1;
        at = end;
    }
    return RILLE_OK;
}
