#include "elf/read/relocations.h"

/* libelf knows nothing of CREL, so all three are decoded here. */
enum { CREL_HAS_ADDENDS = 4 };

bool is_relocation_section(const struct elf_view *view, size_t index)
{
    const uint32_t type = view->sections[index].sh_type;
    return type == SHT_REL || type == SHT_RELA || type == SHT_COMPACT_RELOCATIONS;
}

struct relocation_reader relocations_of(const struct elf_view *view, size_t index)
{
    struct relocation_reader reader = {
        .view = view, .cursor = cursor_over(elf_section_bytes(view, index)), .encoding = view->sections[index].sh_type};
    reader.current.has_addend = reader.encoding == SHT_RELA;
    reader.is_usual = reader.encoding == SHT_RELA && view->is_64 && view->order == LITTLE_ENDIAN_ORDER &&
                      view->header.e_machine != EM_MIPS;
    if (reader.encoding == SHT_COMPACT_RELOCATIONS) {
        const uint64_t header = cursor_uleb(&reader.cursor);
        reader.crel_left = header >> 3;
        reader.crel_shift = header & 3;
        reader.current.has_addend = (header & CREL_HAS_ADDENDS) != 0;
    }
    return reader;
}

/* Each field is a difference from the last entry's. The first byte's low bits say which follow. */
static void read_compact(struct relocation_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    struct relocation *current = &reader->current;
    const unsigned flag_bits = current->has_addend ? 3 : 2;
    const uint64_t first = cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
    uint64_t step = (first & 0x7f) >> flag_bits;
    if (first & 0x80)
        step |= cursor_uleb(cursor) << (7 - flag_bits);
    current->offset += step << reader->crel_shift;
    if (first & 1)
        current->symbol += (uint32_t)cursor_sleb(cursor);
    if (first & 2)
        current->type += (uint32_t)cursor_sleb(cursor);
    if ((first & 4) && current->has_addend)
        current->addend += cursor_sleb(cursor);
}

static void read_fixed(struct relocation_reader *reader, size_t width)
{
    const struct elf_view *view = reader->view;
    struct relocation *current = &reader->current;
    current->offset = cursor_uint(&reader->cursor, width, view->order);
    const uint64_t info = cursor_uint(&reader->cursor, width, view->order);
    /* MIPS64 puts the symbol first in either byte order. */
    const bool is_swapped = view->is_64 && view->header.e_machine == EM_MIPS && view->order == LITTLE_ENDIAN_ORDER;
    current->symbol = (uint32_t)(is_swapped ? info : view->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
    current->type = (uint32_t)(is_swapped ? info >> 56 : view->is_64 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
    if (current->has_addend) {
        const uint64_t addend = cursor_uint(&reader->cursor, width, view->order);
        current->addend = view->is_64 ? addend : (uint64_t)(int32_t)addend;
    }
}

const struct relocation *next_relocation_of_any_form(struct relocation_reader *reader)
{
    if (reader->encoding != SHT_COMPACT_RELOCATIONS) {
        read_fixed(reader, reader->view->is_64 ? sizeof(Elf64_Addr) : sizeof(Elf32_Addr));
    } else if (reader->crel_left) {
        reader->crel_left--;
        read_compact(reader);
    } else {
        return NULL;
    }
    return reader->cursor.failed ? NULL : &reader->current;
}
