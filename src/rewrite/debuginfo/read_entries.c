/* Walks .debug_info once, and notes every attribute that leads to an address. */
#include "base/arith.h"
#include "elf/dwarf/lists.h"
#include "rewrite/debuginfo/sections.h"

struct entry_reader {
    struct debug_edit *debug;
    struct debug_entries *entries;
    const struct debug_section *info;
    struct map table_by_offset;
    struct debug_unit *unit;
    struct cursor cursor;
    uint32_t list_ranks[DEBUG_KINDS]; /* the highest so far */
};

/* The attributes that matter here. Any other that has the form of an address or a list is found by that. */
struct entry {
    struct address_attribute common;
    struct field low;
    struct field high;
    struct field views;
    VEC(struct attribute_spec) others; /* with their places in .debug_info */
};

static bool is_address_form(uint32_t form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx || (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

/* Most entries describe types, in attributes of a fixed size that need no look. NO_INDEX for any other. */
static uint32_t plain_size_of(struct attribute_spec spec)
{
    const bool needs_look = spec.name == DW_AT_low_pc || spec.name == DW_AT_entry_pc ||
                            spec.name == DW_AT_start_scope || spec.name == DW_AT_dwo_name ||
                            spec.name == DW_AT_GNU_dwo_name || spec.name == DW_AT_addr_base ||
                            spec.name == DW_AT_rnglists_base || spec.name == DW_AT_loclists_base ||
                            spec.form == DW_FORM_sec_offset || is_address_form(spec.form);
    return needs_look || spec.size == VARIABLE_SIZE ? NO_INDEX : (uint32_t)spec.size;
}

static bool read_abbreviation(struct arena *arena, struct cursor *cursor, struct abbreviation *abbreviation)
{
    *abbreviation = (struct abbreviation){.at = (uint32_t)cursor->offset};
    abbreviation->tag = (uint32_t)cursor_uleb(cursor);
    take_uint(cursor, 1);
    for (struct attribute_spec spec; (spec = take_attribute_spec(cursor, &rewritten_format)).name;) {
        /* These lead to another file, or to an address that we do not rewrite. As form 0, they fail where used. */
        if (spec.form == DW_FORM_ref_sup4 || spec.form == DW_FORM_ref_sup8 || spec.form == DW_FORM_strp_sup ||
            (spec.form >= DW_FORM_GNU_addr_index && spec.form != DW_FORM_GNU_str_index))
            spec = (struct attribute_spec){spec.name, 0, spec.at, spec.end, VARIABLE_SIZE};
        VEC_PUSH(arena, abbreviation->specs, spec);
        abbreviation->plain_size =
            (uint32_t)min_u64((uint64_t)abbreviation->plain_size + plain_size_of(spec), NO_INDEX);
    }
    return !cursor->failed;
}

static bool read_tables(struct entry_reader *reader)
{
    struct arena *arena = reader->debug->arena;
    struct cursor cursor = cursor_over(reader->debug->sections[DEBUG_ABBREV].bytes);
    while (cursor_left(&cursor)) {
        struct abbreviation_table *table = ARENA_NEW(arena, struct abbreviation_table);
        *table = (struct abbreviation_table){.at = (uint32_t)cursor.offset,
                                             .end = (uint32_t)cursor.offset,
                                             .by_code = map_in(arena),
                                             .additions = buffer_in(arena),
                                             .added_codes = map_in(arena)};
        for (uint64_t code; (code = cursor_uleb(&cursor)); table->end = (uint32_t)cursor.offset) {
            struct abbreviation abbreviation;
            if (!read_abbreviation(arena, &cursor, &abbreviation))
                return false;
            map_set(&table->by_code, code, (uint32_t)table->abbreviations.len);
            VEC_PUSH(arena, table->abbreviations, abbreviation);
            table->last_code = max_u64(table->last_code, code);
        }
        map_set(&reader->table_by_offset, table->at, (uint32_t)reader->entries->tables.len);
        VEC_PUSH(arena, reader->entries->tables, table);
    }
    return !cursor.failed;
}

static uint64_t value_of(const struct entry_reader *reader, struct field field)
{
    return take_form(&(struct cursor){reader->info->bytes, field.at, false}, &rewritten_format, field.form);
}

static struct place place_of(struct entry_reader *reader, struct field field)
{
    struct cursor cursor = {reader->info->bytes, field.at, field.end - field.at > ADDRESS_SIZE};
    const struct place place = take_place(reader->debug, reader->info, &cursor, field.end - field.at);
    reader->cursor.failed |= cursor.failed;
    return place;
}

struct place indexed_address(const struct debug_edit *debug, const struct debug_unit *unit, uint64_t index,
                             struct cursor *cursor)
{
    const struct debug_section *addresses = &debug->sections[DEBUG_ADDR];
    struct cursor slot = cursor_over(addresses->bytes);
    cursor_take(&slot, unit->addresses);
    cursor_take(&slot, min_u64(index, UINT32_MAX) * ADDRESS_SIZE);
    const struct place place = take_place(debug, addresses, &slot, ADDRESS_SIZE);
    cursor->failed |= slot.failed;
    return place;
}

static struct place address_of(struct entry_reader *reader, struct field field)
{
    return field.form == DW_FORM_addr
               ? place_of(reader, field)
               : indexed_address(reader->debug, reader->unit, value_of(reader, field), &reader->cursor);
}

static void note_address(struct entry_reader *reader, const struct entry *entry, uint32_t name, struct field field)
{
    const struct place place = address_of(reader, field);
    if (!has_moved(reader->debug->map, place.section))
        return;
    struct address_attribute attribute = entry->common;
    attribute.name = name;
    attribute.field = field;
    attribute.slot = field.form == DW_FORM_addr
                         ? NO_INDEX
                         : (uint32_t)(reader->unit->addresses + value_of(reader, field) * ADDRESS_SIZE);
    attribute.old = (struct code_range){place.section, place.offset, place.offset};
    if (name == DW_AT_call_return_pc || (name == DW_AT_low_pc && attribute.abbreviation->tag == DW_TAG_GNU_call_site)) {
        attribute.use = USE_RETURN;
    } else if (name == DW_AT_low_pc && entry->high.form) {
        const struct place end = is_address_form(entry->high.form)
                                     ? address_of(reader, entry->high)
                                     : (struct place){place.section, place.offset + value_of(reader, entry->high)};
        reader->cursor.failed |= end.section != place.section || entry->high.form == DW_FORM_implicit_const;
        attribute.use = USE_SCOPE;
        attribute.high = entry->high;
        attribute.old.end = end.offset;
    }
    VEC_PUSH(reader->debug->arena, reader->entries->addresses, attribute);
}

static void note_list(struct entry_reader *reader, const struct entry *entry, struct field field)
{
    const struct debug_section *sections = reader->debug->sections;
    struct list_use use = {
        .unit = reader->unit, .views = NO_INDEX, .is_outermost = is_outermost_scope(entry->common.abbreviation)};
    enum debug_kind kind = field.form == DW_FORM_rnglistx ? DEBUG_RNGLISTS : DEBUG_LOCLISTS;
    if (field.form == DW_FORM_sec_offset) {
        const struct place place = place_of(reader, field);
        reader->cursor.failed |= !place.section;
        for (kind = DEBUG_RANGES; kind <= DEBUG_LOCLISTS && sections[kind].index != place.section;)
            kind++;
        if (kind > DEBUG_LOCLISTS)
            return;
        use.at = (uint32_t)place.offset;
    } else {
        const uint64_t base = kind == DEBUG_RNGLISTS ? reader->unit->range_lists : reader->unit->location_lists;
        const struct cursor list = indexed_list(sections[kind].bytes, &rewritten_format, base, value_of(reader, field));
        use.at = (uint32_t)list.offset;
        reader->cursor.failed |= list.failed;
    }
    if (entry->views.form && kind >= DEBUG_LOC)
        use.views = (uint32_t)place_of(reader, entry->views).offset;
    reader->cursor.failed |= use.at >= sections[kind].bytes.len;
    use.rank = use.at + 1;
    reader->list_ranks[kind] = (uint32_t)max_u64(reader->list_ranks[kind], use.rank);
    VEC_PUSH(reader->debug->arena, reader->entries->lists[kind], use);
}

static void take_attribute(struct entry_reader *reader, struct entry *entry, const struct attribute_spec *spec)
{
    struct field field = {.at = (uint32_t)reader->cursor.offset, .form = spec->form};
    if (spec->size == VARIABLE_SIZE)
        take_form(&reader->cursor, &rewritten_format, spec->form);
    else
        cursor_take(&reader->cursor, (uint64_t)spec->size);
    field.end = (uint32_t)reader->cursor.offset;
    if (reader->cursor.failed)
        return;
    switch (spec->name) {
    case DW_AT_low_pc:
        entry->low = field;
        break;
    case DW_AT_high_pc:
        entry->high = field;
        break;
    case DW_AT_GNU_locviews:
        entry->views = field;
        break;
    case DW_AT_addr_base:
        reader->unit->addresses = place_of(reader, field).offset;
        break;
    case DW_AT_rnglists_base:
        reader->unit->range_lists = place_of(reader, field).offset;
        break;
    case DW_AT_loclists_base:
        reader->unit->location_lists = place_of(reader, field).offset;
        break;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        /* clang's modules are skeletons too, but of no code. */
        reader->entries->is_split |= reader->debug->sections[DEBUG_ADDR].index != 0;
        break;
    default:
        if (is_address_form(spec->form) || spec->form == DW_FORM_sec_offset || spec->form == DW_FORM_loclistx ||
            spec->form == DW_FORM_rnglistx)
            VEC_PUSH(reader->debug->arena, entry->others,
                     (struct attribute_spec){spec->name, field.form, field.at, field.end});
        else /* As constants, these are distances in the code. */
            reader->cursor.failed = spec->name == DW_AT_entry_pc || spec->name == DW_AT_start_scope;
    }
}

static void read_entry(struct entry_reader *reader, struct entry *entry, bool is_root)
{
    struct cursor *cursor = &reader->cursor;
    const struct abbreviation_table *table = reader->unit->table;
    const uint32_t at = (uint32_t)cursor->offset;
    const uint64_t code = cursor_uleb(cursor);
    const uint32_t index = map_get(&table->by_code, code);
    cursor->failed |= code && index == NO_INDEX;
    if (index == NO_INDEX)
        return;
    const struct abbreviation *abbreviation = &table->abbreviations.items[index];
    if (abbreviation->plain_size != NO_INDEX) {
        cursor_take(cursor, abbreviation->plain_size);
        return;
    }
    entry->common = (struct address_attribute){
        .unit = reader->unit, .abbreviation = abbreviation, .entry = at, .attributes = (uint32_t)cursor->offset};
    entry->low.form = entry->high.form = entry->views.form = 0;
    entry->others.len = 0;
    for (size_t i = 0; i < abbreviation->specs.len; i++)
        take_attribute(reader, entry, &abbreviation->specs.items[i]);
    entry->common.end = (uint32_t)cursor->offset;
    cursor->failed |= reader->entries->is_split || (entry->low.form && !is_address_form(entry->low.form));
    if (cursor->failed)
        return;
    if (entry->low.form && is_root) {
        reader->unit->base = address_of(reader, entry->low);
        reader->unit->new_base = new_start(reader->debug->map, reader->unit->base);
    }
    if (entry->low.form)
        note_address(reader, entry, DW_AT_low_pc, entry->low);
    for (const struct attribute_spec *other = entry->others.items; other < VEC_END(entry->others); other++) {
        const struct field field = {other->at, other->end, other->form};
        if (is_address_form(field.form))
            note_address(reader, entry, other->name, field);
        else
            note_list(reader, entry, field);
    }
}

static bool read_unit(struct entry_reader *reader, struct entry *entry)
{
    struct cursor *cursor = &reader->cursor;
    struct debug_unit *unit = reader->unit = ARENA_NEW(reader->debug->arena, struct debug_unit);
    unit->new_base.section = NO_INDEX;
    unit->version = (uint16_t)take_uint(cursor, 2);
    const uint64_t type = unit->version == 5 ? take_uint(cursor, 1) : DW_UT_compile;
    uint64_t address_size = unit->version == 5 ? take_uint(cursor, 1) : 0;
    const uint32_t table =
        map_get(&reader->table_by_offset, take_place(reader->debug, reader->info, cursor, OFFSET_SIZE).offset);
    address_size = unit->version == 5 ? address_size : take_uint(cursor, 1);
    reader->entries->is_split |= type == DW_UT_skeleton;
    if (type == DW_UT_type)
        return !cursor->failed;
    if ((unit->version != 4 && unit->version != 5) || address_size != ADDRESS_SIZE || table == NO_INDEX ||
        (type != DW_UT_compile && type != DW_UT_partial))
        return false;
    unit->table = reader->entries->tables.items[table];
    for (bool is_root = true; cursor_left(cursor); is_root = false)
        read_entry(reader, entry, is_root);
    unit->list_rank = reader->list_ranks[range_list_kind(unit)];
    return !cursor->failed;
}

bool read_entries(struct debug_entries *entries, struct debug_edit *debug)
{
    struct entry_reader reader = {.debug = debug,
                                  .entries = entries,
                                  .info = &debug->sections[DEBUG_INFO],
                                  .table_by_offset = map_in(debug->arena)};
    struct entry entry = {0};
    bool ok = read_tables(&reader);
    for (struct cursor units = cursor_over(reader.info->bytes); ok && cursor_left(&units);) {
        reader.cursor = take_unit(&units);
        ok = read_unit(&reader, &entry);
    }
    return ok;
}
