#include "profile/model/profile.h"

#include <inttypes.h>

#include "base/arith.h"

const char *profile_name_text(struct arena *arena, const struct profile *profile, uint32_t name)
{
    const struct profile_name *entry = &profile->names[name];
    return entry->text ? entry->text : arena_printf(arena, "0x%" PRIx64, entry->guid);
}

uint64_t *profile_node_samples(struct arena *arena, const struct profile *profile)
{
    uint64_t *samples = ARENA_ARRAY(arena, uint64_t, profile->node_count);
    bool has_body_counts = false;
    for (size_t i = 0; i < profile->node_count; i++) {
        samples[i] = profile->bodies[i].sum;
        has_body_counts |= samples[i] > 0;
    }
    for (size_t i = 0; i < profile->node_count && !has_body_counts; i++) {
        const struct profile_node *node = &profile->nodes[i];
        samples[i] = node->total;
        if (node->kind == NODE_INLINEE)
            samples[node->parent] -= min_u64(samples[node->parent], node->total);
    }
    return samples;
}

uint64_t *profile_node_entries(struct arena *arena, const struct profile *profile)
{
    /* Until a node's turn comes, these hold its inlinees' lowest location and their estimates there. */
    uint64_t *entries = ARENA_ARRAY(arena, uint64_t, profile->node_count);
    const size_t sites_size = profile->node_count * sizeof(uint64_t);
    uint64_t *lowest_site = memset(arena_alloc(arena, 1, sites_size), 0xff, sites_size);

    for (size_t i = profile->node_count; i-- > 0;) {
        const struct profile_node *node = &profile->nodes[i];
        const struct body_span body = profile->bodies[i];
        if (node->head)
            entries[i] = node->head;
        else if (body.len && location_key(body_item(body, 0).at) < lowest_site[i])
            entries[i] = body_item(body, 0).count;
        if (!entries[i] && node->total)
            entries[i] = 1;

        const uint64_t site = location_key(node->site);
        if (node->kind != NODE_INLINEE || site > lowest_site[node->parent])
            continue;
        if (site < lowest_site[node->parent])
            entries[node->parent] = 0;
        lowest_site[node->parent] = site;
        accumulate(&entries[node->parent], entries[i]);
    }
    arena_drop(lowest_site, sites_size);
    return entries;
}

bool *profile_duplicated_nodes(struct arena *arena, const struct profile *profile)
{
    bool *duplicated = ARENA_ARRAY(arena, bool, profile->node_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        duplicated[i] =
            node->kind == NODE_INLINEE && ((node->attributes & ATTRIBUTE_DUPLICATED) || duplicated[node->parent]);
    }
    return duplicated;
}

bool profile_is_all_zero(const struct profile *profile)
{
    for (size_t i = 0; i < profile->node_count; i++)
        if (profile->nodes[i].total || profile->bodies[i].sum)
            return false;
    return true;
}
