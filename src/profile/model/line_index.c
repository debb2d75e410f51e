/* Summing every function's contexts beforehand would copy the profile many times, so a record is summed on first use.
 */
#include "profile/model/line_index.h"

#include "base/arith.h"
#include "base/guid.h"
#include "base/text.h"

enum key_kind { KEY_FUNCTION = 1, KEY_CALL, KEY_CALL_ON_LINE };

/* hotcold's own profiles give a 0 only to a line that calls something. */
static bool has_idle_line(const struct line_index *index, uint32_t node)
{
    const struct body_span body = index->profile->bodies[node];
    size_t zeros = 0;
    for (size_t i = 0; i < body.len; i++)
        zeros += body_item(body, i).count == 0;
    return zeros > bucket(&index->children, node).len + node_counts(index->profile, node, COUNT_CALL).len;
}

/* The lines of f.cold are those of f, and the next layout may split f elsewhere. */
static uint32_t whole_function(const struct profile *profile, uint32_t name)
{
    const struct str text = str_of(profile->names[name].text ? profile->names[name].text : "");
    const size_t len = str_find(text, '.') < text.len ? find_text(text, ".cold") : text.len;
    const uint32_t whole = len < text.len ? map_get(&profile->name_by_guid, guid_of(str_head(text, len))) : NO_INDEX;
    return whole == NO_INDEX ? name : whole;
}

const struct line_index *line_index_of(struct arena *arena, const struct profile *profile)
{
    bool has_lines = false;
    for (size_t i = 0; i < profile->node_count && !has_lines; i++)
        has_lines = profile->bodies[i].len && body_item(profile->bodies[i], profile->bodies[i].len - 1).at.line > 0;
    if (!has_lines)
        return NULL;

    const bool *duplicated = profile_duplicated_nodes(arena, profile);
    uint32_t *names = ARENA_ARRAY(arena, uint32_t, profile->node_count);
    for (size_t i = 0; i < profile->node_count; i++)
        names[i] = duplicated[i] ? NO_INDEX : whole_function(profile, profile->nodes[i].name);
    struct line_index *index = ARENA_NEW(arena, struct line_index);
    *index = (struct line_index){
        .profile = profile,
        .by_name = buckets_make(arena, profile->name_count, names, sizeof *names, profile->node_count),
        .children = BUCKETS_BY(arena, profile->node_count, profile->nodes, profile->node_count, parent),
        .entries = profile_node_entries(arena, profile),
    };
    for (uint32_t i = 0; i < profile->node_count && !index->lists_idle_lines; i++)
        index->lists_idle_lines = has_idle_line(index, i);
    return index;
}

struct line_records line_records_in(struct arena *arena, const struct line_index *index)
{
    return (struct line_records){arena, index, .record_by_key = map_in(arena), .count_by_key = map_in(arena)};
}

static uint64_t record_key(enum key_kind kind, uint32_t caller, struct location site, uint32_t name)
{
    const uint64_t place = kind == KEY_CALL_ON_LINE ? site.line : location_key(site);
    return hash_combine(hash_combine(hash_combine(0, kind), pair_key(caller, name)), place);
}

static uint64_t count_key(const struct line_record *record, struct location at)
{
    return hash_combine(hash_combine(1, record->id), location_key(at));
}

static void add_node(struct line_records *records, uint64_t key, uint32_t node)
{
    const uint32_t id = map_intern(&records->record_by_key, key, (uint32_t)records->records.len);
    if (id == records->records.len) {
        VEC_PUSH(records->arena, records->records, ARENA_NEW(records->arena, struct line_record));
        records->records.items[id]->id = id;
    }
    VEC_PUSH(records->arena, records->records.items[id]->nodes, node);
}

/* In a profile that was reshaped for a compiler, an inlinee's attributes say whether it had been one. */
static bool was_inlined(const struct profile_node *node)
{
    return node->kind != NODE_ROOT &&
           ((node->attributes & ATTRIBUTE_WAS_INLINED) || (node->kind == NODE_INLINEE && !node->attributes));
}

static void sum_node(struct line_records *records, struct line_record *record, uint32_t node)
{
    const struct profile *profile = records->index->profile;
    const struct body_span body = profile->bodies[node];
    accumulate(&record->entries, records->index->entries[node]);
    for (size_t i = 0; i < body.len; i++) {
        const struct body_count count = body_item(body, i);
        record->has_lines |= count.at.line > 0;
        const uint32_t slot =
            map_intern(&records->count_by_key, count_key(record, count.at), (uint32_t)record->counts.len);
        if (slot == record->counts.len)
            VEC_PUSH(records->arena, record->counts, count);
        else
            accumulate(&record->counts.items[slot].count, count.count);
    }
    const struct index_span children = bucket(&records->index->children, node);
    for (size_t i = 0; i < children.len; i++) {
        const struct profile_node *child = &profile->nodes[children.items[i]];
        record->has_lines |= child->site.line > 0;
        add_node(records, record_key(KEY_CALL, record->id, child->site, child->name), children.items[i]);
        /* A call may get another discriminator once it is inlined. */
        if (!was_inlined(child))
            add_node(records, record_key(KEY_CALL_ON_LINE, record->id, child->site, child->name), children.items[i]);
    }
}

static const struct line_record *find_record(struct line_records *records, uint64_t key)
{
    const uint32_t id = map_get(&records->record_by_key, key);
    if (id == NO_INDEX)
        return NULL;
    struct line_record *record = records->records.items[id];
    for (size_t i = 0; !record->is_summed && i < record->nodes.len; i++)
        sum_node(records, record, record->nodes.items[i]);
    record->is_summed = true;
    return record;
}

const struct line_record *record_of_function(struct line_records *records, uint32_t name)
{
    const uint64_t key = record_key(KEY_FUNCTION, NO_INDEX, (struct location){0, 0}, name);
    if (name == NO_INDEX || map_has(&records->record_by_key, key))
        return find_record(records, key);
    const struct profile *profile = records->index->profile;
    const struct index_span nodes = bucket(&records->index->by_name, name);
    bool has_own_counts = false;
    for (size_t i = 0; i < nodes.len; i++)
        has_own_counts |= !was_inlined(&profile->nodes[nodes.items[i]]) && profile->nodes[nodes.items[i]].total;
    for (size_t i = 0; i < nodes.len; i++)
        if (!has_own_counts || !was_inlined(&profile->nodes[nodes.items[i]]))
            add_node(records, key, nodes.items[i]);
    return find_record(records, key);
}

const struct line_record *record_of_call(struct line_records *records, const struct line_record *caller,
                                         struct location site, uint32_t name)
{
    const struct line_record *record = find_record(records, record_key(KEY_CALL, caller->id, site, name));
    return record ? record : find_record(records, record_key(KEY_CALL_ON_LINE, caller->id, site, name));
}

const uint64_t *count_at(const struct line_records *records, const struct line_record *record, struct location at)
{
    const uint32_t slot = map_get(&records->count_by_key, count_key(record, at));
    return slot < record->counts.len ? &record->counts.items[slot].count : NULL;
}

void add_targets_at(struct counted_calls *calls, const struct line_records *records, const struct line_record *record,
                    struct location at, uint32_t from)
{
    const struct line_index *index = records->index;
    const struct profile *profile = index->profile;
    struct arena *scratch = arena_new();
    struct map slot_by_name = map_in(scratch);
    const size_t first = calls->len;
    for (const uint32_t *node = record->nodes.items; node < VEC_END(record->nodes); node++) {
        const struct count_span called = node_counts(profile, *node, COUNT_CALL);
        const struct index_span children = bucket(&index->children, *node);
        bool has_calls = false;
        /* A context repeats a call that is listed too. */
        for (size_t i = 0; i < called.len + children.len; i++) {
            const uint32_t child = i < called.len ? NO_INDEX : children.items[i - called.len];
            const struct profile_count target =
                i < called.len ? called.items[i]
                               : (struct profile_count){*node, profile->nodes[child].name, profile->nodes[child].site,
                                                        index->entries[child]};
            if (location_key(target.at) != location_key(at) ||
                (child != NO_INDEX && has_calls && !was_inlined(&profile->nodes[child])))
                continue;
            has_calls |= child == NO_INDEX;
            const size_t slot = first + map_intern(&slot_by_name, target.name, (uint32_t)(calls->len - first));
            if (slot == calls->len)
                VEC_PUSH(records->arena, *calls, (struct counted_call){from, profile->names[target.name].guid});
            accumulate(&calls->items[slot].count, target.count);
        }
    }
    arena_free(scratch);
}
