/* The half of a unit that -gsplit-dwarf puts in a .dwo file. */
#ifndef HOTCOLD_ELF_DWARF_SPLIT_UNIT_H
#define HOTCOLD_ELF_DWARF_SPLIT_UNIT_H

#include "elf/dwarf/session.h"

/* A session at the other half of the current unit, which the caller closes. NULL if there is none to be found. */
struct session *open_split_unit(struct session *skeleton);

#endif
