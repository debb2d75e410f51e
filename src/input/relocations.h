/* Walks a relocation section of any of the three encodings: REL, RELA and CREL. */
#ifndef HOTCOLD_INPUT_RELOCATIONS_H
#define HOTCOLD_INPUT_RELOCATIONS_H

#include "input/elf_view.h"

struct relocation {
    uint64_t offset;
    uint64_t addend; /* two's complement; 0 unless has_addend, when it lies in the relocated bytes instead */
    uint32_t symbol;
    uint32_t type;
    bool has_addend;
};

struct relocation_reader {
    const struct elf_view *view;
    struct cursor cursor;
    uint32_t encoding;
    uint64_t crel_left;
    unsigned crel_shift;
    struct relocation current;
};

bool is_relocation_section(const struct elf_view *view, size_t index);
struct relocation_reader relocations_of(const struct elf_view *view, size_t index);
/* NULL at the end, or where the data is damaged. */
const struct relocation *next_relocation(struct relocation_reader *reader);

#endif
