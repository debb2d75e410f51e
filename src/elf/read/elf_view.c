#include "elf/read/elf_view.h"

#include <pthread.h>

#include "base/arith.h"
#include "base/bounds.h"
#include "base/inflate.h"
#include "base/vec.h"

/* Older C libraries lack ELFCOMPRESS_ZSTD. A .zdebug section starts with "ZLIB" and an 8-byte size. */
enum { COMPRESSED_WITH_ZSTD = 2, GNU_HEADER_SIZE = 12 };

bool is_elf(struct bytes bytes)
{
    return bytes_start_with(bytes, ELFMAG);
}

static uint64_t peek(struct bytes bytes, uint64_t record, struct elf_field field)
{
    const bool is_64 = bytes.data[EI_CLASS] == ELFCLASS64;
    const uint64_t offset = add_saturating(record, field.offset[is_64]);
    const enum byte_order order = bytes.data[EI_DATA] == ELFDATA2MSB ? BIG_ENDIAN_ORDER : LITTLE_ENDIAN_ORDER;
    return bytes_contain(bytes, offset, field.width[is_64]) ? load_uint(bytes.data + offset, field.width[is_64], order)
                                                            : 0;
}

unsigned elf_file_type(struct bytes start)
{
    return start.len >= EI_NIDENT && is_elf(start) ? (unsigned)peek(start, 0, ELF_FIELD(Ehdr, e_type)) : ET_NONE;
}

/* A count that the header cannot hold is kept in section 0. */
static uint64_t count_sections(struct bytes bytes)
{
    const uint64_t in_header = peek(bytes, 0, ELF_FIELD(Ehdr, e_shnum));
    return in_header ? in_header : peek(bytes, peek(bytes, 0, ELF_FIELD(Ehdr, e_shoff)), ELF_FIELD(Shdr, sh_size));
}

size_t elf_guess_symbol_count(struct bytes bytes)
{
    if (bytes.len < EI_NIDENT || !is_elf(bytes))
        return 0;
    const uint64_t table = peek(bytes, 0, ELF_FIELD(Ehdr, e_shoff));
    const uint64_t entry_size = peek(bytes, 0, ELF_FIELD(Ehdr, e_shentsize));
    /* Backwards, since compilers and linkers put it near the end. */
    for (uint64_t i = min_u64(count_sections(bytes), bytes.len / sizeof(Elf32_Shdr)); i-- > 0;)
        if (peek(bytes, table + i * entry_size, ELF_FIELD(Shdr, sh_type)) == SHT_SYMTAB)
            return (size_t)min_u64(peek(bytes, table + i * entry_size, ELF_FIELD(Shdr, sh_size)), bytes.len) /
                   sizeof(Elf64_Sym);
    return 0;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static void close_elf(void *elf)
{
    elf_end(elf);
}

static bool open_header(struct elf_view *view, struct arena *scratch, struct diag *diag)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    /*
     * libelf keeps 200 bytes of state for each section, and an object has several for each function. So it is shown
     * only an object's header, and translates the tables whole. It only reads through the writable pointer.
     */
    const bool is_object = view->bytes.len >= sizeof(Elf64_Ehdr) && elf_file_type(view->bytes) == ET_REL;
    view->elf = elf_memory((char *)(uintptr_t)view->bytes.data, is_object ? sizeof(Elf64_Ehdr) : view->bytes.len);
    arena_defer(scratch, close_elf, view->elf);
    if (!view->elf || elf_kind(view->elf) != ELF_K_ELF || !gelf_getehdr(view->elf, &view->header))
        return diag_error(diag, "%s: the ELF header is truncated or corrupt", view->label);
    view->is_64 = view->header.e_ident[EI_CLASS] == ELFCLASS64;
    view->order = view->header.e_ident[EI_DATA] == ELFDATA2MSB ? BIG_ENDIAN_ORDER : LITTLE_ENDIAN_ORDER;
    return true;
}

static bool is_string_table(const struct elf_view *view, size_t index)
{
    if (index >= view->section_count || view->sections[index].sh_type != SHT_STRTAB)
        return false;
    const struct bytes table = elf_section_bytes(view, index);
    return table.len && table.data[table.len - 1] == '\0';
}

/* Whole records of `type`, aligned and in the host's byte order. NULL if the bytes are not that. */
static void *translate(const struct elf_view *view, struct arena *scratch, Elf_Type type, struct bytes bytes)
{
    const Elf_Data in_file = {
        .d_buf = (void *)(uintptr_t)bytes.data, .d_type = type, .d_version = EV_CURRENT, .d_size = bytes.len};
    Elf_Data in_memory = in_file;
    in_memory.d_buf = arena_alloc_raw(scratch, 1, bytes.len);
    return gelf_xlatetom(view->elf, &in_memory, &in_file, view->header.e_ident[EI_DATA]) ? in_memory.d_buf : NULL;
}

static const GElf_Shdr *translate_sections(const struct elf_view *view, struct arena *scratch, struct bytes table)
{
    const void *translated = translate(view, scratch, ELF_T_SHDR, table);
    if (view->is_64 || !translated)
        return translated;
    GElf_Shdr *sections = ARENA_ARRAY(scratch, GElf_Shdr, table.len / sizeof(Elf32_Shdr));
    for (size_t i = 0; i < table.len / sizeof(Elf32_Shdr); i++) {
        const Elf32_Shdr *s = (const Elf32_Shdr *)translated + i;
        sections[i] = (GElf_Shdr){s->sh_name, s->sh_type, s->sh_flags, s->sh_addr,      s->sh_offset,
                                  s->sh_size, s->sh_link, s->sh_info,  s->sh_addralign, s->sh_entsize};
    }
    return sections;
}

/* Renaming rewrites section 0 and the ELF header, so neither may hold any of an object's contents. */
static const char *why_misplaced(const struct elf_view *view, size_t index)
{
    const GElf_Shdr *section = &view->sections[index];
    if (section->sh_type == SHT_NULL)
        return NULL;
    const bool is_object = view->header.e_type == ET_REL;
    if (is_object && index == 0)
        return "is not the null section, so the file is corrupt";
    if (section->sh_type == SHT_NOBITS)
        return NULL;
    if (!bytes_contain(view->bytes, section->sh_offset, section->sh_size))
        return "lies outside the file, which is truncated or corrupt";
    if (is_object && section->sh_size && section->sh_offset < elf_header_size(view))
        return "overlaps the ELF header, so the file is corrupt";
    return NULL;
}

static bool load_sections(struct elf_view *view, struct arena *scratch, struct diag *diag)
{
    const GElf_Ehdr *header = &view->header;
    if (header->e_shoff == 0)
        return true;
    const uint64_t count = count_sections(view->bytes);
    if (count > 0 && count < NO_INDEX && header->e_shentsize == gelf_fsize(view->elf, ELF_T_SHDR, 1, EV_CURRENT) &&
        header->e_shoff >= elf_header_size(view) &&
        bytes_contain(view->bytes, header->e_shoff, count * header->e_shentsize))
        view->sections =
            translate_sections(view, scratch, bytes_part(view->bytes, header->e_shoff, count * header->e_shentsize));
    if (!view->sections)
        return diag_error(diag, "%s: the section table lies outside the file, which is truncated or corrupt",
                          view->label);

    const GElf_Shdr *sections = view->sections;
    view->section_count = (size_t)count;
    for (size_t i = 0; i < view->section_count; i++) {
        const char *problem = why_misplaced(view, i);
        if (problem)
            return diag_error(diag, "%s: section %zu %s", view->label, i, problem);
    }
    view->names_index = header->e_shstrndx == SHN_XINDEX ? sections[0].sh_link : header->e_shstrndx;
    if (!is_string_table(view, view->names_index))
        return diag_error(diag, "%s: the table of section names is missing or corrupt", view->label);
    for (size_t i = 0; i < view->section_count; i++)
        if (sections[i].sh_name >= sections[view->names_index].sh_size)
            return diag_error(diag, "%s: section %zu: name lies outside the string table", view->label, i);
    return true;
}

static bool load_symbols(struct elf_view *view, struct arena *scratch, struct diag *diag)
{
    size_t index = 1;
    while (index < view->section_count && view->sections[index].sh_type != SHT_SYMTAB)
        index++;
    if (index >= view->section_count)
        return true;
    const GElf_Shdr *table = &view->sections[index];
    view->symbols = translate(view, scratch, ELF_T_SYM, elf_section_bytes(view, index));
    if (!view->symbols || (table->sh_flags & SHF_COMPRESSED) || !is_string_table(view, table->sh_link))
        return diag_error(diag, "%s: section %zu: the symbol table or its names are corrupt", view->label, index);
    view->symbol_count = (size_t)table->sh_size / gelf_fsize(view->elf, ELF_T_SYM, 1, EV_CURRENT);
    view->symbol_names = elf_section_bytes(view, table->sh_link);
    for (size_t i = 1; i < view->section_count; i++)
        if (view->sections[i].sh_type == SHT_SYMTAB_SHNDX && view->sections[i].sh_link == index)
            view->symbol_sections = elf_section_bytes(view, i);
    return true;
}

bool elf_view_open(struct elf_view *view, struct arena *scratch, struct diag *diag, const char *label,
                   struct bytes bytes)
{
    *view = (struct elf_view){.label = label, .bytes = bytes};
    return open_header(view, scratch, diag) && load_sections(view, scratch, diag) && load_symbols(view, scratch, diag);
}

const char *elf_section_name(const struct elf_view *view, size_t index)
{
    return (const char *)view->bytes.data + view->sections[view->names_index].sh_offset + view->sections[index].sh_name;
}

struct bytes elf_section_bytes(const struct elf_view *view, size_t index)
{
    const GElf_Shdr *section = &view->sections[index];
    const bool has_contents = section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS;
    return has_contents ? bytes_part(view->bytes, section->sh_offset, section->sh_size) : bytes_part(view->bytes, 0, 0);
}

bool elf_is_compressed(const struct elf_view *view, size_t index)
{
    return (view->sections[index].sh_flags & SHF_COMPRESSED) ||
           str_starts_with(str_of(elf_section_name(view, index)), ".zdebug");
}

const char *elf_decompress(struct buffer *out, const struct elf_view *view, size_t index)
{
    struct cursor cursor = cursor_over(elf_section_bytes(view, index));
    uint64_t method = ELFCOMPRESS_ZLIB;
    uint64_t size = 0;
    if (view->sections[index].sh_flags & SHF_COMPRESSED) {
        const size_t word = view->is_64 ? 8 : 4;
        method = cursor_uint(&cursor, 4, view->order);
        cursor_take(&cursor, word - 4);
        size = cursor_uint(&cursor, word, view->order);
        cursor_take(&cursor, word);
    } else {
        cursor_take(&cursor, GNU_HEADER_SIZE);
    }
    const struct bytes compressed = cursor_take(&cursor, cursor_left(&cursor));
    if (method == ELFCOMPRESS_ZLIB)
        return inflate_into(out, compressed);
    return method == COMPRESSED_WITH_ZSTD ? unzstd_into(out, compressed, size) : "its compression method is unknown";
}

const char *elf_measure_name(const struct elf_view *view, const char *name, size_t *len, uint64_t *total)
{
    *len = strnlen(name, MAX_NAME_LENGTH + 1);
    *total += *len;
    if (*len > MAX_NAME_LENGTH)
        return "its name is longer than the limit of 1 MiB";
    /* Names may overlap in their table, so a small file could spell out terabytes. */
    if (*total > FREE_EXPANSION_SIZE && *total / MAX_NAME_SHARING > view->bytes.len)
        return "the names so far come to more than the limit of 16 times the file's size";
    return NULL;
}

static GElf_Sym symbol_at(const struct elf_view *view, size_t index)
{
    if (view->is_64)
        return ((const Elf64_Sym *)view->symbols)[index];
    const Elf32_Sym *s = (const Elf32_Sym *)view->symbols + index;
    return (GElf_Sym){s->st_name, s->st_info, s->st_other, s->st_shndx, s->st_value, s->st_size};
}

bool elf_get_symbol(const struct elf_view *view, size_t index, struct elf_symbol *symbol)
{
    if (index >= view->symbol_count)
        return false;
    const GElf_Sym raw = symbol_at(view, index);
    uint32_t section = raw.st_shndx < SHN_LORESERVE ? raw.st_shndx : 0;
    if (raw.st_shndx == SHN_XINDEX) {
        if (!bytes_contain(view->symbol_sections, 4 * (uint64_t)index, 4))
            return false;
        section = (uint32_t)load_uint(view->symbol_sections.data + 4 * index, 4, view->order);
    }
    if (raw.st_name >= view->symbol_names.len)
        return false;
    *symbol = (struct elf_symbol){
        .name = (const char *)view->symbol_names.data + raw.st_name,
        .value = raw.st_value,
        .size = raw.st_size,
        .section = section,
        .type = GELF_ST_TYPE(raw.st_info),
        .binding = GELF_ST_BIND(raw.st_info),
        .is_undefined = raw.st_shndx == SHN_UNDEF,
    };
    if ((symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
        (view->header.e_machine == EM_ARM || view->header.e_machine == EM_MIPS))
        symbol->value &= ~UINT64_C(1);
    return symbol->section < view->section_count;
}

size_t elf_find_section(const struct elf_view *view, const char *name)
{
    for (size_t i = 1; i < view->section_count; i++)
        if (strcmp(elf_section_name(view, i), name) == 0)
            return i;
    return 0;
}
