#include "profile/counts.h"

#include "base/arith.h"

struct keyed_count {
    uint64_t guid;
    struct profile_count count;
};

static struct keyed_count with_key(const struct profile *profile, struct profile_count count)
{
    return (struct keyed_count){count.name == NO_INDEX ? 0 : profile->names[count.name].guid, count};
}

static int compare_counts(const void *left, const void *right)
{
    const struct keyed_count *a = left;
    const struct keyed_count *b = right;
    const int by_location = COMPARE(location_key(a->count.at), location_key(b->count.at));
    return by_location ? by_location : COMPARE(a->guid, b->guid);
}

static bool is_arranged(const struct profile *profile, const struct profile_count *counts, size_t len)
{
    for (size_t i = 1; i < len; i++) {
        if (location_key(counts[i - 1].at) < location_key(counts[i].at))
            continue;
        const struct keyed_count before = with_key(profile, counts[i - 1]);
        const struct keyed_count after = with_key(profile, counts[i]);
        if (compare_counts(&before, &after) >= 0)
            return false;
    }
    return true;
}

/* Sorts one node's counts and sums duplicates. Returns how many are left. */
static size_t arrange_node(struct keyed_count *room, const struct profile *profile, struct profile_count *counts,
                           size_t len, bool *saturated)
{
    for (size_t i = 0; i < len; i++)
        room[i] = with_key(profile, counts[i]);
    sort_items(room, len, sizeof *room, compare_counts);
    size_t kept = 0;
    for (size_t i = 0; i < len; i++) {
        if (i == 0 || compare_counts(&room[i - 1], &room[i]) != 0) {
            counts[kept++] = room[i].count;
        } else {
            *saturated |= counts[kept - 1].count > UINT64_MAX - room[i].count.count;
            accumulate(&counts[kept - 1].count, room[i].count.count);
        }
    }
    return kept;
}

static void gather_by_node(struct arena *arena, struct count_vec *counts, size_t node_count, const uint32_t *per_node,
                           uint32_t *next)
{
    for (uint32_t node = 0, start = 0; node < node_count; start += per_node[node++])
        next[node] = start;
    struct profile_count *gathered = ARENA_ARRAY(arena, struct profile_count, counts->len);
    for (size_t i = 0; i < counts->len; i++)
        gathered[next[counts->items[i].node]++] = counts->items[i];
    arena_drop(counts->items, counts->cap * sizeof *gathered);
    *counts = (struct count_vec){gathered, counts->len, counts->len};
}

struct count_table counts_arrange(struct arena *arena, const struct profile *profile, struct count_vec *counts,
                                  bool *saturated)
{
    uint32_t *first = ARENA_ARRAY(arena, uint32_t, profile->node_count);
    uint32_t *per_node = ARENA_ARRAY(arena, uint32_t, profile->node_count);

    /* Files from LLVM's tools hold each node's counts together and in order, and then nothing is copied. */
    bool is_scattered = false;
    size_t longest = 0;
    for (size_t i = 0; i < counts->len; i++) {
        const uint32_t node = counts->items[i].node;
        is_scattered |= per_node[node] && counts->items[i - 1].node != node;
        if (++per_node[node] > longest)
            longest = per_node[node];
    }
    if (is_scattered)
        gather_by_node(arena, counts, profile->node_count, per_node, first);

    struct keyed_count *room = ARENA_ARRAY(arena, struct keyed_count, longest);
    size_t kept = 0;
    for (size_t start = 0; start < counts->len;) {
        struct profile_count *run = &counts->items[start];
        const uint32_t node = run->node;
        size_t len = per_node[node];
        start += len;
        if (!is_arranged(profile, run, len))
            len = arrange_node(room, profile, run, len, saturated);
        if (run != &counts->items[kept])
            memmove(&counts->items[kept], run, len * sizeof *run);
        first[node] = (uint32_t)kept;
        per_node[node] = (uint32_t)len;
        kept += len;
    }
    arena_drop(room, longest * sizeof *room);
    return (struct count_table){counts->items, kept, first, per_node};
}
