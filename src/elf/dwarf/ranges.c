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
    if (session->skeleton) {
        struct cursor slots = cursor_over(session->sections->contents[DEBUG_ADDR]);
        cursor_take(&slots, multiply_saturating(bound.value, session->header.format.address_size));
        return take_bound(&slots, &session->header.format, BOUND_ADDRESS).value;
    }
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
        list = indexed_list(list.bytes, format,
                            session->skeleton ? (format->offset_size == sizeof(uint32_t) ? 12 : 20)
                                              : die_reference(session, session->unit, DW_AT_rnglists_base),
                            value);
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

/* libdwarf would look for a .dwo file's lists in another file. */
static void read_version_4(struct range_reader *reader, uint64_t offset)
{
    struct session *session = reader->session;
    const struct dwarf_format *format = &session->header.format;
    const uint64_t highest = format->address_size < sizeof(uint64_t) ? UINT32_MAX : UINT64_MAX;
    struct cursor list = cursor_over(session->sections->contents[DEBUG_RANGES]);
    for (cursor_take(&list, offset);;) {
        const uint64_t start = take_bound(&list, format, BOUND_ADDRESS).value;
        const uint64_t end = take_bound(&list, format, BOUND_ADDRESS).value;
        if (list.failed)
            session_fail(session, "a list in .debug_ranges is damaged");
        if (list.failed || (!start && !end))
            return;
        if (start == highest)
            reader->base = end;
        else
            add_range(reader, reader->base + start, reader->base + end);
    }
}

/* libdwarf cannot follow an index without the skeleton. */
static void read_split_scope(struct range_reader *reader)
{
    struct session *session = reader->session;
    Dwarf_Attribute attribute = NULL;
    Dwarf_Unsigned index = 0;
    if (!succeeded(session, dwarf_attr(reader->die, DW_AT_low_pc, &attribute, &session->error)))
        return;
    if (succeeded(session, dwarf_get_debug_addr_index(attribute, &index, &session->error))) {
        const uint64_t low = address_of(reader, (struct list_bound){BOUND_INDEX, index}, 0);
        add_range(reader, low, low + die_number(session, reader->die, DW_AT_high_pc));
    }
    dwarf_dealloc_attribute(attribute);
}

static void read_list(struct range_reader *reader, Dwarf_Attribute attribute)
{
    struct session *session = reader->session;
    Dwarf_Addr base = 0;
    struct session *whole = session->skeleton ? session->skeleton : session;
    if (succeeded(whole, dwarf_lowpc(whole->unit, &base, &whole->error)))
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
    if (session->skeleton) {
        read_split_scope(&reader);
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
