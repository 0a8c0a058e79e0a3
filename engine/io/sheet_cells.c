#include "io/sheet_cells.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

bool rille_word_is_among(const char *word, size_t length, const char *words) {
    for (const char *at = words + 1; *at;) {
        const size_t own = strcspn(at, "|");
        if (own == length && memcmp(at, word, length) == 0) return true;
        at += own + 1;
    }
    return false;
}

bool rille_word_has_key(const char *text, size_t length, const char *keys) {
    rille_phrase key = {""};
    for (size_t k = 0, used = 0; k < length && length < sizeof key.text; k++) {
        const int letter = (unsigned char)text[k];
        if (!ispunct(letter) && !isspace(letter)) key.text[used++] = (char)tolower(letter);
    }
    return rille_word_is_among(key.text, strlen(key.text), keys);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The mark between thousands that starts a text, or NULL. A plain blank is one only beside a
 * decimal comma, since elsewhere it more often parts the pieces of a code. */
static const char *group_mark(const char *text, char decimal) {
    static const char *const marks[] = {"'", "\u2019", "\u00A0", "\u202F", "\u2009"};
    if (*text == ',' && decimal == '.') return ",";
    if (decimal == ',' && (*text == '.' || *text == ' ')) return *text == '.' ? "." : " ";
    for (int k = 0; k < RILLE_COUNT_OF(marks); k++)
        if (starts_with(text, marks[k])) return marks[k];
    return NULL;
}

const char *rille_cell_ungroup(const char *cell, char decimal, rille_phrase *room) {
    static const char minus[] = "\u2212";
    const size_t sign = starts_with(cell, minus) ? strlen(minus) : *cell == '-' || *cell == '+';
    const char *at = cell + sign;
    const size_t lead = strspn(at, DIGITS);
    if (lead == 0 || strlen(cell) >= sizeof room->text) return cell;
    char *to = room->text;
    if (sign && *cell != '+') *to++ = '-';
    const char *mark = lead <= 3 && *at != '0' ? group_mark(at + lead, decimal) : NULL;
    to = mempcpy(to, at, lead);
    for (at += lead; mark && starts_with(at, mark); at += 3) {
        at += strlen(mark);
        if (strspn(at, DIGITS) != 3) return cell;
        to = mempcpy(to, at, 3);
    }
    if (mark && *at && *at != decimal) return cell;
    memcpy(to, at, strlen(at) + 1);
    return room->text;
}

bool rille_cell_number(const char *cell, char decimal, double *value) {
    if (rille_text_number(cell, decimal, value)) return true;
    rille_phrase room;
    const char *plain = rille_cell_ungroup(cell, decimal, &room);
    return plain != cell && rille_text_number(plain, decimal, value);
}

bool rille_cell_is_whole(const char *cell) {
    cell += *cell == '-' || *cell == '+';
    return *cell && !cell[strspn(cell, DIGITS)];
}

bool rille_cell_may_be_thousands(const char *cell) {
    double with_point, with_comma;
    return strpbrk(cell, ".,") && rille_cell_number(cell, '.', &with_point) &&
           rille_cell_number(cell, ',', &with_comma);
}

bool rille_cell_is_address(const char *cell) {
    for (int part = 0; part < 4; part++) {
        const size_t digits = strspn(cell, DIGITS);
        if (digits == 0 || digits > 3 || (digits > 1 && *cell == '0') ||
            strtol(cell, NULL, 10) > 255 || cell[digits] != (part < 3 ? '.' : '\0'))
            return false;
        cell += digits + 1;
    }
    return true;
}

bool rille_cell_complex(const char *cell, double *real, double *imaginary) {
    const bool has_brackets = *cell == '(';
    const char *start = cell + has_brackets, *end = rille_text_scan_number(start, '.', imaginary);
    *real = 0;
    if (end > start && (*end == '+' || *end == '-')) {
        *real = *imaginary;
        start = end + starts_with(end, "+-"); /* as older versions of NumPy have it */
        end = rille_text_scan_number(start, '.', imaginary);
    }
    return end > start && strcmp(end, has_brackets ? "j)" : "j") == 0;
}

rille_phrase rille_cell_spell(double value, bool is_single) {
    rille_phrase out = {"nan"};
    if (isnan(value)) return out;
    snprintf(out.text, sizeof out.text, "%.*g", is_single ? 7 : 15, value);
    if ((is_single ? strtof(out.text, NULL) : strtod(out.text, NULL)) != value)
        snprintf(out.text, sizeof out.text, "%.*g", is_single ? 9 : 17, value);
    return out;
}

/* Case counts in the words for a gap: Na is sodium. */
rille_cell_kind rille_cell_read(const char *cell, char decimal, double *value) {
    if (rille_cell_number(cell, decimal, value)) return RILLE_CELL_NUMBER;
    *value = NAN;
    if (!*cell || rille_word_is_among(cell, strlen(cell), "|NA|N/A|n/a|#N/A|<NA>|null|NULL|None|"))
        return RILLE_CELL_GAP;
    *value = strcasecmp(cell, "true") == 0;
    return *value != 0 || strcasecmp(cell, "false") == 0 ? RILLE_CELL_BOOLEAN : RILLE_CELL_TEXT;
}

/* "1," is more likely a number and a separator. */
rille_cell_kind rille_cell_guess(const char *cell) {
    double value;
    const char *comma = strchr(cell, ',');
    if (comma && isdigit((unsigned char)comma[1]) && rille_cell_number(cell, ',', &value))
        return RILLE_CELL_NUMBER;
    if (*cell == '(' && rille_cell_complex(cell, &value, &(double){0})) return RILLE_CELL_NUMBER;
    return rille_cell_read(cell, '.', &value);
}

static bool is_unit_word(const char *word, size_t length) {
    static const char symbols[] = "|m|g|s|A|K|mol|Hz|N|Pa|J|W|C|V|F|S|T|H|L|l|Ω|Ohm|ohm|eV|Jy|pc|"
                                  "yr|rad|as|bar|B|Wh|mag|M|G|";
    static const char others[] =
        "|deg|degree|degrees|radian|radians|degc|degf|°|°c|°f|℃|å|Å|arcsec|arcmin|sr|min|h|hr|d|"
        "day|days|year|years|sec|second|seconds|hour|hours|meter|meters|metre|metres|ft|feet|in|"
        "au|erg|beam|pix|px|pixel|ct|count|counts|adu|ppm|ppb|rpm|psi|atm|torr|dbm|db|msun|lsun|"
        "solmass|sollum|angstrom|micron|microns|percent|volts|kelvin|mph|lb|";
    static const char *const prefixes[] = {"",  "T", "G", "M", "k", "h", "c",
                                           "m", "u", "µ", "μ", "n", "p"};
    for (int k = 0; k < RILLE_COUNT_OF(prefixes); k++) {
        const size_t skip = strlen(prefixes[k]);
        if (skip < length && starts_with(word, prefixes[k]) &&
            rille_word_is_among(word + skip, length - skip, symbols))
            return true;
    }
    return rille_word_has_key(word, length, others);
}

/* A vocabulary, because a row of unknown words may as well be damaged data, such as "n.d.". What
 * starts with a digit is a measurement, such as "5 m", unless it is like "1/s". */
bool rille_cell_is_unit(const char *cell) {
    static const char between[] = " /*.^-+()%" DIGITS;
    const size_t size = strlen(cell);
    if (size >= 2 && strchr("([", *cell) && strchr(")]", cell[size - 1]))
        return !isdigit((unsigned char)cell[1]) || cell[2] == '/' || *cell == '[';
    if (strcmp(cell, "%") == 0 ||
        rille_word_has_key(cell, size, "|au|arb|arbu|arbunit|arbunits|arbitraryunits|cps|"))
        return true;
    if (strspn(cell, "+-." DIGITS) > 0 && !starts_with(cell, "1/")) return false;
    int words = 0;
    for (const char *at = cell; *(at += strspn(at, between)); words++) {
        const size_t length = strcspn(at, between);
        if (!is_unit_word(at, length)) return false;
        at += length;
    }
    return words > 0;
}

bool rille_cell_is_rule(const char *cell) {
    return starts_with(cell, "```") || (strpbrk(cell, "-=") && !cell[strspn(cell, "-=+:| ")]);
}

rille_cell_label rille_cell_summary(const char *cell) {
    static const char totals[] =
        "|total|totals|grandtotal|subtotal|totalresult|sum|summe|gesamt|"
        "gesamtergebnis|somme|totale|totaal|suma|summa|Σ|итого|Итого|合计|合計|";
    const size_t size = strlen(cell);
    if (rille_word_has_key(cell, size, totals)) return RILLE_LABEL_TOTAL;
    if (rille_word_has_key(cell, size, "|mean|average|avg|mittelwert|moyenne|"))
        return RILLE_LABEL_MAYBE_MEAN;
    const bool has_word = strncasecmp(cell, "total ", 6) == 0 ||
                          strncasecmp(cell, "sum ", 4) == 0 ||
                          (size > 6 && strcasecmp(cell + size - 6, " total") == 0);
    if (rille_word_has_key(cell, size, "|all|overall|")) return RILLE_LABEL_MARGIN;
    return has_word ? RILLE_LABEL_MAYBE_SUM : RILLE_LABEL_OTHER;
}

bool rille_cell_is_guarded(const char *cell, bool is_quoted) {
    const size_t apostrophes = strspn(cell, "'"); /* the first guards the others */
    if (apostrophes == 0 || (apostrophes > 1 && !is_quoted)) return false;
    cell += apostrophes;
    if (*cell && strchr(RILLE_FORMULA_LEADS, *cell)) return true;
    return is_quoted && (rille_cell_guess(cell) != RILLE_CELL_TEXT || rille_cell_summary(cell) ||
                         rille_cell_number(cell, ',', &(double){0}));
}
