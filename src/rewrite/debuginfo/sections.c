#include "rewrite/debuginfo/sections.h"

#include <zlib.h>

#include "base/arith.h"

static const struct {
    const char *name; /* after .debug_ or .zdebug_ */
    bool moves_contents;
} kinds[DEBUG_KINDS] = {
    [DEBUG_INFO] = {"info", false},  [DEBUG_ABBREV] = {"abbrev", true},     [DEBUG_ADDR] = {"addr", false},
    [DEBUG_LINE] = {"line", true},   [DEBUG_RANGES] = {"ranges", true},     [DEBUG_RNGLISTS] = {"rnglists", true},
    [DEBUG_LOC] = {"loc", true},     [DEBUG_LOCLISTS] = {"loclists", true}, [DEBUG_ARANGES] = {"aranges", true},
    [DEBUG_FRAME] = {"frame", true},
};

static struct place target_of(const struct debug_edit *debug, const struct edit_relocation *relocation)
{
    const struct edit_symbol *symbol = &debug->edit->symbols.items[relocation->symbol];
    return (struct place){symbol->section, symbol->value + relocation->addend};
}

bool expand_section(struct bytes *bytes, struct arena *arena, const struct elf_view *view, uint32_t index)
{
    struct buffer expanded = buffer_in(arena);
    const bool is_compressed = elf_is_compressed(view, index);
    if (is_compressed && elf_decompress(&expanded, view, index))
        return false;
    *bytes = is_compressed ? buffer_bytes(&expanded) : elf_section_bytes(view, index);
    return bytes->len <= UINT32_MAX / 2;
}

bool load_debug_section(struct debug_edit *debug, struct debug_section *section, uint32_t index)
{
    const struct edit_section *stored = &debug->edit->sections.items[index];
    if (section->index || !expand_section(&section->bytes, debug->arena, &debug->edit->view, index))
        return false;
    section->index = index;
    const uint32_t *order = relocations_by_offset(debug->arena, &stored->relocations);
    VEC_RESERVE(debug->arena, section->relocations, stored->relocations.len);
    for (size_t i = 0; i < stored->relocations.len; i++)
        section->relocations.items[section->relocations.len++] = stored->relocations.items[order[i]];
    return true;
}

static bool names_moved_code(const struct debug_edit *debug, const struct edit_section *section)
{
    for (size_t i = 0; i < section->relocations.len; i++)
        if (has_moved(debug->map, target_of(debug, &section->relocations.items[i]).section))
            return true;
    return false;
}

static enum debug_kind kind_of(const struct edit_section *section)
{
    const char *name = strchr(section->name, '_');
    enum debug_kind kind = DEBUG_INFO;
    /* Those in groups are type units, which describe no code. */
    while (kind < DEBUG_KINDS && (!name || section->group || strcmp(name + 1, kinds[kind].name) != 0))
        kind++;
    return kind;
}

bool open_debug_sections(struct debug_edit *debug)
{
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++)
        debug->sections[kind].out = buffer_in(debug->arena);
    for (uint32_t i = 1; i < debug->edit->view.section_count; i++) {
        const struct edit_section *section = &debug->edit->sections.items[i];
        if (!holds_debug_info(section))
            continue;
        const enum debug_kind kind = kind_of(section);
        if (kind == DEBUG_KINDS ? names_moved_code(debug, section)
                                : !load_debug_section(debug, &debug->sections[kind], i))
            return false;
    }
    return true;
}

struct debug_section *need_debug_section(struct debug_edit *debug, enum debug_kind kind)
{
    debug = holder_of_kind(debug, kind);
    struct debug_section *section = &debug->sections[kind];
    if (!section->index) {
        section->index = edit_add_section(debug->edit, arena_printf(debug->arena, ".debug_%s", kinds[kind].name),
                                          debug->sections[DEBUG_INFO].index, 0, 1);
        debug->edit->sections.items[section->index].header.sh_flags = 0;
    }
    return section;
}

/* A section named .zdebug must stay compressed, in GNU's old form. Stored blocks do, and cost nothing to make. */
static struct bytes in_gnu_form(struct arena *arena, struct bytes plain)
{
    struct buffer out = buffer_in(arena);
    buffer_put(&out, "ZLIB");
    buffer_put_uint(&out, sizeof(uint64_t), BIG_ENDIAN_ORDER, plain.len);
    uLongf size = compressBound(plain.len);
    compress2((Bytef *)buffer_reserve(&out, size), &size, plain.data, plain.len, Z_NO_COMPRESSION);
    out.len += size;
    return buffer_bytes(&out);
}

static bool follow_moved_contents(struct debug_edit *debug, const bool *has_new_offsets,
                                  struct relocation_vec *relocations)
{
    for (struct edit_relocation *relocation = relocations->items; relocation < VEC_END(*relocations); relocation++) {
        struct place target = target_of(debug, relocation);
        if (!has_new_offsets[target.section])
            continue;
        target.offset = target.offset == START_OF_SECTION
                            ? 0
                            : map_get(&debug->new_offsets, pair_key(target.section, (uint32_t)target.offset));
        if (target.offset == NO_INDEX)
            return false;
        aim_relocation(debug, relocation, target);
    }
    return true;
}

void store_debug_section(const struct debug_edit *debug, const struct debug_section *section)
{
    struct edit_section *stored = &debug->edit->sections.items[section->index];
    stored->contents =
        stored->name[1] == 'z' ? in_gnu_form(debug->arena, buffer_bytes(&section->out)) : buffer_bytes(&section->out);
    stored->relocations = section->out_relocations;
    if (stored->header.sh_flags & SHF_COMPRESSED)
        stored->header.sh_addralign = 1;
    stored->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
}

bool close_debug_sections(struct debug_edit *debug)
{
    struct edit *edit = debug->edit;
    bool *has_new_offsets = ARENA_ARRAY(debug->arena, bool, edit->sections.len);
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++) {
        const struct debug_section *section = &debug->sections[kind];
        if (!section->index || !section->is_rebuilt)
            continue;
        store_debug_section(debug, section);
        has_new_offsets[section->index] = kinds[kind].moves_contents;
    }
    for (size_t i = 1; i < edit->sections.len; i++)
        if (!(edit->sections.items[i].header.sh_flags & SHF_ALLOC) &&
            !follow_moved_contents(debug, has_new_offsets, &edit->sections.items[i].relocations))
            return false;
    return true;
}

struct cursor take_unit(struct cursor *cursor)
{
    /* The escape for 64-bit DWARF is more than any section here holds. */
    return take_part(cursor, take_uint(cursor, OFFSET_SIZE));
}

size_t relocation_from(const struct debug_section *section, uint64_t offset)
{
    size_t at = 0;
    BISECT(at, section->relocations.len, section->relocations.items[at].offset < offset);
    return at;
}

struct place take_place(const struct debug_edit *debug, const struct debug_section *section, struct cursor *cursor,
                        size_t width)
{
    const size_t at = cursor->offset;
    const size_t index = relocation_from(section, at);
    const uint64_t value = take_uint(cursor, width);
    if (index == section->relocations.len || section->relocations.items[index].offset != at)
        return (struct place){0, value};
    const struct edit_relocation *relocation = &section->relocations.items[index];
    const struct place place = target_of(debug, relocation);
    /* Without a section, we could not write it again. */
    cursor->failed |= !place.section && relocation->symbol;
    return place;
}

void put_uint(struct debug_section *section, size_t width, uint64_t value)
{
    buffer_put_uint(&section->out, width, LITTLE_ENDIAN_ORDER, value);
}

void aim_relocation(struct debug_edit *debug, struct edit_relocation *relocation, struct place place)
{
    relocation->symbol = edit_section_symbol(debug->edit, place.section);
    relocation->addend = place.offset;
}

void put_place(struct debug_edit *debug, struct debug_section *section, size_t width, struct place place)
{
    if (place.section) {
        struct edit_relocation relocation = {.offset = section->out.len,
                                             .type = width == ADDRESS_SIZE ? debug->map->machine->address_relocation
                                                                           : debug->map->machine->offset_relocation};
        aim_relocation(debug, &relocation, place);
        VEC_PUSH(debug->arena, section->out_relocations, relocation);
    }
    put_uint(section, width, place.section ? 0 : place.offset);
}

void copy_old(struct debug_edit *debug, struct debug_section *section, size_t from, size_t to)
{
    for (size_t i = relocation_from(section, from);
         i < section->relocations.len && section->relocations.items[i].offset < to; i++) {
        struct edit_relocation relocation = section->relocations.items[i];
        const struct place target = target_of(debug, &relocation);
        relocation.offset += section->out.len - from;
        if (has_moved(debug->map, target.section))
            aim_relocation(debug, &relocation, new_start(debug->map, target));
        VEC_PUSH(debug->arena, section->out_relocations, relocation);
    }
    buffer_add(&section->out, bytes_part(section->bytes, from, to - from).data, to - from);
}

void note_new_offset(struct debug_edit *debug, const struct debug_section *section, uint64_t old)
{
    map_set(&debug->new_offsets, pair_key(section->index, (uint32_t)old), (uint32_t)section->out.len);
}

void end_unit(struct debug_section *section, size_t start)
{
    store_uint((uint8_t *)section->out.data + start, OFFSET_SIZE, LITTLE_ENDIAN_ORDER,
               section->out.len - start - OFFSET_SIZE);
}

uint32_t add_string_section(struct debug_edit *debug, enum debug_kind user, uint64_t form)
{
    struct edit *edit = debug->edit;
    const char *name = form == DW_FORM_line_strp ? ".debug_line_str" : ".debug_str";
    const uint32_t index = edit_add_section(edit, name, debug->sections[user].index, 0, 1);
    edit->sections.items[index].header.sh_flags = SHF_MERGE | SHF_STRINGS;
    edit->sections.items[index].header.sh_entsize = 1;
    return index;
}
