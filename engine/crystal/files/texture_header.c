/* Reading the header of an EBSD map. */
#include "crystal/files/texture_header.h"
#include "core/portable.h"
#include "io/sheet_cells.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What follows a keyword that starts the line, or NULL. */
static const char *text_after(const char *line, const char *keyword) {
    line += strspn(line, "# \t\"");
    const size_t length = strlen(keyword);
    if (strncasecmp(line, keyword, length) != 0 || isalpha((unsigned char)line[length]))
        return NULL;
    return line + length + strspn(line + length, " \t:,;\"");
}

static bool read_count(const char *line, const char *keyword, int64_t *count) {
    const char *text = text_after(line, keyword);
    if (!text || !isdigit((unsigned char)*text)) return false;
    *count = rille_smaller(strtoll(text, NULL, 10), INT32_MAX);
    return true;
}

static void begin_phase(rille_map_header *header, int64_t number) {
    header->current = (int)rille_smaller(number, RILLE_MAP_PHASES - 1);
    header->count += !header->phases[header->current].is_described;
    header->phases[header->current].is_described = true;
}

static void set_name(rille_map_phase *phase, const char *text) {
    size_t length = strcspn(text, "\t");
    while (length > 0 && text[length - 1] == ' ') length--;
    snprintf(phase->name, sizeof phase->name, "%.*s", (int)length, text);
}

/* From a, b, c and the three angles. A comma is a decimal mark unless nothing else parts them. */
static void note_lattice(rille_map_phase *phase, const char *text) {
    const char decimal = text[strcspn(text, ".,")] == ',' && strpbrk(text, ";\t") ? ',' : '.';
    double value[6];
    for (int k = 0; k < 6; k++) {
        const char *start = text + strspn(text, " \t;,\"");
        text = rille_text_scan_number(start, decimal, &value[k]);
        if (text == start) return;
    }
    for (int k = 0; k < 3 && !phase->has_symmetry; k++)
        phase->is_other |=
            fabs(value[k] - value[0]) > 1e-3 * value[0] || fabs(value[k + 3] - 90) > 0.01;
}

/* TSL's cubic symmetries are 23 and 43; other writers give the point group. A header of one phase
 * need not number it. */
void rille_map_note_ang(rille_map_header *header, const char *line) {
    const char *name = text_after(line, "MaterialName"), *symmetry = text_after(line, "Symmetry");
    const char *lattice = text_after(line, "LatticeConstants"), *grid = text_after(line, "GRID");
    int64_t number;
    if (read_count(line, "Phase", &number)) begin_phase(header, number);
    const bool is_next = name && *header->phases[header->current].name;
    if (is_next || (header->count == 0 && (name || symmetry || lattice)))
        begin_phase(header, header->current + 1);
    rille_map_phase *phase = &header->phases[header->current];
    if (name) set_name(phase, name);
    if (lattice) note_lattice(phase, lattice);
    if (symmetry && *symmetry) {
        phase->has_symmetry = true;
        phase->is_other = !rille_word_is_among(symmetry, strcspn(symmetry, " \t,;\""),
                                               "|43|23|432|m3m|m-3m|m3|m-3|-43m|");
    }
    if (grid) header->is_hexagonal = strncasecmp(grid, "Hex", 3) == 0;
    read_count(line, "NCOLS_ODD", &header->columns);
    read_count(line, "NCOLS_EVEN", &header->even_columns);
    read_count(line, "NROWS", &header->rows);
}

static const char *next_field(const char *text) {
    text += strcspn(text, "\t");
    return text + (*text != '\0');
}

/* Its fields are the lattice's lengths, its angles, a name and the Laue group; 10 and 11 are cubic.
 */
static void note_ctf_phase(rille_map_header *header, const char *line) {
    begin_phase(header, header->current + 1);
    rille_map_phase *phase = &header->phases[header->current];
    const char *name = next_field(next_field(line)), *group = next_field(name);
    set_name(phase, name);
    phase->has_symmetry = isdigit((unsigned char)*group);
    if (phase->has_symmetry)
        phase->is_other = !rille_word_is_among(group, strspn(group, "0123456789"), "|10|11|");
    note_lattice(phase, line);
}

void rille_map_note_ctf(rille_map_header *header, const char *line) {
    int64_t listed;
    if (read_count(line, "Phases", &listed)) {
        header->awaited = (int)rille_smaller(listed, RILLE_MAP_PHASES - 1);
    } else if (header->awaited > 0 && line[strspn(line, " \t,;")]) {
        header->awaited--;
        note_ctf_phase(header, line);
    }
    read_count(line, "XCells", &header->columns);
    read_count(line, "YCells", &header->rows);
    read_count(line, "ZCells", &header->layers);
}

int64_t rille_map_points(const rille_map_header *header) {
    const int64_t even = header->is_hexagonal ? header->even_columns : header->columns;
    const int64_t layer = header->columns * ((header->rows + 1) / 2) + even * (header->rows / 2);
    return (int64_t)fmin((double)layer * (double)rille_larger(1, header->layers), 0x1p62);
}
