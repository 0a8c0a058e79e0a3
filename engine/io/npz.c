/* NumPy's .npz: a zip archive of .npy files. */
#include "io/bundle.h"
#include "io/npy.h"
#include <stdlib.h>
#include <string.h>
#include <zip.h>

static void discard_archive(zip_t **archive) {
    if (*archive) zip_discard(*archive);
}
#define DISCARDED __attribute__((cleanup(discard_archive)))

static rille_status zip_failure(zip_t *archive, rille_error *err) {
    return RILLE_FAIL(err, RILLE_EIO, "%s", zip_strerror(archive));
}

static ssize_t read_bytes(void *member, char *bytes, size_t count) {
    return zip_fread(member, bytes, count);
}
static int close_member(void *member) { return zip_fclose(member); }

static rille_status read_member(zip_t *archive, const zip_stat_t *facts, rille_array **out,
                                rille_error *err) {
    zip_file_t *member = zip_fopen_index(archive, facts->index, 0);
    if (!member) return zip_failure(archive, err);
    RILLE_CLOSED FILE *file = fopencookie(
        member, "r", (cookie_io_functions_t){.read = read_bytes, .close = close_member});
    if (!file) {
        zip_fclose(member);
        return rille_file_failure(err);
    }
    RILLE_TRY(rille_npy_read_stream(file, (int64_t)(facts->size & INT64_MAX), out, err));
    while (fgetc(file) != EOF) continue; /* the checksum is tested at the end */
    return ferror(file) ? RILLE_INVALID(err, "it is damaged: its checksum is wrong") : RILLE_OK;
}

static rille_status read_file(const char *path, rille_bundle *arrays, rille_error *err) {
    int64_t bytes;
    RILLE_TRY(rille_file_size(path, &bytes, err));
    DISCARDED zip_t *archive = zip_open(path, ZIP_RDONLY, NULL);
    if (!archive) return RILLE_INVALID(err, "it is not a .npz file, or is truncated");
    for (zip_int64_t k = 0; k < zip_get_num_entries(archive, 0); k++) {
        RILLE_OWNED rille_array *array = NULL;
        rille_item *item;
        zip_stat_t facts;
        if (zip_stat_index(archive, k, 0, &facts) != 0) return zip_failure(archive, err);
        const size_t length = strlen(facts.name);
        if (length < 4 || strcmp(facts.name + length - 4, ".npy") != 0) continue;
        RILLE_TRY(rille_error_about(facts.name, read_member(archive, &facts, &array, err), err));
        RILLE_TRY(rille_bundle_add(arrays, facts.name, array, 0, &item, err));
        item->name[length - 4] = '\0';
    }
    return RILLE_OK;
}

rille_status rille_npz_read(const char *path, rille_bundle *arrays, rille_error *err) {
    return rille_error_about(path, read_file(path, arrays, err), err);
}

/* Stored, as NumPy's savez does: measured data hardly deflates. */
static rille_status add_member(zip_t *archive, const rille_item *item, rille_error *err) {
    if (!item->array) return RILLE_INVALID(err, "a .npz file holds no text; use .h5");
    RILLE_SCRATCH char *bytes = NULL, *name = NULL;
    size_t size;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory) return rille_file_failure(err);
    const rille_status status = rille_npy_write_stream(memory, item->array, err);
    fclose(memory);
    RILLE_TRY(status);
    RILLE_TRY(rille_host_allocate((int64_t)strlen(item->name) + 5, 1, &name, err));
    sprintf(name, "%s.npy", item->name);
    zip_source_t *source = zip_source_buffer(archive, bytes, size, true);
    if (source) bytes = NULL;
    const zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) zip_source_free(source);
    return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0
               ? RILLE_OK
               : zip_failure(archive, err);
}

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    const rille_bundle *arrays = content;
    if (arrays->count == 0) return RILLE_INVALID(err, "there are no arrays");
    DISCARDED zip_t *archive = zip_open(path, ZIP_CREATE | ZIP_EXCL, NULL);
    if (!archive) return rille_file_failure(err);
    for (int64_t k = 0; k < arrays->count; k++)
        RILLE_TRY(rille_error_about(arrays->items[k].name,
                                    add_member(archive, &arrays->items[k], err), err));
    if (zip_close(archive) != 0) return zip_failure(archive, err);
    archive = NULL;
    return RILLE_OK;
}

rille_status rille_npz_write(const char *path, const rille_bundle *arrays, rille_error *err) {
    return rille_error_about(path, rille_file_replace(path, write_file, arrays, err), err);
}
