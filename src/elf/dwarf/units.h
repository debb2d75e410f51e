/* Chooses the units that are worth reading, and shares them out among threads. */
#ifndef HOTCOLD_ELF_DWARF_UNITS_H
#define HOTCOLD_ELF_DWARF_UNITS_H

#include "elf/dwarf/lines.h"

struct unit_job {
    size_t ordinal;            /* the unit's, in the file */
    const uint64_t *addresses; /* sorted: those that it may describe */
    const uint32_t *positions; /* of those addresses in the caller's list */
    size_t count;
    const void *context; /* the search's */
    void *result;        /* in the session's arena */
    const char *problem;
};

/* Reads the session's current unit. */
typedef void *unit_reader(struct declarations *known, const struct unit_job *job);

struct unit_search {
    const struct debug_sections *sections;
    unit_reader *read;
    const uint64_t *addresses; /* in any order; NULL chooses every unit */
    size_t count;
    size_t jobs;
    const void *context;
};

struct unit_jobs {
    VEC_FIELDS(struct unit_job);
    const char *problem; /* the first, or NULL */
};

/* The jobs are in file order. If several describe an address, the first is right: it has the copy that was kept. */
struct unit_jobs read_units(struct arena *arena, const struct unit_search *search);

#endif
