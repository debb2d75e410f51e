#include "dwarf/sections.h"

#include "base/arith.h"
#include "base/vec.h"
#include "dwarf/relocate.h"

/* Address 0 marks discarded code in DWARF, so an object's sections are placed above it. */
enum { FIRST_MADE_UP_ADDRESS = 0x1000, MADE_UP_ALIGNMENT = 16 };

const char *debug_section_name(enum debug_section section)
{
    static const char *const names[DEBUG_SECTION_COUNT] = {
        ".debug_info", ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line_str",
        ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_line",
    };
    return names[section];
}

/* 0 if there is none. GNU's compressed form is called .zdebug_*. Sections in groups hold only types and macros. */
static size_t find_section(const struct elf_view *view, enum debug_section section)
{
    for (size_t i = 1; i < view->section_count; i++) {
        if ((view->sections[i].sh_flags & (SHF_ALLOC | SHF_GROUP)) || !elf_section_bytes(view, i).len)
            continue;
        const char *name = elf_section_name(view, i);
        if (name[0] == '.' && strcmp(name + (name[1] == 'z' ? 2 : 1), debug_section_name(section) + 1) == 0)
            return i;
    }
    return 0;
}

bool has_debug_sections(const struct elf_view *view)
{
    return find_section(view, DEBUG_INFO) != 0;
}

static size_t find_relocations(const struct elf_view *view, size_t target)
{
    for (size_t i = 1; i < view->section_count && view->header.e_type == ET_REL; i++)
        if (view->sections[i].sh_info == target && is_relocation_section(view, i))
            return i;
    return 0;
}

static const char *load_section(struct debug_sections *sections, struct arena *arena, enum debug_section section)
{
    const struct elf_view *view = &sections->view;
    const size_t index = find_section(view, section);
    sections->contents[section] = bytes_part(view->bytes, 0, 0);
    if (!index)
        return NULL;
    const bool is_compressed = elf_is_compressed(view, index);
    const size_t relocations = find_relocations(view, index);
    struct bytes contents = elf_section_bytes(view, index);
    if (is_compressed || relocations) {
        struct buffer copy = buffer_in(arena);
        const char *problem = NULL;
        if (is_compressed)
            problem = elf_decompress(&copy, view, index);
        else
            buffer_add(&copy, contents.data, contents.len);
        if (!problem && relocations)
            problem = apply_relocations(&copy, view, relocations, sections->addresses);
        if (problem)
            return arena_printf(arena, "%s: %s", debug_section_name(section), problem);
        contents = copy.len ? buffer_bytes(&copy) : sections->contents[section];
    }
    sections->contents[section] = contents;
    return NULL;
}

static uint64_t find_size_at_zero(const struct elf_view *view)
{
    struct elf_symbol symbol;
    for (size_t i = 1; elf_get_symbol(view, i, &symbol); i++)
        if (symbol.value == 0 && symbol.type == STT_FUNC && elf_is_code(view, symbol.section))
            return symbol.size;
    return 0;
}

static void place_code(struct debug_sections *sections, struct arena *arena)
{
    const struct elf_view *view = &sections->view;
    uint64_t *addresses = ARENA_ARRAY(arena, uint64_t, view->section_count);
    sections->addresses = addresses;
    sections->code_start = UINT64_MAX;
    for (size_t i = 1; i < view->section_count; i++) {
        if (!elf_is_code(view, i))
            continue;
        addresses[i] = view->header.e_type == ET_REL
                           ? align_up(max_u64(sections->code_end + 1, FIRST_MADE_UP_ADDRESS), MADE_UP_ALIGNMENT)
                           : view->sections[i].sh_addr;
        sections->code_start = min_u64(sections->code_start, addresses[i]);
        sections->code_end = max_u64(sections->code_end, add_saturating(addresses[i], view->sections[i].sh_size));
    }
    if (sections->code_start == 0)
        sections->size_at_zero = find_size_at_zero(view);
}

const char *debug_sections_load(struct debug_sections *sections, struct arena *arena, enum debug_section last)
{
    if (!sections->addresses)
        place_code(sections, arena);
    for (; sections->loaded_count <= last; sections->loaded_count++) {
        const char *problem = load_section(sections, arena, (enum debug_section)sections->loaded_count);
        if (problem)
            return problem;
    }
    return NULL;
}
