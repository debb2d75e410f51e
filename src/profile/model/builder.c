#include "profile/model/builder.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/guid.h"
#include "base/str_map.h"
#include "profile/model/bodies.h"
#include "profile/model/checksums.h"
#include "profile/model/counts.h"

#include <assert.h>

/* How many files there were of each kind. */
struct file_kinds {
    size_t files;
    size_t with_probes;
    size_t with_contexts;
    size_t nested;
};

struct profile_builder {
    struct arena *arena;
    struct arena *scratch; /* the look-up tables, which go when the profile is finished */
    struct profile *profile;
    struct file_kinds file_kinds;
    bool file_has_inlinees;
    uint64_t weight;
    VEC(struct profile_name) names; /* one for each GUID, however it was spelled */
    struct map name_by_guid;
    struct str_map name_by_text; /* spares the MD5 of a name that has been seen before */
    struct node_table nodes;
    struct body_store bodies;
    struct count_vec counts[COUNT_KINDS];
    size_t merged_len;         /* how many counts the last merge left */
    struct arena *block_arena; /* holds the sum of the block counts so far, and nothing else */
    struct checksum_log checksums;
    struct index_vec symbol_list;
    struct map listed_names;
};

static void free_builder(void *argument)
{
    struct profile_builder *builder = argument;
    arena_free(builder->scratch);
    arena_free(builder->block_arena);
    bodies_free(&builder->bodies);
}

struct profile_builder *builder_new(struct arena *arena)
{
    struct profile_builder *builder = ARENA_NEW(arena, struct profile_builder);
    builder->arena = arena;
    builder->scratch = arena_new();
    arena_defer(arena, free_builder, builder);
    builder->weight = 1;
    builder->name_by_guid = map_in(arena);
    builder->name_by_text = str_map_in(builder->scratch);
    builder->nodes = node_table_in(arena, builder->scratch);
    builder->listed_names = map_in(builder->scratch);
    builder->profile = ARENA_NEW(arena, struct profile);
    *builder->profile = (struct profile){.label = "", .format = ""};
    return builder;
}

/* Until builder_finish, the flags for probes and contexts describe the current file alone. */
static void end_file(struct profile_builder *builder)
{
    struct profile_flags *flags = &builder->profile->flags;
    builder->file_kinds.with_probes += flags->has_probes;
    builder->file_kinds.with_contexts += flags->has_contexts;
    builder->file_kinds.nested += builder->file_has_inlinees && !flags->has_contexts;
    flags->has_probes = flags->has_contexts = builder->file_has_inlinees = false;
}

static size_t counts_held(const struct profile_builder *builder)
{
    return builder->bodies.len + builder->counts[COUNT_CALL].len + builder->counts[COUNT_VTABLE].len;
}

/* Keeps a merge of many files to a few times the size of its result. */
static void merge_if_doubled(struct profile_builder *builder)
{
    if (counts_held(builder) <= 2 * builder->merged_len)
        return;
    bool *saturated = &builder->profile->flags.saturated;
    bodies_merge(&builder->bodies, builder->nodes.len, saturated);
    for (size_t kind = 0; kind < COUNT_KINDS; kind++)
        counts_merge(builder->arena, &builder->counts[kind], builder->names.items, builder->nodes.len, saturated);
    builder->merged_len = counts_held(builder);
}

void builder_begin_file(struct profile_builder *builder, const char *path, uint64_t weight)
{
    struct profile *profile = builder->profile;
    end_file(builder);
    merge_if_doubled(builder);
    builder->weight = weight;
    const size_t files = ++builder->file_kinds.files;
    if (files == 1)
        profile->label = path;
    else if (files <= 3)
        profile->label = arena_printf(builder->arena, "%s + %s", profile->label, files < 3 ? path : "...");
}

void builder_set_format(struct profile_builder *builder, const char *format)
{
    builder->profile->format = format;
}

struct profile_flags *builder_flags(struct profile_builder *builder)
{
    return &builder->profile->flags;
}

void builder_store_summary(struct profile_builder *builder, const struct summary *summary)
{
    struct summary *copy = ARENA_NEW(builder->arena, struct summary);
    struct summary_entry *entries = ARENA_ARRAY(builder->arena, struct summary_entry, summary->entry_count);
    for (size_t i = 0; i < summary->entry_count; i++)
        entries[i] = summary->entries[i];
    *copy = *summary;
    copy->entries = entries;
    builder->profile->stored_summary = copy;
}

static uint32_t intern_guid(struct profile_builder *builder, uint64_t guid)
{
    const uint32_t name = map_intern(&builder->name_by_guid, guid, (uint32_t)builder->names.len);
    if (name == builder->names.len)
        VEC_PUSH(builder->arena, builder->names, (struct profile_name){.guid = guid});
    return name;
}

static uint32_t copy_name(struct profile_builder *builder, const struct profile_name *original)
{
    const uint32_t name = intern_guid(builder, original->guid);
    if (original->text && !builder->names.items[name].text)
        builder->names.items[name].text = arena_strdup(builder->arena, original->text);
    return name;
}

uint32_t builder_guid(struct profile_builder *builder, uint64_t guid)
{
    builder->profile->flags.has_guids = true;
    return intern_guid(builder, guid);
}

uint32_t builder_name(struct profile_builder *builder, struct str word)
{
    uint64_t guid = 0;
    if (word.len && is_digit(word.text[0]) && parse_guid(word, &guid))
        return builder_guid(builder, guid);
    const uint32_t known = str_map_get(&builder->name_by_text, word);
    if (known != NO_INDEX)
        return known;
    const uint32_t name = intern_guid(builder, guid_of(word));
    const char *text = arena_strndup(builder->arena, word.text, word.len);
    if (!builder->names.items[name].text)
        builder->names.items[name].text = text;
    str_map_set(&builder->name_by_text, (struct str){text, word.len}, name);
    return name;
}

void builder_expect_nodes(struct profile_builder *builder, size_t count)
{
    map_reserve(&builder->nodes.child_by_key, count);
}

uint32_t builder_root(struct profile_builder *builder, uint32_t name)
{
    return node_table_root(&builder->nodes, name);
}

static uint32_t as_context(struct profile_builder *builder, uint32_t node)
{
    const struct profile_node entry = builder->nodes.items[node];
    return entry.kind == NODE_INLINEE ? builder_child(builder, entry.parent, NODE_CONTEXT, entry.site, entry.name)
                                      : node;
}

uint32_t builder_child(struct profile_builder *builder, uint32_t parent, enum node_kind kind, struct location site,
                       uint32_t name)
{
    assert(parent < builder->nodes.len && kind != NODE_ROOT);
    const unsigned depth = builder->nodes.items[parent].depth + 1U;
    if (depth >= MAX_NESTING_DEPTH)
        return NO_INDEX;
    struct profile_node child = {.parent = parent, .name = name, .site = site, .depth = (uint16_t)depth, .kind = kind};
    if (kind == NODE_INLINEE) {
        builder->nodes.items[parent].has_data = child.has_data = builder->file_has_inlinees = true;
    } else {
        child.parent = as_context(builder, parent);
        builder->profile->flags.has_contexts = true;
    }
    return node_table_child(&builder->nodes, &child);
}

uint32_t builder_frames(struct profile_builder *builder, uint32_t caller, const struct frame_batch *frames)
{
    assert(frames->len <= MAX_FETCHED_FRAMES);
    uint32_t names[MAX_FETCHED_FRAMES] = {0};
    for (size_t i = 0; i < frames->len; i++)
        names[i] = builder_name(builder, frames->words[i]);
    node_table_fetch_frames(&builder->nodes, caller, names, frames->sites, frames->len);
    for (size_t i = 0; i < frames->len; i++) {
        caller = caller == NO_INDEX ? builder_root(builder, names[i])
                                    : builder_child(builder, caller, NODE_CONTEXT, frames->sites[i], names[i]);
        if (caller == NO_INDEX)
            break;
    }
    return caller;
}

uint32_t builder_find_inlinee(const struct profile_builder *builder, uint32_t parent, struct location site,
                              uint32_t name)
{
    return node_table_find(&builder->nodes,
                           &(struct profile_node){.parent = parent, .name = name, .site = site, .kind = NODE_INLINEE});
}

const struct profile_node *builder_node(const struct profile_builder *builder, uint32_t node)
{
    return &builder->nodes.items[node];
}

static uint64_t weighted(struct profile_builder *builder, uint64_t amount)
{
    if (!__builtin_mul_overflow(amount, builder->weight, &amount))
        return amount;
    builder->profile->flags.saturated = true;
    return UINT64_MAX;
}

static void add_totals(struct profile_builder *builder, uint32_t node, uint64_t total, uint64_t head)
{
    struct profile_node *entry = &builder->nodes.items[node];
    entry->has_data = true;
    accumulate_noting(&entry->total, total, &builder->profile->flags.saturated);
    accumulate_noting(&entry->head, head, &builder->profile->flags.saturated);
}

void builder_add_totals(struct profile_builder *builder, uint32_t node, uint64_t total, uint64_t head)
{
    add_totals(builder, node, weighted(builder, total), weighted(builder, head));
}

void builder_add_body(struct profile_builder *builder, uint32_t node, struct location at, uint64_t count)
{
    bodies_add(&builder->bodies, node, (struct body_count){at, weighted(builder, count)});
}

void builder_add_bodies(struct profile_builder *builder, uint32_t node, const struct body_count *counts, size_t len)
{
    for (size_t i = 0; i < len;) {
        builder_add_body(builder, node, counts[i].at, counts[i].count);
        i++;
        if (builder->weight == 1)
            i += bodies_extend(&builder->bodies, counts + i, len - i);
    }
}

void builder_add_function(struct profile_builder *builder, uint32_t name, uint64_t count)
{
    const uint32_t node = builder_root(builder, name);
    builder_add_totals(builder, node, count, 0);
    builder_add_body(builder, node, (struct location){0}, count);
}

void builder_count_totals(struct profile_builder *builder)
{
    for (size_t i = 0; i < builder->bodies.runs.len; i++)
        if (builder->bodies.runs.items[i].sum)
            return;
    uint64_t *inlined = ARENA_ARRAY(builder->scratch, uint64_t, builder->nodes.len);
    for (uint32_t i = (uint32_t)builder->nodes.len; i-- > 0;) {
        const struct profile_node *node = &builder->nodes.items[i];
        if (node->kind == NODE_INLINEE)
            accumulate(&inlined[node->parent], node->total);
        if (node->total > inlined[i])
            bodies_add(&builder->bodies, i, (struct body_count){{0}, node->total - inlined[i]});
    }
    builder->profile->stored_summary = NULL;
}

void builder_add_count(struct profile_builder *builder, enum count_kind kind, struct profile_count count)
{
    if (kind == COUNT_CALL && !bodies_end_at(&builder->bodies, count.node, count.at))
        builder_add_body(builder, count.node, count.at, 0);
    if (kind == COUNT_VTABLE)
        builder->nodes.items[count.node].has_data = true;
    count.count = weighted(builder, count.count);
    VEC_PUSH(builder->arena, builder->counts[kind], count);
}

void builder_add_blocks(struct profile_builder *builder, const struct block_counts *counts)
{
    struct profile *profile = builder->profile;
    struct arena *arena = arena_new();
    profile->blocks = block_counts_add(arena, &profile->blocks, counts, builder->weight, &profile->flags.saturated);
    arena_free(builder->block_arena);
    builder->block_arena = arena;
}

void builder_set_checksum(struct profile_builder *builder, uint32_t node, uint64_t checksum)
{
    if (!checksum)
        return;
    struct profile_node *entry = &builder->nodes.items[node];
    checksums_note(builder->scratch, &builder->checksums, entry, builder->file_kinds.files, checksum);
    entry->checksum = max_u64(entry->checksum, checksum); /* so that the order of reading does not matter */
    builder->profile->flags.has_probes = true;
}

void builder_add_attributes(struct profile_builder *builder, uint32_t node, uint32_t attributes)
{
    if (attributes)
        builder->nodes.items[node].attributes |= attributes;
    builder->profile->flags.is_preinlined |= (attributes & ATTRIBUTE_SHOULD_INLINE) != 0;
}

void builder_mark_flat(struct profile_builder *builder, uint32_t node)
{
    builder->nodes.items[node].is_flat = true;
}

void builder_list_symbol(struct profile_builder *builder, uint32_t name)
{
    if (map_intern(&builder->listed_names, name, (uint32_t)builder->symbol_list.len) == builder->symbol_list.len)
        VEC_PUSH(builder->arena, builder->symbol_list, name);
}

void builder_note_origin(struct profile_builder *builder, const char *path, uint32_t name)
{
    origins_add(&builder->profile->origins, builder->arena,
                str_of(path && *path_basename(path) ? path_basename(path) : "?"), builder->names.items[name].guid);
}

void builder_add_origins(struct profile_builder *builder, const struct origins *origins)
{
    builder->profile->origins.are_recorded |= origins->are_recorded;
    for (size_t i = 0; i < origins->len; i++)
        origins_add(&builder->profile->origins, builder->arena, str_of(origins->items[i].file), origins->items[i].guid);
}

bool builder_read_origin(struct profile_builder *builder, struct str line)
{
    return read_origin(&builder->profile->origins, builder->arena, line);
}

struct profile_builder *builder_new_part(struct arena *arena, const struct profile_builder *whole)
{
    struct profile_builder *part = builder_new(arena);
    part->weight = whole->weight;
    return part;
}

static const uint32_t *absorb_nodes(struct profile_builder *builder, const struct profile_builder *part,
                                    const uint32_t *names)
{
    uint32_t *nodes = ARENA_ARRAY(part->scratch, uint32_t, part->nodes.len);
    builder_expect_nodes(builder, builder->nodes.len + part->nodes.len);
    for (size_t i = 0; i < part->nodes.len; i++) {
        const struct profile_node *node = &part->nodes.items[i];
        node_table_fetch_ahead(&builder->nodes, &part->nodes, i);
        nodes[i] = node->kind == NODE_ROOT
                       ? builder_root(builder, names[node->name])
                       : builder_child(builder, nodes[node->parent], node->kind, node->site, names[node->name]);
        if (node->has_data)
            add_totals(builder, nodes[i], node->total, node->head);
        if (node->is_flat)
            builder_mark_flat(builder, nodes[i]);
        builder_set_checksum(builder, nodes[i], node->checksum);
        builder_add_attributes(builder, nodes[i], node->attributes);
    }
    return nodes;
}

void builder_absorb(struct profile_builder *builder, struct profile_builder *part)
{
    uint32_t *names = ARENA_ARRAY(part->scratch, uint32_t, part->names.len);
    for (size_t i = 0; i < part->names.len; i++)
        names[i] = copy_name(builder, &part->names.items[i]);
    node_table_rekey(&part->nodes, names);
    const uint32_t *nodes = absorb_nodes(builder, part, names);
    builder_add_origins(builder, &part->profile->origins);
    /* They have been weighted already. */
    if (has_block_counts(&part->profile->blocks))
        builder->profile->blocks = block_counts_add(builder->arena, &builder->profile->blocks, &part->profile->blocks,
                                                    1, &builder->profile->flags.saturated);
    bodies_absorb(&builder->bodies, &part->bodies, nodes);
    checksums_absorb(builder->scratch, &builder->checksums, &part->checksums, names);
    for (size_t kind = 0; kind < COUNT_KINDS; kind++) {
        for (size_t i = 0; i < part->counts[kind].len; i++) {
            const struct profile_count *count = &part->counts[kind].items[i];
            VEC_PUSH(builder->arena, builder->counts[kind],
                     (struct profile_count){nodes[count->node], names[count->name], count->at, count->count});
        }
    }
    struct profile_flags *flags = &builder->profile->flags;
    flags->has_contexts |= part->profile->flags.has_contexts;
    flags->has_guids |= part->profile->flags.has_guids;
    flags->saturated |= part->profile->flags.saturated;
}

static void set_merged_flags(struct profile *profile, const struct file_kinds *file_kinds)
{
    struct profile_flags *flags = &profile->flags;
    flags->has_probes = file_kinds->with_probes > 0;
    flags->has_contexts = file_kinds->with_contexts > 0;
    flags->mixes_probes_and_lines |= flags->has_probes && file_kinds->with_probes < file_kinds->files;
    flags->mixes_contexts_and_inlinees |= flags->has_contexts && file_kinds->nested > 0;
    if (file_kinds->files > 1)
        profile->format = "merged";
}

const struct profile *builder_finish(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    end_file(builder);
    set_merged_flags(profile, &builder->file_kinds);
    origins_sort(&profile->origins);
    profile->names = builder->names.items;
    profile->name_count = builder->names.len;
    profile->name_by_guid = builder->name_by_guid;
    profile->checksum_conflict = checksums_conflict(&builder->checksums, profile->names);
    arena_free(builder->scratch);
    builder->scratch = NULL;

    profile->nodes = builder->nodes.items;
    profile->node_count = builder->nodes.len;
    profile->symbol_list = builder->symbol_list.items;
    profile->symbol_list_len = builder->symbol_list.len;
    profile->bodies = bodies_finish(&builder->bodies, profile->node_count, &profile->flags.saturated);
    for (size_t i = 0; i < profile->node_count; i++)
        builder->nodes.items[i].has_data |= profile->bodies[i].len > 0;
    for (size_t kind = 0; kind < COUNT_KINDS; kind++) {
        struct count_vec *counts = &builder->counts[kind];
        counts_merge(builder->arena, counts, profile->names, profile->node_count, &profile->flags.saturated);
        profile->counts[kind] = counts_index(builder->arena, counts, profile->node_count);
    }
    if (builder->file_kinds.files > 1 || builder->weight != 1)
        profile->stored_summary = NULL;
    return profile;
}
