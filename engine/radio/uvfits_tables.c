/* The tables that follow the rows: sources (SU), frequency set-ups (FQ) and antennas (AN). */
#include "radio/uvfits.h"
#include <stdlib.h>
#include <string.h>

/* Moves to the first table of that name at or after an HDU. Gives its number, or 0. */
static int find_table(fitsfile *file, const char *name, int hdu) {
    for (int status = 0; fits_movabs_hdu(file, hdu, NULL, &status) == 0; hdu++)
        if (strcasecmp(rille_fits_text(file, "EXTNAME", 0).text, name) == 0) return hdu;
    return 0;
}

static int64_t row_count(fitsfile *file) {
    LONGLONG count = 0;
    int status = 0;
    fits_get_num_rowsll(file, &count, &status);
    return file->Fptr->rowlength > 0 ? count : 0;
}

/* Moves to a table and gives the row with that key, or -1. Key 0 stands for the first row. Keys
 * mostly count the rows, so the search starts there. */
static int64_t find_row(fitsfile *file, const char *table, const char *column, int key) {
    for (int64_t k = 0, count = find_table(file, table, 2) ? row_count(file) : 0; k < count; k++) {
        const int64_t row = (k + rille_larger(0, key - 1)) % count;
        if (key == 0 || rille_fits_cell(file, column, row, 0, (double)row + 1) == key) return row;
    }
    return -1;
}

static int64_t find_source(fitsfile *file, int source) {
    return find_row(file, "AIPS SU", "ID. NO.", source);
}

static rille_fits_word source_name(fitsfile *file, int source) {
    const int64_t row = find_source(file, source);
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
    RILLE_TRY(rille_host_allocate(count, sizeof **keys, keys, err));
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
    int found = 0;
    RILLE_TRY(list_keys(by, rows, count, &keys, &found, err));
    for (size_t k = 0, used = 0; k < (size_t)found && (wanted || used < 200); k++) {
        *key = keys[k];
        const rille_fits_word name = by->name(file, *key),
                              number = number_name(file, *key ? *key : 1);
        if (wanted && (strcasecmp(wanted, name.text) == 0 || strcmp(wanted, number.text) == 0))
            return RILLE_OK;
        if (used < 200)
            used += snprintf(list + used, sizeof list - used, "%s%s", k ? ", " : "",
                             *name.text ? name.text : number.text);
        RILLE_TRY(rille_interrupt_check(err));
    }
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
    const selector source = {"source", "source", offsetof(rille_uvfits_row, source), source_name};
    const selector setup = {"frequency set-up", "setup", offsetof(rille_uvfits_row, setup),
                            number_name};
    const rille_fits_word number = number_name(file, opts->setup);
    RILLE_TRY(keep_rows(file, source, opts->source, rows, count, err));
    return keep_rows(file, setup, opts->setup ? number.text : NULL, rows, count, err);
}

/* For each subarray and antenna number: 1 more than its place in the list, or one of these. */
enum { UNKNOWN = 0, UNLISTED = -1 };
typedef int antenna_places[RILLE_UVFITS_SUBARRAYS + 1][RILLE_UVFITS_ANTENNAS];

static rille_status add_antenna(rille_antenna_list *antennas, rille_antenna antenna, int *place,
                                rille_error *err) {
    RILLE_TRY(rille_host_reserve(antennas->count + 1, sizeof antenna, &antennas->items,
                                 &antennas->capacity, err));
    if (!*antenna.name) snprintf(antenna.name, sizeof antenna.name, "%d", antenna.number);
    antennas->items[antennas->count++] = antenna;
    *place = (int)antennas->count;
    return RILLE_OK;
}

static rille_status read_antenna_table(fitsfile *file, int *places, rille_antenna_list *antennas,
                                       rille_error *err) {
    for (int64_t row = 0, count = row_count(file); row < count; row++) {
        const double number = rille_fits_cell(file, "NOSTA", row, 0, (double)row + 1);
        if (!(number >= 0 && number < RILLE_UVFITS_ANTENNAS) || places[(int)number] != UNKNOWN)
            continue;
        rille_antenna antenna = {.number = (int)number};
        snprintf(antenna.name, sizeof antenna.name, "%.63s",
                 rille_fits_cell_text(file, "ANNAME", row).text);
        for (int axis = 0; axis < 3; axis++)
            antenna.position[axis] = rille_fits_cell(file, "STABXYZ", row, axis, NAN);
        for (int k = 0; k < 2; k++)
            antenna.feed_angles[k] =
                rille_fits_cell(file, k ? "POLAB" : "POLAA", row, 0, NAN) * RILLE_PI / 180;
        antenna.mount = (int)fmax(0, fmin(rille_fits_cell(file, "MNTSTA", row, 0, 0), 99));
        RILLE_TRY(add_antenna(antennas, antenna, &places[antenna.number], err));
    }
    return RILLE_OK;
}

/* Antennas that the rows use and no table lists come last, named by their numbers. */
static rille_status add_unlisted(antenna_places *places, const rille_uvfits_row *rows,
                                 int64_t count, rille_antenna_list *antennas, rille_error *err) {
    int subarrays = 0;
    for (int64_t k = 0; k < 2 * count; k++) {
        int *place = &(*places)[rows[k / 2].subarray][rows[k / 2].antennas[k % 2]];
        if (*place == UNKNOWN) *place = UNLISTED;
        if (rows[k / 2].subarray > subarrays) subarrays = rows[k / 2].subarray;
    }
    for (int subarray = 1; subarray <= subarrays; subarray++)
        for (int number = 0; number < RILLE_UVFITS_ANTENNAS; number++)
            if ((*places)[subarray][number] == UNLISTED)
                RILLE_TRY(add_antenna(antennas,
                                      (rille_antenna){"", number, {NAN, NAN, NAN}, {NAN, NAN}},
                                      &(*places)[subarray][number], err));
    return RILLE_OK;
}

/* A table's version is its subarray, but a lone table serves them all. */
rille_status rille_uvfits_read_antennas(fitsfile *file, rille_uvfits_row *rows, int64_t count,
                                        rille_antenna_list *antennas, rille_error *err) {
    RILLE_SCRATCH antenna_places *places = NULL;
    RILLE_TRY(rille_host_allocate(1, sizeof *places, &places, err));
    const int first = find_table(file, "AIPS AN", 2);
    const bool lone = first && !find_table(file, "AIPS AN", first + 1);
    for (int hdu = 1; (hdu = find_table(file, "AIPS AN", hdu + 1));) {
        const double subarray = lone ? 1 : rille_fits_number(file, "EXTVER", 0, 1);
        if (subarray >= 1 && subarray <= RILLE_UVFITS_SUBARRAYS)
            RILLE_TRY(read_antenna_table(file, (*places)[(int)subarray], antennas, err));
    }
    for (int64_t k = 0; lone && k < count; k++) rows[k].subarray = 1;
    RILLE_TRY(add_unlisted(places, rows, count, antennas, err));
    for (int64_t k = 0; k < 2 * count; k++) {
        int *antenna = &rows[k / 2].antennas[k % 2];
        *antenna = (*places)[rows[k / 2].subarray][*antenna] - 1;
    }
    return RILLE_OK;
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
        if (setup >= 0 && rille_fits_cell(file, "SIDEBAND", setup, band, 1) < 0)
            width = -fabs(width);
        for (int64_t k = 0; k < axis->length; k++) {
            frequencies[band * axis->length + k] = offset + rille_uvfits_axis_at(axis, k, width);
            widths[band * axis->length + k] = width;
        }
    }
    const int64_t source = find_source(file, row->source);
    for (int64_t k = 0; k < bands * axis->length; k++) {
        if (source >= 0)
            frequencies[k] += rille_fits_cell(file, "FREQOFF", source, k / axis->length, 0);
        if (!(frequencies[k] > 0 && isfinite(frequencies[k])))
            return RILLE_INVALID(err, "channel %lld has the frequency %g Hz", (long long)k + 1,
                                 frequencies[k]);
    }
    return RILLE_OK;
}

static double read_equinox(fitsfile *file) {
    rille_fits_word word = rille_fits_text(file, "EQUINOX", 0);
    if (!*word.text) word = rille_fits_text(file, "EPOCH", 0);
    char *exponent = strpbrk(word.text, "Dd");
    if (exponent) *exponent = 'E';
    return strtod(word.text + strspn(word.text, "JB"), NULL);
}

/* Some writers put nonsense in the equinox. Their coordinates are J2000. */
static void choose_frame(const char *system, double equinox, rille_observation *observation) {
    const bool believed = equinox >= 1900 && equinox <= 2100,
               icrs = strcasecmp(system, "ICRS") == 0;
    observation->equinox = believed && !icrs ? equinox : 2000;
    snprintf(observation->frame, sizeof observation->frame, "%s",
             icrs                          ? "ICRS"
             : observation->equinox < 1984 ? "FK4"
                                           : "FK5");
}

/* A file may end at any table's boundary, so only a cut inside one shows. */
rille_status rille_uvfits_check_tables(fitsfile *file, char *unapplied, rille_error *err) {
    int status = 0;
    LONGLONG header, data, end = 0;
    for (int hdu = 1; fits_movabs_hdu(file, hdu, NULL, &status) == 0; hdu++) {
        fits_get_hduaddrll(file, &header, &data, &end, &status);
        if (hdu > 1)
            RILLE_TRY(rille_fits_check_length(
                file, (double)file->Fptr->rowlength * (double)row_count(file), err));
        const rille_fits_word name = rille_fits_text(file, "EXTNAME", 0);
        const char *kind = name.text + 5;
        const bool corrects = !strcmp(name.text, "AIPS FG") || !strcmp(name.text, "AIPS CL") ||
                              !strcmp(name.text, "AIPS SN");
        if (corrects && !strstr(unapplied, kind))
            sprintf(unapplied + strlen(unapplied), "%s%.2s", *unapplied ? " " : "", kind);
    }
    if (file->Fptr->filesize > end && status != END_OF_FILE)
        return RILLE_INVALID(err, "it is truncated or damaged inside a table's header");
    return rille_fits_check(fits_movabs_hdu(file, 1, NULL, &(int){0}), err);
}

void rille_uvfits_describe(fitsfile *file, const rille_uvfits_layout *layout,
                           const rille_uvfits_row *row, rille_observation *observation) {
    fits_movabs_hdu(file, 1, NULL, &(int){0});
    const rille_fits_word system = rille_fits_text(file, "RADESYS", 0);
    double ra = layout->axes[UVFITS_RA].value, dec = layout->axes[UVFITS_DEC].value,
           equinox = read_equinox(file);
    snprintf(observation->telescope, sizeof observation->telescope, "%s",
             rille_fits_text(file, "TELESCOP", 0).text);
    snprintf(observation->object, sizeof observation->object, "%s",
             source_name(file, row->source).text);
    const int64_t source = find_source(file, row->source);
    if (source >= 0) {
        ra = rille_fits_cell(file, "RAEPO", source, 0, ra);
        dec = rille_fits_cell(file, "DECEPO", source, 0, dec);
        equinox = rille_fits_cell(file, "EPOCH", source, 0, equinox);
    }
    const bool has_antennas = find_table(file, "AIPS AN", 2);
    for (int k = 0; k < 3; k++)
        observation->origin[k] =
            has_antennas
                ? rille_fits_number(file, (const char *[]){"ARRAYX", "ARRAYY", "ARRAYZ"}[k], 0, 0)
                : NAN;
    observation->ra = ra * RILLE_PI / 180;
    observation->dec = dec * RILLE_PI / 180;
    choose_frame(system.text, equinox, observation);
}
