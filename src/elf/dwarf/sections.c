#include "elf/dwarf/sections.h"

#include "arch/arch.h"
#include "base/arith.h"
#include "base/vec.h"
#include "elf/read/relocations.h"

/* Address 0 marks discarded code in DWARF, so an object's sections are placed above it. */
enum { FIRST_MADE_UP_ADDRESS = 0x1000, MADE_UP_ALIGNMENT = 16 };

const char *debug_section_name(enum dwarf_section section)
{
    static const char *const names[DEBUG_SECTION_COUNT] = {
        ".debug_info", ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line_str",
        ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_line",
    };
    return names[section];
}

/* 0 if there is none. GNU's compressed form is called .zdebug_*. Sections in groups hold only types and macros. */
static size_t find_section(const struct elf_view *view, enum dwarf_section section, bool is_split)
{
    size_t found = 0;
    for (size_t i = 1; i < view->section_count; i++) {
        if ((view->sections[i].sh_flags & (SHF_ALLOC | SHF_GROUP)) || !elf_section_bytes(view, i).len)
            continue;
        struct str name = str_of(elf_section_name(view, i));
        if (!(take_text(&name, ".z") || take_text(&name, ".")) || !take_text(&name, debug_section_name(section) + 1) ||
            !str_is(name, is_split ? ".dwo" : ""))
            continue;
        /* In a .dwo file, gcc's type units come first, and are in no group. */
        found = i;
        if (!is_split)
            break;
    }
    return found;
}

bool has_debug_sections(const struct elf_view *view)
{
    return find_section(view, DEBUG_INFO, false) != 0;
}

enum { MAX_ULEB_SIZE = 9 };

static uint64_t combine(enum debug_action action, uint64_t old, uint64_t value)
{
    return action == DEBUG_STORE ? value : action == DEBUG_ADD ? old + value : old - value;
}

static bool patch_uleb(uint8_t *place, size_t available, enum debug_action action, uint64_t value)
{
    struct cursor cursor = cursor_over((struct bytes){place, available < MAX_ULEB_SIZE ? available : MAX_ULEB_SIZE});
    const uint64_t result = combine(action, cursor_uleb(&cursor), value);
    for (size_t i = 0; i < cursor.offset; i++)
        place[i] = (uint8_t)((place[i] & 0x80) | (result >> 7 * i & 0x7f));
    return !cursor.failed;
}

static bool patch(struct buffer *contents, enum byte_order order, const struct relocation_fact *fact,
                  const struct relocation *relocation, uint64_t symbol_address)
{
    if (!bytes_contain(buffer_bytes(contents), relocation->offset, fact->width))
        return false;
    uint8_t *place = (uint8_t *)contents->data + relocation->offset;
    const uint64_t value = symbol_address + relocation->addend;
    if (fact->width == WIDTH_ULEB)
        return patch_uleb(place, contents->len - (size_t)relocation->offset, fact->action, value);
    const enum debug_action action = relocation->has_addend ? fact->action : DEBUG_ADD;
    const uint64_t old = action == DEBUG_STORE ? 0 : load_uint(place, fact->width, order);
    store_uint(place, fact->width, order, combine(action, old, value));
    return true;
}

/* `table` is the relocation section, and `addresses` are by ELF section. Returns NULL, or what is wrong. */
static const char *apply_relocations(struct buffer *contents, const struct elf_view *view, size_t table,
                                     const uint64_t *addresses)
{
    const struct arch *arch = arch_for(view->header.e_machine);
    if (!arch->relocation_count || !arch->relocations->action)
        return "this machine's relocations are not supported";

    struct relocation_reader reader = relocations_of(view, table);
    struct elf_symbol symbol = {0};
    uint32_t symbol_index = 0;
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        const struct relocation_fact fact = relocation_fact(arch, relocation->type);
        if (!fact.action)
            continue;
        if (relocation->symbol != symbol_index && !elf_get_symbol(view, relocation->symbol, &symbol))
            return "a relocation names a symbol that does not exist";
        symbol_index = relocation->symbol;
        if (!patch(contents, view->order, &fact, relocation, addresses[symbol.section] + symbol.value))
            return "a relocation lies outside the section";
    }
    return NULL;
}

static size_t find_relocations(const struct elf_view *view, size_t target)
{
    for (size_t i = 1; i < view->section_count && view->header.e_type == ET_REL; i++)
        if (view->sections[i].sh_info == target && is_relocation_section(view, i))
            return i;
    return 0;
}

static const char *load_section(struct debug_sections *sections, struct arena *arena, enum dwarf_section section)
{
    const struct elf_view *view = &sections->view;
    const size_t index = find_section(view, section, sections->is_split);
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

const char *debug_sections_load(struct debug_sections *sections, struct arena *arena, enum dwarf_section last)
{
    if (!sections->addresses)
        place_code(sections, arena);
    for (; sections->loaded_count <= last; sections->loaded_count++) {
        const char *problem = load_section(sections, arena, (enum dwarf_section)sections->loaded_count);
        if (problem)
            return problem;
    }
    return NULL;
}
