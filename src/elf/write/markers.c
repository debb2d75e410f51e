#include "elf/write/markers.h"

#include "base/arith.h"

enum { START = 1, END, STACK_NOTE, PROPERTIES, SYMBOLS, NAMES, SECTION_COUNT };
enum { FILE_ALIGNMENT = 16 };

struct part {
    const char *name;
    uint32_t type;
    uint64_t flags;
    uint64_t alignment;
    struct bytes contents;
    uint64_t name_offset;
    uint64_t offset;
};

struct writer {
    const struct elf_view *model;
    struct buffer out;
};

static void put(struct writer *writer, size_t width, uint64_t value)
{
    buffer_put_uint(&writer->out, width, writer->model->order, value);
}

static size_t address_size(const struct elf_view *model)
{
    return model->is_64 ? sizeof(Elf64_Addr) : sizeof(Elf32_Addr);
}

static size_t symbol_size(const struct elf_view *model)
{
    return model->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static void put_address(struct writer *writer, uint64_t value)
{
    put(writer, address_size(writer->model), value);
}

static uint64_t add_name(struct buffer *names, const char *name)
{
    buffer_add(names, name, strlen(name) + 1);
    return names->len - strlen(name) - 1;
}

/* At the start of its section, and of no size. The two ELF classes put those zeros on different sides. */
static void put_symbol(struct writer *writer, uint64_t name_offset, uint16_t section)
{
    const size_t zeros = 2 * address_size(writer->model);
    put(writer, 4, name_offset);
    buffer_repeat(&writer->out, 0, writer->model->is_64 ? 0 : zeros);
    put(writer, 1, GELF_ST_INFO(STB_GLOBAL, STT_NOTYPE));
    put(writer, 1, STV_DEFAULT);
    put(writer, 2, section);
    buffer_repeat(&writer->out, 0, writer->model->is_64 ? zeros : 0);
}

static struct bytes symbol_table(struct arena *arena, const struct elf_view *model, struct buffer *names)
{
    struct writer table = {model, buffer_in(arena)};
    buffer_repeat(&table.out, 0, symbol_size(model));
    put_symbol(&table, add_name(names, HOT_START_SYMBOL), START);
    put_symbol(&table, add_name(names, HOT_END_SYMBOL), END);
    return buffer_bytes(&table.out);
}

/* A program has IBT, shadow stacks or BTI only if every object says that it may. */
static struct part properties_of(const struct elf_view *model)
{
    static const char name[] = ".note.gnu.property";
    for (size_t i = 1; i < model->section_count; i++)
        if (model->sections[i].sh_type == SHT_NOTE && strcmp(elf_section_name(model, i), name) == 0)
            return (struct part){name, SHT_NOTE, SHF_ALLOC, address_size(model),
                                 .contents = elf_section_bytes(model, i)};
    return (struct part){.name = "", .type = SHT_NULL};
}

static void put_file_header(struct writer *writer, uint64_t table_offset)
{
    const struct elf_view *model = writer->model;
    buffer_add(&writer->out, model->header.e_ident, EI_NIDENT);
    put(writer, 2, ET_REL);
    put(writer, 2, model->header.e_machine);
    put(writer, 4, EV_CURRENT);
    put_address(writer, 0);
    put_address(writer, 0);
    put_address(writer, table_offset);
    put(writer, 4, model->header.e_flags);
    put(writer, 2, elf_header_size(model));
    put(writer, 4, 0);
    put(writer, 2, model->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    put(writer, 2, SECTION_COUNT);
    put(writer, 2, NAMES);
}

static void put_section_header(struct writer *writer, const struct part *part)
{
    const bool is_symbols = part->type == SHT_SYMTAB;
    put(writer, 4, part->name_offset);
    put(writer, 4, part->type);
    put_address(writer, part->flags);
    put_address(writer, 0);
    put_address(writer, part->offset);
    put_address(writer, part->contents.len);
    put(writer, 4, is_symbols ? NAMES : 0);
    put(writer, 4, is_symbols ? 1 : 0);
    put_address(writer, part->alignment);
    put_address(writer, is_symbols ? symbol_size(writer->model) : 0);
}

static struct bytes assemble(struct arena *arena, const struct elf_view *model, struct part *parts)
{
    uint64_t end = sizeof(Elf64_Ehdr);
    for (size_t i = 1; i < SECTION_COUNT; i++) {
        parts[i].offset = end;
        end = align_up(end + parts[i].contents.len, FILE_ALIGNMENT);
    }
    struct writer writer = {model, buffer_in(arena)};
    put_file_header(&writer, end);
    for (size_t i = 1; i < SECTION_COUNT; i++) {
        buffer_repeat(&writer.out, 0, (size_t)parts[i].offset - writer.out.len);
        buffer_add(&writer.out, parts[i].contents.data, parts[i].contents.len);
    }
    buffer_repeat(&writer.out, 0, (size_t)end - writer.out.len);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        put_section_header(&writer, &parts[i]);
    return buffer_bytes(&writer.out);
}

struct bytes marker_object(struct arena *arena, const struct elf_view *model, uint64_t alignment, bool is_padded)
{
    static const char start[MARKER_PADDING + 1] = "hot code starts.";
    static const char end[MARKER_PADDING + 1] = "hot code is over";
    const uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
    struct buffer names = buffer_in(arena);
    add_name(&names, "");
    struct part parts[SECTION_COUNT] = {
        [START] = {HOT_START_SECTION, SHT_PROGBITS, code, alignment,
                   .contents = bytes_of_str(str_of(is_padded ? start : ""))},
        [END] = {HOT_END_SECTION, SHT_PROGBITS, code, alignment,
                 .contents = bytes_of_str(str_of(is_padded ? end : ""))},
        [STACK_NOTE] = {".note.GNU-stack", SHT_PROGBITS, .alignment = 1},
        [PROPERTIES] = properties_of(model),
        [SYMBOLS] = {".symtab", SHT_SYMTAB, 0, address_size(model), .contents = symbol_table(arena, model, &names)},
        [NAMES] = {".strtab", SHT_STRTAB, .alignment = 1},
    };
    for (size_t i = 1; i < SECTION_COUNT; i++)
        parts[i].name_offset = add_name(&names, parts[i].name);
    parts[NAMES].contents = buffer_bytes(&names);
    return assemble(arena, model, parts);
}
