#include "base/buckets.h"

#include <assert.h>
#include <string.h>

static uint32_t key_at(const void *first_key, size_t stride, size_t index)
{
    uint32_t key = 0;
    memcpy(&key, (const char *)first_key + index * stride, sizeof key);
    return key;
}

struct buckets buckets_make(struct arena *arena, size_t key_count, const void *first_key, size_t stride, size_t len)
{
    /* Counting two slots ahead lets the fill pass leave each slot at its group's start. */
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, key_count + 2);
    for (size_t i = 0; i < len; i++) {
        const uint32_t key = key_at(first_key, stride, i);
        assert(key < key_count || key == NO_INDEX);
        if (key != NO_INDEX)
            starts[key + 2]++;
    }
    for (size_t key = 2; key < key_count + 2; key++)
        starts[key] += starts[key - 1];

    uint32_t *items = ARENA_ARRAY(arena, uint32_t, starts[key_count + 1]);
    for (size_t i = 0; i < len; i++) {
        const uint32_t key = key_at(first_key, stride, i);
        if (key != NO_INDEX)
            items[starts[key + 1]++] = (uint32_t)i;
    }
    return (struct buckets){starts, items};
}

void *sorted_by_bucket(struct arena *arena, const struct buckets *buckets, size_t key_count, const void *items,
                       size_t size, int (*compare)(const void *, const void *))
{
    char *sorted = arena_alloc(arena, buckets->starts[key_count], size);
    for (size_t i = 0; i < buckets->starts[key_count]; i++)
        memcpy(sorted + i * size, (const char *)items + buckets->items[i] * size, size);
    for (size_t key = 0; key < key_count; key++)
        sort_items(sorted + buckets->starts[key] * size, bucket(buckets, key).len, size, compare);
    return sorted;
}
