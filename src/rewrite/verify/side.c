#include "rewrite/verify/side.h"

#include "elf/read/relocations.h"
#include "rewrite/verify/target.h"

enum { GROUP_WORD_SIZE = 4 };

static const char *load_symbols(struct side *side, struct arena *arena, const struct side *original)
{
    side->symbols = ARENA_ARRAY(arena, struct side_symbol, side->symbol_count + 1);
    uint64_t name_total = 0;
    for (uint32_t i = 0; i < side->symbol_count; i++) {
        struct side_symbol *symbol = &side->symbols[i];
        size_t len = 0;
        if (!elf_get_symbol(&side->view, i, &symbol->elf) ||
            elf_measure_name(&side->view, symbol->elf.name, &len, &name_total))
            return "a symbol is damaged";
        if ((symbol->elf.binding == STB_LOCAL) != (i < side->local_count))
            return "its local symbols do not all come first";
        const Elf64_Sym *raw = (const Elf64_Sym *)side->view.symbols + i;
        symbol->raw_section = raw->st_shndx;
        symbol->other = raw->st_other;
        if (!original || i < original->local_count)
            symbol->identity = i;
        else if (i < side->local_count || i - side->local_count >= original->symbol_count - original->local_count)
            symbol->identity = original->symbol_count + i;
        else
            symbol->identity = i - side->local_count + original->local_count;
    }
    return NULL;
}

static int compare_relocations(const void *left, const void *right)
{
    const struct side_relocation *a = left;
    const struct side_relocation *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->position, b->position);
}

static const char *load_relocations(struct side *side, struct arena *arena, uint32_t table)
{
    const GElf_Shdr *header = &side->view.sections[table];
    if (header->sh_size == 0)
        return NULL;
    if (header->sh_info == 0 || header->sh_info >= side->section_count ||
        side->sections[header->sh_info].relocation_table)
        return "a relocation table has no section of its own to apply to";
    const bool is_compact = header->sh_type == SHT_COMPACT_RELOCATIONS;
    const size_t entry_size = is_compact ? 1 : header->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if ((!is_compact && header->sh_entsize != entry_size) || header->sh_size % entry_size ||
        header->sh_link >= side->section_count || side->view.sections[header->sh_link].sh_type != SHT_SYMTAB)
        return "a relocation table is damaged, or of an unknown form";

    struct side_section *section = &side->sections[header->sh_info];
    struct side_relocation *items = arena_alloc_raw(arena, header->sh_size / entry_size, sizeof *items);
    VEC(struct side_relocation) ties = {0};
    size_t len = 0;
    uint32_t position = 0;
    struct relocation_reader reader = relocations_of(&side->view, table);
    for (const struct relocation *read; (read = next_relocation(&reader)); position++) {
        const struct relocation_type type = side->machine->relocation_type(read->type);
        const struct side_relocation relocation = {read->offset, read->addend,       read->symbol, read->type,
                                                   position,     (uint8_t)type.kind, type.size};
        if (read->symbol >= side->symbol_count)
            return "a relocation names a symbol that does not exist";
        if (type.kind == RELOCATION_NONE) {
            VEC_PUSH(arena, ties, relocation);
            continue;
        }
        if (!read->has_addend)
            return "a relocation has no explicit addend";
        if (len && read->offset < items[len - 1].offset)
            section->relocations_ascend = false;
        items[len++] = relocation;
    }
    if (!section->relocations_ascend)
        sort_items(items, len, sizeof *items, compare_relocations);
    section->relocation_table = table;
    section->relocations = (struct relocation_span){items, len};
    section->ties = (struct relocation_span){ties.items, ties.len};
    return NULL;
}

static const char *load_group(struct side *side, uint32_t group)
{
    struct cursor cursor = cursor_over(side->sections[group].bytes);
    cursor_take(&cursor, GROUP_WORD_SIZE);
    while (cursor_left(&cursor)) {
        const uint64_t member = cursor_uint(&cursor, GROUP_WORD_SIZE, LITTLE_ENDIAN_ORDER);
        if (member == 0 || member >= side->section_count || side->sections[member].group)
            return "a section group is damaged";
        side->sections[member].group = group;
    }
    return cursor.failed || side->view.sections[group].sh_info >= side->symbol_count ? "a section group is damaged"
                                                                                     : NULL;
}

static const char *load_sections(struct side *side, struct arena *arena)
{
    side->sections = ARENA_ARRAY(arena, struct side_section, side->section_count);
    uint64_t total = 0;
    uint32_t symbol_tables = 0;
    for (uint32_t i = 0; i < side->section_count; i++) {
        const GElf_Shdr *header = &side->view.sections[i];
        side->sections[i].bytes = elf_section_bytes(&side->view, i);
        side->sections[i].relocations_ascend = true;
        total += side->sections[i].bytes.len;
        if (elf_is_code(&side->view, i) && header->sh_size >= NO_INDEX / 4)
            return "a code section is larger than the limit of 1 GiB";
        if (header->sh_type == SHT_SYMTAB) {
            side->local_count = header->sh_info;
            symbol_tables++;
        }
    }
    if (total > side->view.bytes.len)
        return "its sections overlap";
    if (symbol_tables > 1 || side->local_count > side->symbol_count)
        return "its symbol table is damaged";

    const char *problem = NULL;
    for (uint32_t i = 1; i < side->section_count && !problem; i++)
        if (is_relocation_section(&side->view, i))
            problem = load_relocations(side, arena, i);
        else if (side->view.sections[i].sh_type == SHT_GROUP)
            problem = load_group(side, i);
    return problem;
}

const char *side_open(struct side *side, struct arena *arena, struct bytes bytes, const struct side *original)
{
    *side = (struct side){0};
    struct diag unheard = diag_silent(arena);
    if (elf_file_type(bytes) != ET_REL || !elf_view_open(&side->view, arena, &unheard, "object", bytes))
        return "it is not a whole ELF object";
    side->machine = machine_for(side->view.header.e_machine, side->view.is_64);
    side->target = side->view.header.e_machine == EM_X86_64    ? &x86_64_check_target
                   : side->view.header.e_machine == EM_AARCH64 ? &aarch64_check_target
                                                               : NULL;
    if (!side->machine || !side->target || side->view.order != LITTLE_ENDIAN_ORDER)
        return "its machine is not one that can be checked";
    if (side->view.symbol_count >= NO_INDEX / 2)
        return "it has too many symbols";
    side->section_count = (uint32_t)side->view.section_count;
    side->symbol_count = (uint32_t)side->view.symbol_count;
    side->original_symbol_count = original ? original->symbol_count : side->symbol_count;
    side->original_section_count = original ? original->section_count : side->section_count;
    const char *problem = load_sections(side, arena);
    return problem ? problem : load_symbols(side, arena, original);
}

static size_t count_before(struct relocation_span span, uint64_t offset)
{
    size_t at = 0;
    BISECT(at, span.len, span.items[at].offset < offset);
    return at;
}

struct relocation_span side_relocations_in(const struct side *side, struct section_place start, uint64_t size)
{
    const struct relocation_span all = side->sections[start.section].relocations;
    const size_t first = count_before(all, start.offset);
    const size_t end = count_before(all, start.offset + size);
    return first < end ? (struct relocation_span){all.items + first, end - first} : (struct relocation_span){0};
}
