/* A file's debug sections, decompressed and relocated. libdwarf's own loader fails on too many kinds of object. */
#ifndef HOTCOLD_ELF_DWARF_SECTIONS_H
#define HOTCOLD_ELF_DWARF_SECTIONS_H

#include "elf/read/elf_view.h"

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_LINE,
    DEBUG_SECTION_COUNT,
};

struct debug_sections {
    struct elf_view view;
    struct bytes contents[DEBUG_SECTION_COUNT]; /* empty until loaded */
    size_t loaded_count;
    const uint64_t *addresses; /* by ELF section; an object's code gets made-up ones, so that none of it overlaps */
    uint64_t code_start;
    uint64_t code_end;
    uint64_t size_at_zero; /* of a function that really is at address 0, where linkers put discarded ones */
    bool
        is_split; /* those of a .dwo file. The addresses and DWARF 4's ranges are its skeleton's, from their bases on */
};

bool has_debug_sections(const struct elf_view *view);
const char *debug_section_name(enum dwarf_section section);

/* Loads the sections up to `last` from sections->view. Returns NULL, or what is wrong. */
const char *debug_sections_load(struct debug_sections *sections, struct arena *arena, enum dwarf_section last);

#endif
