#include "elf/dwarf/split_unit.h"

#include "elf/read/dwo_file.h"

static uint64_t id_of(struct session *session)
{
    enum { ID_SIZE = 8 };
    const struct unit_header *header = &session->header;
    struct cursor info = cursor_over(session->sections->contents[DEBUG_INFO]);
    cursor_take(&info, header->first_entry - ID_SIZE);
    if (header->format.version >= 5)
        return cursor_uint(&info, ID_SIZE, header->format.order);
    Dwarf_Attribute attribute = NULL;
    Dwarf_Unsigned id = 0;
    if (succeeded(session, dwarf_attr(session->unit, DW_AT_GNU_dwo_id, &attribute, &session->error))) {
        succeeded(session, dwarf_formudata(attribute, &id, &session->error));
        dwarf_dealloc_attribute(attribute);
    }
    return id;
}

static struct bytes from_base(struct session *session, enum dwarf_section section, Dwarf_Half name)
{
    struct cursor cursor = cursor_over(session->sections->contents[section]);
    cursor_take(&cursor, die_reference(session, session->unit, name));
    return cursor_take(&cursor, cursor_left(&cursor));
}

static struct session *open_file(struct session *skeleton, struct bytes contents)
{
    struct debug_sections *sections = ARENA_NEW(skeleton->arena, struct debug_sections);
    struct diag unheard = diag_silent(skeleton->arena);
    *sections = (struct debug_sections){.addresses = skeleton->sections->addresses,
                                        .code_start = skeleton->sections->code_start,
                                        .code_end = skeleton->sections->code_end,
                                        .size_at_zero = skeleton->sections->size_at_zero,
                                        .is_split = true};
    if (!is_elf(contents) || !elf_view_open(&sections->view, skeleton->arena, &unheard, "", contents) ||
        debug_sections_load(sections, skeleton->arena, DEBUG_RNGLISTS))
        return NULL;
    sections->contents[DEBUG_ADDR] =
        from_base(skeleton, DEBUG_ADDR, skeleton->header.format.version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
    sections->contents[DEBUG_RANGES] = from_base(skeleton, DEBUG_RANGES, DW_AT_GNU_ranges_base);
    struct session *session = session_open(skeleton->arena, sections);
    session->skeleton = skeleton;
    return session;
}

struct session *open_split_unit(struct session *skeleton)
{
    const char *name =
        die_text(skeleton, skeleton->unit, skeleton->header.format.version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    const char *folder = name ? die_text(skeleton, skeleton->unit, DW_AT_comp_dir) : NULL;
    for (enum dwo_place place = DWO_AS_NAMED; name && place < DWO_PLACES; place++) {
        struct session *session = open_file(skeleton, read_dwo_file(skeleton->arena, skeleton->sections->view.label,
                                                                    folder ? folder : "", name, place));
        while (session && session_next_unit(session))
            if (id_of(session) == id_of(skeleton))
                return session;
        if (session)
            session_close(session);
    }
    return NULL;
}
