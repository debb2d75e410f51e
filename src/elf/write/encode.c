#include "elf/write/encode.h"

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
        const GElf_Ehdr h = *header;
        const Elf32_Ehdr narrow = {{0},
                                   h.e_type,
                                   h.e_machine,
                                   h.e_version,
                                   (uint32_t)h.e_entry,
                                   (uint32_t)h.e_phoff,
                                   (uint32_t)h.e_shoff,
                                   h.e_flags,
                                   h.e_ehsize,
                                   h.e_phentsize,
                                   h.e_phnum,
                                   h.e_shentsize,
                                   h.e_shnum,
                                   h.e_shstrndx};
        memcpy(header, &narrow, sizeof narrow);
        memcpy(header, h.e_ident, EI_NIDENT);
    }
    return in_file_order(model, ELF_T_EHDR, header, 1);
}

struct bytes encode_section_headers(const struct elf_view *model, GElf_Shdr *headers, size_t count)
{
    for (size_t i = 0; !model->is_64 && i < count; i++) {
        const GElf_Shdr s = headers[i];
        const Elf32_Shdr narrow = {s.sh_name,
                                   s.sh_type,
                                   (uint32_t)s.sh_flags,
                                   (uint32_t)s.sh_addr,
                                   (uint32_t)s.sh_offset,
                                   (uint32_t)s.sh_size,
                                   s.sh_link,
                                   s.sh_info,
                                   (uint32_t)s.sh_addralign,
                                   (uint32_t)s.sh_entsize};
        memcpy((uint8_t *)headers + i * sizeof narrow, &narrow, sizeof narrow);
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
