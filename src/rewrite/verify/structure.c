/* Compares all that is neither code nor a reference to it: headers, groups, symbols' attributes and plain contents. */
#include "elf/read/relocations.h"
#include "rewrite/verify/comparison.h"

bool check_is_debug_section(const struct side *side, uint32_t section)
{
    const struct str name = name_of_section(side, section);
    if (side->view.sections[section].sh_flags & SHF_ALLOC)
        return str_is(name, ".sframe");
    return str_starts_with(name, ".debug") || str_starts_with(name, ".zdebug") || str_is(name, ".pseudo_probe") ||
           str_starts_with(name, ".gnu.build.attributes") || side->view.sections[section].sh_type == SHT_LLVM_BLOCK_MAP;
}

bool check_is_patch_list(const struct side *side, uint32_t section)
{
    const struct str name = name_of_section(side, section);
    return str_starts_with(name, "__patchable_function_entries") || str_starts_with(name, "__mcount_loc");
}

bool check_is_ordinary_data(const struct side *side, uint32_t section)
{
    const struct str name = name_of_section(side, section);
    return (side->view.sections[section].sh_flags & SHF_ALLOC) &&
           (str_starts_with(name, ".rodata") || str_starts_with(name, ".data") || str_starts_with(name, ".lrodata") ||
            str_starts_with(name, ".ldata") || str_starts_with(name, ".tdata"));
}

bool check_is_stripped(const struct comparison *c, uint32_t section)
{
    if (is_relocation_section(&c->old.view, section))
        section = c->old.view.sections[section].sh_info;
    return c->debug_is_stripped && section < c->old.section_count && check_is_debug_section(&c->old, section);
}

static bool same_header(const GElf_Ehdr *old, const GElf_Ehdr *new)
{
    return memcmp(old->e_ident, new->e_ident, EI_NIDENT) == 0 && old->e_version == new->e_version &&
           old->e_flags == new->e_flags && old->e_phnum == new->e_phnum && old->e_ehsize == new->e_ehsize;
}

/* The new list may be longer, which only stops more sections from being folded. */
static bool same_significant_addresses(const struct comparison *c, uint32_t section)
{
    struct cursor old = cursor_over(c->old.sections[section].bytes);
    struct cursor new = cursor_over(c->new.sections[section].bytes);
    bool *is_listed = ARENA_ARRAY(c->arena, bool, c->old.symbol_count);
    while (cursor_left(&new)) {
        const uint64_t symbol = cursor_uleb(&new);
        if (symbol >= c->new.symbol_count)
            return false;
        if (c->new.symbols[symbol].identity < c->old.symbol_count)
            is_listed[c->new.symbols[symbol].identity] = true;
    }
    while (cursor_left(&old)) {
        const uint64_t symbol = cursor_uleb(&old);
        if (symbol >= c->old.symbol_count || !is_listed[symbol])
            return false;
    }
    return !old.failed && !new.failed;
}

static bool same_contents(const struct comparison *c, uint32_t section)
{
    const GElf_Shdr *old = &c->old.view.sections[section];
    const GElf_Shdr *new = &c->new.view.sections[section];
    const struct bytes old_bytes = c->old.sections[section].bytes;
    const struct bytes new_bytes = c->new.sections[section].bytes;
    switch (old->sh_type) {
    case SHT_SYMTAB:
        return true;
    case SHT_GROUP:
        return c->new.symbols[new->sh_info].identity ==
               old->sh_info &&memcmp(old_bytes.data, new_bytes.data, sizeof(Elf64_Word)) == 0;
    case SHT_LLVM_ADDRESS_SIGNIFICANCE:
        /* Without a link to the symbol table, it is known to be stale. */
        return old->sh_link == 0 || same_significant_addresses(c, section);
    default:
        break;
    }
    const bool holds_names = section == c->old.view.names_index || old_bytes.data == c->old.view.symbol_names.data;
    if (old->sh_info != new->sh_info)
        return false;
    if ((old->sh_type == SHT_STRTAB && holds_names) || old->sh_type == SHT_SYMTAB_SHNDX ||
        is_relocation_section(&c->old.view, section) || is_frame_section(&c->old, section) ||
        (elf_is_code(&c->old.view, section) && old->sh_type != SHT_NOBITS))
        return true;
    return old->sh_size == new->sh_size && old->sh_addralign == new->sh_addralign &&same_bytes(old_bytes, new_bytes);
}

static const char *compare_old_section(const struct comparison *c, uint32_t section)
{
    const GElf_Shdr *old = &c->old.view.sections[section];
    const GElf_Shdr *new = &c->new.view.sections[section];
    if (strcmp(elf_section_name(&c->old.view, section), elf_section_name(&c->new.view, section)) != 0)
        return "has another name";
    if (c->old.sections[section].group != c->new.sections[section].group)
        return "is in another group";
    if (check_is_stripped(c, section))
        return (old->sh_flags ^ new->sh_flags) & SHF_ALLOC ? "has another header" : NULL;
    const bool is_expanded = old->sh_type == SHT_COMPACT_RELOCATIONS && new->sh_type == SHT_RELA;
    if (old->sh_flags != new->sh_flags || old->sh_addr != new->sh_addr || old->sh_link != new->sh_link ||
        (!is_expanded && (old->sh_type != new->sh_type || old->sh_entsize != new->sh_entsize)))
        return "has another header";
    if (c->old.sections[section].relocations_ascend && !c->new.sections[section].relocations_ascend)
        return "has relocations that are out of order";
    return same_contents(c, section) ? NULL : "has other contents";
}

static const char *judge_new_section(const struct comparison *c, uint32_t section)
{
    const GElf_Shdr *header = &c->new.view.sections[section];
    const uint32_t group = c->new.sections[section].group;
    if (((header->sh_flags & SHF_GROUP) != 0) != (group != 0))
        return "has flags that disagree with the groups";
    if (header->sh_type == SHT_RELA)
        return header->sh_info < c->new.section_count && c->new.sections[header->sh_info].group == group
                   ? NULL
                   : "is not in the group of the section that it relocates";
    if (header->sh_type == SHT_SYMTAB_SHNDX || elf_is_code(&c->new.view, section) ||
        (c->debug_is_stripped && check_is_debug_section(&c->new, section)))
        return NULL;
    const bool is_plain_data =
        header->sh_type == SHT_PROGBITS && (header->sh_flags & (SHF_ALLOC | SHF_MERGE | SHF_TLS)) == SHF_ALLOC;
    const struct str name = name_of_section(&c->new, section);
    const bool is_table =
        str_starts_with(name, ".gcc_except_table") || (c->new.target->match_lookup &&str_starts_with(name, ".rodata"));
    return is_plain_data && is_table ? NULL : "is new, and is neither code nor a table";
}

static bool same_symbol(const struct comparison *c, const struct side_symbol *old, const struct side_symbol *new)
{
    if (old->elf.type != new->elf.type || old->elf.binding != new->elf.binding || old->other != new->other ||
        strcmp(old->elf.name, new->elf.name) != 0)
        return false;
    if (elf_is_code(&c->old.view, old->elf.section) && old->elf.type != STT_SECTION)
        return elf_is_code(&c->new.view, new->elf.section);
    if (old->elf.section != new->elf.section || (!old->elf.section && old->raw_section != new->raw_section))
        return false;
    return check_is_stripped(c, old->elf.section) ||
           (old->elf.value == new->elf.value && old->elf.size == new->elf.size);
}

/* A weak reference changes neither what is linked nor what a name means. */
static bool may_be_new(const struct comparison *c, const struct side_symbol *symbol)
{
    if (c->options->callees)
        return symbol->elf.is_undefined && symbol->elf.binding == STB_WEAK && !symbol->other;
    return symbol->elf.is_undefined && c->options->directory_symbol &&
           str_starts_with(str_of(symbol->elf.name), "__hotcold_");
}

bool check_structure(struct comparison *c)
{
    if (!same_header(&c->old.view.header, &c->new.view.header))
        return check_fail(c, NULL, "the ELF header differs");
    if (c->new.section_count < c->old.section_count)
        return check_fail(c, NULL, "a section is missing");
    if (c->new.local_count < c->old.local_count ||
        c->new.symbol_count - c->new.local_count < c->old.symbol_count - c->old.local_count)
        return check_fail(c, NULL, "a symbol is missing");
    for (uint32_t i = c->new.local_count + c->old.symbol_count - c->old.local_count; i < c->new.symbol_count; i++)
        if (!may_be_new(c, &c->new.symbols[i]))
            return check_fail(c, NULL, "a global symbol is new");
    if (c->old_frames.terminators != c->new_frames.terminators)
        return check_fail(c, NULL, ".eh_frame has gained or lost a terminator");

    uint32_t address_lists = 0;
    for (uint32_t i = 1; i < c->new.section_count; i++) {
        const uint64_t alignment = c->new.view.sections[i].sh_addralign;
        address_lists +=
            c->new.view.sections[i].sh_type == SHT_LLVM_ADDRESS_SIGNIFICANCE && c->new.view.sections[i].sh_link;
        const char *problem = alignment & (alignment - 1) ? "has an impossible alignment"
                              : address_lists > 1         ? "is a second .llvm_addrsig"
                              : i < c->old.section_count  ? compare_old_section(c, i)
                                                          : judge_new_section(c, i);
        if (problem)
            return check_fail(c, NULL, "section %" PRIu32 " %s", i, problem);
    }
    for (uint32_t i = 0; i < c->new.symbol_count; i++) {
        const struct side_symbol *new = &c->new.symbols[i];
        if (new->identity < c->old.symbol_count && !same_symbol(c, &c->old.symbols[new->identity], new))
            return check_fail(c, NULL, "symbol %" PRIu32 " differs", new->identity);
    }
    return true;
}

static bool is_text_name(struct str name)
{
    return str_starts_with(name, ".text") || str_starts_with(name, ".ltext");
}

bool check_home(struct comparison *c, struct unit *unit, uint32_t section)
{
    const uint32_t old_section = unit->old_start.section;
    if (section == old_section)
        return true;
    const GElf_Shdr *old = &c->old.view.sections[old_section];
    const GElf_Shdr *new = &c->new.view.sections[section];
    if (section < c->old.section_count || old->sh_type != new->sh_type || old->sh_flags != new->sh_flags)
        return check_fail(c, unit, "it has moved to a section of another kind");
    if (c->old.sections[old_section].group != c->new.sections[section].group)
        return check_fail(c, unit, "it has left its section group");
    /* Any other name may decide the output section, and so the memory that the code runs from. */
    const bool is_text =
        is_text_name(name_of_section(&c->old, old_section)) && is_text_name(name_of_section(&c->new, section));
    if (!is_text && strcmp(elf_section_name(&c->old.view, old_section), elf_section_name(&c->new.view, section)) != 0)
        return check_fail(c, unit, "it has moved to a section of another name");
    return true;
}
