/* A priority queue for greedy searches. An entry is never updated: its version tells its owner that it is stale. */
#ifndef HOTCOLD_BASE_HEAP_H
#define HOTCOLD_BASE_HEAP_H

#include <stdbool.h>

#include "base/vec.h"

struct heap_entry {
    double score;
    uint32_t index; /* the lower wins a tie */
    uint32_t version;
};

struct heap {
    VEC_FIELDS(struct heap_entry);
};

static inline bool heap_prefers(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->score != b->score ? a->score > b->score : a->index < b->index;
}

static inline void heap_push(struct arena *arena, struct heap *heap, struct heap_entry entry)
{
    size_t at = heap->len;
    VEC_PUSH(arena, *heap, entry);
    struct heap_entry *entries = heap->items;
    for (; at > 0 && heap_prefers(&entry, &entries[(at - 1) / 2]); at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = entry;
}

/* The highest score. The heap must not be empty. */
static inline struct heap_entry heap_pop(struct heap *heap)
{
    struct heap_entry *entries = heap->items;
    const struct heap_entry best = entries[0];
    const size_t len = --heap->len;
    size_t at = 0;
    for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && heap_prefers(&entries[child + 1], &entries[child]);
        if (!heap_prefers(&entries[child], &entries[len]))
            break;
        entries[at] = entries[child];
    }
    entries[at] = entries[len];
    return best;
}

#endif
