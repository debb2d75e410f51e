/* Items grouped by a small integer key, each group in the items' own order. */
#ifndef HOTCOLD_BASE_BUCKETS_H
#define HOTCOLD_BASE_BUCKETS_H

#include "base/vec.h"

struct buckets {
    const uint32_t *starts; /* key k owns items[starts[k]] up to items[starts[k + 1]] */
    const uint32_t *items;  /* indices into the grouped array */
};

struct index_span {
    const uint32_t *items;
    size_t len;
};

/* Item i has the key that lies i * stride bytes after `first_key`. Items keyed NO_INDEX are left out. */
struct buckets buckets_make(struct arena *arena, size_t key_count, const void *first_key, size_t stride, size_t len);

#define BUCKETS_BY(arena, key_count, array, len, field) \
    buckets_make((arena), (key_count), (len) ? &(array)->field : NULL, sizeof *(array), (len))

/* A sorted copy, in `arena`, of items that are grouped in `buckets`. `compare` orders those within one group. */
void *sorted_by_bucket(struct arena *arena, const struct buckets *buckets, size_t key_count, const void *items,
                       size_t size, int (*compare)(const void *, const void *));

static inline struct index_span bucket(const struct buckets *buckets, size_t key)
{
    return (struct index_span){buckets->items + buckets->starts[key], buckets->starts[key + 1] - buckets->starts[key]};
}

#endif
