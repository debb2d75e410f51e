/*
 * Runs a unit's line program. libdwarf starts each DWARF 5 sequence in file 0, where the standard and the compilers
 * start it in file 1, and its rows do not show which of the two was meant.
 */
#ifndef HOTCOLD_ELF_DWARF_ROWS_H
#define HOTCOLD_ELF_DWARF_ROWS_H

#include "elf/dwarf/session.h"

struct line_row {
    uint32_t file;
    uint32_t line; /* 0 if unknown */
    uint32_t discriminator;
    bool may_be_discarded; /* its sequence starts at address 0 */
};

/* Of several rows for one address, the first is a function's own line, and the last is that of its instruction. */
enum row_choice { FIRST_ROW, LAST_ROW };

/* Sets rows[i] for each of the sorted `addresses` that the current unit's table covers. */
void find_rows(struct session *session, enum row_choice choice, const uint64_t *addresses, size_t count,
               struct line_row *rows);

#endif
