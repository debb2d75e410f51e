#include "profile/model/bodies.h"

#include "base/buckets.h"

/* Blocks grow until one just fits a huge page. */
enum { FIRST_BLOCK_LEN = 64, LARGEST_BLOCK_LEN = (2 << 20) / sizeof(packed_count) - 16 };

static struct arena *arena_of(struct body_store *store)
{
    if (!store->arena)
        store->arena = arena_new();
    return store->arena;
}

void bodies_free(struct body_store *store)
{
    arena_free(store->arena);
    *store = (struct body_store){0};
}

void bodies_prepare(struct body_store *store, uint32_t node, bool continues_run)
{
    if (!continues_run)
        VEC_PUSH(arena_of(store), store->runs, (struct body_run){.packed = store->unused, .node = node});
    struct body_run *run = store->open = &store->runs.items[store->runs.len - 1];
    if (store->unused_len)
        return;
    if (run->len >= NO_INDEX / 4)
        out_of_memory();
    const size_t block_len =
        (size_t)max_u64(2 * (uint64_t)run->len, min_u64(FIRST_BLOCK_LEN + store->len, LARGEST_BLOCK_LEN));
    packed_count *block = ARENA_ARRAY(store->arena, packed_count, block_len);
    for (size_t i = 0; i < run->len; i++)
        block[i] = run->packed[i];
    run->packed = block;
    store->unused = block + run->len;
    store->unused_len = block_len - run->len;
}

packed_count pack_large_count(struct body_store *store, struct body_count count)
{
    struct body_count *whole = ARENA_NEW(store->arena, struct body_count);
    *whole = count;
    return (uintptr_t)whole;
}

size_t bodies_extend(struct body_store *store, const struct body_count *counts, size_t len)
{
    const size_t most = (size_t)min_u64(len, store->unused_len);
    packed_count *packed = store->unused;
    uint64_t last_key = store->last_key;
    uint64_t sum = 0;
    size_t taken = 0;
    for (; taken < most && last_key < location_key(counts[taken].at) && fits_one_word(counts[taken]); taken++) {
        last_key = location_key(counts[taken].at);
        sum += counts[taken].count;
        packed[taken] = pack_small_count(counts[taken]);
    }
    store->unused += taken;
    store->unused_len -= taken;
    store->len += taken;
    store->last_key = last_key;
    accumulate(&store->open->sum, sum);
    store->open->len += (uint32_t)taken;
    return taken;
}

static void drop_runs(struct body_store *store)
{
    store->open = NULL;
    VEC_DROP(store->runs);
    memset(&store->runs, 0, sizeof store->runs);
}

static void free_arena(void *arena)
{
    arena_free(arena);
}

void bodies_absorb(struct body_store *store, struct body_store *part, const uint32_t *nodes)
{
    for (size_t i = 0; i < part->runs.len; i++) {
        struct body_run run = part->runs.items[i];
        run.node = nodes[run.node];
        VEC_PUSH(arena_of(store), store->runs, run);
    }
    store->len += part->len;
    store->open = NULL;
    drop_runs(part);
    arena_defer(arena_of(store), free_arena, part->arena);
    *part = (struct body_store){0};
}

static int compare_locations(const void *left, const void *right)
{
    return COMPARE(location_key(((const struct body_count *)left)->at),
                   location_key(((const struct body_count *)right)->at));
}

struct body_vec {
    VEC_FIELDS(struct body_count);
};

static void add_sums(struct body_store *store, uint32_t node, const struct body_vec *sorted, bool *saturated)
{
    for (size_t i = 0; i < sorted->len;) {
        struct body_count sum = sorted->items[i++];
        for (; i < sorted->len && location_key(sorted->items[i].at) == location_key(sum.at); i++)
            accumulate_noting(&sum.count, sorted->items[i].count, saturated);
        bodies_add(store, node, sum);
    }
}

static bool has_split_nodes(struct arena *scratch, const struct body_store *store, size_t node_count)
{
    bool *has_run = ARENA_ARRAY(scratch, bool, node_count);
    for (size_t i = 0; i < store->runs.len; i++) {
        if (has_run[store->runs.items[i].node])
            return true;
        has_run[store->runs.items[i].node] = true;
    }
    return false;
}

static struct body_store merged_copy(struct arena *scratch, const struct body_store *store, size_t node_count,
                                     bool *saturated)
{
    const struct buckets by_node = BUCKETS_BY(scratch, node_count, store->runs.items, store->runs.len, node);
    struct body_store merged = {0};
    struct body_vec gathered = {0};
    for (uint32_t node = 0; node < node_count; node++) {
        const struct index_span runs = bucket(&by_node, node);
        gathered.len = 0;
        for (size_t i = 0; i < runs.len; i++)
            for (size_t k = 0; k < store->runs.items[runs.items[i]].len; k++)
                VEC_PUSH(scratch, gathered, unpack_count(store->runs.items[runs.items[i]].packed[k]));
        if (runs.len > 1)
            VEC_SORT(gathered, compare_locations);
        add_sums(&merged, node, &gathered, saturated);
    }
    return merged;
}

void bodies_merge(struct body_store *store, size_t node_count, bool *saturated)
{
    struct arena *scratch = arena_new();
    if (has_split_nodes(scratch, store, node_count)) {
        const struct body_store merged = merged_copy(scratch, store, node_count, saturated);
        bodies_free(store);
        *store = merged;
    }
    arena_free(scratch);
}

const struct body_span *bodies_finish(struct body_store *store, size_t node_count, bool *saturated)
{
    bodies_merge(store, node_count, saturated);
    struct body_span *spans = ARENA_ARRAY(arena_of(store), struct body_span, node_count);
    for (size_t i = 0; i < store->runs.len; i++) {
        const struct body_run *run = &store->runs.items[i];
        spans[run->node] = (struct body_span){run->packed, run->len, run->sum};
    }
    drop_runs(store);
    return spans;
}
