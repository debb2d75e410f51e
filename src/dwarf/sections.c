#include "dwarf/sections.h"

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/arith.h"
#include "base/bounds.h"
#include "base/inflate.h"
#include "base/vec.h"
#include "dwarf/relocate.h"

enum { COMPRESSED_WITH_ZSTD = 2, GNU_HEADER_SIZE = 12, FIRST_MADE_UP_ADDRESS = 0x1000, MADE_UP_ALIGNMENT = 16 };

const char *debug_section_name(enum debug_section section)
{
    static const char *const names[DEBUG_SECTION_COUNT] = {
        ".debug_info", ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line_str",
        ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_line",
    };
    return names[section];
}

static bool is_gnu_compressed(const char *name)
{
    return str_starts_with(str_of(name), ".zdebug");
}

/* 0 if there is none. Sections in groups hold only types and macros. */
static size_t find_section(const struct elf_view *view, enum debug_section section)
{
    for (size_t i = 1; i < view->section_count; i++) {
        if ((view->sections[i].sh_flags & (SHF_ALLOC | SHF_GROUP)) || !elf_section_bytes(view, i).len)
            continue;
        const char *name = elf_section_name(view, i);
        if (name[0] == '.' && strcmp(name + (is_gnu_compressed(name) ? 2 : 1), debug_section_name(section) + 1) == 0)
            return i;
    }
    return 0;
}

bool has_debug_sections(const struct elf_view *view)
{
    return find_section(view, DEBUG_INFO) != 0;
}

static const char *expand_zstd(struct buffer *out, struct bytes compressed, uint64_t size)
{
    if (size > MAX_EXPANDED_SIZE || (size > FREE_EXPANSION_SIZE && size / MAX_EXPANSION_RATIO > compressed.len))
        return "the compressed data claims an absurd size";
#ifdef HAVE_ZSTD
    if (ZSTD_decompress(buffer_reserve(out, (size_t)size), (size_t)size, compressed.data, compressed.len) != size)
        return "the compressed data is corrupt";
    out->len = (size_t)size;
    return NULL;
#else
    (void)out;
    return "it is compressed with zstd, and this hotcold was built without libzstd";
#endif
}

static const char *expand(struct buffer *out, const struct elf_view *view, size_t index)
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
    return method == COMPRESSED_WITH_ZSTD ? expand_zstd(out, compressed, size) : "its compression method is unknown";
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
    const bool is_compressed =
        (view->sections[index].sh_flags & SHF_COMPRESSED) || is_gnu_compressed(elf_section_name(view, index));
    const size_t relocations = find_relocations(view, index);
    struct bytes contents = elf_section_bytes(view, index);
    if (is_compressed || relocations) {
        struct buffer copy = buffer_in(arena);
        const char *problem = NULL;
        if (is_compressed)
            problem = expand(&copy, view, index);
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
