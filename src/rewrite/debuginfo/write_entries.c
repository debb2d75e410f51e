/*
 * Entries refer to each other by offset, from expressions and indexes too, so each keeps its size. A scope that is no
 * longer one range trades its low and high addresses for a range list, under a new abbreviation. That always frees
 * some bytes, which a blank description takes up. A unit of DWARF 4 also gets a low address of 0 if there is room, as
 * compilers give it, so that its lists need not set their own base. A skeleton
 * of that version makes room in the same way for the base of its .dwo file's lists.
 */
#include "rewrite/debuginfo/sections.h"

struct entry_writer {
    struct debug_edit *debug;
    struct debug_entries *entries;
    struct debug_section *info;
    size_t done; /* how much of .debug_info is written */
};

static struct place new_address(const struct code_map *map, const struct address_attribute *attribute)
{
    const struct place old = {attribute->old.section, attribute->old.start};
    return attribute->use == USE_RETURN ? new_end(map, old) : new_start(map, old);
}

static bool can_hold(const struct entry_writer *writer, const struct address_attribute *attribute, struct place place)
{
    return attribute->slot == NO_INDEX || slot_holds(writer->debug, attribute->slot, place);
}

static bool adds_ranges_base(const struct address_attribute *attribute)
{
    return attribute->name == DW_AT_low_pc && is_unit_entry(attribute->abbreviation) &&
           needs_ranges_base(attribute->unit);
}

/* Readers disagree on what an offset into a .dwo file's range lists counts from. */
static uint32_t ranges_form(const struct debug_unit *unit)
{
    return unit->version < 4                      ? DW_FORM_data4
           : unit->skeleton && unit->version == 5 ? DW_FORM_rnglistx
                                                  : DW_FORM_sec_offset;
}

static uint64_t next_list_index(const struct entry_writer *writer)
{
    const struct debug_section *section = &writer->debug->sections[DEBUG_RNGLISTS];
    struct cursor header = cursor_over(section->bytes);
    cursor_take(&header, LIST_HEADER_SIZE - OFFSET_SIZE);
    return take_uint(&header, OFFSET_SIZE) + section->added_lists.len;
}

static void copy_up_to(struct entry_writer *writer, size_t end)
{
    copy_old(writer->debug, writer->info, writer->done, end);
    writer->done = end;
}

/* The low and high addresses come in either order, so the field is written once the output has passed it. */
static void set_address(struct entry_writer *writer, struct field field, struct place place)
{
    if (field.form != DW_FORM_addr)
        return;
    struct relocation_vec *relocations = &writer->info->out_relocations;
    size_t index = relocations->len - 1;
    while (relocations->items[index].offset != field.at)
        index--;
    aim_relocation(writer->debug, &relocations->items[index], place);
}

static size_t code_size(uint64_t code)
{
    enum { BITS = 7 };
    return code >> BITS ? 1 + code_size(code >> BITS) : 1;
}

static uint64_t change_key(const struct address_attribute *attribute, bool adds_base, size_t size, size_t room)
{
    return pair_key(attribute->abbreviation->at, attribute->name << 16 | ranges_form(attribute->unit) << 8 |
                                                     (uint32_t)size << 2 | (uint32_t)adds_base << 1 | (room > size));
}

/*
 * The code of an abbreviation without the attribute and its high address, and with what replaces them; or 0. The code
 * and any filler must take `room` bytes, and the code cannot be padded, since LLVM works out its size from its value.
 */
static uint64_t changed_abbreviation(struct entry_writer *writer, const struct address_attribute *attribute,
                                     bool adds_base, size_t room)
{
    const uint8_t *old = writer->debug->sections[DEBUG_ABBREV].bytes.data;
    const struct abbreviation *abbreviation = attribute->abbreviation;
    struct abbreviation_table *table = attribute->unit->table;
    const size_t next_size = code_size(table->last_code + 1);
    for (size_t size = 1; size <= next_size && size <= room; size++)
        if (map_has(&table->added_codes, change_key(attribute, adds_base, size, room)))
            return map_get(&table->added_codes, change_key(attribute, adds_base, size, room));
    if (next_size > room || table->last_code >= INT32_MAX)
        return 0;
    map_set(&table->added_codes, change_key(attribute, adds_base, next_size, room), (uint32_t)table->last_code + 1);
    struct buffer *out = &table->additions;
    buffer_put_uleb(out, ++table->last_code);
    buffer_add(out, old + abbreviation->at, abbreviation->specs.items[0].at - abbreviation->at);
    for (const struct attribute_spec *spec = abbreviation->specs.items; spec < VEC_END(abbreviation->specs); spec++)
        if (spec->name != attribute->name && (spec->name != DW_AT_high_pc || attribute->use != USE_SCOPE))
            buffer_add(out, old + spec->at, spec->end - spec->at);
    if (adds_base)
        buffer_add(out, (const uint8_t[]){DW_AT_low_pc, DW_FORM_addr}, 2);
    if (attribute->use == USE_SCOPE)
        buffer_add(out, (const uint8_t[]){DW_AT_ranges, (uint8_t)ranges_form(attribute->unit)}, 2);
    if (adds_ranges_base(attribute)) {
        buffer_put_uleb(out, DW_AT_GNU_ranges_base);
        buffer_put_uleb(out, DW_FORM_sec_offset);
    }
    if (room > next_size)
        buffer_add(out, (const uint8_t[]){DW_AT_description, DW_FORM_string}, 2);
    buffer_repeat(out, 0, 2);
    return table->last_code;
}

static void put_range_list(struct entry_writer *writer, const struct address_attribute *scope,
                           struct code_ranges ranges)
{
    const enum debug_kind kind = range_list_kind(scope->unit);
    struct debug_section *section = need_debug_section(writer->debug, kind);
    struct list_uses *lists = lists_of_kind(writer->entries, kind);
    const struct list_use use = {.unit = scope->unit,
                                 .at = (uint32_t)(section->bytes.len + lists->len + 1),
                                 .views = NO_INDEX,
                                 .rank = scope->unit->list_rank,
                                 .is_outermost = is_outermost_scope(scope->abbreviation),
                                 .ranges = ranges};
    VEC_PUSH(writer->debug->arena, *lists, use);
    if (ranges_form(scope->unit) == DW_FORM_rnglistx) {
        buffer_put_uleb(&writer->info->out, next_list_index(writer));
        VEC_PUSH(writer->debug->arena, section->added_lists, use.at);
    } else if (scope->unit->skeleton) {
        VEC_PUSH(writer->debug->arena, writer->info->out_relocations,
                 (struct edit_relocation){writer->info->out.len, use.at, 0, kind});
        put_uint(writer->info, OFFSET_SIZE, 0);
    } else {
        put_place(writer->debug, writer->info, OFFSET_SIZE, (struct place){section->index, use.at});
    }
}

static void note_new_base(const struct address_attribute *attribute, struct place base)
{
    if (attribute->name == DW_AT_low_pc && is_unit_entry(attribute->abbreviation))
        attribute->unit->new_base = base;
}

/* Writes the entry without the attribute. A scope gets `ranges` in its place. */
static bool replace_attribute(struct entry_writer *writer, const struct address_attribute *attribute,
                              struct code_ranges ranges)
{
    const struct field low = attribute->field;
    const struct field high = attribute->use == USE_SCOPE ? attribute->high : (struct field){low.end, low.end, 0};
    const size_t freed = attribute->attributes - attribute->entry + low.end - low.at + high.end - high.at;
    const struct debug_unit *unit = attribute->unit;
    size_t added = adds_ranges_base(attribute) ? OFFSET_SIZE : 0;
    if (attribute->use == USE_SCOPE)
        added += ranges_form(unit) == DW_FORM_rnglistx ? code_size(next_list_index(writer)) : OFFSET_SIZE;
    const bool adds_base = attribute->use == USE_SCOPE && is_unit_entry(attribute->abbreviation) && unit->version < 5 &&
                           freed >= code_size(unit->table->last_code + 1) + ADDRESS_SIZE + added;
    added += adds_base ? ADDRESS_SIZE : 0;
    const uint64_t code = writer->done <= attribute->entry && freed > added
                              ? changed_abbreviation(writer, attribute, adds_base, freed - added)
                              : 0;
    if (!code)
        return false;
    const size_t needed = code_size(code) + added;
    copy_up_to(writer, attribute->entry);
    buffer_put_uleb(&writer->info->out, code);
    const struct field first = low.at < high.at ? low : high;
    const struct field second = low.at < high.at ? high : low;
    copy_old(writer->debug, writer->info, attribute->attributes, first.at);
    copy_old(writer->debug, writer->info, first.end, second.at);
    copy_old(writer->debug, writer->info, second.end, attribute->end);
    if (adds_base)
        put_uint(writer->info, ADDRESS_SIZE, 0);
    if (attribute->use == USE_SCOPE)
        put_range_list(writer, attribute, ranges);
    if (adds_ranges_base(attribute))
        put_place(writer->debug, writer->info, OFFSET_SIZE,
                  (struct place){need_debug_section(writer->debug, DEBUG_RANGES)->index, START_OF_SECTION});
    if (freed > needed) {
        buffer_repeat(&writer->info->out, ' ', freed - needed - 1);
        put_uint(writer->info, 1, 0);
    }
    writer->done = attribute->end;
    note_new_base(attribute, (struct place){adds_base ? 0 : NO_INDEX, 0});
    return true;
}

static bool write_scope(struct entry_writer *writer, const struct address_attribute *attribute)
{
    struct code_ranges ranges = {0};
    add_new_ranges(&ranges, &writer->debug->scratch, writer->debug->map, attribute->old, BY_SOURCE);
    const struct place start = ranges.len ? (struct place){ranges.items[0].section, ranges.items[0].start}
                                          : new_address(writer->debug->map, attribute);
    const bool has_length = attribute->high.form == DW_FORM_data4 || attribute->high.form == DW_FORM_data8;
    const bool has_end = attribute->high.form == DW_FORM_addr;
    if (ranges.len > 1 || !(has_length || has_end) || adds_ranges_base(attribute) ||
        (ranges.len && !can_hold(writer, attribute, start)))
        return replace_attribute(writer, attribute, ranges);
    if (writer->done > attribute->entry)
        return false;
    copy_up_to(writer, attribute->end);
    set_address(writer, attribute->field, start);
    note_new_base(attribute, start);
    const uint64_t length = ranges.len ? ranges.items[0].end - start.offset : 0;
    set_address(writer, attribute->high, (struct place){start.section, start.offset + length});
    if (has_length)
        store_uint((uint8_t *)writer->info->out.data + attribute->high.at, attribute->high.end - attribute->high.at,
                   LITTLE_ENDIAN_ORDER, length);
    return true;
}

static bool write_attribute(struct entry_writer *writer, const struct address_attribute *attribute)
{
    if (attribute->use == USE_SCOPE)
        return write_scope(writer, attribute);
    const struct place place = new_address(writer->debug->map, attribute);
    if (adds_ranges_base(attribute) || !can_hold(writer, attribute, place))
        return replace_attribute(writer, attribute, (struct code_ranges){0});
    /* Copying takes every address for a start. */
    if (attribute->use == USE_START)
        return true;
    if (writer->done > attribute->entry)
        return attribute->slot != NO_INDEX;
    copy_up_to(writer, attribute->end);
    set_address(writer, attribute->field, place);
    return true;
}

void write_abbreviations(struct debug_edit *debug, const struct debug_entries *entries)
{
    struct debug_section *section = &debug->sections[DEBUG_ABBREV];
    section->is_rebuilt = true;
    for (size_t i = 0; i < entries->tables.len; i++) {
        const struct abbreviation_table *table = entries->tables.items[i];
        note_new_offset(debug, section, table->at);
        copy_old(debug, section, table->at, table->end);
        buffer_add(&section->out, table->additions.data, table->additions.len);
        put_uint(section, 1, 0);
    }
}

bool rewrite_entries(struct debug_entries *entries, struct debug_edit *debug)
{
    struct entry_writer writer = {.debug = debug, .entries = entries, .info = &debug->sections[DEBUG_INFO]};
    writer.info->is_rebuilt = true;
    buffer_reserve(&writer.info->out, writer.info->bytes.len);
    VEC_RESERVE(debug->arena, writer.info->out_relocations, writer.info->relocations.len + entries->addresses.len);
    for (size_t i = 0; i < entries->addresses.len; i++)
        if (!write_attribute(&writer, &entries->addresses.items[i]))
            return false;
    copy_up_to(&writer, writer.info->bytes.len);
    write_abbreviations(debug, entries);
    return true;
}
