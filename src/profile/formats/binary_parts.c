#include "profile/formats/binary_parts.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "profile/formats/binary_format.h"
#include "profile/model/context.h"
#include "profile/model/summary.h"

void binary_fail(struct binary_reader *reader, const char *problem)
{
    if (!reader->cursor.failed)
        reader->problem = problem;
    reader->cursor.failed = true;
}

static uint32_t read_u32(struct binary_reader *reader)
{
    const uint64_t value = cursor_uleb(&reader->cursor);
    if (value > UINT32_MAX)
        binary_fail(reader, "a number that should fit in 32 bits does not");
    return (uint32_t)value;
}

static struct location read_location(struct binary_reader *reader)
{
    const uint32_t line = read_u32(reader);
    return (struct location){line, read_u32(reader)};
}

static struct binary_name *read_table_entry(struct binary_reader *reader)
{
    const uint64_t index = cursor_uleb(&reader->cursor);
    if (index >= reader->names.len)
        binary_fail(reader, "a name's index lies outside the name table");
    return reader->cursor.failed ? NULL : &reader->names.items[index];
}

static uint32_t name_of(struct binary_reader *reader, struct binary_name *entry)
{
    if (entry && entry->name == NO_INDEX) {
        if (entry->spelling.len > MAX_NAME_LENGTH)
            binary_fail(reader, long_name_problem);
        else
            entry->name = builder_name(reader->builder, entry->spelling);
    }
    return entry ? entry->name : NO_INDEX;
}

static uint32_t read_name(struct binary_reader *reader)
{
    return name_of(reader, read_table_entry(reader));
}

/* The node that a record or its metadata belongs to. */
static uint32_t read_key(struct binary_reader *reader)
{
    if (reader->has_context_table && (reader->summary_flags & SUMMARY_FULL_CONTEXT)) {
        const uint64_t index = cursor_uleb(&reader->cursor);
        if (index >= reader->contexts.len)
            binary_fail(reader, "a context's index lies outside the context table");
        return reader->cursor.failed ? NO_INDEX : reader->contexts.items[index];
    }
    struct binary_name *entry = read_table_entry(reader);
    if (entry && (reader->summary_flags & SUMMARY_FULL_CONTEXT) && is_context_key(entry->spelling)) {
        const char *problem = NULL;
        if (entry->context == NO_INDEX)
            entry->context = parse_record_key(reader->builder, entry->spelling, &problem);
        if (entry->context == NO_INDEX)
            binary_fail(reader, problem);
        return entry->context;
    }
    const uint32_t name = name_of(reader, entry);
    return reader->cursor.failed ? NO_INDEX : builder_root(reader->builder, name);
}

static uint32_t add_child(struct binary_reader *reader, uint32_t parent, enum node_kind kind, struct location site,
                          uint32_t name)
{
    const uint32_t node = reader->cursor.failed ? NO_INDEX : builder_child(reader->builder, parent, kind, site, name);
    if (node == NO_INDEX)
        binary_fail(reader, too_deep_problem);
    return node;
}

void read_summary(struct binary_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    struct summary summary = {0};
    summary.total_count = cursor_uleb(cursor);
    summary.max_count = cursor_uleb(cursor);
    summary.max_head = cursor_uleb(cursor);
    summary.num_counts = cursor_uleb(cursor);
    summary.num_functions = cursor_uleb(cursor);
    summary.entry_count = cursor_count(cursor, 3);
    if (summary.entry_count > CUTOFF_SCALE + 1) {
        binary_fail(reader, "the summary has more entries than there are cutoffs");
        return;
    }
    struct summary_entry *entries = ARENA_ARRAY(reader->scratch, struct summary_entry, summary.entry_count);
    for (size_t i = 0; i < summary.entry_count; i++) {
        entries[i].cutoff = read_u32(reader);
        entries[i].min_count = cursor_uleb(cursor);
        entries[i].num_counts = cursor_uleb(cursor);
    }
    summary.entries = entries;
    builder_store_summary(reader->builder, &summary);
}

void read_name_table(struct binary_reader *reader, uint32_t flags)
{
    struct cursor *cursor = &reader->cursor;
    const bool is_md5 = (flags & (NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_INDEXED)) != 0;
    const bool is_fixed = (flags & (NAMES_FIXED_LENGTH | NAMES_INDEXED)) != 0;
    builder_flags(reader->builder)->has_unique_names |= (flags & NAMES_UNIQUE_SUFFIX) != 0;
    reader->names.len = 0;
    /* An indexed table is three search trees, which are numbered as one. */
    size_t count = 0;
    for (size_t trees = flags & NAMES_INDEXED ? 3 : 1; trees; trees--)
        count += cursor_count(cursor, is_fixed ? 8 : 1);
    for (size_t left = count; left && !cursor->failed; left--) {
        struct binary_name entry = {.name = NO_INDEX, .context = NO_INDEX};
        if (is_md5)
            entry.name = builder_guid(reader->builder,
                                      is_fixed ? cursor_uint(cursor, 8, LITTLE_ENDIAN_ORDER) : cursor_uleb(cursor));
        else
            entry.spelling = cursor_string(cursor);
        VEC_PUSH(reader->scratch, reader->names, entry);
    }
}

/* A frame of the context that was read last. Tables are sorted, so the next context mostly starts the same way. */
struct recent_frame {
    uint32_t parent;
    uint32_t name;
    struct location site;
    uint32_t node;
};

static uint32_t read_context(struct binary_reader *reader, struct recent_frame *recent)
{
    const size_t frames = cursor_count(&reader->cursor, 3);
    if (frames == 0 || frames > MAX_NESTING_DEPTH)
        binary_fail(reader, frames ? too_deep_problem : "a context has no frames");
    uint32_t node = NO_INDEX;
    struct location site = {0, 0};
    for (size_t i = 0; i < frames; i++) {
        const uint32_t name = read_name(reader);
        if (reader->cursor.failed)
            return NO_INDEX;
        if (recent[i].parent != node || recent[i].name != name || location_key(recent[i].site) != location_key(site))
            recent[i] = (struct recent_frame){node, name, site,
                                              i == 0 ? builder_root(reader->builder, name)
                                                     : add_child(reader, node, NODE_CONTEXT, site, name)};
        node = recent[i].node;
        site = read_location(reader);
    }
    return node;
}

void read_context_table(struct binary_reader *reader)
{
    struct recent_frame *recent = ARENA_ARRAY(reader->scratch, struct recent_frame, MAX_NESTING_DEPTH);
    memset(recent, 0xff, MAX_NESTING_DEPTH * sizeof *recent);
    reader->has_context_table = true;
    reader->contexts.len = 0;
    const size_t count = cursor_count(&reader->cursor, 4);
    builder_expect_nodes(reader->builder, count);
    for (size_t i = 0; i < count && !reader->cursor.failed; i++)
        VEC_PUSH(reader->scratch, reader->contexts, read_context(reader, recent));
}

static void read_named_counts(struct binary_reader *reader, enum count_kind kind, struct profile_count count)
{
    for (size_t left = cursor_count(&reader->cursor, 2); left; left--) {
        count.name = read_name(reader);
        count.count = cursor_uleb(&reader->cursor);
        if (reader->cursor.failed)
            return;
        builder_add_count(reader->builder, kind, count);
    }
}

/* Of one or two bytes. */
static inline bool take_short_uleb(const uint8_t **next, uint32_t *value)
{
    const uint8_t *bytes = *next;
    if (bytes[0] < 0x80) {
        *value = bytes[0];
        *next += 1;
        return true;
    }
    *value = (bytes[0] & 0x7fU) | (uint32_t)bytes[1] << 7;
    *next += 2;
    return bytes[1] < 0x80;
}

/* A short cut for most body counts, which have small numbers and no call targets. Returns how many it took. */
static size_t take_short_body_counts(struct binary_reader *reader, uint32_t node, size_t limit)
{
    enum { BATCH = 64, LONGEST = 7 };
    struct cursor *cursor = &reader->cursor;
    struct body_count counts[BATCH];
    const uint8_t *taken = cursor->bytes.data + cursor->offset;
    const size_t most = (size_t)min_u64(min_u64(limit, BATCH), cursor_left(cursor) / LONGEST);
    size_t len = 0;
    for (; len < most; len++) {
        const uint8_t *next = taken;
        uint32_t count = 0;
        if (!take_short_uleb(&next, &counts[len].at.line) || !take_short_uleb(&next, &counts[len].at.discriminator) ||
            !take_short_uleb(&next, &count) || *next != 0)
            break;
        counts[len].count = count;
        taken = next + 1;
    }
    cursor->offset = (size_t)(taken - cursor->bytes.data);
    builder_add_bodies(reader->builder, node, counts, len);
    return len;
}

static void read_node(struct binary_reader *reader, uint32_t node, uint64_t head)
{
    struct cursor *cursor = &reader->cursor;
    if (cursor->failed)
        return;
    const uint64_t total = cursor_uleb(cursor);
    for (size_t left = cursor_count(cursor, 4); left && !cursor->failed; left--) {
        left -= take_short_body_counts(reader, node, left);
        if (!left)
            break;
        const struct location at = read_location(reader);
        builder_add_body(reader->builder, node, at, cursor_uleb(cursor));
        read_named_counts(reader, COUNT_CALL, (struct profile_count){.node = node, .at = at});
    }
    builder_add_totals(reader->builder, node, total, head);
    for (size_t left = cursor_count(cursor, 6); left && !cursor->failed; left--) {
        const struct location site = read_location(reader);
        const uint32_t name = read_name(reader);
        read_node(reader, add_child(reader, node, NODE_INLINEE, site, name), 0);
    }
    if (reader->summary_flags & SUMMARY_VTABLES)
        for (size_t left = cursor_count(cursor, 3); left && !cursor->failed; left--)
            read_named_counts(reader, COUNT_VTABLE, (struct profile_count){.node = node, .at = read_location(reader)});
}

void read_records(struct binary_reader *reader)
{
    while (cursor_left(&reader->cursor)) {
        const uint64_t head = cursor_uleb(&reader->cursor);
        const uint32_t node = read_key(reader);
        read_node(reader, node, head);
        if (reader->is_flat && !reader->cursor.failed)
            builder_mark_flat(reader->builder, node);
    }
}

void read_symbol_list(struct binary_reader *reader, uint32_t flags)
{
    while ((flags & SYMBOL_LIST_MD5) && cursor_left(&reader->cursor))
        builder_list_symbol(reader->builder,
                            builder_guid(reader->builder, cursor_uint(&reader->cursor, 8, LITTLE_ENDIAN_ORDER)));
    while (cursor_left(&reader->cursor)) {
        const struct str name = cursor_string(&reader->cursor);
        if (name.len > MAX_NAME_LENGTH)
            binary_fail(reader, long_name_problem);
        else if (name.len)
            builder_list_symbol(reader->builder, builder_name(reader->builder, name));
    }
}

/* `node` is NO_INDEX for an inlinee that the records lack; its metadata is read past. */
static void read_node_metadata(struct binary_reader *reader, uint32_t flags, uint32_t node, unsigned depth)
{
    struct cursor *cursor = &reader->cursor;
    const uint64_t checksum = flags & METADATA_CHECKSUMS ? cursor_uleb(cursor) : 0;
    const uint32_t attributes = flags & METADATA_ATTRIBUTES ? read_u32(reader) : 0;
    if (node != NO_INDEX) {
        builder_set_checksum(reader->builder, node, checksum);
        builder_add_attributes(reader->builder, node, attributes);
    }
    if (reader->summary_flags & SUMMARY_FULL_CONTEXT)
        return;
    if (depth >= MAX_NESTING_DEPTH)
        binary_fail(reader, too_deep_problem);
    for (size_t left = cursor_count(cursor, 4); left && !cursor->failed; left--) {
        const struct location site = read_location(reader);
        const uint32_t name = read_name(reader);
        read_node_metadata(reader, flags, builder_find_inlinee(reader->builder, node, site, name), depth + 1);
    }
}

void read_function_metadata(struct binary_reader *reader, uint32_t flags)
{
    while (cursor_left(&reader->cursor))
        read_node_metadata(reader, flags, read_key(reader), 0);
}
