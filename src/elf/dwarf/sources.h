/* Reads one unit for debug_sources_at. */
#ifndef HOTCOLD_ELF_DWARF_SOURCES_H
#define HOTCOLD_ELF_DWARF_SOURCES_H

#include "elf/dwarf/units.h"

/* A unit_reader, whose result is a struct code_source for each address. */
void *read_sources(struct declarations *known, const struct unit_job *job);

#endif
