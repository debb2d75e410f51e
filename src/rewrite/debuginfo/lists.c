/*
 * Range lists and location lists, in the forms of DWARF 4 and 5, which older versions share. A section is made anew,
 * since readers complain of unused bytes.
 *
 * The linker may yet discard the code that a list names. It then writes 0 or 1 for each address, and readers skip a
 * range that starts so. They cannot tell a distance from such a base from live code at a low address.
 */
#include "elf/dwarf/lists.h"
#include "rewrite/debuginfo/sections.h"

struct list_entry {
    struct code_range range;
    uint32_t expression; /* these two enclose it, with its length */
    uint32_t end;
    uint64_t views[2];
};

struct list_entries {
    VEC_FIELDS(struct list_entry);
};

struct list_writer {
    struct debug_edit *debug;
    struct debug_section *section;
    bool has_locations;
    bool is_version_5;
    bool is_split; /* it lies in a .dwo file, and so names addresses by their slots */
    const struct debug_unit *unit;
    bool had_addresses; /* the old list, of DWARF 4 or of a .dwo file, gave those and not distances */
    struct list_entries old;
    struct list_entries new;
    struct list_entries split_off;
    struct code_ranges ranges;
};

static struct code_range range_between(struct place start, struct place end, struct cursor *cursor)
{
    cursor->failed |= start.section != end.section;
    return (struct code_range){start.section, start.offset, end.offset};
}

static struct place plus(struct place place, uint64_t distance)
{
    return (struct place){place.section, place.offset + distance};
}

enum list_step { STEP_END, STEP_BASE, STEP_RANGE };

static enum list_step take_pair(struct list_writer *writer, struct cursor *cursor, struct place *base,
                                struct code_range *range)
{
    const struct place start = take_place(writer->debug, writer->section, cursor, ADDRESS_SIZE);
    const struct place end = take_place(writer->debug, writer->section, cursor, ADDRESS_SIZE);
    if (!start.section && start.offset == UINT64_MAX) {
        *base = end;
        return STEP_BASE;
    }
    if (!start.section && !end.section && !start.offset && !end.offset)
        return STEP_END;
    cursor->failed |= start.section && (base->section || base->offset);
    writer->had_addresses |= start.section != 0;
    *range = start.section ? range_between(start, end, cursor)
                           : range_between(plus(*base, start.offset), plus(*base, end.offset), cursor);
    return STEP_RANGE;
}

/* `origin` is what a distance counts from. */
static inline struct place place_of_bound(const struct list_writer *writer, const struct debug_unit *unit,
                                          struct cursor *list, struct list_bound bound, struct place origin)
{
    if (bound.kind >= BOUND_FROM_BASE)
        return plus(origin, bound.value);
    if (bound.kind == BOUND_INDEX)
        return indexed_address(writer->debug, unit, bound.value, list);
    struct cursor field = {list->bytes, bound.at, false};
    const struct place place = take_place(writer->debug, writer->section, &field, ADDRESS_SIZE);
    list->failed |= field.failed;
    return place;
}

static enum list_step take_coded(struct list_writer *writer, const struct debug_unit *unit, struct cursor *cursor,
                                 struct place *base, struct code_range *range)
{
    struct list_bound bounds[2];
    if (!take_list_entry(cursor, &rewritten_format, writer->has_locations, bounds))
        return STEP_END;
    const struct place start = place_of_bound(writer, unit, cursor, bounds[0], *base);
    if (bounds[1].kind == BOUND_NONE) {
        *base = start;
        return STEP_BASE;
    }
    /* gdb 13 misreads a distance from a base in a .dwo file, and gcc writes none. */
    writer->had_addresses |= writer->is_split && bounds[0].kind == BOUND_INDEX;
    const struct place origin = bounds[1].kind == BOUND_FROM_BASE ? *base : start;
    *range = range_between(start, place_of_bound(writer, unit, cursor, bounds[1], origin), cursor);
    return STEP_RANGE;
}

/* GNU's form for a .dwo file of DWARF 4 has the first codes of version 5, but a length of fixed size. */
static enum list_step take_indexed(const struct list_writer *writer, struct cursor *cursor, struct code_range *range)
{
    const uint8_t code = take_byte(cursor);
    cursor->failed |= code && code != DW_LLE_startx_endx && code != DW_LLE_startx_length;
    if (!code)
        return STEP_END;
    const struct place start = indexed_address(writer->debug, writer->unit, cursor_uleb(cursor), cursor);
    *range = range_between(start,
                           code == DW_LLE_startx_endx
                               ? indexed_address(writer->debug, writer->unit, cursor_uleb(cursor), cursor)
                               : plus(start, take_uint(cursor, sizeof(uint32_t))),
                           cursor);
    return STEP_RANGE;
}

/* Returns whether it names code that has moved. */
static bool read_list(struct list_writer *writer, const struct list_use *use, struct cursor *cursor,
                      struct cursor *views)
{
    struct place base = use->unit->base;
    bool is_touched = false;
    writer->old.len = 0;
    writer->had_addresses = false;
    for (;;) {
        struct list_entry entry = {0};
        const enum list_step step = writer->is_version_5 ? take_coded(writer, use->unit, cursor, &base, &entry.range)
                                    : writer->is_split   ? take_indexed(writer, cursor, &entry.range)
                                                         : take_pair(writer, cursor, &base, &entry.range);
        if (step == STEP_END || cursor->failed)
            return is_touched;
        if (step == STEP_BASE)
            continue;
        entry.expression = (uint32_t)cursor->offset;
        if (writer->has_locations)
            cursor_take(cursor, writer->is_version_5 ? cursor_uleb(cursor) : take_uint(cursor, 2));
        entry.end = (uint32_t)cursor->offset;
        for (size_t i = 0; use->views != NO_INDEX && i < COUNT_OF(entry.views); i++)
            entry.views[i] = cursor_uleb(views);
        is_touched |= has_moved(writer->debug->map, entry.range.section);
        VEC_PUSH(writer->debug->arena, writer->old, entry);
    }
}

static bool is_split_off(const struct code_map *map, struct code_range old, uint32_t section)
{
    return has_moved(map, old.section) &&
           map->functions[copy_at(map, (struct place){old.section, old.start})->function].parts[1].section == section;
}

/* A view tells apart the rows of the line table at one address, and means nothing at any other. */
static void move_entry(struct list_writer *writer, const struct list_entry *old)
{
    const struct code_map *map = writer->debug->map;
    const struct place start = new_start(map, (struct place){old->range.section, old->range.start});
    const struct place after = new_start(map, (struct place){old->range.section, old->range.end});
    writer->ranges.len = 0;
    if (old->range.start < old->range.end)
        add_new_ranges(&writer->ranges, &writer->debug->scratch, map, old->range,
                       writer->has_locations ? BY_STATE : BY_SOURCE);
    else if (writer->has_locations)
        VEC_PUSH(map->arena, writer->ranges, (struct code_range){start.section, start.offset, start.offset});
    for (const struct code_range *range = writer->ranges.items; range < VEC_END(writer->ranges); range++) {
        struct list_entries *entries =
            writer->has_locations && is_split_off(map, old->range, range->section) ? &writer->split_off : &writer->new;
        VEC_PUSH(map->arena, *entries,
                 (struct list_entry){*range,
                                     old->expression,
                                     old->end,
                                     {is_at(start, range->section, range->start) ? old->views[0] : 0,
                                      is_at(after, range->section, range->end) ? old->views[1] : 0}});
    }
}

/* A cold part that nothing reaches may be discarded alone, and GNU ld's two zeros then end the list. So it is last. */
static void move_entries(struct list_writer *writer)
{
    writer->split_off.len = 0;
    for (size_t i = 0; i < writer->old.len; i++)
        move_entry(writer, &writer->old.items[i]);
    for (size_t i = 0; i < writer->split_off.len; i++)
        VEC_PUSH(writer->debug->arena, writer->new, writer->split_off.items[i]);
}

/*
 * Whether each range gets its own address. Locations keep the form that their compiler chose. DWARF 5 saves much by
 * distances, so only the ranges by which readers look up an address get one. DWARF 4's ranges must not bring a base of
 * their own, which gold's index and lldb 19 misread. They count from their unit's, if that is a place in the code.
 */
static bool needs_addresses(const struct list_writer *writer, const struct list_use *use)
{
    const uint32_t base = use->unit->new_base.section;
    if (writer->has_locations)
        return writer->had_addresses || (writer->is_split && !writer->is_version_5);
    return writer->is_version_5 ? use->is_outermost : base == 0 || base == NO_INDEX;
}

static void put_base(struct list_writer *writer, struct place base)
{
    if (writer->is_split) {
        put_uint(writer->section, 1, DW_RLE_base_addressx);
        buffer_put_uleb(&writer->section->out, slot_for(writer->debug, writer->unit, base));
        return;
    }
    if (writer->is_version_5)
        put_uint(writer->section, 1, writer->has_locations ? DW_LLE_base_address : DW_RLE_base_address);
    else
        put_uint(writer->section, ADDRESS_SIZE, UINT64_MAX);
    put_place(writer->debug, writer->section, ADDRESS_SIZE, base);
}

static void put_by_address(struct list_writer *writer, struct code_range range)
{
    struct debug_section *section = writer->section;
    const struct place start = {range.section, range.start};
    if (writer->is_version_5 || writer->is_split)
        put_uint(section, 1, writer->is_split ? DW_RLE_startx_length : DW_RLE_start_length);
    if (writer->is_split)
        buffer_put_uleb(&section->out, slot_for(writer->debug, writer->unit, start));
    else
        put_place(writer->debug, section, ADDRESS_SIZE, start);
    if (writer->is_version_5)
        buffer_put_uleb(&section->out, range.end - range.start);
    else if (writer->is_split)
        put_uint(section, sizeof(uint32_t), range.end - range.start);
    else
        put_place(writer->debug, section, ADDRESS_SIZE, (struct place){range.section, range.end});
}

static void put_by_distance(struct list_writer *writer, struct code_range range, struct place *base)
{
    struct debug_section *section = writer->section;
    /* In DWARF 4, a pair of zeros would end the list. */
    const uint64_t highest = range.start - (!writer->is_version_5 && range.start == range.end);
    if (base->section != range.section || (int64_t)base->offset > (int64_t)highest) {
        *base = (struct place){range.section, writer->is_split ? 0 : highest};
        put_base(writer, *base);
    }
    if (writer->is_version_5) {
        put_uint(section, 1, DW_RLE_offset_pair);
        buffer_put_uleb(&section->out, range.start - base->offset);
        buffer_put_uleb(&section->out, range.end - base->offset);
    } else {
        put_uint(section, ADDRESS_SIZE, range.start - base->offset);
        put_uint(section, ADDRESS_SIZE, range.end - base->offset);
    }
}

static void put_entries(struct list_writer *writer, const struct list_use *use)
{
    const bool gives_addresses = needs_addresses(writer, use);
    struct place base = use->unit->new_base;
    /* DWARF 4 adds the base to an address too, and gdb insists on having one. */
    if (gives_addresses && !writer->is_version_5 && !writer->is_split && !is_at(base, 0, 0) && writer->new.len)
        put_base(writer, (struct place){0});
    for (const struct list_entry *entry = writer->new.items; entry < VEC_END(writer->new); entry++) {
        if (gives_addresses)
            put_by_address(writer, entry->range);
        else
            put_by_distance(writer, entry->range, &base);
        copy_old(writer->debug, writer->section, entry->expression, entry->end);
    }
    buffer_repeat(&writer->section->out, 0, writer->is_version_5 || writer->is_split ? 1 : 2 * ADDRESS_SIZE);
}

static bool write_list(struct list_writer *writer, const struct list_use *use)
{
    struct debug_edit *debug = writer->debug;
    struct debug_section *section = writer->section;
    writer->new.len = 0;
    writer->unit = use->unit;
    if (use->at > section->bytes.len) {
        for (size_t i = 0; i < use->ranges.len; i++)
            VEC_PUSH(debug->arena, writer->new, (struct list_entry){.range = use->ranges.items[i]});
        note_new_offset(debug, section, use->at);
        put_entries(writer, use);
        return true;
    }
    struct cursor cursor = {section->bytes, use->at, false};
    struct cursor views = {section->bytes, use->views, use->views >= section->bytes.len};
    const bool is_touched = read_list(writer, use, &cursor, &views) || has_moved(debug->map, use->unit->base.section) ||
                            needs_ranges_base(use->unit->skeleton ? use->unit->skeleton : use->unit);
    if (cursor.failed || (use->views != NO_INDEX && views.failed))
        return false;
    if (is_touched)
        move_entries(writer);
    if (use->views != NO_INDEX) {
        const struct list_entries *entries = is_touched ? &writer->new : &writer->old;
        note_new_offset(debug, section, use->views);
        for (size_t i = 0; i < 2 * entries->len; i++)
            buffer_put_uleb(&section->out, entries->items[i / 2].views[i % 2]);
    }
    note_new_offset(debug, section, use->at);
    if (is_touched)
        put_entries(writer, use);
    else
        copy_old(debug, section, use->at, cursor.offset);
    return true;
}

/* Writes those that belong before the old offset `end`, each once. */
static bool write_lists(struct list_writer *writer, const struct list_uses *uses, size_t *next, uint64_t end)
{
    for (; *next < uses->len && uses->items[*next].rank <= end; ++*next)
        if ((*next == 0 || uses->items[*next].at != uses->items[*next - 1].at) &&
            !write_list(writer, &uses->items[*next]))
            return false;
    return true;
}

/* In DWARF 5, lists follow a header and a table of their offsets. */
static bool write_unit(struct list_writer *writer, const struct list_uses *uses, size_t *next, struct cursor *units)
{
    struct debug_section *section = writer->section;
    const size_t old_start = units->offset;
    const size_t start = section->out.len;
    struct cursor table = take_unit(units);
    take_uint(&table, OFFSET_SIZE);
    const uint64_t count = take_uint(&table, OFFSET_SIZE);
    const size_t old_base = table.offset;
    if (table.failed || count > cursor_left(&table) / OFFSET_SIZE)
        return false;
    copy_old(writer->debug, section, old_start, old_base);
    const size_t base = section->out.len;
    const size_t total = (size_t)count + (old_start ? 0 : section->added_lists.len);
    store_uint((uint8_t *)section->out.data + base - OFFSET_SIZE, OFFSET_SIZE, LITTLE_ENDIAN_ORDER, total);
    buffer_repeat(&section->out, 0, total * OFFSET_SIZE);
    if (!write_lists(writer, uses, next, cursor_left(units) ? units->offset : UINT64_MAX))
        return false;
    map_set(&writer->debug->new_offsets, pair_key(section->index, (uint32_t)old_base), (uint32_t)base);
    for (size_t i = 0; i < total; i++) {
        const uint64_t old =
            i < count ? old_base + take_uint(&table, OFFSET_SIZE) : section->added_lists.items[i - count];
        uint32_t offset = map_get(&writer->debug->new_offsets, pair_key(section->index, (uint32_t)old));
        if (offset == NO_INDEX) { /* nothing uses it */
            offset = (uint32_t)section->out.len;
            put_uint(section, 1, DW_RLE_end_of_list);
        }
        store_uint((uint8_t *)section->out.data + base + i * OFFSET_SIZE, OFFSET_SIZE, LITTLE_ENDIAN_ORDER,
                   offset - base);
    }
    end_unit(section, start);
    return true;
}

/* Units keep their order, since gold reads the relocations only forwards. */
static int compare_uses(const void *left, const void *right)
{
    const struct list_use *a = left;
    const struct list_use *b = right;
    if (a->at != b->at)
        return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->at, b->at);
    return a->views != b->views ? COMPARE(a->views, b->views) : COMPARE(b->is_outermost, a->is_outermost);
}

bool rewrite_lists(struct debug_edit *debug, enum debug_kind kind, struct list_uses *uses)
{
    struct debug_section *section = &debug->sections[kind];
    struct list_writer writer = {.debug = debug,
                                 .section = section,
                                 .is_split = debug->skeleton != NULL,
                                 .has_locations = kind >= DEBUG_LOC,
                                 .is_version_5 = kind == DEBUG_RNGLISTS || kind == DEBUG_LOCLISTS};
    VEC_SORT(*uses, compare_uses);
    section->is_rebuilt = true;
    size_t next = 0;
    for (struct cursor units = cursor_over(section->bytes); writer.is_version_5 && cursor_left(&units);)
        if (!write_unit(&writer, uses, &next, &units))
            return false;
    const bool needs_header = writer.is_version_5 && next < uses->len;
    if (needs_header) {
        static const uint8_t header[] = {0, 0, 0, 0, 5, 0, ADDRESS_SIZE, 0, 0, 0, 0, 0};
        buffer_add(&section->out, header, sizeof header);
    }
    const bool ok = write_lists(&writer, uses, &next, UINT64_MAX);
    if (needs_header)
        end_unit(section, 0);
    return ok;
}

bool visit_locations(struct debug_edit *debug, enum debug_kind kind, struct list_uses *uses, expression_visitor *visit,
                     void *context)
{
    struct debug_section *section = &debug->sections[kind];
    struct list_writer reader = {debug, section, .has_locations = true, .is_version_5 = kind == DEBUG_LOCLISTS};
    VEC_SORT(*uses, compare_uses);
    for (const struct list_use *use = uses->items; use < VEC_END(*uses); use++) {
        if (use > uses->items && use->at == use[-1].at)
            continue;
        struct cursor cursor = {section->bytes, use->at, false};
        read_list(&reader, &(struct list_use){use->unit, .views = NO_INDEX}, &cursor, NULL);
        for (const struct list_entry *entry = reader.old.items; entry < VEC_END(reader.old) && !cursor.failed;
             entry++) {
            struct cursor expression = {bytes_part(section->bytes, 0, entry->end), entry->expression, false};
            take_form(&expression, &rewritten_format, reader.is_version_5 ? DW_FORM_udata : DW_FORM_data2);
            cursor.failed = !visit(context, use->unit, section, expression);
        }
        if (cursor.failed)
            return false;
    }
    return true;
}
