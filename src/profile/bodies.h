/* Body counts, which are most of a profile. Those that come in order, as LLVM's tools write them, are never copied. */
#ifndef HOTCOLD_PROFILE_BODIES_H
#define HOTCOLD_PROFILE_BODIES_H

#include "base/arith.h"
#include "profile/profile.h"

/* Counts of one node, at strictly rising locations. */
struct body_run {
    struct body_count *items;
    uint64_t sum;
    uint32_t len;
    uint32_t node;
};

/* A zeroed one is empty. */
struct body_store {
    struct arena *arena; /* its own, so that merging can give memory back */
    VEC(struct body_run) runs;
    struct body_count *unused; /* follows the last run */
    size_t unused_len;
    size_t len; /* of all runs */
};

void bodies_free(struct body_store *store);

/* Leaves an empty or open run for `node` at the end, with space for one count more. */
void bodies_prepare(struct body_store *store, uint32_t node, bool continues_run);

static inline const struct body_count *last_body_count(const struct body_store *store, uint32_t node)
{
    if (store->runs.len == 0)
        return NULL;
    const struct body_run *run = &store->runs.items[store->runs.len - 1];
    return run->node == node ? &run->items[run->len - 1] : NULL;
}

static inline void bodies_add(struct body_store *store, uint32_t node, struct body_count count)
{
    const struct body_count *last = last_body_count(store, node);
    const bool continues_run = last && location_key(last->at) < location_key(count.at);
    if (!continues_run || store->unused_len == 0)
        bodies_prepare(store, node, continues_run);
    *store->unused++ = count;
    store->unused_len--;
    store->len++;
    struct body_run *run = &store->runs.items[store->runs.len - 1];
    accumulate(&run->sum, count.count);
    run->len++;
}

/* Takes over `part`, whose node i is nodes[i] here. */
void bodies_absorb(struct body_store *store, struct body_store *part, const uint32_t *nodes);

/* Leaves each node one run at most, summing duplicates. Sets `saturated` if a sum overflows. */
void bodies_merge(struct body_store *store, size_t node_count, bool *saturated);

/* Merges, and returns each node's counts. They last until the store is freed. */
const struct body_span *bodies_finish(struct body_store *store, size_t node_count, bool *saturated);

#endif
