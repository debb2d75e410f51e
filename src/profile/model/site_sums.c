#include "profile/model/site_sums.h"

#include "base/arith.h"

void site_sums_clear(struct site_sums *sums)
{
    map_clear(&sums->slot_by_site);
    sums->sums.len = 0;
}

void site_sums_prefetch(const struct profile *profile, uint32_t node)
{
    enum { COUNTS_PER_LINE = 64 / sizeof(packed_count), MAX_COUNTS = 8 * COUNTS_PER_LINE };
    const struct body_span body = profile->bodies[node];
    for (size_t i = 0; i < body.len && i < MAX_COUNTS; i += COUNTS_PER_LINE)
        prefetch(&body.packed[i]);
    prefetch(node_counts(profile, node, COUNT_CALL).items);
}

static size_t quick_index(uint64_t path, struct location at)
{
    /* Odd, and more lines than most functions have, so that discriminators seldom meet other lines' slots. */
    enum { DISCRIMINATOR_STRIDE = 419 };
    return (size_t)(path + at.line + (uint64_t)at.discriminator * DISCRIMINATOR_STRIDE) % QUICK_SLOTS;
}

static struct site_sum *find_or_add(struct site_sums *sums, uint64_t path, struct location at)
{
    const uint32_t fresh = (uint32_t)sums->sums.len;
    const size_t index = quick_index(path, at);
    uint32_t slot = sums->quick_slots[index];
    /* An entry left from before the last clearing shows itself by leading to no sum, or to another entry's. */
    if (slot < fresh && quick_index(sums->sums.items[slot].path, sums->sums.items[slot].at) == index) {
        if (sums->sums.items[slot].path != path || location_key(sums->sums.items[slot].at) != location_key(at))
            slot = map_intern(&sums->slot_by_site, path + location_key(at), fresh);
    } else {
        slot = sums->quick_slots[index] = fresh;
    }
    if (slot == fresh)
        VEC_PUSH(sums->slot_by_site.arena, sums->sums, (struct site_sum){.path = path, .at = at});
    return &sums->sums.items[slot];
}

static inline struct site_sum *sum_at(struct site_sums *sums, uint64_t path, struct location at)
{
    const uint32_t slot = sums->quick_slots[quick_index(path, at)];
    const bool is_there = slot < sums->sums.len && sums->sums.items[slot].path == path &&
                          location_key(sums->sums.items[slot].at) == location_key(at);
    return is_there ? &sums->sums.items[slot] : find_or_add(sums, path, at);
}

void site_sums_add(struct site_sums *sums, const struct profile *profile, uint32_t node, uint64_t path)
{
    const struct body_span body = profile->bodies[node];
    for (size_t i = 0; i < body.len; i++) {
        const struct body_count item = body_item(body, i);
        accumulate(&sum_at(sums, path, item.at)->count, item.count);
    }
    const struct count_span calls = node_counts(profile, node, COUNT_CALL);
    for (size_t i = 0; i < calls.len; i++)
        sum_at(sums, path, calls.items[i].at)->has_calls = true;
}

uint64_t inline_path(uint64_t path, const struct profile *profile, uint32_t node)
{
    const struct profile_node *entry = &profile->nodes[node];
    return hash_combine(hash_combine(path + 1, profile->names[entry->name].guid), location_key(entry->site));
}
