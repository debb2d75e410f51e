#include "profile/formats/write_binary.h"

#include <zlib.h>

#include "base/bounds.h"
#include "profile/formats/binary_format.h"
#include "profile/formats/write_order.h"
#include "profile/model/summary.h"

struct new_section {
    enum profile_section type;
    uint32_t flags;
    bool is_flat;
    struct buffer contents;
};

struct new_sections {
    VEC_FIELDS(struct new_section);
};

struct binary_writer {
    struct arena *arena;
    const struct profile *profile;
    const struct write_order *write_order;
    uint32_t *name_slots; /* each name's place in the name table */
    struct new_sections sections;
};

struct table_name {
    const char *text; /* "" in a table of GUIDs */
    uint64_t guid;
    uint32_t name;
};

struct table_names {
    VEC_FIELDS(struct table_name);
};

static void put_compressed(struct buffer *out, struct bytes plain)
{
    struct arena *scratch = arena_new();
    uLongf len = compressBound(plain.len);
    Bytef *compressed = ARENA_ARRAY(scratch, Bytef, len);
    if (compress2(compressed, &len, plain.data, plain.len, Z_DEFAULT_COMPRESSION) != Z_OK)
        out_of_memory();
    buffer_put_uleb(out, plain.len);
    buffer_put_uleb(out, len);
    buffer_add(out, compressed, len);
    arena_free(scratch);
}

static void store_entry(uint8_t *entry, const struct new_section *section, bool compress, size_t offset, size_t size)
{
    const uint32_t common_flags = (compress ? SECTION_IS_COMPRESSED : 0U) | (section->is_flat ? SECTION_IS_FLAT : 0U);
    const uint64_t fields[] = {section->type, (uint64_t)section->flags << 32 | common_flags, offset, size};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_uint(entry + 8 * i, 8, LITTLE_ENDIAN_ORDER, fields[i]);
}

/* The whole file. Readers take the sections in this order. */
static void put_binary_sections(struct buffer *out, const struct new_sections *sections, bool compress)
{
    const size_t file_start = out->len;
    buffer_put_uleb(out, BINARY_MAGIC + FORM_EXTENSIBLE);
    buffer_put_uleb(out, BINARY_VERSION);
    buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, sections->len);
    const size_t table = out->len;
    buffer_repeat(out, 0, sections->len * SECTION_ENTRY_SIZE);
    for (size_t i = 0; i < sections->len; i++) {
        const struct bytes contents = buffer_bytes(&sections->items[i].contents);
        const size_t start = out->len;
        if (compress && contents.len)
            put_compressed(out, contents);
        else
            buffer_add(out, contents.data, contents.len);
        store_entry((uint8_t *)out->data + table + i * SECTION_ENTRY_SIZE, &sections->items[i], compress,
                    start - file_start, out->len - start);
    }
}

static void add_section(struct binary_writer *writer, enum profile_section type, uint32_t flags, struct buffer contents)
{
    VEC_PUSH(writer->arena, writer->sections, (struct new_section){.type = type, .flags = flags, .contents = contents});
}

static uint32_t flag_if(bool condition, uint32_t flag)
{
    return condition ? flag : 0;
}

static void add_summary(struct binary_writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct summary *summary = profile_summary(writer->arena, profile, 1);
    struct buffer out = buffer_in(writer->arena);
    const uint64_t fields[] = {summary->total_count, summary->max_count,     summary->max_head,
                               summary->num_counts,  summary->num_functions, summary->entry_count};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_put_uleb(&out, fields[i]);
    for (size_t i = 0; i < summary->entry_count; i++) {
        buffer_put_uleb(&out, summary->entries[i].cutoff);
        buffer_put_uleb(&out, summary->entries[i].min_count);
        buffer_put_uleb(&out, summary->entries[i].num_counts);
    }
    const uint32_t flags = flag_if(profile->flags.is_partial, SUMMARY_PARTIAL) |
                           flag_if(profile->flags.has_contexts, SUMMARY_FULL_CONTEXT) |
                           flag_if(profile->flags.has_fs_discriminators, SUMMARY_FS_DISCRIMINATORS) |
                           flag_if(profile->flags.is_preinlined, SUMMARY_PREINLINED) |
                           flag_if(profile->counts[COUNT_VTABLE].len > 0, SUMMARY_VTABLES);
    add_section(writer, SECTION_SUMMARY, flags, out);
}

/* Text is sorted because it then compresses best. */
static int compare_names(const void *left, const void *right)
{
    const struct table_name *a = left;
    const struct table_name *b = right;
    const int by_text = strcmp(a->text, b->text);
    return by_text ? by_text : COMPARE(a->guid, b->guid);
}

static void list_name(const struct binary_writer *writer, struct table_names *names, uint32_t name, bool use_md5)
{
    const char *text = use_md5 ? "" : profile_name_text(writer->arena, writer->profile, name);
    VEC_PUSH(writer->arena, *names, (struct table_name){text, writer->profile->names[name].guid, name});
}

static void put_string(struct buffer *out, const char *text)
{
    buffer_add(out, text, strlen(text) + 1);
}

static void add_name_table(struct binary_writer *writer, bool use_md5)
{
    const struct profile *profile = writer->profile;
    const bool *used = names_in_use(writer->arena, profile);
    /* GUIDs hide their suffixes, but a build with probes always gives its statics one. */
    bool has_unique_names = profile->flags.has_unique_names || (use_md5 && profile->flags.has_probes);
    struct table_names names = {0};
    for (uint32_t i = 0; i < profile->name_count; i++) {
        if (!used[i])
            continue;
        list_name(writer, &names, i, use_md5);
        has_unique_names |= profile->names[i].text && strstr(profile->names[i].text, ".__uniq.");
    }
    VEC_SORT(names, compare_names);

    struct buffer out = buffer_in(writer->arena);
    buffer_put_uleb(&out, names.len);
    for (uint32_t i = 0; i < names.len; i++) {
        writer->name_slots[names.items[i].name] = i;
        if (use_md5)
            buffer_put_uint(&out, 8, LITTLE_ENDIAN_ORDER, names.items[i].guid);
        else
            put_string(&out, names.items[i].text);
    }
    add_section(writer, SECTION_NAMES,
                flag_if(use_md5, NAMES_MD5 | NAMES_FIXED_LENGTH) | flag_if(has_unique_names, NAMES_UNIQUE_SUFFIX), out);
}

static void put_location(struct buffer *out, struct location at)
{
    buffer_put_uleb(out, at.line);
    buffer_put_uleb(out, at.discriminator);
}

static void put_node_name(const struct binary_writer *writer, struct buffer *out, uint32_t node)
{
    buffer_put_uleb(out, writer->name_slots[writer->profile->nodes[node].name]);
}

/* Entry i is the context of record i. */
static void add_context_table(struct binary_writer *writer)
{
    const struct profile *profile = writer->profile;
    const size_t count = profile->flags.has_contexts ? writer->write_order->records.len : 0;
    uint32_t *frame_storage = ARENA_ARRAY(writer->arena, uint32_t, MAX_NESTING_DEPTH);
    struct buffer out = buffer_in(writer->arena);
    buffer_put_uleb(&out, count);
    for (size_t i = 0; i < count; i++) {
        const struct index_span frames = context_frames(profile, writer->write_order->records.items[i], frame_storage);
        buffer_put_uleb(&out, frames.len);
        for (size_t k = 0; k < frames.len; k++) {
            put_node_name(writer, &out, frames.items[k]);
            put_location(&out, k + 1 < frames.len ? profile->nodes[frames.items[k + 1]].site : (struct location){0, 0});
        }
    }
    add_section(writer, SECTION_CONTEXTS, 0, out);
}

static void put_key(const struct binary_writer *writer, struct buffer *out, size_t record)
{
    if (writer->profile->flags.has_contexts)
        buffer_put_uleb(out, record);
    else
        put_node_name(writer, out, writer->write_order->records.items[record]);
}

static void put_targets(const struct binary_writer *writer, struct buffer *out, struct count_span targets)
{
    buffer_put_uleb(out, targets.len);
    for (size_t i = 0; i < targets.len; i++) {
        buffer_put_uleb(out, writer->name_slots[targets.items[i].name]);
        buffer_put_uleb(out, targets.items[i].count);
    }
}

static void put_vtables(const struct binary_writer *writer, struct buffer *out, struct count_span vtables)
{
    size_t locations = 0;
    for (struct count_span rest = vtables; rest.len; locations++)
        take_counts_at(&rest, rest.items[0].at);
    buffer_put_uleb(out, locations);
    while (vtables.len) {
        put_location(out, vtables.items[0].at);
        put_targets(writer, out, take_counts_at(&vtables, vtables.items[0].at));
    }
}

typedef void node_writer(const struct binary_writer *writer, struct buffer *out, uint32_t node);

static void put_inlinees(const struct binary_writer *writer, struct buffer *out, uint32_t node, node_writer *put)
{
    const struct index_span inlinees = bucket(&writer->write_order->inlinees, node);
    buffer_put_uleb(out, inlinees.len);
    for (size_t i = 0; i < inlinees.len; i++) {
        put_location(out, writer->profile->nodes[inlinees.items[i]].site);
        put_node_name(writer, out, inlinees.items[i]);
        put(writer, out, inlinees.items[i]);
    }
}

static void put_node(const struct binary_writer *writer, struct buffer *out, uint32_t node)
{
    const struct profile *profile = writer->profile;
    const struct body_span body = profile->bodies[node];
    struct count_span calls = node_counts(profile, node, COUNT_CALL);
    buffer_put_uleb(out, profile->nodes[node].total);
    buffer_put_uleb(out, body.len);
    for (size_t i = 0; i < body.len; i++) {
        put_location(out, body_item(body, i).at);
        buffer_put_uleb(out, body_item(body, i).count);
        put_targets(writer, out, take_counts_at(&calls, body_item(body, i).at));
    }
    put_inlinees(writer, out, node, put_node);
    if (profile->counts[COUNT_VTABLE].len)
        put_vtables(writer, out, node_counts(profile, node, COUNT_VTABLE));
}

/* The flat records, or the others, after the table of offsets by which a compiler reads only those that it needs. */
static void add_records(struct binary_writer *writer, bool flat)
{
    struct buffer records = buffer_in(writer->arena);
    struct buffer entries = buffer_in(writer->arena);
    size_t count = 0;
    for (size_t i = 0; i < writer->write_order->records.len; i++) {
        const uint32_t node = writer->write_order->records.items[i];
        if (is_flat_record(writer->write_order, node) != flat)
            continue;
        count++;
        put_key(writer, &entries, i);
        buffer_put_uleb(&entries, records.len);
        buffer_put_uleb(&records, writer->profile->nodes[node].head);
        put_key(writer, &records, i);
        put_node(writer, &records, node);
    }
    if (flat && count == 0)
        return;
    struct buffer offsets = buffer_in(writer->arena);
    buffer_put_uleb(&offsets, count);
    buffer_put_str(&offsets, buffer_str(&entries));
    const uint32_t order = flag_if(writer->profile->flags.has_contexts, OFFSETS_ORDERED);
    VEC_PUSH(writer->arena, writer->sections, (struct new_section){SECTION_OFFSETS, order, flat, offsets});
    VEC_PUSH(writer->arena, writer->sections, (struct new_section){SECTION_RECORDS, 0, flat, records});
}

static void add_symbol_list(struct binary_writer *writer)
{
    struct table_names names = {0};
    for (size_t i = 0; i < writer->profile->symbol_list_len; i++)
        list_name(writer, &names, writer->profile->symbol_list[i], false);
    VEC_SORT(names, compare_names);
    struct buffer out = buffer_in(writer->arena);
    for (size_t i = 0; i < names.len; i++)
        put_string(&out, names.items[i].text);
    add_section(writer, SECTION_SYMBOL_LIST, 0, out);
}

/* Attributes are always there, at a byte a node. LLVM leaves them out of some profiles, and loses them. */
static void put_metadata(const struct binary_writer *writer, struct buffer *out, uint32_t node)
{
    const struct profile *profile = writer->profile;
    if (profile->flags.has_probes)
        buffer_put_uleb(out, profile->nodes[node].checksum);
    buffer_put_uleb(out, profile->nodes[node].attributes);
    if (!profile->flags.has_contexts)
        put_inlinees(writer, out, node, put_metadata);
}

static void add_metadata(struct binary_writer *writer)
{
    const struct profile *profile = writer->profile;
    bool has_metadata = profile->flags.has_probes || profile->flags.has_contexts;
    for (size_t i = 0; i < profile->node_count; i++)
        has_metadata |= profile->nodes[i].has_data && profile->nodes[i].attributes;
    struct buffer out = buffer_in(writer->arena);
    for (size_t i = 0; has_metadata && i < writer->write_order->records.len; i++) {
        put_key(writer, &out, i);
        put_metadata(writer, &out, writer->write_order->records.items[i]);
    }
    add_section(writer, SECTION_METADATA,
                flag_if(profile->flags.has_probes, METADATA_CHECKSUMS) | flag_if(has_metadata, METADATA_ATTRIBUTES),
                out);
}

void put_binary_profile(struct buffer *out, const struct profile *profile, struct binary_options options)
{
    struct arena *scratch = arena_new();
    struct binary_writer writer = {
        .arena = scratch,
        .profile = profile,
        .write_order = write_order_of(scratch, profile),
        .name_slots = new_index_array(scratch, profile->name_count),
    };
    add_summary(&writer);
    add_name_table(&writer, options.use_md5);
    add_context_table(&writer);
    add_records(&writer, false);
    add_records(&writer, true);
    add_symbol_list(&writer);
    add_metadata(&writer);
    struct buffer origins = buffer_in(scratch);
    put_origins(&origins, &profile->origins);
    if (origins.len)
        add_section(&writer, SECTION_ORIGINS, 0, origins);
    put_binary_sections(out, &writer.sections, options.compress);
    arena_free(scratch);
}
