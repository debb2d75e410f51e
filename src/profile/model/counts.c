#include "profile/model/counts.h"

#include "base/buckets.h"

struct keyed_count {
    uint64_t guid;
    struct profile_count count;
};

struct keyed_counts {
    VEC_FIELDS(struct keyed_count);
};

static int compare_counts(const void *left, const void *right)
{
    const struct keyed_count *a = left;
    const struct keyed_count *b = right;
    const int by_location = COMPARE(location_key(a->count.at), location_key(b->count.at));
    return by_location ? by_location : COMPARE(a->guid, b->guid);
}

static bool is_scattered(struct arena *scratch, const struct count_vec *counts, size_t node_count)
{
    bool *seen = ARENA_ARRAY(scratch, bool, node_count);
    for (size_t i = 0; i < counts->len; i++) {
        const uint32_t node = counts->items[i].node;
        if (seen[node] && counts->items[i - 1].node != node)
            return true;
        seen[node] = true;
    }
    return false;
}

static void gather_by_node(struct arena *arena, struct arena *scratch, struct count_vec *counts, size_t node_count)
{
    const struct buckets by_node = BUCKETS_BY(scratch, node_count, counts->items, counts->len, node);
    struct profile_count *gathered = ARENA_ARRAY(arena, struct profile_count, counts->len);
    for (size_t i = 0; i < counts->len; i++)
        gathered[i] = counts->items[by_node.items[i]];
    VEC_DROP(*counts);
    *counts = (struct count_vec){gathered, counts->len, counts->len};
}

/* Writes one node's counts to `out`, and returns how many are left. */
static size_t merge_node(struct profile_count *out, struct keyed_counts *keyed, bool *saturated)
{
    size_t in_order = 1;
    while (in_order < keyed->len && compare_counts(&keyed->items[in_order - 1], &keyed->items[in_order]) < 0)
        in_order++;
    if (in_order < keyed->len)
        VEC_SORT(*keyed, compare_counts);
    size_t kept = 0;
    for (size_t i = 0; i < keyed->len; i++) {
        if (i == 0 || compare_counts(&keyed->items[i - 1], &keyed->items[i]) != 0)
            out[kept++] = keyed->items[i].count;
        else
            accumulate_noting(&out[kept - 1].count, keyed->items[i].count.count, saturated);
    }
    return kept;
}

void counts_merge(struct arena *arena, struct count_vec *counts, const struct profile_name *names, size_t node_count,
                  bool *saturated)
{
    struct arena *scratch = arena_new();
    if (is_scattered(scratch, counts, node_count))
        gather_by_node(arena, scratch, counts, node_count);
    struct keyed_counts keyed = {0};
    size_t kept = 0;
    for (size_t i = 0; i < counts->len;) {
        keyed.len = 0;
        for (const uint32_t node = counts->items[i].node; i < counts->len && counts->items[i].node == node; i++)
            VEC_PUSH(scratch, keyed, (struct keyed_count){names[counts->items[i].name].guid, counts->items[i]});
        kept += merge_node(&counts->items[kept], &keyed, saturated);
    }
    counts->len = kept;
    arena_free(scratch);
}

struct count_table counts_index(struct arena *arena, const struct count_vec *counts, size_t node_count)
{
    struct count_range *ranges = counts->len ? ARENA_ARRAY(arena, struct count_range, node_count) : NULL;
    for (uint32_t i = 0; i < counts->len; i++) {
        struct count_range *range = &ranges[counts->items[i].node];
        if (range->len++ == 0)
            range->first = i;
    }
    return (struct count_table){counts->items, counts->len, ranges};
}
