#include "elf/write/edit.h"

#include "elf/read/relocations.h"

bool holds_debug_info(const struct edit_section *section)
{
    const struct str name = str_of(section->name);
    return !(section->header.sh_flags & SHF_ALLOC) && section->header.sh_type == SHT_PROGBITS &&
           (str_starts_with(name, ".debug") || str_starts_with(name, ".zdebug"));
}

static enum edit_result damaged(const struct edit *edit, struct diag *diag, size_t section, const char *problem)
{
    diag_error(diag, "%s: section %zu (%s) is corrupt: %s", edit->view.label, section,
               edit->sections.items[section].name, problem);
    return EDIT_DAMAGED;
}

static bool is_dropped(const struct edit_section *section, bool drop_debug)
{
    return drop_debug && holds_debug_info(section);
}

static enum edit_result load_symbols(struct edit *edit, struct diag *diag, bool drop_debug)
{
    const struct elf_view *view = &edit->view;
    const uint32_t local_count = edit->sections.items[edit->symbol_table].header.sh_info;
    if (local_count == 0 || local_count > view->symbol_count)
        return damaged(edit, diag, edit->symbol_table, "its count of local symbols is wrong");
    VEC_RESERVE(edit->arena, edit->symbols, view->symbol_count);
    for (uint32_t i = 0; i < view->symbol_count; i++) {
        struct elf_symbol read;
        if (!elf_get_symbol(view, i, &read))
            return damaged(edit, diag, edit->symbol_table, "a symbol's name or section lies outside its table");
        const Elf64_Sym *raw = (const Elf64_Sym *)view->symbols + i;
        struct edit_section *section = &edit->sections.items[read.section];
        if (read.section && is_dropped(section, drop_debug))
            read.value = read.size = 0;
        if (read.section && read.type == STT_SECTION && read.value == 0 && i < local_count && !section->symbol)
            section->symbol = i;
        edit->symbols.items[edit->symbols.len++] = (struct edit_symbol){
            .name = read.name,
            .value = read.value,
            .size = read.size,
            .section = read.section,
            .name_offset = raw->st_name,
            .special_index = read.section || raw->st_shndx == SHN_XINDEX ? 0 : raw->st_shndx,
            .type = read.type,
            .binding = read.binding,
            .other = raw->st_other,
        };
    }
    return EDIT_OPEN;
}

static enum edit_result load_relocations(struct edit *edit, struct diag *diag, uint32_t index, bool drop_debug)
{
    struct edit_section *table = &edit->sections.items[index];
    const uint32_t target_index = table->header.sh_info;
    if (target_index == 0 || target_index >= edit->sections.len || table->header.sh_link != edit->symbol_table ||
        is_relocation_section(&edit->view, target_index))
        return damaged(edit, diag, index, "it names the wrong section or symbol table");
    struct edit_section *target = &edit->sections.items[target_index];
    struct relocation_reader reader = relocations_of(&edit->view, index);
    const bool is_compact = table->header.sh_type == SHT_COMPACT_RELOCATIONS;
    /* Every linker that reads CREL also reads RELA, so a copy has that. */
    if (is_compact && reader.current.has_addend) {
        table->header.sh_type = SHT_RELA;
        table->header.sh_entsize = sizeof(Elf64_Rela);
        table->header.sh_addralign = sizeof(Elf64_Addr);
    }
    const bool is_plain = table->header.sh_type == SHT_RELA ||
                          (table->header.sh_type == SHT_REL && target->header.sh_type == SHT_LLVM_CALL_GRAPH_PROFILE);
    if (!is_plain || target->relocation_table || (table->header.sh_flags & (SHF_COMPRESSED | SHF_ALLOC)))
        return EDIT_UNSUPPORTED;
    target->relocation_table = index;
    if (is_dropped(target, drop_debug))
        return EDIT_OPEN;

    const size_t entry_size = table->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if (is_compact ? reader.crel_left > table->contents.len : table->contents.len % entry_size != 0)
        return damaged(edit, diag, index, "its size is no whole number of relocations");
    struct relocation_vec *relocations = &target->relocations;
    relocations->cap = is_compact ? (size_t)reader.crel_left : table->contents.len / entry_size;
    relocations->items = arena_alloc_raw(edit->arena, relocations->cap, sizeof *relocations->items);
    /* A compressed section's relocations apply to what it expands to. */
    const bool has_size = (target->header.sh_flags & SHF_ALLOC) != 0;
    for (const struct relocation *read; (read = next_relocation(&reader));) {
        if (read->symbol >= edit->symbols.len || (has_size && read->offset > target->contents.len))
            return damaged(edit, diag, index, "a relocation's symbol or offset is out of range");
        relocations->items[relocations->len++] =
            (struct edit_relocation){read->offset, read->addend, read->symbol, read->type};
    }
    return relocations->len == relocations->cap ? EDIT_OPEN : damaged(edit, diag, index, "it ends too soon");
}

static enum edit_result load_group(struct edit *edit, struct diag *diag, uint32_t index)
{
    const struct edit_section *group = &edit->sections.items[index];
    if (group->contents.len < 4 || group->contents.len % 4 || group->header.sh_info >= edit->symbols.len)
        return damaged(edit, diag, index, "its size or signature is wrong");
    for (size_t offset = 4; offset < group->contents.len; offset += 4) {
        const uint64_t member = load_uint(group->contents.data + offset, 4, LITTLE_ENDIAN_ORDER);
        if (member == 0 || member >= edit->sections.len || edit->sections.items[member].group)
            return damaged(edit, diag, index, "a member is out of range, or in two groups");
        edit->sections.items[member].group = index;
    }
    return EDIT_OPEN;
}

static enum edit_result load_section(struct edit *edit, struct diag *diag, uint32_t index, bool drop_debug)
{
    struct edit_section *section = &edit->sections.items[index];
    const GElf_Shdr *header = &section->header;
    if (header->sh_addralign & (header->sh_addralign - 1))
        return damaged(edit, diag, index, "its alignment is no power of two");
    if ((header->sh_flags & SHF_EXECINSTR) && header->sh_type != SHT_PROGBITS)
        return EDIT_UNSUPPORTED;
    if (is_relocation_section(&edit->view, index))
        return load_relocations(edit, diag, index, drop_debug);
    if (header->sh_type == SHT_GROUP)
        return load_group(edit, diag, index);
    if (is_dropped(section, drop_debug)) {
        section->contents.len = 0;
        section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    }
    const bool is_renumbered = header->sh_type == SHT_SYMTAB_SHNDX ||
                               header->sh_type == SHT_LLVM_ADDRESS_SIGNIFICANCE ||
                               header->sh_type == SHT_LLVM_CALL_GRAPH_PROFILE;
    return header->sh_link != edit->symbol_table || is_renumbered ? EDIT_OPEN : EDIT_UNSUPPORTED;
}

enum edit_result edit_open(struct edit *edit, struct arena *arena, struct diag *diag, const char *label,
                           struct bytes bytes, bool drop_debug)
{
    *edit = (struct edit){.arena = arena};
    const struct elf_view *view = &edit->view;
    if (!elf_view_open(&edit->view, arena, diag, label, bytes))
        return EDIT_DAMAGED;
    if (!view->is_64 || view->order != LITTLE_ENDIAN_ORDER || view->header.e_type != ET_REL || view->header.e_phnum ||
        view->symbol_count == 0)
        return EDIT_UNSUPPORTED;

    VEC_RESERVE(arena, edit->sections, view->section_count);
    for (uint32_t i = 0; i < view->section_count; i++) {
        edit->sections.items[edit->sections.len++] = (struct edit_section){
            .header = view->sections[i], .name = elf_section_name(view, i), .contents = elf_section_bytes(view, i)};
        if (view->sections[i].sh_type == SHT_SYMTAB && edit->symbol_table)
            return EDIT_UNSUPPORTED;
        if (view->sections[i].sh_type == SHT_SYMTAB)
            edit->symbol_table = i;
    }
    enum edit_result result = load_symbols(edit, diag, drop_debug);
    for (uint32_t i = 1; i < view->section_count && result == EDIT_OPEN; i++)
        result = load_section(edit, diag, i, drop_debug);
    for (uint32_t i = 1; i < view->section_count && result == EDIT_OPEN; i++)
        if (elf_is_code(view, i) && !(view->sections[i].sh_flags & SHF_GROUP) != !edit->sections.items[i].group)
            result = EDIT_UNSUPPORTED;
    return result;
}

uint32_t edit_add_section(struct edit *edit, const char *name, uint32_t model, uint32_t companion, uint64_t alignment)
{
    const GElf_Shdr *like = &edit->sections.items[model].header;
    const uint32_t group = edit->sections.items[companion].group;
    const GElf_Shdr header = {
        .sh_type = like->sh_type,
        .sh_flags = (like->sh_flags & ~(uint64_t)(SHF_GROUP | SHF_LINK_ORDER)) | (group ? SHF_GROUP : 0),
        .sh_addralign = alignment,
    };
    VEC_PUSH(edit->arena, edit->sections, (struct edit_section){.header = header, .name = name, .group = group});
    return (uint32_t)edit->sections.len - 1;
}

uint32_t edit_add_symbol(struct edit *edit, struct edit_symbol symbol)
{
    VEC_PUSH(edit->arena, edit->symbols, symbol);
    return (uint32_t)edit->symbols.len - 1;
}

uint32_t edit_section_symbol(struct edit *edit, uint32_t section)
{
    if (!edit->sections.items[section].symbol)
        edit->sections.items[section].symbol =
            edit_add_symbol(edit, (struct edit_symbol){.name = "", .section = section, .type = STT_SECTION});
    return edit->sections.items[section].symbol;
}

struct keyed_relocation {
    uint64_t offset;
    uint32_t index;
};

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed_relocation *a = left;
    const struct keyed_relocation *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->index, b->index);
}

const uint32_t *relocations_by_offset(struct arena *arena, const struct relocation_vec *relocations)
{
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, relocations->len);
    bool is_sorted = true;
    for (uint32_t i = 0; i < relocations->len; i++) {
        order[i] = i;
        is_sorted &= i == 0 || relocations->items[i - 1].offset <= relocations->items[i].offset;
    }
    if (is_sorted)
        return order;
    struct keyed_relocation *keys = ARENA_ARRAY(arena, struct keyed_relocation, relocations->len);
    for (uint32_t i = 0; i < relocations->len; i++)
        keys[i] = (struct keyed_relocation){relocations->items[i].offset, i};
    sort_items(keys, relocations->len, sizeof *keys, compare_keyed);
    for (size_t i = 0; i < relocations->len; i++)
        order[i] = keys[i].index;
    return order;
}

size_t first_relocation_from(const struct relocation_vec *relocations, const uint32_t *order, uint64_t offset)
{
    size_t at = 0;
    BISECT(at, relocations->len, relocations->items[order[at]].offset < offset);
    return at;
}
