/* The text files of antenna positions and gains that go with correlation matrices. */
#include "core/array.h"
#include "io/text_table.h"
#include "rille/radio.h"
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ANTENNAS = 16384 };

typedef struct {
    rille_text_row *rows;
    int64_t count, capacity;
} row_list;

static void clear_rows(row_list *table) { free(table->rows); }
#define LOCAL_ROWS(name) __attribute__((cleanup(clear_rows))) row_list name = {0}

/* There is at least one. */
static rille_status read_rows(const char *path, const rille_text_form *form, row_list *table,
                              rille_error *err) {
    RILLE_LOCAL_TEXT(text);
    RILLE_TRY(rille_text_open(path, &text, err));
    for (rille_text_table reader = {&text, form};;) {
        rille_text_row row;
        RILLE_TRY(rille_text_next_row(&reader, &row, err));
        if (row.count == 0) break;
        if (table->count == MOST_ANTENNAS)
            return RILLE_INVALID(err, "line %lld: there are at most %d antennas",
                                 (long long)row.line, MOST_ANTENNAS);
        RILLE_TRY(
            rille_host_reserve(table->count + 1, sizeof row, &table->rows, &table->capacity, err));
        table->rows[table->count++] = row;
    }
    if (table->count > 0) return RILLE_OK;
    return RILLE_INVALID(err, "it has no rows of '%s %s %s ...'", form->names[0], form->names[1],
                         form->names[2]);
}

/* The row's place by its index, which must number the rows from 0 with no gap or repeat. */
static rille_status place_row(const row_list *table, const rille_text_row *row, double index,
                              bool *taken, int64_t *place, rille_error *err) {
    if (!(index >= 0 && index < (double)table->count && index == floor(index)))
        return RILLE_INVALID(
            err, "line %lld: the index is %g, but %lld antennas are numbered 0 to %lld",
            (long long)row->line, index, (long long)table->count, (long long)table->count - 1);
    *place = (int64_t)index;
    if (taken[*place])
        return RILLE_INVALID(err, "line %lld: index %g is given twice", (long long)row->line,
                             index);
    taken[*place] = true;
    return RILLE_OK;
}

static rille_status read_antennas(const char *path, rille_antenna_list *antennas,
                                  rille_error *err) {
    static const rille_text_form form = {{"name", "east", "north", "height", "index"},
                                         4,
                                         .labelled = true,
                                         .headings = {"|ant|antenna|antennaname|station|tile|",
                                                      "|e|easting|", "|n|northing|", "|h|u|up|"}};
    LOCAL_ROWS(table);
    RILLE_SCRATCH bool *taken = NULL;
    RILLE_TRY(read_rows(path, &form, &table, err));
    RILLE_TRY(rille_host_allocate(table.count, sizeof *taken, &taken, err));
    RILLE_TRY(rille_host_reserve(table.count, sizeof *antennas->items, &antennas->items,
                                 &antennas->capacity, err));
    for (int64_t k = 0, place; k < table.count; k++) {
        const rille_text_row *row = &table.rows[k];
        const double *numbers = row->numbers;
        if (row->count != table.rows[0].count)
            return RILLE_INVALID(err, "line %lld: give every antenna an index, or none",
                                 (long long)row->line);
        if (!isfinite(numbers[1] + numbers[2] + numbers[3]))
            return RILLE_INVALID(err, "line %lld: the position is not finite",
                                 (long long)row->line);
        RILLE_TRY(
            place_row(&table, row, row->count > 4 ? numbers[4] : (double)k, taken, &place, err));
        rille_antenna *antenna = &antennas->items[place];
        *antenna = (rille_antenna){
            .number = (int)place, .position = {numbers[1], numbers[2], numbers[3]}, {NAN, NAN}};
        snprintf(antenna->name, sizeof antenna->name, "%s", row->label);
    }
    antennas->count = table.count;
    return RILLE_OK;
}

rille_status rille_antennas_read(const char *path, rille_antenna_list *antennas, rille_error *err) {
    return rille_error_about(path, read_antennas(path, antennas, err), err);
}

static rille_complex128 from_polar(double amplitude, double degrees) {
    const double angle = degrees * RILLE_PI / 180;
    return (rille_complex128){amplitude * cos(angle), amplitude * sin(angle)};
}

static rille_status read_gains(const char *path, rille_array **out, rille_error *err) {
    static const rille_text_form form = {
        {"index", "ampX", "phaseX", "ampY", "phaseY"}, 5, .open_ended = true};
    LOCAL_ROWS(table);
    RILLE_SCRATCH bool *taken = NULL;
    RILLE_OWNED rille_array *gains = NULL;
    RILLE_TRY(read_rows(path, &form, &table, err));
    RILLE_TRY(rille_host_allocate(table.count, sizeof *taken, &taken, err));
    RILLE_TRY(rille_array_create_host(RILLE_COMPLEX128, RILLE_SHAPE(table.count, 2), &gains, err));
    for (int64_t k = 0, place; k < table.count; k++) {
        const double *numbers = table.rows[k].numbers;
        RILLE_TRY(place_row(&table, &table.rows[k], numbers[0], taken, &place, err));
        rille_complex128 *pair = (rille_complex128 *)gains->data + 2 * place;
        pair[0] = from_polar(numbers[1], numbers[2]);
        pair[1] = from_polar(numbers[3], numbers[4]);
    }
    return rille_array_give(&gains, out);
}

rille_status rille_gains_read_text(const char *path, rille_array **out, rille_error *err) {
    return rille_error_about(path, read_gains(path, out, err), err);
}
