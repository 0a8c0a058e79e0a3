/* NumPy's .npz: a zip archive of .npy files. */
#include "io/bundle.h"
#include "io/npy.h"
#include <string.h>
#include <zip.h>

static void discard_archive(zip_t **archive) {
    if (*archive) zip_discard(*archive);
}
#define DISCARDED __attribute__((cleanup(discard_archive)))

static rille_status zip_failure(zip_error_t *cause, rille_error *err) {
    const int code = zip_error_code_zip(cause);
    RILLE_TRY(rille_interrupt_check(NULL, err));
    if (code == ZIP_ER_CRC) return RILLE_INVALID(err, "it is damaged: its checksum is wrong");
    if (code == ZIP_ER_NOZIP) return RILLE_INVALID(err, "it is not a .npz file, or is truncated");
    const rille_status status = code == ZIP_ER_MEMORY ? RILLE_ENOMEM : RILLE_EIO;
    return RILLE_FAIL(err, status, "%s", zip_error_strerror(cause));
}

static rille_status open_archive(const char *path, int flags, zip_t **archive, rille_error *err) {
    int code = 0;
    if ((*archive = zip_open(path, flags, &code))) return RILLE_OK;
    __attribute__((cleanup(zip_error_fini))) zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    return zip_failure(&cause, err);
}

static ssize_t read_bytes(void *member, char *bytes, size_t count) {
    return zip_fread(member, bytes, count);
}

static void close_member(zip_file_t **member) {
    if (*member) zip_fclose(*member);
}

/* A member that is left out is read to its end too, where the checksum is tested. */
static rille_status read_member(zip_t *archive, const zip_stat_t *facts, const char *name,
                                rille_bundle *arrays, rille_error *err) {
    __attribute__((cleanup(close_member))) zip_file_t *member =
        zip_fopen_index(archive, facts->index, 0);
    if (!member) return zip_failure(zip_get_error(archive), err);
    RILLE_CLOSED FILE *file = fopencookie(member, "r", (cookie_io_functions_t){read_bytes});
    if (!file) return rille_file_failure(err);
    RILLE_OWNED rille_array *array = NULL;
    RILLE_SCRATCH char *text = NULL;
    rille_error cause;
    bool is_foreign;
    char rest[4096];
    const rille_status status =
        rille_npy_read_stream(file, (int64_t)facts->size, &array, &text, &is_foreign, &cause);
    while ((status == RILLE_OK || is_foreign) && fread(rest, sizeof rest, 1, file) == 1)
        RILLE_TRY(rille_interrupt_check(NULL, err));
    if (ferror(file)) return zip_failure(zip_file_get_error(member), err);
    if (is_foreign) return rille_bundle_omit(arrays, name, cause.message, err);
    if (status != RILLE_OK) return RILLE_FAIL(err, status, "%s", cause.message);
    rille_item *item;
    RILLE_TRY(rille_bundle_add(arrays, name, array, 1, &item, err));
    item->one_text = !array;
    return array ? RILLE_OK : rille_item_set_text(item, 0, text, err);
}

static rille_status read_entry(zip_t *archive, const zip_stat_t *facts, rille_allowance *allowance,
                               rille_bundle *arrays, rille_error *err) {
    RILLE_SCRATCH char *name = NULL;
    const int stem = (int)strlen(facts->name) - 4;
    if (stem < 0 || strcmp(facts->name + stem, ".npy") != 0)
        return rille_bundle_omit(arrays, facts->name, "it is no .npy file", err);
    RILLE_TRY(rille_name_print(&name, err, "%.*s", stem, facts->name));
    if (!rille_bundle_wants(arrays, name)) return rille_bundle_omit(arrays, name, "", err);
    RILLE_TRY(rille_allowance_take(allowance, (double)facts->size, err));
    return read_member(archive, facts, name, arrays, err);
}

static rille_status read_file(const char *path, rille_bundle *arrays, rille_error *err) {
    DISCARDED zip_t *archive = NULL;
    rille_allowance allowance = {0};
    RILLE_TRY(rille_file_size(path, &allowance.stored, err));
    RILLE_TRY(open_archive(path, ZIP_RDONLY, &archive, err));
    for (zip_int64_t k = 0; k < zip_get_num_entries(archive, 0); k++) {
        zip_stat_t facts;
        if (zip_stat_index(archive, k, 0, &facts) != 0)
            return zip_failure(zip_get_error(archive), err);
        RILLE_TRY(rille_error_about(facts.name,
                                    read_entry(archive, &facts, &allowance, arrays, err), err));
    }
    return RILLE_OK;
}

rille_status rille_npz_read(const char *path, rille_bundle *arrays, rille_error *err) {
    return rille_error_about(path, read_file(path, arrays, err), err);
}

/* Stored, as NumPy's savez does: measured data hardly deflates. The header and the elements are
 * read from where they are when the archive is closed. `item` is the host's copy of `given`. */
static rille_status add_member(zip_t *archive, const rille_item *given, rille_item *item,
                               char *header, rille_error *err) {
    RILLE_SCRATCH char *name = NULL;
    int length;
    if (item->array)
        length = rille_npy_describe(item->array, header);
    else if (given->one_text)
        RILLE_TRY(rille_npy_describe_text(given->texts[0], header, &length, &item->array, err));
    else
        return RILLE_INVALID(err, "a .npz file holds no list of text; use .h5");
    RILLE_TRY(rille_name_print(&name, err, "%s.npy", item->name));
    const zip_buffer_fragment_t parts[] = {
        {(zip_uint8_t *)header, length},
        {(zip_uint8_t *)item->array->data, rille_array_bytes(item->array)}};
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, 2, false);
    const zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) zip_source_free(source);
    /* Dated 1 January 1980, as NumPy's are, so that equal arrays give equal files. */
    return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                   zip_file_set_dostime(archive, index, 0, 1 << 5 | 1, 0) == 0
               ? RILLE_OK
               : zip_failure(zip_get_error(archive), err);
}

static int is_interrupted(RILLE_UNUSED zip_t *archive, RILLE_UNUSED void *user) {
    return rille_interrupt_pending(NULL);
}

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    const rille_bundle *given = content;
    RILLE_LOCAL_BUNDLE(host);
    RILLE_SCRATCH char *headers = NULL;
    DISCARDED zip_t *archive = NULL;
    RILLE_TRY(rille_bundle_fetch(given, &host, err));
    if (host.count == 0) return RILLE_INVALID(err, "there are no arrays");
    RILLE_TRY(rille_host_allocate(host.count, RILLE_NPY_HEADER, &headers, err));
    RILLE_TRY(open_archive(path, ZIP_CREATE | ZIP_TRUNCATE, &archive, err));
    for (int64_t k = 0; k < host.count; k++)
        RILLE_TRY(rille_error_about(host.items[k].name,
                                    add_member(archive, &given->items[k], &host.items[k],
                                               headers + k * RILLE_NPY_HEADER, err),
                                    err));
    if (zip_register_cancel_callback_with_state(archive, is_interrupted, NULL, NULL) != 0 ||
        zip_close(archive) != 0)
        return zip_failure(zip_get_error(archive), err);
    archive = NULL;
    return RILLE_OK;
}

rille_status rille_npz_write(const char *path, const rille_bundle *arrays, rille_error *err) {
    return rille_error_about(path, rille_file_replace(path, write_file, arrays, err), err);
}
