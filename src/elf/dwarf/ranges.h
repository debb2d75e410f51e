/* The addresses that an entry covers. */
#ifndef HOTCOLD_ELF_DWARF_RANGES_H
#define HOTCOLD_ELF_DWARF_RANGES_H

#include "base/vec.h"
#include "elf/dwarf/session.h"

struct range {
    uint64_t start;
    uint64_t end;
};

struct range_vec {
    VEC_FIELDS(struct range);
};

/* Replaces the contents of `ranges`. Those that start outside the file's code were discarded, and are left out. */
void read_ranges(struct session *session, Dwarf_Die die, struct range_vec *ranges);

/* How many of the sorted `addresses` lie below `limit`. */
size_t count_below(const uint64_t *addresses, size_t count, uint64_t limit);

#endif
