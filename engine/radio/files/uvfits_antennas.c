/* The tables of antennas (AN). A position there, STABXYZ, counts from the array's centre, on axes
 * that are turned to its longitude. With a centre of 0 it is geocentric. */
#include "radio/files/uvfits.h"
#include <erfa.h>
#include <string.h>

/* For each subarray and antenna number: 1 more than its place in the list, or one of these. */
enum { UNKNOWN = 0, UNLISTED = -1 };
typedef int antenna_places[RILLE_UVFITS_SUBARRAYS + 1][RILLE_UVFITS_ANTENNAS];

static rille_status add_antenna(rille_antenna_list *antennas, rille_antenna antenna, int *place,
                                rille_error *err) {
    RILLE_TRY(RILLE_GROW(antennas->count + 1, &antennas->items, &antennas->capacity, err));
    if (!*antenna.name) snprintf(antenna.name, sizeof antenna.name, "%d", antenna.number);
    antennas->items[antennas->count++] = antenna;
    *place = (int)antennas->count;
    return RILLE_OK;
}

enum { ORBITING = 2 }; /* the mount of an antenna that has no fixed position */
#define GEOCENTRIC 1e6 /* metres; no array that counts from its own centre is so wide */

static double length_of(const double vector[3]) {
    return hypot(vector[0], hypot(vector[1], vector[2]));
}

static double distance(const double from[3], const double to[3]) {
    return length_of((double[]){to[0] - from[0], to[1] - from[1], to[2] - from[2]});
}

/* How one table's STABXYZ are meant. */
typedef struct {
    double origin[3];
    bool is_left_handed; /* y points west */
    bool is_on_earth;
} frame;

/* Without XYZHAND, the writer tells: AIPS kept geocentric positions left-handed until it began to
 * write that keyword, and CASA still does so with the offsets of the WSRT. */
static frame read_frame(fitsfile *file, const char *writer) {
    static const char *const keys[] = {"ARRAYX", "ARRAYY", "ARRAYZ"};
    const rille_fits_word hand = rille_fits_text(file, "XYZHAND", 0);
    frame own = {.is_on_earth = strcasecmp(rille_fits_text(file, "FRAME", 0).text, "MCMF") != 0};
    for (int k = 0; k < 3; k++) own.origin[k] = rille_fits_number(file, keys[k], 0, 0);
    const bool is_from_aips = strncmp(writer, "AIPS", 4) == 0 && writer[4] != '+',
               is_wsrt = strcmp(rille_fits_text(file, "ARRNAM", 0).text, "WSRT") == 0;
    if (*hand.text)
        own.is_left_handed = strcasecmp(hand.text, "LEFT") == 0;
    else
        own.is_left_handed =
            length_of(own.origin) == 0 ? is_from_aips : is_wsrt && rille_uvfits_is_casa(writer);
    return own;
}

/* Gives it on the axes of `common`, the origin that all the tables share. */
static void read_position(fitsfile *file, int64_t row, const frame *own, const double common[3],
                          double position[3]) {
    for (int k = 0; k < 3; k++)
        position[k] = own->is_on_earth ? rille_fits_cell(file, "STABXYZ", row, k, NAN) : NAN;
    if (own->is_left_handed) position[1] = -position[1];
    /* Some writers give the array's centre, and geocentric positions all the same. */
    const bool is_absolute =
        length_of(own->origin) > 2 * GEOCENTRIC && distance(position, own->origin) < GEOCENTRIC;
    if (!is_absolute && distance(own->origin, common) == 0) return;
    if (!is_absolute) rille_uvfits_to_geocentric(own->origin, position);
    double turn[3][3];
    eraIr(turn);
    eraRz(atan2(common[1], common[0]), turn);
    eraPmp(position, (double *)common, position);
    eraRxp(turn, position, position);
}

void rille_uvfits_to_geocentric(const double origin[3], double position[3]) {
    double turn[3][3];
    eraIr(turn);
    eraRz(-atan2(origin[1], origin[0]), turn);
    eraRxp(turn, position, position);
    eraPpp(position, (double *)origin, position);
}

static void read_feeds(fitsfile *file, int64_t row, rille_antenna *antenna) {
    const char kinds[] = {rille_fits_cell_text(file, "POLTYA", row).text[0],
                          rille_fits_cell_text(file, "POLTYB", row).text[0], '\0'};
    const bool is_reversed = !strcmp(kinds, "YX") || !strcmp(kinds, "LR");
    for (int k = 0; k < 2; k++)
        antenna->feed_angles[k ^ is_reversed] =
            rille_fits_cell(file, k ? "POLAB" : "POLAA", row, 0, NAN) * RILLE_PI / 180;
    if (is_reversed || !strcmp(kinds, "XY") || !strcmp(kinds, "RL"))
        memcpy(antenna->feeds, strchr(kinds, 'X') ? "XY" : "RL", sizeof antenna->feeds);
}

static rille_status read_antenna_table(fitsfile *file, const frame *own, int *places,
                                       rille_observation *observation, rille_error *err) {
    for (int64_t row = 0, count = rille_uvfits_table_rows(file); row < count; row++) {
        const double number = rille_fits_cell(file, "NOSTA", row, 0, (double)row + 1);
        if (!(number >= 0 && number < RILLE_UVFITS_ANTENNAS) || places[(int)number] != UNKNOWN)
            continue;
        rille_antenna antenna = {.number = (int)number};
        snprintf(antenna.name, sizeof antenna.name, "%.63s",
                 rille_fits_cell_text(file, "ANNAME", row).text);
        read_position(file, row, own, observation->origin, antenna.position);
        read_feeds(file, row, &antenna);
        antenna.mount = (int)fmax(0, fmin(rille_fits_cell(file, "MNTSTA", row, 0, 0), 99));
        antenna.diameter = fmax(0, fmin(rille_fits_cell(file, "DIAMETER", row, 0, 0), GEOCENTRIC));
        if (antenna.mount == ORBITING || !isfinite(length_of(antenna.position)))
            antenna.position[0] = NAN;
        RILLE_TRY(add_antenna(&observation->antennas, antenna, &places[antenna.number], err));
    }
    return RILLE_OK;
}

/* Among geocentric positions, 0 stands for none. */
static void forget_zero_positions(rille_observation *observation) {
    const rille_antenna_list *antennas = &observation->antennas;
    bool is_geocentric = false;
    for (int64_t k = 0; k < antennas->count && length_of(observation->origin) == 0; k++)
        is_geocentric |= length_of(antennas->items[k].position) > GEOCENTRIC;
    for (int64_t k = 0; k < antennas->count && is_geocentric; k++)
        if (length_of(antennas->items[k].position) == 0) antennas->items[k].position[0] = NAN;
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
                                        rille_observation *observation, rille_error *err) {
    RILLE_SCRATCH antenna_places *places = NULL;
    fits_movabs_hdu(file, 1, NULL, &(int){0});
    const rille_fits_word writer = rille_fits_text(file, "ORIGIN", 0);
    for (int k = 0; k < 3; k++) observation->origin[k] = NAN;
    RILLE_TRY(RILLE_ALLOCATE(1, &places, err));
    const int first = rille_uvfits_find_table(file, "AIPS AN", 2);
    const bool lone = first && !rille_uvfits_find_table(file, "AIPS AN", first + 1);
    for (int hdu = 1; (hdu = rille_uvfits_find_table(file, "AIPS AN", hdu + 1));) {
        const double subarray = lone ? 1 : rille_fits_number(file, "EXTVER", 0, 1);
        const frame own = read_frame(file, writer.text);
        if (hdu == first && own.is_on_earth)
            memcpy(observation->origin, own.origin, sizeof own.origin);
        if (subarray >= 1 && subarray <= RILLE_UVFITS_SUBARRAYS)
            RILLE_TRY(read_antenna_table(file, &own, (*places)[(int)subarray], observation, err));
    }
    forget_zero_positions(observation);
    for (int64_t k = 0; lone && k < count; k++) rows[k].subarray = 1;
    RILLE_TRY(add_unlisted(places, rows, count, &observation->antennas, err));
    for (int64_t k = 0; k < 2 * count; k++) {
        int *antenna = &rows[k / 2].antennas[k % 2];
        *antenna = (*places)[rows[k / 2].subarray][*antenna] - 1;
    }
    return RILLE_OK;
}
