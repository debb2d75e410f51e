#include "profile/site_sums.h"

#include "base/arith.h"

void site_sums_clear(struct site_sums *sums)
{
    map_clear(&sums->slot_by_site);
    sums->sums.len = 0;
}

void site_sums_prefetch(const struct profile *profile, uint32_t node)
{
    enum { COUNTS_PER_LINE = 64 / sizeof(struct body_count), MAX_COUNTS = 8 * COUNTS_PER_LINE };
    const struct body_span body = profile->bodies[node];
    for (size_t i = 0; i < body.len && i < MAX_COUNTS; i += COUNTS_PER_LINE)
        __builtin_prefetch(&body.items[i]);
    __builtin_prefetch(node_counts(profile, node, COUNT_CALL).items);
}

static uint32_t find_slot(struct site_sums *sums, uint64_t path, struct location at)
{
    const uint32_t slot = map_intern(&sums->slot_by_site, path + location_key(at), (uint32_t)sums->sums.len);
    if (slot == sums->sums.len)
        VEC_PUSH(sums->slot_by_site.arena, sums->sums, (struct site_sum){.path = path, .at = at});
    return slot;
}

/* A function's contexts mostly have the same locations, so the slot that followed last time usually follows again. */
static uint32_t slot_after(struct site_sums *sums, uint32_t previous, uint64_t path, struct location at)
{
    uint32_t slot = sums->sums.items[previous].next;
    if (sums->sums.items[slot].path != path || location_key(sums->sums.items[slot].at) != location_key(at)) {
        slot = find_slot(sums, path, at);
        sums->sums.items[previous].next = slot;
    }
    return slot;
}

void site_sums_add(struct site_sums *sums, const struct profile *profile, uint32_t node, uint64_t path)
{
    const struct body_span body = profile->bodies[node];
    const struct count_span calls = node_counts(profile, node, COUNT_CALL);
    size_t call = 0;
    uint32_t slot = 0;
    for (size_t i = 0; i < body.len; i++) {
        const uint64_t site = location_key(body.items[i].at);
        slot = i == 0 ? find_slot(sums, path, body.items[i].at) : slot_after(sums, slot, path, body.items[i].at);
        while (call < calls.len && location_key(calls.items[call].at) < site)
            call++;
        struct site_sum *sum = &sums->sums.items[slot];
        accumulate(&sum->count, body.items[i].count);
        sum->has_calls |= call < calls.len && location_key(calls.items[call].at) == site;
    }
}

uint64_t inline_path(uint64_t path, const struct profile *profile, uint32_t node)
{
    const struct profile_node *entry = &profile->nodes[node];
    return hash_combine(hash_combine(path + 1, profile->names[entry->name].guid), location_key(entry->site));
}
