/* Lists of named arrays and texts. */
#include "io/bundle.h"
#include "expr/copy.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

rille_status rille_name_print(char **out, rille_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int bytes = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    RILLE_TRY(rille_host_allocate(bytes, 1, out, err));
    va_start(arguments, format);
    vsnprintf(*out, bytes, format, arguments);
    va_end(arguments);
    return RILLE_OK;
}

rille_status rille_name_copy(const char *text, char **to, rille_error *err) {
    const size_t bytes = strlen(text) + 1;
    free(*to);
    *to = NULL;
    RILLE_TRY(rille_host_allocate((int64_t)bytes, 1, to, err));
    memcpy(*to, text, bytes);
    return RILLE_OK;
}

rille_status rille_bundle_add(rille_bundle *bundle, const char *name, const rille_array *array,
                              int64_t text_count, rille_item **out, rille_error *err) {
    RILLE_TRY(rille_host_reserve(bundle->count + 1, sizeof *bundle->items, &bundle->items,
                                 &bundle->capacity, err));
    rille_item *item = &bundle->items[bundle->count++];
    *item = (rille_item){.array = rille_array_retain(array)};
    if (!array) RILLE_TRY(rille_host_allocate(text_count, sizeof *item->texts, &item->texts, err));
    if (!array) item->text_count = text_count;
    if (out) *out = item;
    return rille_name_copy(name, &item->name, err);
}

rille_status rille_item_set_text(rille_item *item, int64_t place, const char *text,
                                 rille_error *err) {
    return rille_name_copy(text, &item->texts[place], err);
}

rille_status rille_bundle_add_array(rille_bundle *bundle, const char *name, rille_dtype dtype,
                                    rille_shape shape, rille_array **array, rille_error *err) {
    RILLE_OWNED rille_array *made = NULL;
    RILLE_TRY(rille_array_create_host(dtype, shape, &made, err));
    *array = made;
    return rille_bundle_add(bundle, name, made, 0, NULL, err);
}

rille_status rille_item_omit(rille_item *item, const char *reason, rille_error *err) {
    rille_array_release(item->array);
    item->array = NULL;
    return rille_name_copy(reason, &item->omission, err);
}

rille_status rille_bundle_omit(rille_bundle *bundle, const char *name, const char *reason,
                               rille_error *err) {
    rille_item *item;
    RILLE_TRY(rille_bundle_add(bundle, name, NULL, 0, &item, err));
    return rille_item_omit(item, reason, err);
}

static bool lies_in(const char *name, const char *group) {
    const size_t length = strlen(group);
    return strncmp(name, group, length) == 0 && (name[length] == '\0' || name[length] == '/');
}

bool rille_bundle_wants(const rille_bundle *bundle, const char *name) {
    for (const char *const *chosen = bundle->chosen; chosen && *chosen; chosen++)
        if (lies_in(name, *chosen) || lies_in(*chosen, name)) return true;
    return !bundle->chosen;
}

rille_status rille_bundle_fetch(const rille_bundle *given, rille_bundle *host, rille_error *err) {
    for (int64_t k = 0; k < given->count; k++) {
        const rille_item *item = &given->items[k];
        RILLE_OWNED rille_array *array = NULL;
        if (item->omission) return RILLE_INVALID(err, "'%.60s' was not read", item->name);
        if (item->array) RILLE_TRY(rille_array_fetch(item->array, item->array->dtype, &array, err));
        RILLE_TRY(rille_bundle_add(host, item->name, array, 0, NULL, err));
    }
    return RILLE_OK;
}

void rille_bundle_clear(rille_bundle *bundle) {
    for (int64_t k = 0; k < bundle->count; k++) {
        rille_item *item = &bundle->items[k];
        for (int64_t place = 0; place < item->text_count; place++) free(item->texts[place]);
        free(item->texts);
        free(item->name);
        free(item->omission);
        rille_array_release(item->array);
    }
    free(bundle->items);
    *bundle = (rille_bundle){0};
}

rille_status rille_bundle_rows(const rille_bundle *columns, int64_t *rows, rille_error *err) {
    if (columns->count == 0) return RILLE_INVALID(err, "there are no columns");
    for (int64_t k = 0; k < columns->count; k++) {
        const rille_item *item = &columns->items[k];
        const int64_t length = !item->array              ? item->text_count
                               : item->array->shape.rank ? item->array->shape.length[0]
                                                         : 1;
        if (k > 0 && length != *rows)
            return RILLE_INVALID(err, "column '%.60s' has %lld rows, but '%.60s' has %lld",
                                 item->name, (long long)length, columns->items[0].name,
                                 (long long)*rows);
        *rows = length;
    }
    return RILLE_OK;
}
