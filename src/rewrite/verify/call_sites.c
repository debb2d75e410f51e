/* Reads an exception table (LSDA) as the personality routines of C, C++ and Rust do. */
#include "rewrite/verify/frames.h"

struct call_site_reader {
    struct frames *frames;
    uint32_t section;
    uint64_t actions; /* where the action table starts */
    uint64_t types;   /* where the type table ends, and the exception specifications start */
    uint8_t type_encoding;
    struct buffer key;
    struct map chains; /* by action */
};

static struct cursor cursor_at(const struct frames *frames, struct section_place place)
{
    struct cursor cursor = cursor_over(frames->side->sections[place.section].bytes);
    cursor_take(&cursor, place.offset);
    return cursor;
}

static void describe(struct call_site_reader *reader, uint64_t value)
{
    buffer_add(&reader->key, &value, sizeof value);
}

static bool describe_type(struct call_site_reader *reader, uint64_t index)
{
    const uint64_t offset = reader->types - index * frames_pointer_size(reader->type_encoding);
    struct cursor cursor = cursor_at(reader->frames, (struct section_place){reader->section, offset});
    const struct encoded_pointer type =
        frames_take_pointer(reader->frames, reader->section, &cursor, reader->type_encoding);
    const struct side_relocation *relocation = type.relocation;
    describe(reader, relocation ? pair_key(relocation->type, reader->type_encoding) : 0);
    describe(reader, relocation ? reader->frames->side->symbols[relocation->symbol].identity : 0);
    describe(reader, relocation ? relocation->addend : type.value);
    return !cursor.failed;
}

/* The filter's own value counts too, since the landing pad chooses its handler by it. */
static bool describe_filter(struct call_site_reader *reader, uint64_t filter)
{
    describe(reader, filter);
    if (filter == 0 || reader->type_encoding == DW_EH_PE_omit)
        return true;
    if (filter <= INT64_MAX)
        return describe_type(reader, filter);
    struct cursor list = cursor_at(reader->frames, (struct section_place){reader->section, reader->types - filter - 1});
    for (uint64_t index; (index = cursor_uleb(&list));) {
        describe(reader, index);
        if (!take_steps(reader->frames, sizeof index) || !describe_type(reader, index))
            return false;
    }
    describe(reader, 0);
    return !list.failed;
}

/* 0 if the chain is damaged. */
static uint32_t number_chain(struct call_site_reader *reader, uint64_t action)
{
    const uint32_t known = map_get(&reader->chains, action);
    if (known != NO_INDEX)
        return known;
    reader->key.len = 0;
    describe(reader, action != 0);
    uint64_t offset = reader->actions + action - 1;
    for (bool has_more = action != 0; has_more;) {
        struct cursor record = cursor_at(reader->frames, (struct section_place){reader->section, offset});
        const uint64_t filter = cursor_sleb(&record);
        offset = record.offset;
        const uint64_t distance = cursor_sleb(&record);
        if (record.failed || !take_steps(reader->frames, 4 * sizeof filter) || !describe_filter(reader, filter))
            return 0;
        offset += distance;
        has_more = distance != 0;
    }
    return map_intern(&reader->chains, action, shared_number(reader->frames, reader->key.data, reader->key.len));
}

static struct section_place take_pad_base(const struct frames *frames, const struct checked_fde *fde,
                                          struct cursor *cursor)
{
    const uint8_t encoding = take_byte(cursor);
    if (encoding == DW_EH_PE_omit)
        return fde->start;
    const struct side_relocation *base = frames_take_pointer(frames, fde->table.section, cursor, encoding).relocation;
    if (base && encoding <= INT8_MAX && binds_to_place(frames->side, base->symbol))
        return place_named(frames->side, base);
    cursor->failed = true;
    return fde->start;
}

bool frames_read_call_sites(struct frames *frames, struct checked_fde *fde)
{
    struct call_site_reader reader = {.frames = frames,
                                      .section = fde->table.section,
                                      .key = buffer_in(frames->arena),
                                      .chains = map_in(frames->arena)};
    struct cursor cursor = cursor_at(frames, fde->table);
    const struct section_place pad_base = take_pad_base(frames, fde, &cursor);
    const struct section_place header = {reader.section, cursor.offset};
    reader.type_encoding = take_byte(&cursor);
    if (reader.type_encoding != DW_EH_PE_omit) {
        reader.types = cursor_uleb(&cursor);
        reader.types += cursor.offset;
    }
    const uint8_t encoding = take_byte(&cursor);
    const uint64_t len = cursor_uleb(&cursor);
    if (cursor.failed || encoding >> 4 || len > cursor_left(&cursor) || !take_steps(frames, len))
        return false;
    reader.actions = cursor.offset + len;
    cursor.bytes.len = (size_t)reader.actions;
    if (side_relocations_in(frames->side, header, reader.actions - header.offset).len)
        return false;

    /* The search stops at the first entry that starts too late, so they must be in order. */
    for (uint64_t end = 0; cursor_left(&cursor);) {
        struct checked_call_site site = {.offset = frames_take_number(&cursor, encoding)};
        site.size = frames_take_number(&cursor, encoding);
        const uint64_t pad = frames_take_number(&cursor, encoding);
        const uint64_t action = cursor_uleb(&cursor);
        if (pad) {
            site.pad = place_plus(pad_base, pad);
            site.actions = number_chain(&reader, action);
        }
        if (site.offset < end || __builtin_add_overflow(site.offset, site.size, &end) || (pad && !site.actions))
            return false;
        VEC_PUSH(frames->arena, fde->sites, site);
    }
    return !cursor.failed;
}
