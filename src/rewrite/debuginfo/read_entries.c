/* Walks .debug_info once, and notes every attribute that leads to an address. */
#include "base/arith.h"
#include "elf/dwarf/lists.h"
#include "rewrite/debuginfo/sections.h"

struct entry_reader {
    struct debug_edit *debug;
    struct debug_entries *entries;
    struct debug_section *info;
    struct dwarf_format format;
    struct relocation_vec pending; /* in a .dwo file */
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
    return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static bool may_be_list(uint32_t name)
{
    return name == DW_AT_ranges || name == DW_AT_location || name == DW_AT_frame_base || name == DW_AT_string_length ||
           name == DW_AT_return_addr || name == DW_AT_static_link || name == DW_AT_use_location ||
           name == DW_AT_segment || name == DW_AT_vtable_elem_location;
}

/* Before DWARF 4, an offset had the form of a constant. */
static bool is_offset(const struct attribute_spec *spec)
{
    return spec->form == DW_FORM_sec_offset || (spec->form == DW_FORM_data4 && may_be_list(spec->name));
}

/* Most entries describe types, in attributes of a fixed size that need no look. NO_INDEX for any other. */
static uint32_t plain_size_of(struct attribute_spec spec)
{
    const bool needs_look = spec.name == DW_AT_low_pc || spec.name == DW_AT_entry_pc ||
                            spec.name == DW_AT_start_scope || spec.name == DW_AT_dwo_name ||
                            spec.name == DW_AT_GNU_dwo_name || spec.name == DW_AT_GNU_dwo_id || is_offset(&spec) ||
                            is_address_form(spec.form);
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
            spec.form > DW_FORM_GNU_str_index)
            spec = (struct attribute_spec){spec.name, 0, spec.at, spec.end, VARIABLE_SIZE};
        if (spec.form == DW_FORM_ref_addr)
            spec.size = VARIABLE_SIZE;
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

static struct place address_of(struct entry_reader *reader, struct field field)
{
    return field.form == DW_FORM_addr
               ? place_of(reader, field)
               : indexed_address(reader->debug, reader->unit, value_of(reader, field), &reader->cursor);
}

static void note_address(struct entry_reader *reader, const struct entry *entry, uint32_t name, struct field field)
{
    const struct place place = address_of(reader, field);
    const bool makes_room =
        name == DW_AT_low_pc && is_unit_entry(entry->common.abbreviation) && needs_ranges_base(reader->unit);
    if (!has_moved(reader->debug->map, place.section) && !makes_room)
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

/* In a .dwo file, the attribute alone says which section it leads to. */
static uint32_t take_split_offset(struct entry_reader *reader, struct field field, enum debug_kind kind)
{
    const uint64_t offset = value_of(reader, field) + (kind == DEBUG_RANGES ? reader->unit->range_lists : 0);
    reader->cursor.failed |= field.end - field.at != OFFSET_SIZE;
    VEC_PUSH(reader->debug->arena, reader->pending, (struct edit_relocation){field.at, offset, 0, kind});
    return (uint32_t)offset;
}

/* DEBUG_KINDS if it leads to no list. */
static enum debug_kind find_list(struct entry_reader *reader, const struct attribute_spec *spec, uint32_t *at)
{
    const struct field field = {spec->at, spec->end, spec->form};
    const struct debug_section *sections = reader->debug->sections;
    const struct debug_unit *unit = reader->unit;
    enum debug_kind kind = field.form == DW_FORM_rnglistx ? DEBUG_RNGLISTS : DEBUG_LOCLISTS;
    if (!is_offset(spec)) {
        const uint64_t base = kind == DEBUG_RNGLISTS ? unit->range_lists : unit->location_lists;
        const struct cursor list = indexed_list(sections[kind].bytes, &rewritten_format, base, value_of(reader, field));
        *at = (uint32_t)list.offset;
        reader->cursor.failed |= list.failed;
        return kind;
    }
    if (unit->skeleton) {
        if (!may_be_list(spec->name))
            return DEBUG_KINDS;
        kind = spec->name == DW_AT_ranges ? range_list_kind(unit) : unit->version == 5 ? DEBUG_LOCLISTS : DEBUG_LOC;
        *at = take_split_offset(reader, field, kind);
        return kind;
    }
    const struct place place = place_of(reader, field);
    reader->cursor.failed |= !place.section;
    *at = (uint32_t)place.offset;
    for (kind = DEBUG_RANGES; kind <= DEBUG_LOCLISTS; kind++)
        if (sections[kind].index == place.section)
            return kind;
    return DEBUG_KINDS;
}

static void note_list(struct entry_reader *reader, const struct entry *entry, const struct attribute_spec *spec)
{
    struct list_use use = {
        .unit = reader->unit, .views = NO_INDEX, .is_outermost = is_outermost_scope(entry->common.abbreviation)};
    const enum debug_kind kind = find_list(reader, spec, &use.at);
    if (kind == DEBUG_KINDS)
        return;
    const struct debug_section *sections = holder_of_kind(reader->debug, kind)->sections;
    if (entry->views.form && kind >= DEBUG_LOC)
        use.views = reader->unit->skeleton ? take_split_offset(reader, entry->views, kind)
                                           : (uint32_t)place_of(reader, entry->views).offset;
    reader->cursor.failed |= use.at >= sections[kind].bytes.len;
    use.rank = use.at + 1;
    reader->list_ranks[kind] = (uint32_t)max_u64(reader->list_ranks[kind], use.rank);
    VEC_PUSH(reader->debug->arena, *lists_of_kind(reader->entries, kind), use);
}

/* The lists will lie in a new order, so offsets will count from the start of their section. */
static void take_ranges_base(struct entry_reader *reader, struct field field)
{
    const struct place base = place_of(reader, field);
    reader->unit->range_lists = base.offset;
    reader->unit->has_ranges_base = true;
    reader->cursor.failed |= !base.section;
    if (base.section)
        aim_relocation(reader->debug, &reader->info->relocations.items[relocation_from(reader->info, field.at)],
                       (struct place){base.section, START_OF_SECTION});
}

static void take_attribute(struct entry_reader *reader, struct entry *entry, const struct attribute_spec *spec)
{
    struct field field = {.at = (uint32_t)reader->cursor.offset, .form = spec->form};
    if (spec->size == VARIABLE_SIZE)
        take_form(&reader->cursor, &reader->format, spec->form);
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
    case DW_AT_GNU_addr_base:
        reader->unit->addresses = place_of(reader, field).offset;
        reader->unit->has_addresses = true;
        break;
    case DW_AT_GNU_ranges_base:
        take_ranges_base(reader, field);
        break;
    case DW_AT_str_offsets_base:
        reader->unit->strings = place_of(reader, field);
        break;
    case DW_AT_comp_dir:
        reader->unit->folder = field;
        break;
    case DW_AT_GNU_dwo_id:
        reader->unit->id = reader->unit->root_end ? reader->unit->id : value_of(reader, field);
        break;
    case DW_AT_rnglists_base:
        reader->unit->range_lists = place_of(reader, field).offset;
        break;
    case DW_AT_loclists_base:
        reader->unit->location_lists = place_of(reader, field).offset;
        break;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        reader->unit->dwo_name = field;
        break;
    default:
        if (is_address_form(spec->form) || is_offset(spec) || spec->form == DW_FORM_loclistx ||
            spec->form == DW_FORM_rnglistx)
            VEC_PUSH(reader->debug->arena, entry->others,
                     (struct attribute_spec){spec->name, field.form, field.at, field.end});
        else /* As constants, these are distances in the code. */
            reader->cursor.failed = spec->name == DW_AT_entry_pc || spec->name == DW_AT_start_scope;
    }
}

/* A unit of a .dwo file takes its bases from the skeleton with its id. */
static void join_skeleton(struct entry_reader *reader)
{
    struct debug_unit *unit = reader->unit;
    const struct debug_entries *object = reader->entries->skeletons;
    for (size_t i = 0; i < object->split_units.len && !unit->skeleton; i++) {
        struct debug_unit *skeleton = object->split_units.items[i];
        if (skeleton->id != unit->id || skeleton->is_claimed || skeleton->version != unit->version)
            continue;
        skeleton->is_claimed = true;
        unit->skeleton = skeleton;
        unit->base = skeleton->base;
        unit->addresses = skeleton->addresses;
        unit->range_lists = unit->version == 5 ? LIST_HEADER_SIZE : skeleton->range_lists;
        unit->location_lists = LIST_HEADER_SIZE;
        VEC_PUSH(reader->debug->arena, reader->entries->split_units, unit);
    }
    reader->cursor.failed |= !unit->skeleton;
}

static void end_root(struct entry_reader *reader, const struct entry *entry)
{
    struct debug_unit *unit = reader->unit;
    unit->root_end = (uint32_t)reader->cursor.offset;
    /* clang's modules are skeletons too, but of no code. */
    if (reader->entries->skeletons)
        join_skeleton(reader);
    else if (unit->dwo_name.form && unit->has_addresses)
        VEC_PUSH(reader->debug->arena, reader->entries->split_units, unit);
    reader->cursor.failed |= needs_ranges_base(unit) && !entry->low.form;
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
    if (abbreviation->plain_size != NO_INDEX && !is_root) {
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
    cursor->failed |= entry->low.form && !is_address_form(entry->low.form);
    if (is_root && !cursor->failed)
        end_root(reader, entry);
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
            note_list(reader, entry, other);
    }
}

static bool read_unit(struct entry_reader *reader, struct entry *entry)
{
    struct cursor *cursor = &reader->cursor;
    struct debug_unit *unit = reader->unit = ARENA_NEW(reader->debug->arena, struct debug_unit);
    unit->new_base.section = NO_INDEX;
    unit->start = (uint32_t)cursor->offset;
    reader->format.version = unit->version = (uint16_t)take_uint(cursor, 2);
    const uint64_t type = unit->version == 5 ? take_uint(cursor, 1) : DW_UT_compile;
    uint64_t address_size = unit->version == 5 ? take_uint(cursor, 1) : 0;
    const uint32_t table =
        map_get(&reader->table_by_offset, take_place(reader->debug, reader->info, cursor, OFFSET_SIZE).offset);
    address_size = unit->version == 5 ? address_size : take_uint(cursor, 1);
    if (type == DW_UT_type || type == DW_UT_split_type)
        return !cursor->failed;
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->id = take_uint(cursor, sizeof unit->id);
    if (unit->version < 2 || unit->version > 5 || address_size != ADDRESS_SIZE || table == NO_INDEX ||
        type > DW_UT_split_compile)
        return false;
    unit->table = reader->entries->tables.items[table];
    unit->root = (uint32_t)cursor->offset;
    unit->end = (uint32_t)cursor->bytes.len;
    VEC_PUSH(reader->debug->arena, reader->entries->units, unit);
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
                                  .format = rewritten_format,
                                  .table_by_offset = map_in(debug->arena)};
    struct entry entry = {0};
    bool ok = read_tables(&reader);
    for (struct cursor units = cursor_over(reader.info->bytes); ok && cursor_left(&units);) {
        reader.cursor = take_unit(&units);
        ok = read_unit(&reader, &entry);
    }
    const uint32_t *order = relocations_by_offset(debug->arena, &reader.pending);
    for (size_t i = 0; i < reader.pending.len; i++)
        VEC_PUSH(debug->arena, reader.info->relocations, reader.pending.items[order[i]]);
    return ok;
}
