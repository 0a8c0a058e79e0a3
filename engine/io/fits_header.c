/* FITS headers as lists of cards. */
#include "io/bundle.h"
#include "io/fits.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_BYTES = 8, LONGEST_KEY = 60, RECORD = FLEN_CARD - 1 };

rille_status rille_header_add(rille_header *header, const char *key, const char *text,
                              rille_scalar value, rille_error *err) {
    RILLE_TRY(RILLE_GROW(header->count + 1, &header->cards, &header->capacity, err));
    RILLE_SCRATCH char *own_key = NULL;
    char *own_text = NULL;
    RILLE_TRY(rille_name_copy(key, &own_key, err));
    if (text) RILLE_TRY(rille_name_copy(text, &own_text, err));
    header->cards[header->count++] = (rille_card){own_key, own_text, value};
    own_key = NULL;
    return RILLE_OK;
}

rille_status rille_header_add_record(rille_header *header, const char *record, rille_error *err) {
    if (header->count == 0) return RILLE_INVALID(err, "there is no card for the record");
    rille_card *card = &header->cards[header->count - 1];
    char *longer = NULL;
    RILLE_TRY(
        rille_name_print(&longer, err, "%s%-80.80s", card->record ? card->record : "", record));
    free(card->record);
    card->record = longer;
    for (char *at = longer; *at; at++)
        if (*at < ' ' || *at > '~') *at = '?';
    return RILLE_OK;
}

void rille_header_clear(rille_header *header) {
    for (int64_t k = 0; k < header->count; k++) {
        RILLE_FREE(header->cards[k].key, header->cards[k].text, header->cards[k].record);
    }
    free(header->cards);
    *header = (rille_header){0};
}

static bool is_commentary(const char *key) {
    return strcmp(key, "COMMENT") == 0 || strcmp(key, "HISTORY") == 0;
}

static bool parse_scalar(char *text, rille_scalar *value) {
    char *end;
    if (strcmp(text, "T") == 0 || strcmp(text, "F") == 0) {
        *value = rille_scalar_boolean(*text == 'T');
        return true;
    }
    errno = 0;
    *value = rille_scalar_integer(strtoll(text, &end, 10));
    if (end != text && *end == '\0' && errno == 0) return true;
    for (char *at = text; (at = strpbrk(at, "Dd"));) *at = 'E';
    *value = rille_scalar_real(strtod(text, &end));
    if (*text == '(') {
        const double re = strtod(text + 1, &end);
        *value = rille_scalar_complex(re, *end == ',' ? strtod(end + 1, &end) : 0);
        return *end == ')';
    }
    return end != text && *end == '\0';
}

/* A whole number beyond int64 that a double would round. It is given as text. */
static bool is_too_long(const char *text, rille_scalar value) {
    char exact[FLEN_CARD];
    const char *digits = text + strspn(text, "+-0");
    if (value.kind != RILLE_KIND_REAL || !*digits || digits[strspn(digits, "0123456789")])
        return false;
    snprintf(exact, sizeof exact, "%.0f", fabs(value.re));
    return strcmp(exact, digits) != 0;
}

/* Text may continue on later cards, so it is read by its key. That search starts at the card, or
 * it would go through the whole header each time. */
static rille_status read_card(fitsfile *file, int number, char *card, rille_header *header,
                              rille_error *err) {
    char key[FLEN_CARD], value[FLEN_CARD], comment[FLEN_CARD];
    int length, status = 0;
    rille_scalar scalar = {0};
    if (fits_get_keyname(card, key, &length, &status) != 0) return RILLE_OK;
    if (fits_parse_value(card, value, comment, &status) != 0) return RILLE_OK;
    if (is_commentary(key)) return rille_header_add(header, key, comment, scalar, err);
    if (*value != '\'') {
        if (!parse_scalar(value, &scalar)) return RILLE_OK;
        return rille_header_add(header, key, is_too_long(value, scalar) ? value : NULL, scalar,
                                err);
    }
    char *text = NULL;
    fits_movabs_key(file, number, &status);
    fits_read_key_longstr(file, key, &text, NULL, &status);
    const rille_status added =
        status == 0 && text ? rille_header_add(header, key, text, scalar, err) : RILLE_OK;
    fits_free_memory(text, &(int){0});
    return added;
}

/* A compressed image lies in a table. Its header is shown as the image's own: without the table's
 * cards, and with ZBITPIX and ZNAXIS in their place. Gives whether the card stays. */
static bool rewrite_for_image(char *card) {
    if (strncmp(card, "ZBITPIX", 7) != 0 && strncmp(card, "ZNAXIS", 6) != 0)
        return fits_get_keyclass(card) > TYP_CMPRS_KEY;
    memmove(card, card + 1, KEY_BYTES - 1);
    card[KEY_BYTES - 1] = ' ';
    return true;
}

/* Whether the card carries on the text of the last one. */
static bool continues(const char *card, const rille_header *header) {
    const rille_card *last = header->count ? &header->cards[header->count - 1] : NULL;
    return strncmp(card, "CONTINUE", KEY_BYTES) == 0 && last && last->text && last->record &&
           *last->key && !is_commentary(last->key) &&
           strchr(last->record + strlen(last->record) - RECORD, '&');
}

static rille_status read_record(fitsfile *file, int number, char *card, rille_header *header,
                                rille_error *err) {
    if (!continues(card, header)) {
        const int64_t count = header->count;
        RILLE_TRY(read_card(file, number, card, header, err));
        if (header->count == count)
            RILLE_TRY(rille_header_add(header, "", "", (rille_scalar){0}, err));
    }
    return rille_header_add_record(header, card, err);
}

rille_status rille_fits_read_header(fitsfile *file, rille_header *header, rille_error *err) {
    int count = 0, status = 0;
    const bool compressed = fits_is_compressed_image(file, &status);
    fits_get_hdrspace(file, &count, NULL, &status);
    for (int k = 1; k <= count; k++) {
        char card[FLEN_CARD] = "";
        RILLE_TRY(rille_fits_check(fits_read_record(file, k, card, &status), err));
        if (!compressed || rewrite_for_image(card))
            RILLE_TRY(read_record(file, k, card, header, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    fits_clear_errmsg();
    return RILLE_OK;
}

/* Whether the values that BLANK or TNULLn speaks of are integers, which alone can have a null. */
static bool takes_null(fitsfile *file, const char *key) {
    int type = 0, status = 0;
    if (strcmp(key, "BLANK") == 0) return fits_get_img_type(file, &type, &status) == 0 && type > 0;
    const long column = strtol(key + strlen("TNULL"), NULL, 10);
    fits_get_coltype(file, (int)column, &type, NULL, NULL, &status);
    type = abs(type); /* it is negative for a column of variable length */
    return status == 0 && (type == TBYTE || type == TLONG || type == TLONGLONG);
}

static bool describes_storage(fitsfile *file, const char *key, const rille_card *given) {
    char card[FLEN_CARD];
    snprintf(card, sizeof card, "%-8s= 0", key);
    const int kind = strlen(key) > KEY_BYTES ? TYP_USER_KEY : fits_get_keyclass(card);
    if (kind == TYP_NULL_KEY)
        return given->text || given->value.kind != RILLE_KIND_INTEGER || !takes_null(file, key);
    return kind <= TYP_DIM_KEY || kind == TYP_CKSUM_KEY || kind == TYP_CONT_KEY;
}

bool rille_fits_is_printable(const char *text) {
    while (*text >= ' ' && *text <= '~') text++;
    return *text == '\0';
}

/* cfitsio matches keys without HIERARCH and blanks, so those must not disguise one such as NAXIS.
 */
static rille_status check_card(const rille_card *card, char *key, rille_error *err) {
    const char *given = card->key;
    while (strncasecmp(given, "HIERARCH ", 9) == 0) given += 9;
    size_t length = strlen(given);
    while (length > 0 && given[length - 1] == ' ') length--;
    for (size_t k = 0; k < length && k < LONGEST_KEY; k++)
        key[k] = (char)toupper((unsigned char)given[k]);
    if (length == 0 || *key == ' ' ||
        strspn(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-. ") != length)
        return RILLE_INVALID(err, "a key is 1 to %d letters, digits, blanks and _ - .",
                             LONGEST_KEY);
    if (card->text && !rille_fits_is_printable(card->text))
        return RILLE_INVALID(err, "FITS text is printable ASCII on one line");
    if (!card->text && is_commentary(key)) return RILLE_INVALID(err, "it holds text, not a number");
    if (!card->text && !(isfinite(card->value.re) && isfinite(card->value.im)))
        return RILLE_INVALID(err, "a FITS header cannot hold NaN or infinity");
    return RILLE_OK;
}

/* Significant digits that read back as the same double, negated as cfitsio wants them. */
static int digits_of(rille_scalar value) {
    char text[32];
    snprintf(text, sizeof text, "%.15G", value.re);
    return value.kind != RILLE_KIND_COMPLEX && strtod(text, NULL) == value.re ? -15 : -17;
}

static int write_value(fitsfile *file, const char *key, const rille_card *card, const char *comment,
                       int *status) {
    const int digits = digits_of(card->value);
    if (strcmp(key, "COMMENT") == 0) return fits_write_comment(file, card->text, status);
    if (strcmp(key, "HISTORY") == 0) return fits_write_history(file, card->text, status);
    if (card->text) return fits_update_key_longstr(file, key, card->text, comment, status);
    double pair[] = {card->value.re, card->value.im};
    switch (card->value.kind) {
    case RILLE_KIND_BOOLEAN:
        return fits_update_key_log(file, key, (int)card->value.integer, comment, status);
    case RILLE_KIND_INTEGER:
        return fits_update_key_lng(file, key, card->value.integer, comment, status);
    case RILLE_KIND_REAL:
        return fits_update_key_dbl(file, key, card->value.re, digits, comment, status);
    default: return fits_update_key_dblcmp(file, key, pair, digits, comment, status);
    }
}

/* A key that is not a standard one goes after HIERARCH, and its value cannot continue on a further
 * card. cfitsio would cut the value short. */
static bool fits_on_card(const char *key, const rille_card *card) {
    if (strlen(key) <= KEY_BYTES && !strpbrk(key, " .")) return true;
    size_t length = card->text ? strlen(card->text) + 2 : 0;
    for (const char *at = card->text; at && (at = strchr(at, '\'')); at++) length++;
    if (card->text && length < KEY_BYTES + 2) length = KEY_BYTES + 2;
    if (!card->text)
        length = snprintf(NULL, 0, "%.*G", -digits_of(card->value), card->value.re) + 2;
    if (!card->text && card->value.kind == RILLE_KIND_COMPLEX) length = 52;
    return strlen("HIERARCH  = ") + strlen(key) + length < FLEN_CARD;
}

static bool has_value(const rille_card *card, const rille_card *other) {
    if (card->text || other->text)
        return card->text && other->text && strcmp(card->text, other->text) == 0;
    return card->value.kind == other->value.kind && card->value.integer == other->value.integer &&
           card->value.re == other->value.re && card->value.im == other->value.im;
}

/* Writes a card as it was read, and sets whether that gives it the value that it has now. If not,
 * it is taken out again, and gives only its comment. */
static rille_status write_record(fitsfile *file, const rille_card *card, bool *is_done,
                                 char *comment, rille_error *err) {
    __attribute__((cleanup(rille_header_clear))) rille_header written = {0};
    char record[FLEN_CARD], value[FLEN_CARD];
    int before = 0, count = 0, status = 0;
    fits_get_hdrspace(file, &before, NULL, &status);
    for (const char *rest = card->record; *rest; rest += strlen(record), count++) {
        snprintf(record, sizeof record, "%.80s", rest);
        fits_write_record(file, record, &status);
        if (count > 0) memcpy(record, "MORE    =", KEY_BYTES + 1); /* so that it parses as a card */
        if (!*comment) fits_parse_value(record, value, comment, &(int){0});
    }
    RILLE_TRY(rille_fits_check(status, err));
    snprintf(record, sizeof record, "%.80s", card->record);
    RILLE_TRY(read_card(file, before + 1, record, &written, err));
    *is_done = written.count == 1 && has_value(card, written.cards);
    for (; !*is_done && count > 0; count--) fits_delete_record(file, before + count, &status);
    return rille_fits_check(status, err);
}

/* A card without a key or without a value. One whose key FITS forbids is kept as a comment. */
static rille_status write_bare_record(fitsfile *file, const char *given, rille_error *err) {
    char record[FLEN_CARD], key[KEY_BYTES + 1];
    int status = 0;
    snprintf(record, sizeof record, "%.80s", given);
    snprintf(key, sizeof key, "%.8s", given);
    const int kind = fits_get_keyclass(record);
    if (kind <= TYP_DIM_KEY || kind == TYP_CKSUM_KEY) return RILLE_OK;
    if (fits_test_keyword(key, &(int){0}) != 0)
        return rille_fits_check(fits_write_comment(file, record, &status), err);
    return rille_fits_check(fits_write_record(file, record, &status), err);
}

/* The writer has named the column itself. The old card's comment often describes it. */
static rille_status describe_column(fitsfile *file, const char *key, const rille_card *card,
                                    rille_error *err) {
    char record[FLEN_CARD], value[FLEN_CARD], comment[FLEN_CARD];
    int status = 0;
    snprintf(record, sizeof record, "%.80s", card->record);
    const rille_fits_word name = rille_fits_text(file, key, 0);
    if (!*name.text || strcmp(name.text, card->text) != 0 ||
        fits_parse_value(record, value, comment, &(int){0}) != 0)
        return RILLE_OK;
    return rille_fits_check(fits_modify_comment(file, key, comment, &status), err);
}

static rille_status write_card(fitsfile *file, const rille_card *card, rille_error *err) {
    char key[LONGEST_KEY + 1] = "", comment[FLEN_CARD] = "";
    int status = 0;
    bool is_done = false;
    if (!*card->key && card->record) return write_bare_record(file, card->record, err);
    RILLE_TRY(check_card(card, key, err));
    if (describes_storage(file, key, card))
        return card->record && card->text && strncmp(key, "TTYPE", strlen("TTYPE")) == 0
                   ? describe_column(file, key, card, err)
                   : RILLE_OK;
    if (card->record && !is_commentary(key))
        RILLE_TRY(write_record(file, card, &is_done, comment, err));
    if (is_done) return RILLE_OK;
    if (!fits_on_card(key, card))
        return RILLE_INVALID(
            err, "it and its value do not fit on one card; use a key of up to 8 letters");
    return rille_fits_check(write_value(file, key, card, *comment ? comment : NULL, &status), err);
}

rille_status rille_fits_write_header(fitsfile *file, const rille_header *header, rille_error *err) {
    for (int64_t k = 0; k < header->count; k++) {
        rille_phrase subject;
        snprintf(subject.text, sizeof subject.text, "header key '%.60s'", header->cards[k].key);
        RILLE_TRY(rille_error_about(subject.text, write_card(file, &header->cards[k], err), err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}
