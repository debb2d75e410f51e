/* Applies the few kinds of relocation that debug sections use. */
#ifndef HOTCOLD_DWARF_RELOCATE_H
#define HOTCOLD_DWARF_RELOCATE_H

#include "input/relocations.h"

/* `table` is the relocation section, and `addresses` are by ELF section. Returns NULL, or what is wrong. */
const char *apply_relocations(struct buffer *contents, const struct elf_view *view, size_t table,
                              const uint64_t *addresses);

#endif
