#include "elf/write/markers.h"

#include "base/arith.h"
#include "elf/write/encode.h"

enum { START = 1, END, STACK_NOTE, PROPERTIES, SYMBOLS, NAMES, SECTION_COUNT };
enum { FILE_ALIGNMENT = 16 };

struct marker_section {
    const char *name;
    GElf_Shdr header; /* without its name, offset and size */
    struct bytes contents;
};

static size_t address_size(const struct elf_view *model)
{
    return model->is_64 ? sizeof(Elf64_Addr) : sizeof(Elf32_Addr);
}

/* Each symbol is at the start of its section, and of no size. */
static struct marker_section symbol_table(struct arena *arena, const struct elf_view *model, struct buffer *names)
{
    enum { COUNT = END + 1, INFO = GELF_ST_INFO(STB_GLOBAL, STT_NOTYPE) };
    GElf_Sym *symbols = ARENA_ARRAY(arena, GElf_Sym, COUNT);
    symbols[START] = (GElf_Sym){append_string(names, HOT_START_SYMBOL), INFO, .st_shndx = START};
    symbols[END] = (GElf_Sym){append_string(names, HOT_END_SYMBOL), INFO, .st_shndx = END};
    const struct bytes table = encode_symbols(model, symbols, COUNT);
    const GElf_Shdr header = {.sh_type = SHT_SYMTAB,
                              .sh_link = NAMES,
                              .sh_info = 1,
                              .sh_addralign = address_size(model),
                              .sh_entsize = table.len / COUNT};
    return (struct marker_section){".symtab", header, table};
}

/* A program has IBT, shadow stacks or BTI only if every object says that it may. */
static struct marker_section properties_of(const struct elf_view *model)
{
    static const char name[] = ".note.gnu.property";
    const GElf_Shdr header = {.sh_type = SHT_NOTE, .sh_flags = SHF_ALLOC, .sh_addralign = address_size(model)};
    for (size_t i = 1; i < model->section_count; i++)
        if (model->sections[i].sh_type == SHT_NOTE && strcmp(elf_section_name(model, i), name) == 0)
            return (struct marker_section){name, header, elf_section_bytes(model, i)};
    return (struct marker_section){.name = ""};
}

static struct bytes assemble(struct arena *arena, const struct elf_view *model, const struct marker_section *sections)
{
    struct buffer out = buffer_in(arena);
    GElf_Shdr headers[SECTION_COUNT] = {0};
    buffer_repeat(&out, 0, sizeof(Elf64_Ehdr));
    for (size_t i = 1; i < SECTION_COUNT; i++) {
        headers[i] = sections[i].header;
        headers[i].sh_offset = out.len;
        headers[i].sh_size = sections[i].contents.len;
        buffer_put_str(&out, str_of_bytes(sections[i].contents));
        buffer_repeat(&out, 0, (size_t)align_up(out.len, FILE_ALIGNMENT) - out.len);
    }
    const struct bytes table = encode_section_headers(model, headers, SECTION_COUNT);
    GElf_Ehdr header = {.e_type = ET_REL,
                        .e_machine = model->header.e_machine,
                        .e_version = EV_CURRENT,
                        .e_shoff = out.len,
                        .e_flags = model->header.e_flags,
                        .e_ehsize = (uint16_t)elf_header_size(model),
                        .e_shentsize = (uint16_t)(table.len / SECTION_COUNT),
                        .e_shnum = SECTION_COUNT,
                        .e_shstrndx = NAMES};
    memcpy(header.e_ident, model->header.e_ident, EI_NIDENT);
    memcpy(out.data, encode_file_header(model, &header).data, elf_header_size(model));
    buffer_add(&out, table.data, table.len);
    return buffer_bytes(&out);
}

struct bytes marker_object(struct arena *arena, const struct elf_view *model, uint64_t alignment, bool is_padded)
{
    static const char start[MARKER_PADDING + 1] = "hot code starts.";
    static const char end[MARKER_PADDING + 1] = "hot code is over";
    const GElf_Shdr code = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addralign = alignment};
    struct buffer names = buffer_in(arena);
    append_string(&names, "");
    struct marker_section sections[SECTION_COUNT] = {
        [START] = {HOT_START_SECTION, code, bytes_of_str(str_of(is_padded ? start : ""))},
        [END] = {HOT_END_SECTION, code, bytes_of_str(str_of(is_padded ? end : ""))},
        [STACK_NOTE] = {".note.GNU-stack", {.sh_type = SHT_PROGBITS, .sh_addralign = 1}},
        [PROPERTIES] = properties_of(model),
        [SYMBOLS] = symbol_table(arena, model, &names),
        [NAMES] = {".strtab", {.sh_type = SHT_STRTAB, .sh_addralign = 1}},
    };
    for (size_t i = 1; i < SECTION_COUNT; i++)
        sections[i].header.sh_name = append_string(&names, sections[i].name);
    sections[NAMES].contents = buffer_bytes(&names);
    return assemble(arena, model, sections);
}
