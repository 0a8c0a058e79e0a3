/* The units of a form's fields, and the words of the text above its rows. */
#include "core/portable.h"
#include "io/form.h"
#include <ctype.h>
#include <string.h>

const rille_form_unit rille_form_angles[] = {
    {"|degrees|degree|deg|degs|°|º|", 1}, {"|radians|radian|rad|rads|", 180 / RILLE_PI}, {NULL}};

rille_phrase rille_form_unit_name(const rille_form_unit *unit) {
    rille_phrase name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(unit->words + 1, "|"),
             unit->words + 1);
    return name;
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || (unsigned char)letter > 127;
}

/* Moves to the start of the next word, and gives its length: 0 at the end. */
static size_t next_word(const char **at, const char *end) {
    while (*at < end && !is_in_word(**at)) ++*at;
    size_t length = 0;
    while (*at + length < end && is_in_word((*at)[length])) length++;
    return length;
}

const char *rille_prose_locate(const char *text, const char *end, const char *words) {
    for (size_t length; (length = next_word(&text, end)); text += length)
        if (rille_word_has_key(text, length, words)) return text;
    return NULL;
}

rille_phrase rille_prose_find(const char *text, const char *end, const char *words) {
    rille_phrase found = {""};
    text = rille_prose_locate(text, end, words);
    if (text) snprintf(found.text, sizeof found.text, "%.*s", (int)next_word(&text, end), text);
    return found;
}

/* "in km", "units: km", "[km]" and "km km" count; "5 km from town" does not. */
const rille_form_unit *rille_prose_unit(const char *text, const char *end,
                                        const rille_form_unit *units) {
    const rille_form_unit *found = NULL;
    bool is_announced = false;
    const char *at = text;
    for (size_t length; (length = next_word(&at, end)); at += length) {
        bool is_unit = false;
        is_announced |= at > text && (at[-1] == '(' || at[-1] == '[');
        for (const rille_form_unit *unit = units; unit->words; unit++) {
            if (!rille_word_has_key(at, length, unit->words)) continue;
            if (is_announced && (!found || unit < found)) found = unit;
            is_unit = true;
        }
        is_announced = is_unit || rille_word_has_key(at, length, "|in|unit|units|are|is|");
    }
    return found;
}

rille_status rille_form_unit_of(const rille_form_file *file, int first, int second,
                                const rille_form_unit **unit, bool *is_prose, rille_error *err) {
    const rille_form_field *fields = file->form->fields;
    const rille_form_unit *one = file->unit[first], *other = file->unit[second];
    *unit = one ? one : other;
    *is_prose = !*unit;
    if (*is_prose)
        *unit =
            rille_prose_unit(file->sheet.source, rille_form_prose_end(file), fields[first].units);
    if (one == other || (!(one && other) && *unit == fields[first].units)) return RILLE_OK;
    return RILLE_INVALID(err, "its heading does not give %s and %s the same unit",
                         fields[first].name, fields[second].name);
}
