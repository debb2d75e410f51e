/* Walks a relocation section of any of the three encodings: REL, RELA and CREL. */
#ifndef HOTCOLD_ELF_READ_RELOCATIONS_H
#define HOTCOLD_ELF_READ_RELOCATIONS_H

#include "elf/read/elf_view.h"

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
    bool is_usual; /* 64-bit, little-endian RELA */
    uint64_t crel_left;
    unsigned crel_shift;
    struct relocation current;
};

bool is_relocation_section(const struct elf_view *view, size_t index);
struct relocation_reader relocations_of(const struct elf_view *view, size_t index);
const struct relocation *next_relocation_of_any_form(struct relocation_reader *reader);

/* NULL at the end, or where the data is damaged. */
static inline const struct relocation *next_relocation(struct relocation_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    if (!reader->is_usual || cursor->bytes.len - cursor->offset < sizeof(Elf64_Rela))
        return next_relocation_of_any_form(reader);
    const uint8_t *entry = cursor->bytes.data + cursor->offset;
    cursor->offset += sizeof(Elf64_Rela);
    const uint64_t info = load_uint(entry + offsetof(Elf64_Rela, r_info), 8, LITTLE_ENDIAN_ORDER);
    reader->current.offset = load_uint(entry, 8, LITTLE_ENDIAN_ORDER);
    reader->current.addend = load_uint(entry + offsetof(Elf64_Rela, r_addend), 8, LITTLE_ENDIAN_ORDER);
    reader->current.symbol = (uint32_t)ELF64_R_SYM(info);
    reader->current.type = (uint32_t)ELF64_R_TYPE(info);
    return &reader->current;
}

#endif
