/* A function's name and place in the source, which DWARF spreads over a chain of entries. */
#ifndef HOTCOLD_ELF_DWARF_DECLARATIONS_H
#define HOTCOLD_ELF_DWARF_DECLARATIONS_H

#include "base/map.h"
#include "elf/dwarf/lines.h"

struct declaration {
    const char *name;
    bool has_linkage_name;
    uint32_t line;
    uint32_t file;
    Dwarf_Off file_unit; /* whose table `file` counts in; 0 if no file is given */
};

/* Remembers what has been read, since an inline function's entry is referred to from every copy. */
struct declarations {
    struct session *session;
    struct map index_by_offset;
    VEC(struct declaration) items;
    struct map files_by_unit;
    VEC(struct file_list) files;
};

struct declarations declarations_in(struct session *session);

/* For the subprogram whose entry is at `offset`. */
struct declaration declaration_at(struct declarations *known, Dwarf_Off offset);

/* NULL if the unit at this offset lists no such file. */
const char *file_name(struct declarations *known, Dwarf_Off unit, uint32_t file);

#endif
