/* The ELF file around split DWARF. */
#include "base/arith.h"
#include "elf/write/encode.h"
#include "rewrite/debuginfo/split.h"

static const char *const names[DEBUG_KINDS] = {[DEBUG_INFO] = ".debug_info.dwo",
                                               [DEBUG_ABBREV] = ".debug_abbrev.dwo",
                                               [DEBUG_RNGLISTS] = ".debug_rnglists.dwo",
                                               [DEBUG_LOC] = ".debug_loc.dwo",
                                               [DEBUG_LOCLISTS] = ".debug_loclists.dwo"};

static enum debug_kind kind_of(const char *name)
{
    enum debug_kind kind = DEBUG_INFO;
    const char *stem = name + (strncmp(name, ".z", 2) == 0 ? 2 : name[0] == '.');
    while (kind < DEBUG_KINDS && (!names[kind] || strcmp(stem, names[kind] + 1) != 0))
        kind++;
    return kind;
}

/* gcc gives each type unit a section of its own, with the same name. */
static bool has_compile_unit(struct bytes info)
{
    for (struct cursor units = cursor_over(info); cursor_left(&units);) {
        struct cursor unit = take_unit(&units);
        if (take_uint(&unit, 2) < 5 || take_uint(&unit, 1) != DW_UT_split_type)
            return true;
    }
    return false;
}

bool load_dwo(struct split_file *file, struct bytes contents)
{
    static const uint8_t no_lists[LIST_HEADER_SIZE] = {LIST_HEADER_SIZE - OFFSET_SIZE, 0, 0, 0, 5, 0, ADDRESS_SIZE};
    struct debug_edit *debug = &file->debug;
    struct diag unheard = diag_silent(debug->arena);
    if (!is_elf(contents) || !elf_view_open(&file->view, debug->arena, &unheard, file->name, contents) ||
        !file->view.is_64 || file->view.order != LITTLE_ENDIAN_ORDER)
        return false;
    for (uint32_t kind = 0; kind < DEBUG_KINDS; kind++)
        debug->sections[kind] = (struct debug_section){.index = kind + 1, .out = buffer_in(debug->arena)};
    for (uint32_t i = 1; i < file->view.section_count; i++) {
        const enum debug_kind kind = kind_of(elf_section_name(&file->view, i));
        struct bytes bytes = {0};
        if (kind == DEBUG_KINDS)
            continue;
        if (!expand_section(&bytes, debug->arena, &file->view, i))
            return false;
        if (kind == DEBUG_INFO && !has_compile_unit(bytes))
            continue;
        if (file->indices[kind])
            return false;
        file->indices[kind] = i;
        debug->sections[kind].bytes = bytes;
    }
    if (!debug->sections[DEBUG_RNGLISTS].bytes.len)
        debug->sections[DEBUG_RNGLISTS].bytes = (struct bytes){no_lists, sizeof no_lists};
    return file->indices[DEBUG_INFO] != 0;
}

struct dwo_writer {
    struct buffer out;
    struct buffer section_names;
    VEC(GElf_Shdr) headers;
};

static void put_section(struct dwo_writer *writer, const char *name, GElf_Shdr header, struct bytes contents)
{
    /* A compressed one starts with a header of words. */
    buffer_repeat(&writer->out, 0, -writer->out.len % sizeof(uint64_t));
    header.sh_name = append_string(&writer->section_names, name);
    header.sh_flags &= ~(uint64_t)SHF_GROUP;
    header.sh_offset = writer->out.len;
    header.sh_size = contents.len;
    buffer_put_str(&writer->out, str_of_bytes(contents));
    VEC_PUSH(writer->section_names.arena, writer->headers, header);
}

static void finish_dwo(struct dwo_writer *writer, const struct elf_view *model)
{
    const uint32_t name = append_string(&writer->section_names, ".shstrtab");
    writer->headers.items[1] = (GElf_Shdr){.sh_name = name,
                                           .sh_type = SHT_STRTAB,
                                           .sh_offset = writer->out.len,
                                           .sh_size = writer->section_names.len,
                                           .sh_addralign = 1};
    buffer_put_str(&writer->out, buffer_str(&writer->section_names));
    buffer_repeat(&writer->out, 0, -writer->out.len % sizeof(uint64_t));
    const size_t count = writer->headers.len;
    GElf_Ehdr header = model->header;
    header.e_shoff = writer->out.len;
    header.e_shnum = count < SHN_LORESERVE ? (uint16_t)count : 0;
    header.e_shstrndx = 1;
    writer->headers.items[0].sh_size = count < SHN_LORESERVE ? 0 : count;
    buffer_put_str(&writer->out, str_of_bytes(encode_section_headers(model, writer->headers.items, count)));
    memcpy(writer->out.data, encode_file_header(model, &header).data, sizeof header);
}

struct bytes write_dwo(const struct split_file *file, struct arena *arena)
{
    struct dwo_writer writer = {buffer_in(arena), buffer_in(file->debug.arena)};
    buffer_repeat(&writer.out, 0, sizeof(Elf64_Ehdr));
    append_string(&writer.section_names, "");
    for (size_t i = 0; i < 2; i++)
        VEC_PUSH(file->debug.arena, writer.headers, (GElf_Shdr){0});
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++) {
        const struct debug_section *section = &file->debug.sections[kind];
        if (names[kind] && (file->indices[kind] || section->added_lists.len))
            put_section(&writer, names[kind],
                        (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_EXCLUDE, .sh_addralign = 1},
                        buffer_bytes(&section->out));
    }
    for (size_t i = 1; i < file->view.section_count; i++) {
        const char *name = elf_section_name(&file->view, i);
        const enum debug_kind kind = kind_of(name);
        if (file->view.sections[i].sh_type == SHT_PROGBITS && str_ends_with(str_of(name), ".dwo") &&
            (kind == DEBUG_KINDS || file->indices[kind] != i))
            put_section(&writer, name, file->view.sections[i], elf_section_bytes(&file->view, i));
    }
    finish_dwo(&writer, &file->view);
    return buffer_bytes(&writer.out);
}
