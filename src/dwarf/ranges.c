#include "dwarf/ranges.h"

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

static uint64_t indexed_address(const struct range_reader *reader, uint64_t index)
{
    struct session *session = reader->session;
    Dwarf_Addr address = 0;
    return succeeded(session, dwarf_debug_addr_index_to_addr(reader->die, index, &address, &session->error)) ? address
                                                                                                             : 0;
}

static void add_list_entry(struct range_reader *reader, unsigned kind, uint64_t first, uint64_t second)
{
    if (kind == DW_RLE_base_addressx || kind == DW_RLE_startx_endx || kind == DW_RLE_startx_length)
        first = indexed_address(reader, first);
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
        reader->base = first;
    else if (kind == DW_RLE_offset_pair)
        add_range(reader, reader->base + first, reader->base + second);
    else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length)
        add_range(reader, first, first + second);
    else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx)
        add_range(reader, first, kind == DW_RLE_start_end ? second : indexed_address(reader, second));
}

/* The raw values are used, since libdwarf's versions disagree about the base address. */
static void read_version_5(struct range_reader *reader, Dwarf_Attribute attribute, Dwarf_Half form, uint64_t value)
{
    struct session *session = reader->session;
    Dwarf_Rnglists_Head list = NULL;
    Dwarf_Unsigned count = 0;
    Dwarf_Unsigned unused = 0;
    if (!succeeded(session,
                   dwarf_rnglists_get_rle_head(attribute, form, value, &list, &count, &unused, &session->error)))
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size = 0;
        unsigned kind = 0;
        Dwarf_Unsigned first = 0;
        Dwarf_Unsigned second = 0;
        Dwarf_Bool is_unavailable = false;
        if (succeeded(session, dwarf_get_rnglists_entry_fields_a(list, i, &size, &kind, &first, &second,
                                                                 &is_unavailable, &unused, &unused, &session->error)))
            add_list_entry(reader, kind, first, second);
    }
    dwarf_dealloc_rnglists_head(list);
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
        read_version_5(reader, attribute, form, value);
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
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (addresses[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
