#include "input/elf_view.h"

#include <pthread.h>

#include "base/arith.h"
#include "base/bounds.h"
#include "base/vec.h"
#include "input/elf_field.h"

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

size_t elf_guess_symbol_count(struct bytes bytes)
{
    if (bytes.len < EI_NIDENT || !is_elf(bytes))
        return 0;
    const uint64_t table = peek(bytes, 0, ELF_FIELD(Ehdr, e_shoff));
    const uint64_t entry_size = peek(bytes, 0, ELF_FIELD(Ehdr, e_shentsize));
    const uint64_t in_header = peek(bytes, 0, ELF_FIELD(Ehdr, e_shnum));
    const uint64_t count = in_header ? in_header : peek(bytes, table, ELF_FIELD(Shdr, sh_size));
    /* Backwards, since compilers and linkers put it near the end. */
    for (uint64_t i = min_u64(count, bytes.len / sizeof(Elf32_Shdr)); i-- > 0;)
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
    /* libelf asks for a writable pointer, but only reads through it. */
    view->elf = elf_memory((char *)(uintptr_t)view->bytes.data, view->bytes.len);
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

static bool load_sections(struct elf_view *view, struct arena *scratch, struct diag *diag)
{
    const GElf_Ehdr *header = &view->header;
    if (header->e_shoff == 0)
        return true;
    /* libelf reports no sections, and no error, when the table is cut off. */
    if (elf_getshdrnum(view->elf, &view->section_count) != 0 || view->section_count == 0 ||
        header->e_shentsize != gelf_fsize(view->elf, ELF_T_SHDR, 1, EV_CURRENT) ||
        header->e_shoff < gelf_fsize(view->elf, ELF_T_EHDR, 1, EV_CURRENT) ||
        !bytes_contain(view->bytes, header->e_shoff, (uint64_t)view->section_count * header->e_shentsize))
        return diag_error(diag, "%s: the section table lies outside the file, which is truncated or corrupt",
                          view->label);

    GElf_Shdr *sections = ARENA_ARRAY(scratch, GElf_Shdr, view->section_count);
    view->sections = sections;
    for (size_t i = 0; i < view->section_count; i++) {
        if (!gelf_getshdr(elf_getscn(view->elf, i), &sections[i]))
            return diag_error(diag, "%s: section %zu: %s", view->label, i, elf_errmsg(-1));
        if (sections[i].sh_type != SHT_NULL && sections[i].sh_type != SHT_NOBITS &&
            !bytes_contain(view->bytes, sections[i].sh_offset, sections[i].sh_size))
            return diag_error(diag, "%s: section %zu lies outside the file, which is truncated or corrupt", view->label,
                              i);
    }
    if (elf_getshdrstrndx(view->elf, &view->names_index) != 0 || !is_string_table(view, view->names_index))
        return diag_error(diag, "%s: the table of section names is missing or corrupt", view->label);
    for (size_t i = 0; i < view->section_count; i++)
        if (sections[i].sh_name >= sections[view->names_index].sh_size)
            return diag_error(diag, "%s: section %zu: name lies outside the string table", view->label, i);
    return true;
}

static bool load_symbols(struct elf_view *view, struct diag *diag)
{
    size_t index = 1;
    while (index < view->section_count && view->sections[index].sh_type != SHT_SYMTAB)
        index++;
    if (index >= view->section_count)
        return true;
    const GElf_Shdr *table = &view->sections[index];
    view->symbols = elf_getdata(elf_getscn(view->elf, index), NULL);
    if (!view->symbols || (table->sh_flags & SHF_COMPRESSED) || !is_string_table(view, table->sh_link))
        return diag_error(diag, "%s: section %zu: the symbol table or its names are corrupt", view->label, index);
    view->symbol_count = view->symbols->d_size / gelf_fsize(view->elf, ELF_T_SYM, 1, EV_CURRENT);
    view->symbol_names = elf_section_bytes(view, table->sh_link);
    /* elf_scnshndx misses this section when it comes after the symbol table. */
    for (size_t i = 1; i < view->section_count; i++)
        if (view->sections[i].sh_type == SHT_SYMTAB_SHNDX && view->sections[i].sh_link == index)
            view->symbol_sections = elf_getdata(elf_getscn(view->elf, i), NULL);
    return true;
}

bool elf_view_open(struct elf_view *view, struct arena *scratch, struct diag *diag, const char *label,
                   struct bytes bytes)
{
    *view = (struct elf_view){.label = label, .bytes = bytes};
    return open_header(view, scratch, diag) && load_sections(view, scratch, diag) && load_symbols(view, diag);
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

bool elf_is_code(const struct elf_view *view, size_t index)
{
    const uint64_t code_flags = SHF_ALLOC | SHF_EXECINSTR;
    return index > 0 && index < view->section_count && (view->sections[index].sh_flags & code_flags) == code_flags;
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

bool elf_get_symbol(const struct elf_view *view, size_t index, struct elf_symbol *symbol)
{
    GElf_Sym raw;
    Elf32_Word extended = 0;
    if (index >= view->symbol_count || index > INT32_MAX ||
        !gelf_getsymshndx(view->symbols, view->symbol_sections, (int)index, &raw, &extended) ||
        raw.st_name >= view->symbol_names.len)
        return false;
    *symbol = (struct elf_symbol){
        .name = (const char *)view->symbol_names.data + raw.st_name,
        .value = raw.st_value,
        .size = raw.st_size,
        .section = raw.st_shndx == SHN_XINDEX     ? extended
                   : raw.st_shndx < SHN_LORESERVE ? raw.st_shndx
                                                  : 0,
        .type = GELF_ST_TYPE(raw.st_info),
        .binding = GELF_ST_BIND(raw.st_info),
        .is_undefined = raw.st_shndx == SHN_UNDEF,
    };
    if ((symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
        (view->header.e_machine == EM_ARM || view->header.e_machine == EM_MIPS))
        symbol->value &= ~UINT64_C(1);
    return symbol->section < view->section_count;
}
