/* Writes an edited object: first the tables that follow from the edit, then the file. */
#include "elf/write/edit.h"

#include <endian.h>

#include "base/arith.h"
#include "elf/write/encode.h"

/* Linkers copy sections out of the file, but read its tables in place. */
enum { FILE_ALIGNMENT = 8 };

struct object_writer {
    struct edit *edit;
    uint32_t old_section_count;
    uint32_t old_symbol_count;
    uint32_t old_local_count;
    uint32_t *numbers; /* by symbol, in the file that is written */
    uint32_t local_count;
};

static void number_symbols(struct object_writer *writer)
{
    const struct edit *edit = writer->edit;
    writer->numbers = ARENA_ARRAY(edit->arena, uint32_t, edit->symbols.len);
    uint32_t next = 0;
    for (int wants_locals = 1; wants_locals >= 0; wants_locals--) {
        writer->local_count = next;
        for (size_t i = 0; i < edit->symbols.len; i++)
            if ((i < writer->old_symbol_count ? i < writer->old_local_count
                                              : edit->symbols.items[i].binding == STB_LOCAL) == wants_locals)
                writer->numbers[i] = next++;
    }
}

static uint32_t renumber(const struct object_writer *writer, uint64_t symbol)
{
    return symbol < writer->edit->symbols.len ? writer->numbers[symbol] : (uint32_t)symbol;
}

static struct buffer reopen(struct edit *edit, uint32_t section)
{
    struct buffer buffer = buffer_in(edit->arena);
    buffer_add(&buffer, edit->sections.items[section].contents.data, edit->sections.items[section].contents.len);
    return buffer;
}

static uint32_t add_table(struct edit *edit, const char *name, uint32_t companion, GElf_Shdr header)
{
    const uint32_t index = edit_add_section(edit, name, 0, companion, 0);
    header.sh_flags |= edit->sections.items[index].header.sh_flags & SHF_GROUP;
    header.sh_link = edit->symbol_table;
    edit->sections.items[index].header = header;
    return index;
}

static void add_relocation_tables(struct edit *edit)
{
    for (uint32_t i = 1, count = (uint32_t)edit->sections.len; i < count; i++) {
        if (edit->sections.items[i].relocations.len == 0 || edit->sections.items[i].relocation_table)
            continue;
        const GElf_Shdr header = {.sh_type = SHT_RELA,
                                  .sh_flags = SHF_INFO_LINK,
                                  .sh_info = i,
                                  .sh_addralign = FILE_ALIGNMENT,
                                  .sh_entsize = sizeof(Elf64_Rela)};
        const uint32_t table =
            add_table(edit, arena_printf(edit->arena, ".rela%s", edit->sections.items[i].name), i, header);
        edit->sections.items[i].relocation_table = table;
    }
}

/* The section that holds the section indices which do not fit a symbol's own field, or 0 if none is needed. */
static uint32_t extended_index_table(struct edit *edit)
{
    for (uint32_t i = 1; i < edit->sections.len; i++)
        if (edit->sections.items[i].header.sh_type == SHT_SYMTAB_SHNDX)
            return i;
    if (edit->sections.len < SHN_LORESERVE)
        return 0;
    return add_table(edit, ".symtab_shndx", 0,
                     (GElf_Shdr){.sh_type = SHT_SYMTAB_SHNDX, .sh_addralign = 4, .sh_entsize = 4});
}

static void extend_groups(const struct object_writer *writer)
{
    struct edit *edit = writer->edit;
    struct buffer *members = ARENA_ARRAY(edit->arena, struct buffer, writer->old_section_count);
    for (uint32_t i = writer->old_section_count; i < edit->sections.len; i++) {
        const uint32_t group = edit->sections.items[i].group;
        if (!group)
            continue;
        if (!members[group].arena)
            members[group] = reopen(edit, group);
        buffer_put_uint(&members[group], 4, LITTLE_ENDIAN_ORDER, i);
        edit->sections.items[group].contents = buffer_bytes(&members[group]);
    }
}

static uint32_t name_offset(struct buffer *table, const char *name)
{
    return *name ? append_string(table, name) : 0;
}

/* The two string tables may be one section, so each is finished before the other is opened. */
static void add_names(const struct object_writer *writer)
{
    struct edit *edit = writer->edit;
    const uint32_t symbol_names = edit->sections.items[edit->symbol_table].header.sh_link;
    struct buffer names = reopen(edit, symbol_names);
    for (size_t i = writer->old_symbol_count; i < edit->symbols.len; i++)
        edit->symbols.items[i].name_offset = name_offset(&names, edit->symbols.items[i].name);
    edit->sections.items[symbol_names].contents = buffer_bytes(&names);

    names = reopen(edit, (uint32_t)edit->view.names_index);
    /* Backwards, so that a section's name can be the tail of its relocation table's. */
    for (size_t i = edit->sections.len; i-- > writer->old_section_count;) {
        struct edit_section *section = &edit->sections.items[i];
        section->header.sh_name =
            section->relocation_table
                ? edit->sections.items[section->relocation_table].header.sh_name + (uint32_t)strlen(".rela")
                : name_offset(&names, section->name);
    }
    edit->sections.items[edit->view.names_index].contents = buffer_bytes(&names);
}

static void build_symbol_table(const struct object_writer *writer, uint32_t extended_table)
{
    struct edit *edit = writer->edit;
    const size_t count = edit->symbols.len;
    GElf_Sym *table = ARENA_ARRAY(edit->arena, GElf_Sym, count);
    uint32_t *extended = ARENA_ARRAY(edit->arena, uint32_t, extended_table ? count : 0);
    for (size_t i = 0; i < count; i++) {
        const struct edit_symbol *symbol = &edit->symbols.items[i];
        const bool is_extended = symbol->section >= SHN_LORESERVE;
        const uint16_t index = is_extended       ? SHN_XINDEX
                               : symbol->section ? (uint16_t)symbol->section
                                                 : symbol->special_index;
        const uint8_t info = (uint8_t)GELF_ST_INFO(symbol->binding, symbol->type);
        table[renumber(writer, i)] =
            (GElf_Sym){symbol->name_offset, info, symbol->other, index, symbol->value, symbol->size};
        if (is_extended)
            extended[renumber(writer, i)] = htole32(symbol->section);
    }
    struct edit_section *section = &edit->sections.items[edit->symbol_table];
    section->contents = encode_symbols(&edit->view, table, count);
    section->header.sh_info = writer->local_count;
    if (extended_table)
        edit->sections.items[extended_table].contents =
            (struct bytes){(const uint8_t *)extended, count * sizeof *extended};
}

static void renumber_others(const struct object_writer *writer)
{
    struct edit *edit = writer->edit;
    for (uint32_t i = 1; i < writer->old_section_count; i++) {
        struct edit_section *section = &edit->sections.items[i];
        if (section->header.sh_type == SHT_GROUP)
            section->header.sh_info = renumber(writer, section->header.sh_info);
        /* A tool that did not know this table has cut its link, and then linkers pass over it. */
        if (section->header.sh_type != SHT_LLVM_ADDRESS_SIGNIFICANCE || section->header.sh_link == 0)
            continue;
        struct buffer numbers = buffer_in(edit->arena);
        for (struct cursor cursor = cursor_over(section->contents); cursor_left(&cursor);)
            buffer_put_uleb(&numbers, renumber(writer, cursor_uleb(&cursor)));
        section->contents = buffer_bytes(&numbers);
    }
}

static size_t relocation_size(const struct edit_section *table)
{
    return table->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
}

static const struct relocation_vec *relocations_in(const struct edit *edit, const struct edit_section *section)
{
    const bool is_table = section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL;
    return is_table ? &edit->sections.items[section->header.sh_info].relocations : NULL;
}

/* Returns the offset of the section table. */
static uint64_t place_sections(struct edit *edit)
{
    uint64_t offset = sizeof(Elf64_Ehdr);
    for (size_t i = 1; i < edit->sections.len; i++) {
        struct edit_section *section = &edit->sections.items[i];
        section->header.sh_offset = offset;
        if (section->header.sh_type == SHT_NOBITS || section->header.sh_type == SHT_NULL)
            continue;
        const struct relocation_vec *relocations = relocations_in(edit, section);
        section->header.sh_size = relocations ? relocations->len * relocation_size(section) : section->contents.len;
        offset = align_up(offset + section->header.sh_size, FILE_ALIGNMENT);
    }
    return offset;
}

static void write_contents(const struct object_writer *writer, const struct edit_section *section, uint8_t *out)
{
    const struct relocation_vec *relocations = relocations_in(writer->edit, section);
    if (!relocations && section->contents.len)
        memcpy(out, section->contents.data, section->contents.len);
    const size_t size = relocation_size(section);
    for (size_t i = 0; relocations && i < relocations->len; i++) {
        const struct edit_relocation *relocation = &relocations->items[i];
        const uint64_t fields[] = {htole64(relocation->offset),
                                   htole64(ELF64_R_INFO(renumber(writer, relocation->symbol), relocation->type)),
                                   htole64(relocation->addend)};
        memcpy(out + i * size, fields, size);
    }
}

static void write_tables(const struct edit *edit, void *file, uint64_t table_offset)
{
    void *table = (uint8_t *)file + table_offset;
    const size_t count = edit->sections.len;
    GElf_Shdr *headers = table;
    for (size_t i = 0; i < count; i++)
        headers[i] = edit->sections.items[i].header;
    headers[0].sh_size = count < SHN_LORESERVE ? 0 : count;
    GElf_Ehdr *header = file;
    *header = edit->view.header;
    header->e_shoff = table_offset;
    header->e_shnum = count < SHN_LORESERVE ? (uint16_t)count : 0;
    encode_file_header(&edit->view, header);
    encode_section_headers(&edit->view, headers, count);
}

struct bytes edit_write(struct edit *edit, struct arena *arena)
{
    struct object_writer writer = {edit, (uint32_t)edit->view.section_count, (uint32_t)edit->view.symbol_count,
                                   edit->sections.items[edit->symbol_table].header.sh_info};
    number_symbols(&writer);
    add_relocation_tables(edit);
    const uint32_t extended_table = extended_index_table(edit);
    extend_groups(&writer);
    add_names(&writer);
    build_symbol_table(&writer, extended_table);
    renumber_others(&writer);

    const uint64_t table_offset = place_sections(edit);
    const size_t size = (size_t)table_offset + edit->sections.len * sizeof(Elf64_Shdr);
    uint8_t *file = arena_alloc(arena, size, 1);
    for (size_t i = 1; i < edit->sections.len; i++)
        write_contents(&writer, &edit->sections.items[i], file + edit->sections.items[i].header.sh_offset);
    write_tables(edit, file, table_offset);
    return (struct bytes){file, size};
}
