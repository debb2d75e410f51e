#include "elf/write/encode.h"

#include "base/vec.h"

static struct bytes in_file_order(const struct elf_view *model, Elf_Type type, void *records, size_t count)
{
    const size_t size = gelf_fsize(model->elf, type, count, EV_CURRENT);
    Elf_Data data = {.d_buf = records, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    gelf_xlatetof(model->elf, &data, &data, model->header.e_ident[EI_DATA]);
    return (struct bytes){records, size};
}

struct bytes encode_file_header(const struct elf_view *model, GElf_Ehdr *header)
{
    if (!model->is_64) {
        /* Only these three fields shrink, and the rest close up after them. */
        const uint32_t narrow[] = {(uint32_t)header->e_entry, (uint32_t)header->e_phoff, (uint32_t)header->e_shoff};
        const size_t rest = offsetof(Elf32_Ehdr, e_flags);
        memcpy((uint8_t *)header + offsetof(Elf32_Ehdr, e_entry), narrow, sizeof narrow);
        memmove((uint8_t *)header + rest, (uint8_t *)header + offsetof(GElf_Ehdr, e_flags), sizeof(Elf32_Ehdr) - rest);
    }
    return in_file_order(model, ELF_T_EHDR, header, 1);
}

struct bytes encode_section_headers(const struct elf_view *model, GElf_Shdr *headers, size_t count)
{
    for (size_t i = 0; !model->is_64 && i < count; i++) {
        const GElf_Shdr s = headers[i];
        const uint64_t fields[] = {s.sh_name, s.sh_type, s.sh_flags, s.sh_addr,      s.sh_offset,
                                   s.sh_size, s.sh_link, s.sh_info,  s.sh_addralign, s.sh_entsize};
        for (size_t k = 0; k < COUNT_OF(fields); k++) /* In ELF32, each is one word. */
            memcpy((Elf32_Word *)headers + i * COUNT_OF(fields) + k, &(Elf32_Word){(Elf32_Word)fields[k]},
                   sizeof(Elf32_Word));
    }
    return in_file_order(model, ELF_T_SHDR, headers, count);
}

struct bytes encode_symbols(const struct elf_view *model, GElf_Sym *symbols, size_t count)
{
    for (size_t i = 0; !model->is_64 && i < count; i++) {
        const GElf_Sym s = symbols[i];
        const Elf32_Sym narrow = {s.st_name, (uint32_t)s.st_value, (uint32_t)s.st_size,
                                  s.st_info, s.st_other,           s.st_shndx};
        memcpy((uint8_t *)symbols + i * sizeof narrow, &narrow, sizeof narrow);
    }
    return in_file_order(model, ELF_T_SYM, symbols, count);
}

GElf_Shdr *copy_section_headers(struct arena *arena, const struct elf_view *view)
{
    return memcpy(ARENA_ARRAY(arena, GElf_Shdr, view->section_count + 1), view->sections,
                  view->section_count * sizeof(GElf_Shdr));
}

uint32_t append_string(struct buffer *table, const char *text)
{
    const size_t offset = table->len;
    buffer_add(table, text, strlen(text) + 1);
    return (uint32_t)offset;
}
