/* The source files that a unit's line table lists. */
#ifndef HOTCOLD_DWARF_FILES_H
#define HOTCOLD_DWARF_FILES_H

#include "base/vec.h"
#include "dwarf/session.h"

/* Indexed by the numbers that the unit's entries and rows use. An item may be NULL. */
struct string_vec read_file_names(struct session *session, Dwarf_Die unit);

#endif
