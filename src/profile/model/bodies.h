/* Body counts, which are most of a profile. Those that come in order, as LLVM's tools write them, are never copied. */
#ifndef HOTCOLD_PROFILE_MODEL_BODIES_H
#define HOTCOLD_PROFILE_MODEL_BODIES_H

#include "base/arith.h"
#include "profile/model/profile.h"

/* Counts of one node, at strictly rising locations. */
struct body_run {
    packed_count *packed;
    uint64_t sum;
    uint32_t len;
    uint32_t node;
};

/* A zeroed one is empty. */
struct body_store {
    struct arena *arena; /* its own, so that merging can give memory back */
    VEC(struct body_run) runs;
    struct body_run *open; /* the last run, if it may be continued */
    uint64_t last_key;     /* the location of its last count */
    packed_count *unused;  /* follows it */
    size_t unused_len;
    size_t len; /* of all runs */
};

void bodies_free(struct body_store *store);

/* Leaves an empty or open run for `node` at the end, with space for one count more. */
void bodies_prepare(struct body_store *store, uint32_t node, bool continues_run);

static inline bool fits_one_word(struct body_count count)
{
    return (count.at.line | count.at.discriminator) <= UINT16_MAX && count.count <= INT32_MAX;
}

static inline packed_count pack_small_count(struct body_count count)
{
    return pair_key(count.at.line << 16 | count.at.discriminator, (uint32_t)count.count << 1 | 1);
}

packed_count pack_large_count(struct body_store *store, struct body_count count);

static inline bool bodies_end_at(const struct body_store *store, uint32_t node, struct location at)
{
    return store->open && store->open->node == node && store->last_key == location_key(at);
}

static inline void bodies_add(struct body_store *store, uint32_t node, struct body_count count)
{
    const bool continues_run = store->open && store->open->node == node && store->last_key < location_key(count.at);
    if (!continues_run || store->unused_len == 0)
        bodies_prepare(store, node, continues_run);
    *store->unused++ = fits_one_word(count) ? pack_small_count(count) : pack_large_count(store, count);
    store->unused_len--;
    store->len++;
    store->last_key = location_key(count.at);
    accumulate(&store->open->sum, count.count);
    store->open->len++;
}

/* Right after bodies_add: adds to the same node as many counts as need no more than packing, and returns that number.
 */
size_t bodies_extend(struct body_store *store, const struct body_count *counts, size_t len);

/* Takes over `part`, whose node i is nodes[i] here. */
void bodies_absorb(struct body_store *store, struct body_store *part, const uint32_t *nodes);

/* Leaves each node one run at most, summing duplicates. Sets `saturated` if a sum overflows. */
void bodies_merge(struct body_store *store, size_t node_count, bool *saturated);

/* Merges, and returns each node's counts. They last until the store is freed. */
const struct body_span *bodies_finish(struct body_store *store, size_t node_count, bool *saturated);

#endif
