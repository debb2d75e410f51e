#include "profile/builder.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "base/guid.h"
#include "profile/counts.h"

struct name_state {
    size_t len;
    uint32_t root;
    bool is_listed;
};

struct profile_builder {
    struct arena *arena;
    struct arena *scratch; /* the look-up tables, which go when the profile is finished */
    struct profile *profile;
    size_t files;
    uint64_t weight;
    VEC(struct profile_name) names;
    VEC(struct name_state) name_states;
    struct map name_by_hash; /* spares the MD5 of a name that has been seen before */
    VEC(struct profile_node) nodes;
    struct map child_by_hash;
    struct count_vec counts[COUNT_KINDS];
    struct index_vec symbol_list;
};

static void free_scratch(void *argument)
{
    struct profile_builder *builder = argument;
    arena_free(builder->scratch);
    builder->scratch = NULL;
}

struct profile_builder *builder_new(struct arena *arena)
{
    struct profile_builder *builder = ARENA_NEW(arena, struct profile_builder);
    builder->arena = arena;
    builder->scratch = arena_new();
    arena_defer(arena, free_scratch, builder);
    builder->weight = 1;
    builder->name_by_hash = builder->child_by_hash = map_in(builder->scratch);
    builder->profile = ARENA_NEW(arena, struct profile);
    *builder->profile =
        (struct profile){.label = "", .format = "", .name_by_guid = map_in(arena), .checksum_conflict = NO_INDEX};
    return builder;
}

void builder_begin_file(struct profile_builder *builder, const char *path, uint64_t weight)
{
    struct profile *profile = builder->profile;
    builder->weight = weight;
    builder->files++;
    if (builder->files == 1)
        profile->label = path;
    else if (builder->files <= 3)
        profile->label = arena_printf(builder->arena, "%s + %s", profile->label, builder->files < 3 ? path : "...");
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
    const uint32_t name = map_intern(&builder->profile->name_by_guid, guid, (uint32_t)builder->names.len);
    if (name == builder->names.len) {
        VEC_PUSH(builder->arena, builder->names, (struct profile_name){.guid = guid});
        VEC_PUSH(builder->scratch, builder->name_states, (struct name_state){.root = NO_INDEX});
    }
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
    if (parse_guid(word, &guid))
        return builder_guid(builder, guid);

    const uint64_t hash = hash_str(word);
    uint32_t name = map_get(&builder->name_by_hash, hash);
    if (name != NO_INDEX &&
        str_equal(word, (struct str){builder->names.items[name].text, builder->name_states.items[name].len}))
        return name;

    name = intern_guid(builder, guid_of(word));
    if (!builder->names.items[name].text) {
        builder->names.items[name].text = arena_strndup(builder->arena, word.text, word.len);
        builder->name_states.items[name].len = word.len;
        map_intern(&builder->name_by_hash, hash, name);
    }
    return name;
}

uint32_t builder_root(struct profile_builder *builder, uint32_t name)
{
    uint32_t *root = &builder->name_states.items[name].root;
    if (*root == NO_INDEX) {
        *root = (uint32_t)builder->nodes.len;
        VEC_PUSH(builder->arena, builder->nodes,
                 (struct profile_node){.parent = NO_INDEX, .name = name, .kind = NODE_ROOT});
    }
    return *root;
}

/* Returns the child or NO_INDEX. `key` gets its place in the table, which moves on past any collision. */
static uint32_t find_child(const struct profile_builder *builder, const struct profile_node *wanted, uint64_t *key)
{
    *key = hash_combine(hash_combine(wanted->kind, pair_key(wanted->parent, wanted->name)), location_key(wanted->site));
    for (;; *key = hash_combine(*key, 1) + 1) {
        const uint32_t found = map_get(&builder->child_by_hash, *key);
        if (found == NO_INDEX)
            return NO_INDEX;
        const struct profile_node *node = &builder->nodes.items[found];
        if (node->parent == wanted->parent && node->name == wanted->name && node->kind == wanted->kind &&
            location_key(node->site) == location_key(wanted->site))
            return found;
    }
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
    const unsigned depth = builder->nodes.items[parent].depth + 1U;
    if (depth >= MAX_NESTING_DEPTH)
        return NO_INDEX;
    if (kind == NODE_INLINEE)
        builder->nodes.items[parent].has_data = true;
    else
        parent = as_context(builder, parent);
    const struct profile_node child = {.parent = parent,
                                       .name = name,
                                       .site = site,
                                       .depth = (uint16_t)depth,
                                       .has_data = kind == NODE_INLINEE,
                                       .kind = kind};
    uint64_t key = 0;
    uint32_t found = find_child(builder, &child, &key);
    if (found == NO_INDEX) {
        found = (uint32_t)builder->nodes.len;
        VEC_PUSH(builder->arena, builder->nodes, child);
        map_set(&builder->child_by_hash, key, found);
        builder->profile->flags.has_contexts |= kind == NODE_CONTEXT;
    }
    return found;
}

uint32_t builder_find_inlinee(const struct profile_builder *builder, uint32_t parent, struct location site,
                              uint32_t name)
{
    uint64_t key = 0;
    return find_child(builder,
                      &(struct profile_node){.parent = parent, .name = name, .site = site, .kind = NODE_INLINEE}, &key);
}

const struct profile_node *builder_node(const struct profile_builder *builder, uint32_t node)
{
    return &builder->nodes.items[node];
}

static void add_weighted(struct profile_builder *builder, uint64_t *sum, uint64_t amount)
{
    if (__builtin_mul_overflow(amount, builder->weight, &amount) || __builtin_add_overflow(*sum, amount, sum)) {
        *sum = UINT64_MAX;
        builder->profile->flags.saturated = true;
    }
}

void builder_add_totals(struct profile_builder *builder, uint32_t node, uint64_t total, uint64_t head)
{
    struct profile_node *entry = &builder->nodes.items[node];
    entry->has_data = true;
    add_weighted(builder, &entry->total, total);
    add_weighted(builder, &entry->head, head);
}

static bool follows_body_count(const struct profile_builder *builder, const struct profile_count *call)
{
    const struct count_vec *body = &builder->counts[COUNT_BODY];
    return body->len && body->items[body->len - 1].node == call->node &&
           location_key(body->items[body->len - 1].at) == location_key(call->at);
}

void builder_add_count(struct profile_builder *builder, enum count_kind kind, struct profile_count count)
{
    if (kind == COUNT_CALL && !follows_body_count(builder, &count))
        builder_add_count(builder, COUNT_BODY, (struct profile_count){count.node, NO_INDEX, count.at, 0});
    builder->nodes.items[count.node].has_data = true;
    const uint64_t amount = count.count;
    count.count = 0;
    add_weighted(builder, &count.count, amount);
    VEC_PUSH(builder->arena, builder->counts[kind], count);
}

void builder_set_checksum(struct profile_builder *builder, uint32_t node, uint64_t checksum)
{
    struct profile_node *entry = &builder->nodes.items[node];
    if (!checksum)
        return;
    if (entry->checksum && entry->checksum != checksum)
        builder->profile->checksum_conflict = entry->name;
    entry->checksum = max_u64(entry->checksum, checksum); /* so that the order of reading does not matter */
    builder->profile->flags.has_probes = true;
}

void builder_add_attributes(struct profile_builder *builder, uint32_t node, uint32_t attributes)
{
    builder->nodes.items[node].attributes |= attributes;
    builder->profile->flags.is_preinlined |= (attributes & ATTRIBUTE_SHOULD_INLINE) != 0;
}

void builder_mark_flat(struct profile_builder *builder, uint32_t node)
{
    builder->nodes.items[node].is_flat = true;
}

void builder_list_symbol(struct profile_builder *builder, uint32_t name)
{
    if (!builder->name_states.items[name].is_listed)
        VEC_PUSH(builder->arena, builder->symbol_list, name);
    builder->name_states.items[name].is_listed = true;
}

const struct profile *builder_finish(struct profile_builder *builder)
{
    free_scratch(builder);
    struct profile *profile = builder->profile;
    profile->names = builder->names.items;
    profile->name_count = builder->names.len;
    profile->nodes = builder->nodes.items;
    profile->node_count = builder->nodes.len;
    profile->symbol_list = builder->symbol_list.items;
    profile->symbol_list_len = builder->symbol_list.len;
    for (size_t kind = 0; kind < COUNT_KINDS; kind++)
        profile->counts[kind] =
            counts_arrange(builder->arena, profile, &builder->counts[kind], &profile->flags.saturated);
    if (builder->files > 1)
        profile->format = "merged";
    if (builder->files > 1 || builder->weight != 1)
        profile->stored_summary = NULL;
    return profile;
}
