#include "elf/dwarf/ranges.h"

#include "elf/dwarf/lists.h"

struct range_reader {
    struct session *session;
    Dwarf_Die die;
    struct range_vec *ranges;
    uint64_t base;
};

static void add_range(const struct range_reader *reader, uint64_t start, uint64_t end)
{
    const struct debug_sections *sections = reader->session->sections;
    if (start < end && start >= sections->code_start && start < sections->code_end)
        VEC_PUSH(reader->session->arena, *reader->ranges, (struct range){start, end});
}

static uint64_t address_of(const struct range_reader *reader, struct list_bound bound, uint64_t start)
{
    struct session *session = reader->session;
    if (bound.kind != BOUND_INDEX)
        return bound.value + (bound.kind == BOUND_FROM_BASE    ? reader->base
                              : bound.kind == BOUND_FROM_START ? start
                                                               : 0);
    Dwarf_Addr address = 0;
    const int result = dwarf_debug_addr_index_to_addr(reader->die, bound.value, &address, &session->error);
    return succeeded(session, result) ? address : 0;
}

/* libdwarf is not shown this section; see session.c. */
static void read_version_5(struct range_reader *reader, Dwarf_Half form, uint64_t value)
{
    struct session *session = reader->session;
    const struct dwarf_format *format = &session->header.format;
    struct cursor list = cursor_over(session->sections->contents[DEBUG_RNGLISTS]);
    if (form == DW_FORM_rnglistx)
        list = indexed_list(list.bytes, format, die_reference(session, session->unit, DW_AT_rnglists_base), value);
    else
        cursor_take(&list, value);
    for (struct list_bound bounds[2]; take_list_entry(&list, format, false, bounds);) {
        const uint64_t start = address_of(reader, bounds[0], 0);
        if (bounds[1].kind == BOUND_NONE)
            reader->base = start;
        else
            add_range(reader, start, address_of(reader, bounds[1], start));
    }
    if (list.failed)
        session_fail(session, "a list in .debug_rnglists is damaged");
}

static void read_version_4(struct range_reader *reader, uint64_t offset)
{
    struct session *session = reader->session;
    Dwarf_Ranges *entries = NULL;
    Dwarf_Signed count = 0;
    Dwarf_Unsigned unused = 0;
    if (!succeeded(session, dwarf_get_ranges_b(session->debug, offset, reader->die, &unused, &entries, &count, &unused,
                                               &session->error)))
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (entries[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            reader->base = entries[i].dwr_addr2;
        else if (entries[i].dwr_type == DW_RANGES_ENTRY)
            add_range(reader, reader->base + entries[i].dwr_addr1, reader->base + entries[i].dwr_addr2);
    }
#ifdef DW_LIBDWARF_VERSION
    dwarf_dealloc_ranges(session->debug, entries, count);
#else
    dwarf_ranges_dealloc(session->debug, entries, count);
#endif
}

static void read_list(struct range_reader *reader, Dwarf_Attribute attribute)
{
    struct session *session = reader->session;
    Dwarf_Addr base = 0;
    if (succeeded(session, dwarf_lowpc(session->unit, &base, &session->error)))
        reader->base = base;
    Dwarf_Half form = 0;
    Dwarf_Half version = 0;
    Dwarf_Half offset_size = 0;
    Dwarf_Unsigned value = 0;
    if (dwarf_get_version_of_die(reader->die, &version, &offset_size) != DW_DLV_OK ||
        !succeeded(session, dwarf_whatform(attribute, &form, &session->error)) ||
        !succeeded(session, form == DW_FORM_sec_offset ? dwarf_global_formref(attribute, &value, &session->error)
                                                       : dwarf_formudata(attribute, &value, &session->error)))
        return;
    if (version >= 5)
        read_version_5(reader, form, value);
    else
        read_version_4(reader, value);
}

void read_ranges(struct session *session, Dwarf_Die die, struct range_vec *ranges)
{
    struct range_reader reader = {session, die, ranges, 0};
    ranges->len = 0;
    Dwarf_Attribute attribute = NULL;
    if (succeeded(session, dwarf_attr(die, DW_AT_ranges, &attribute, &session->error))) {
        read_list(&reader, attribute);
        dwarf_dealloc_attribute(attribute);
        return;
    }
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    Dwarf_Half form = 0;
    enum Dwarf_Form_Class form_class = DW_FORM_CLASS_UNKNOWN;
    if (succeeded(session, dwarf_lowpc(die, &low, &session->error)) &&
        succeeded(session, dwarf_highpc_b(die, &high, &form, &form_class, &session->error)))
        add_range(&reader, low, form_class == DW_FORM_CLASS_CONSTANT ? low + high : high);
}

size_t count_below(const uint64_t *addresses, size_t count, uint64_t limit)
{
    size_t at = 0;
    BISECT(at, count, addresses[at] < limit);
    return at;
}
