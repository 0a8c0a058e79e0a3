/* What the header of an EBSD map says of its phases and its grid. */
#ifndef RILLE_CRYSTAL_TEXTURE_HEADER_H
#define RILLE_CRYSTAL_TEXTURE_HEADER_H

#include "core/error.h"

enum { RILLE_MAP_PHASES = 256 };

typedef struct {
    bool is_described;
    bool is_other;     /* than cubic */
    bool has_symmetry; /* stated outright, which counts for more than the lattice's shape */
    char name[48];
} rille_map_phase;

/* Starts zeroed. */
typedef struct {
    rille_map_phase phases[RILLE_MAP_PHASES];    /* by number */
    int count;                                   /* of those that are described */
    int current;                                 /* the one that the last lines were about */
    int awaited;                                 /* lines of phases that a .ctf has yet to list */
    int64_t columns, even_columns, rows, layers; /* of the grid; 0 where it is not stated */
    bool is_hexagonal;                           /* a grid whose even rows are shorter */
} rille_map_header;

void rille_map_note_ang(rille_map_header *header, const char *line);
void rille_map_note_ctf(rille_map_header *header, const char *line);
/* How many points the grid has, or 0. */
int64_t rille_map_points(const rille_map_header *header);

#endif
