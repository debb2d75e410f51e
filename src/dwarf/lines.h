/* A unit's line table, and the source files that it lists. */
#ifndef HOTCOLD_DWARF_LINES_H
#define HOTCOLD_DWARF_LINES_H

#include "base/vec.h"
#include "dwarf/session.h"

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

/* Indexed by the numbers that the unit's entries and rows use. An item may be NULL. */
struct string_vec read_file_names(struct session *session, Dwarf_Die unit);

#endif
