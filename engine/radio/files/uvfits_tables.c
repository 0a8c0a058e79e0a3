/* The tables that follow the rows: finding them, and those of sources (SU) and set-ups (FQ). */
#include "radio/files/uvfits.h"
#include <stdlib.h>
#include <string.h>

int rille_uvfits_find_table(fitsfile *file, const char *name, int hdu) {
    for (int status = 0; fits_movabs_hdu(file, hdu, NULL, &status) == 0; hdu++)
        if (strcasecmp(rille_fits_text(file, "EXTNAME", 0).text, name) == 0) return hdu;
    return 0;
}

int64_t rille_uvfits_table_rows(fitsfile *file) {
    LONGLONG count = 0;
    int status = 0;
    fits_get_num_rowsll(file, &count, &status);
    return file->Fptr->rowlength > 0 ? count : 0;
}

/* Moves to a table and gives the row with that key, or -1. Key 0 stands for the first row. Keys
 * mostly count the rows, so the search starts there. */
static int64_t find_row(fitsfile *file, const char *table, const char *column, int key) {
    for (int64_t k = 0, count = rille_uvfits_find_table(file, table, 2)
                                    ? rille_uvfits_table_rows(file)
                                    : 0;
         k < count; k++) {
        const int64_t row = (k + rille_larger(0, key - 1)) % count;
        if (key == 0 || rille_fits_cell(file, column, row, 0, (double)row + 1) == key) return row;
    }
    return -1;
}

int64_t rille_uvfits_find_source(fitsfile *file, int source) {
    return find_row(file, "AIPS SU", "ID. NO.", source);
}

rille_fits_word rille_uvfits_source_name(fitsfile *file, int source) {
    const int64_t row = rille_uvfits_find_source(file, source);
    if (row >= 0) return rille_fits_cell_text(file, "SOURCE", row);
    fits_movabs_hdu(file, 1, NULL, &(int){0});
    return rille_fits_text(file, "OBJECT", 0);
}

static rille_fits_word number_name(RILLE_UNUSED fitsfile *file, int number) {
    rille_fits_word word;
    snprintf(word.text, sizeof word.text, "%d", number);
    return word;
}

/* One of the two keys by which rows must not be mixed. */
typedef struct {
    const char *noun, *option;
    size_t field;
    rille_fits_word (*name)(fitsfile *file, int key);
} selector;

static int key_of(const selector *by, const rille_uvfits_row *row) {
    int key;
    memcpy(&key, (const char *)row + by->field, sizeof key);
    return key;
}

static int compare_keys(const void *first, const void *second) {
    return *(const int *)first - *(const int *)second;
}

/* Each key once, in rising order. */
static rille_status list_keys(const selector *by, const rille_uvfits_row *rows, int64_t count,
                              int **keys, int *found, rille_error *err) {
    int64_t runs = 0;
    RILLE_TRY(RILLE_ALLOCATE(count, keys, err));
    for (int64_t k = 0; k < count; k++)
        if (k == 0 || key_of(by, &rows[k]) != (*keys)[runs - 1])
            (*keys)[runs++] = key_of(by, &rows[k]);
    qsort(*keys, runs, sizeof **keys, compare_keys);
    for (int64_t k = 0; k < runs; k++)
        if (k == 0 || (*keys)[k] != (*keys)[*found - 1]) (*keys)[(*found)++] = (*keys)[k];
    return RILLE_OK;
}

static rille_status choose_key(fitsfile *file, const selector *by, const char *wanted,
                               const rille_uvfits_row *rows, int64_t count, int *key,
                               rille_error *err) {
    RILLE_SCRATCH int *keys = NULL;
    char list[300] = "";
    bool is_numbered = false;
    int found = 0, namesakes = 0;
    RILLE_TRY(list_keys(by, rows, count, &keys, &found, err));
    for (size_t k = 0, used = 0; k < (size_t)found && (wanted || used < 200); k++) {
        const rille_fits_word name = by->name(file, keys[k]),
                              number = number_name(file, keys[k] ? keys[k] : 1);
        const bool has_name = wanted && strcasecmp(wanted, name.text) == 0;
        if (has_name || (namesakes == 0 && (!wanted || strcmp(wanted, number.text) == 0)))
            *key = keys[k];
        namesakes += has_name;
        is_numbered |= wanted && strcmp(wanted, number.text) == 0;
        if (used < 200)
            used += snprintf(list + used, sizeof list - used, "%s%s", k ? ", " : "",
                             *name.text ? name.text : number.text);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    if (namesakes > 1)
        return RILLE_INVALID(
            err, "%d of its %ss are named '%.70s'; choose one by its number, such as %d", namesakes,
            by->noun, wanted, *key);
    if (namesakes == 1 || is_numbered) return RILLE_OK;
    if (wanted) return RILLE_INVALID(err, "it has no %s '%.70s', only %s", by->noun, wanted, list);
    if (found == 1) return RILLE_OK;
    return RILLE_INVALID(err, "it has %d %ss (%s); choose one with the option '%s'", found,
                         by->noun, list, by->option);
}

static rille_status keep_rows(fitsfile *file, selector by, const char *wanted,
                              rille_uvfits_row *rows, int64_t *count, rille_error *err) {
    int key = 0;
    int64_t kept = 0;
    RILLE_TRY(choose_key(file, &by, wanted, rows, *count, &key, err));
    for (int64_t k = 0; k < *count; k++)
        if (key_of(&by, &rows[k]) == key) rows[kept++] = rows[k];
    *count = kept;
    return RILLE_OK;
}

rille_status rille_uvfits_choose_rows(fitsfile *file, const rille_uvfits_opts *opts,
                                      rille_uvfits_row *rows, int64_t *count, rille_error *err) {
    const selector source = {"source", "source", offsetof(rille_uvfits_row, source),
                             rille_uvfits_source_name};
    const selector setup = {"frequency set-up", "setup", offsetof(rille_uvfits_row, setup),
                            number_name};
    const rille_fits_word number = number_name(file, opts->setup);
    RILLE_TRY(keep_rows(file, source, opts->source, rows, count, err));
    return keep_rows(file, setup, opts->setup ? number.text : NULL, rows, count, err);
}

rille_status rille_uvfits_read_channels(fitsfile *file, const rille_uvfits_layout *layout,
                                        const rille_uvfits_row *row, double *frequencies,
                                        double *widths, rille_error *err) {
    const rille_uvfits_axis *axis = &layout->axes[UVFITS_FREQ];
    const int64_t bands = layout->axes[UVFITS_IF].length,
                  setup = find_row(file, "AIPS FQ", "FRQSEL", row->setup);
    if (setup < 0 && (bands > 1 || row->setup > 1))
        return RILLE_INVALID(err,
                             "its frequencies need an AIPS FQ table, which is missing or cut off");
    for (int64_t band = 0; band < bands; band++) {
        const double offset = setup < 0 ? 0 : rille_fits_cell(file, "IF FREQ", setup, band, NAN);
        double width =
            setup < 0 ? axis->step : rille_fits_cell(file, "CH WIDTH", setup, band, axis->step);
        /* The table has the width in float32 only, and the header may have it exactly. */
        if ((float)fabs(axis->step) == fabs(width)) width = copysign(axis->step, width);
        if (setup >= 0 && rille_fits_cell(file, "SIDEBAND", setup, band, 1) < 0)
            width = -fabs(width);
        for (int64_t k = 0; k < axis->length; k++) {
            frequencies[band * axis->length + k] = offset + rille_uvfits_axis_at(axis, k, width);
            widths[band * axis->length + k] = width;
        }
    }
    const int64_t source = rille_uvfits_find_source(file, row->source);
    for (int64_t k = 0; k < bands * axis->length; k++) {
        if (source >= 0)
            frequencies[k] += rille_fits_cell(file, "FREQOFF", source, k / axis->length, 0);
        if (!(frequencies[k] > 0 && isfinite(frequencies[k])))
            return RILLE_INVALID(err, "channel %lld has the frequency %g Hz", (long long)k + 1,
                                 frequencies[k]);
    }
    return RILLE_OK;
}

static const char *const calibration_tables[] = {"AIPS CL", "AIPS SN", "AIPS BP", "AIPS BL",
                                                 "AIPS PD"};

/* A file may end at any table's boundary, so only a cut inside one shows. */
rille_status rille_uvfits_check_tables(fitsfile *file, char *unapplied, rille_error *err) {
    int status = 0;
    LONGLONG header, data, end = 0;
    for (int hdu = 1; fits_movabs_hdu(file, hdu, NULL, &status) == 0; hdu++) {
        fits_get_hduaddrll(file, &header, &data, &end, &status);
        if (hdu > 1)
            RILLE_TRY(rille_fits_check_length(
                file, (double)file->Fptr->rowlength * (double)rille_uvfits_table_rows(file), err));
        const rille_fits_word name = rille_fits_text(file, "EXTNAME", 0);
        const char *kind = name.text + 5;
        bool corrects = false;
        for (int k = 0; k < RILLE_COUNT_OF(calibration_tables); k++)
            corrects |= strcmp(name.text, calibration_tables[k]) == 0;
        if (corrects && !strstr(unapplied, kind))
            sprintf(unapplied + strlen(unapplied), "%s%.2s", *unapplied ? " " : "", kind);
    }
    if (file->Fptr->filesize > end && status != END_OF_FILE)
        return RILLE_INVALID(err, "it is truncated or damaged inside a table's header");
    return rille_fits_check(fits_movabs_hdu(file, 1, NULL, &(int){0}), err);
}

static const char *surplus_of_primary(fitsfile *file) {
    if (rille_fits_text(file, "GROUPS", 0).text[0] != 'T') return "FITS data that are not UVFITS";
    if (strncmp(rille_fits_text(file, "ORIGIN", 0).text, "Rille", strlen("Rille")) != 0)
        return "another program's keywords and tables";
    char card[FLEN_CARD];
    return fits_read_card(file, "HISTORY", card, &(int){0}) == 0 ? "a history" : "";
}

void rille_uvfits_surplus(const char *path, char *text, size_t size) {
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    snprintf(text, size, "something that cannot be read as UVFITS");
    if (rille_fits_open(path, &file, &(rille_error){0}) != RILLE_OK) return;
    fits_movabs_hdu(file, 1, NULL, &(int){0});
    snprintf(text, size, "%s", surplus_of_primary(file));
    for (int hdu = 2; !*text && fits_movabs_hdu(file, hdu, NULL, &(int){0}) == 0; hdu++) {
        const rille_fits_word name = rille_fits_text(file, "EXTNAME", 0);
        if (hdu > 3 || strcmp(name.text, hdu == 2 ? "AIPS AN" : "AIPS FQ") != 0)
            snprintf(text, size, "the further HDU %d %s", hdu, name.text);
    }
}
