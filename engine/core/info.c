/* Filling a solver's record, and reading it. */
#include "core/contract.h"
#include "core/threads.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_info_create(rille_info **out, rille_error *err) {
    RILLE_TRY(RILLE_ALLOCATE(1, out, err));
    (*out)->stop = RILLE_STOP_NO_DATA;
    return RILLE_OK;
}

void rille_info_destroy(rille_info *info) {
    if (info) rille_values_clear(info->fields, info->values, info->count);
    free(info);
}

void rille_info_start(rille_info *info, const rille_module *module, const char *record) {
    const rille_row *heading = rille_module_row(module, RILLE_ROW_RECORD, record);
    RILLE_ASSERT(heading && rille_row_count(heading, RILLE_ROW_FIELD) <= RILLE_MOST_FIELDS);
    rille_values_clear(info->fields, info->values, info->count);
    *info = (rille_info){heading + 1, rille_row_count(heading, RILLE_ROW_FIELD),
                         .stop = RILLE_STOP_NO_DATA, .began = rille_clock()};
}

rille_status rille_info_end(rille_info *info, rille_status status) {
    if (status != RILLE_OK) info->stop = RILLE_STOP_NO_DATA;
    info->seconds = rille_clock() - info->began;
    return status;
}

/* -1 if there is no such field. */
static int place_of(const rille_info *info, const char *name) {
    for (int place = 0; place < info->count; place++)
        if (strcmp(info->fields[place].name, name) == 0) return place;
    return -1;
}

static void set(rille_info *info, const char *name, rille_value value) {
    const int place = place_of(info, name);
    RILLE_ASSERT(place >= 0);
    rille_values_clear(&info->fields[place], &info->values[place], 1);
    info->values[place] = value;
}

void rille_info_set_number(rille_info *info, const char *name, double value) {
    set(info, name, (rille_value){true, .number = value});
}

void rille_info_set_text(rille_info *info, const char *name, const char *constant) {
    set(info, name, (rille_value){true, .text = constant});
}

void rille_info_set_choice(rille_info *info, const rille_module *module, const char *name,
                           int choice) {
    rille_info_set_text(info, name,
                        rille_module_row(module, RILLE_ROW_OPTION, name)->words[choice]);
}

void rille_info_set_array(rille_info *info, const char *name, const rille_array *array) {
    set(info, name, (rille_value){array != NULL, .array = rille_array_retain(array)});
}

rille_status rille_info_set_list(rille_info *info, const char *name, rille_dtype dtype,
                                 int64_t count, const void *elements, rille_error *err) {
    rille_array *list;
    RILLE_TRY(rille_array_create_host(dtype, RILLE_SHAPE(count), &list, err));
    if (count > 0) memcpy(list->data, elements, rille_array_bytes(list));
    set(info, name, (rille_value){true, .array = list});
    return RILLE_OK;
}

rille_stop rille_info_stop(const rille_info *info) { return info->stop; }
bool rille_info_converged(const rille_info *info) { return rille_stop_is_success(info->stop); }
double rille_info_seconds(const rille_info *info) { return info->seconds; }
const char *rille_info_message(const rille_info *info) { return info->advice.message; }

/* NULL unless it is set, and its type lies between those two. */
static const rille_value *get(const rille_info *info, const char *name, rille_row_type first,
                              rille_row_type last) {
    const int place = place_of(info, name);
    if (place < 0 || !info->values[place].is_set) return NULL;
    const rille_row_type type = info->fields[place].type;
    return type >= first && type <= last ? &info->values[place] : NULL;
}

double rille_info_number(const rille_info *info, const char *name) {
    const rille_value *value = get(info, name, RILLE_TYPE_FLAG, RILLE_TYPE_NUMBER);
    return value ? value->number : NAN;
}

const char *rille_info_text(const rille_info *info, const char *name) {
    const rille_value *value = get(info, name, RILLE_TYPE_TEXT, RILLE_TYPE_TEXT);
    return value ? value->text : NULL;
}

const rille_array *rille_info_array(const rille_info *info, const char *name) {
    const rille_value *value = get(info, name, RILLE_TYPE_ARRAY, RILLE_TYPE_LIST);
    return value ? value->array : NULL;
}
