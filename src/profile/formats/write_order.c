#include "profile/formats/write_order.h"

struct keyed_node {
    uint64_t site;
    uint64_t guid;
    uint32_t node;
    uint32_t parent;
};

static int compare_nodes(const void *left, const void *right)
{
    const struct keyed_node *a = left;
    const struct keyed_node *b = right;
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->guid, b->guid);
}

/* The inlinees of each node, or else its contexts, with the roots under the key node_count. */
static struct buckets sorted_children(struct arena *arena, const struct profile *profile, bool inlinees)
{
    VEC(struct keyed_node) keyed = {0};
    for (uint32_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        const uint32_t parent = node->kind == NODE_ROOT ? (uint32_t)profile->node_count : node->parent;
        if ((node->kind == NODE_INLINEE) == inlinees)
            VEC_PUSH(arena, keyed,
                     (struct keyed_node){location_key(node->site), profile->names[node->name].guid, i, parent});
    }
    VEC_SORT(keyed, compare_nodes);
    const struct buckets slots = BUCKETS_BY(arena, profile->node_count + 1, keyed.items, keyed.len, parent);
    uint32_t *nodes = ARENA_ARRAY(arena, uint32_t, keyed.len);
    for (size_t i = 0; i < keyed.len; i++)
        nodes[i] = keyed.items[slots.items[i]].node;
    VEC_DROP(keyed);
    return (struct buckets){slots.starts, nodes};
}

static void list_records(struct arena *arena, struct write_order *write_order, const struct buckets *contexts,
                         size_t caller)
{
    const struct index_span callees = bucket(contexts, caller);
    for (size_t i = 0; i < callees.len; i++) {
        if (write_order->profile->nodes[callees.items[i]].has_data)
            VEC_PUSH(arena, write_order->records, callees.items[i]);
        list_records(arena, write_order, contexts, callees.items[i]);
    }
}

const struct write_order *write_order_of(struct arena *arena, const struct profile *profile)
{
    struct write_order *write_order = ARENA_NEW(arena, struct write_order);
    write_order->profile = profile;
    write_order->inlinees = sorted_children(arena, profile, true);
    const struct buckets contexts = sorted_children(arena, profile, false);
    list_records(arena, write_order, &contexts, profile->node_count);
    return write_order;
}

struct index_span context_frames(const struct profile *profile, uint32_t record, uint32_t *frames)
{
    for (uint32_t node = record; node != NO_INDEX; node = profile->nodes[node].parent)
        frames[profile->nodes[node].depth] = node;
    return (struct index_span){frames, profile->nodes[record].depth + (size_t)1};
}

struct count_span take_counts_at(struct count_span *counts, struct location at)
{
    struct count_span taken = {counts->items, 0};
    while (taken.len < counts->len && location_key(counts->items[taken.len].at) == location_key(at))
        taken.len++;
    if (taken.len)
        *counts = (struct count_span){counts->items + taken.len, counts->len - taken.len};
    return taken;
}

bool *names_in_use(struct arena *arena, const struct profile *profile)
{
    bool *used = ARENA_ARRAY(arena, bool, profile->name_count);
    bool *leads_to_data = ARENA_ARRAY(arena, bool, profile->node_count);
    for (size_t i = profile->node_count; i-- > 0;) {
        const struct profile_node *node = &profile->nodes[i];
        if (!node->has_data && !leads_to_data[i])
            continue;
        used[node->name] = true;
        if (node->kind != NODE_ROOT)
            leads_to_data[node->parent] = true;
    }
    for (size_t kind = 0; kind < COUNT_KINDS; kind++)
        for (size_t i = 0; i < profile->counts[kind].len; i++)
            used[profile->counts[kind].items[i].name] = true;
    return used;
}
