/* libFuzzer's harness for the file readers; scripts/fuzz runs it. The first argument, such as
 * --npy, chooses one. A reader may refuse an input, but must say why, and must not run out of
 * memory on one so small. */
#include "rille/rille.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static char path[32];
static int descriptor;
static rille_context *host;
static rille_error err;

static void judge(rille_status status) {
    if (status == RILLE_OK || (status != RILLE_ENOMEM && strstr(err.message, path))) {
        *err.message = '\0';
        return;
    }
    fprintf(stderr, "status %d: %s\n", status, err.message);
    abort();
}

static void read_antennas(void) {
    rille_antenna_list antennas = {0};
    rille_array *gains = NULL;
    judge(rille_antennas_read(path, &antennas, &err));
    judge(rille_gains_read_text(path, &gains, &err));
    free(antennas.items);
    rille_array_release(gains);
}

static void read_csv(void) {
    const rille_csv_opts choices[] = {
        {0}, {';', ',', 1, 1, (const char *[]){"name", NULL}, 1}, {' ', '.', -1, .comments = -1}};
    for (size_t k = 0; k < COUNT_OF(choices); k++) {
        rille_bundle columns = {0};
        judge(rille_csv_read(path, &choices[k], &columns, &(bool){false}, &err));
        rille_bundle_clear(&columns);
    }
}

static void read_fits(void) {
    rille_array *image = NULL;
    rille_bundle columns = {0};
    rille_header header = {0};
    judge(rille_fits_read(path, RILLE_FITS_FIRST_IMAGE, host, &image, &columns, &header, &err));
    rille_array_release(image);
    rille_bundle_clear(&columns);
    rille_header_clear(&header);
}

static void read_market(void) {
    rille_sparse *matrix = NULL;
    rille_array *vector = NULL;
    judge(rille_market_read(path, 0, &matrix, &vector, &err));
    rille_sparse_destroy(matrix);
    rille_array_release(vector);
}

static void read_npy(void) {
    rille_array *array = NULL;
    judge(rille_npy_read(path, host, &array, &err));
    rille_array_release(array);
}

static void read_npz(void) {
    rille_bundle arrays = {0};
    judge(rille_npz_read(path, &arrays, &err));
    rille_bundle_clear(&arrays);
}

static void read_sky(void) {
    rille_sky sky = {0};
    judge(rille_sky_read(path, &sky, &err));
    rille_sky_clear(&sky);
}

static void read_texture(void) {
    const rille_texture_opts choices[] = {
        {RILLE_CRYSTAL_FILE_VPSC},
        {RILLE_CRYSTAL_FILE_VPSC, .block = 1},
        {RILLE_CRYSTAL_FILE_ANG, .phase = -1, .min_confidence = 0.1},
        {RILLE_CRYSTAL_FILE_CTF, .phase = 1},
        {RILLE_CRYSTAL_FILE_EULER, .in_degrees = true, .phase = -1},
        {RILLE_CRYSTAL_FILE_QUATERNIONS}};
    for (size_t k = 0; k < COUNT_OF(choices); k++) {
        rille_array *rows = NULL;
        judge(rille_texture_read(path, &choices[k], &rows, &(rille_texture_facts){0}, &err));
        rille_array_release(rows);
    }
}

static void read_uvfits(void) {
    const rille_uvfits_opts choices[] = {rille_uvfits_defaults(), {1, -1, "second", 1}};
    for (size_t k = 0; k < COUNT_OF(choices); k++) {
        rille_observation observation = {0};
        judge(rille_uvfits_read(path, &choices[k], host, &observation, &err));
        rille_observation_clear(&observation);
    }
}

static const struct reader {
    const char *option;
    void (*read)(void);
    bool has_cards;
} readers[] = {
    {"--antennas", read_antennas}, {"--csv", read_csv},         {"--fits", read_fits, true},
    {"--market", read_market},     {"--npy", read_npy},         {"--npz", read_npz},
    {"--sky", read_sky},           {"--texture", read_texture}, {"--uvfits", read_uvfits, true}};
static const struct reader *chosen;

#define HOOK __attribute__((visibility("default")))

HOOK int LLVMFuzzerInitialize(const int *count, char ***words) {
    for (size_t k = 0; k < COUNT_OF(readers) && *count > 1; k++)
        if (strcmp((*words)[1], readers[k].option) == 0) chosen = &readers[k];
    if (!chosen) {
        fputs("the first argument names a reader, such as --npy\n", stderr);
        exit(2);
    }
    descriptor = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    judge(rille_context_shared("cpu", &host, &err));
    return 0;
}

HOOK int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (ftruncate(descriptor, (off_t)size) != 0 ||
        pwrite(descriptor, bytes, size, 0) != (ssize_t)size)
        abort();
    chosen->read();
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

enum { CARD = 80, KEY = 8, VALUE = 10, VALUE_WIDTH = 24 };

/* The start of a card that has a value, if one is found in a few tries. */
static uint8_t *pick_card(uint8_t *bytes, size_t size, unsigned *seed) {
    uint8_t *card = bytes;
    for (int tries = 0; tries < 32; tries++)
        if ((card = bytes + rand_r(seed) % (size / CARD) * CARD)[KEY] == '=') break;
    return card;
}

static void set_odd_value(uint8_t *card, unsigned *seed) {
    static const char *const values[] = {"0",
                                         "1",
                                         "2",
                                         "3",
                                         "-1",
                                         "16",
                                         "64",
                                         "-32",
                                         "100",
                                         "999",
                                         "70000",
                                         "2147483647",
                                         "2147483648",
                                         "4294967297",
                                         "1E300",
                                         "0.5",
                                         "T",
                                         "'0A'",
                                         "'9X'",
                                         "'1PA'",
                                         "'1QD'",
                                         "'2L'",
                                         "'1M'",
                                         "'A9999'",
                                         "'(2,0,-1)'",
                                         "'2305843009213693952D'",
                                         "4611686018427387904",
                                         "9223372036854775807"};
    char text[VALUE_WIDTH + 1];
    snprintf(text, sizeof text, "%-*s", VALUE_WIDTH, values[rand_r(seed) % COUNT_OF(values)]);
    memcpy(card + VALUE, text, VALUE_WIDTH);
}

/* FITS is refused at once if its cards shift, so most changes keep every byte in its place. */
HOOK size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    const int way = chosen->has_cards && size >= CARD ? rand_r(&seed) % 8 : 0;
    if (way == 0) return LLVMFuzzerMutate(bytes, size, room);
    uint8_t *card = pick_card(bytes, size, &seed);
    if (way <= 3) set_odd_value(card, &seed);
    if (way == 4) memmove(card, pick_card(bytes, size, &seed), rand_r(&seed) % 2 ? KEY : CARD);
    if (way == 5) LLVMFuzzerMutate(card, VALUE + VALUE_WIDTH, VALUE + VALUE_WIDTH);
    if (way >= 6) { /* the data of a small HDU lie at the start of a block */
        const size_t at = (size_t)rand_r(&seed) % size / 2880 * 2880 + (size_t)rand_r(&seed) % 256;
        if (at + 8 <= size) LLVMFuzzerMutate(bytes + at, 8, 8);
    }
    return size;
}
