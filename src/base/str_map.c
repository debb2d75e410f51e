#include "base/str_map.h"

#include <assert.h>

enum { MIN_SLOTS = 16 };

struct str_map_entry {
    struct str key;
    uint32_t value;
};

/* Open addressing. The slot keeps the hash so that a miss, or growing, need not touch the keys. */
struct str_map_slot {
    uint32_t hash;
    uint32_t entry_plus_one; /* 0 in an empty slot */
};

static struct str_map_slot *find_slot(const struct str_map *map, struct str key, uint32_t hash)
{
    const size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct str_map_slot *slot = &map->slots[i];
        if (!slot->entry_plus_one ||
            (slot->hash == hash && str_equal(map->entries.items[slot->entry_plus_one - 1].key, key)))
            return slot;
    }
}

void str_map_reserve(struct str_map *map, size_t len)
{
    /* Linear probing slows sharply once a table is more than three quarters full. */
    if (len <= map->slot_count / 4 * 3)
        return;
    size_t count = map->slot_count ? map->slot_count : MIN_SLOTS;
    while (len > count / 4 * 3)
        count *= 2;
    struct str_map_slot *slots = ARENA_ARRAY(map->arena, struct str_map_slot, count);
    for (size_t old = 0; old < map->slot_count; old++) {
        if (!map->slots[old].entry_plus_one)
            continue;
        size_t i = map->slots[old].hash & (count - 1);
        while (slots[i].entry_plus_one)
            i = (i + 1) & (count - 1);
        slots[i] = map->slots[old];
    }
    arena_drop(map->slots, map->slot_count * sizeof *map->slots);
    map->slots = slots;
    map->slot_count = count;
}

uint32_t str_map_get(const struct str_map *map, struct str key)
{
    const uint32_t found = map->entries.len ? find_slot(map, key, (uint32_t)hash_str(key))->entry_plus_one : 0;
    return found ? map->entries.items[found - 1].value : NO_INDEX;
}

static struct str_map_entry *find_or_add(struct str_map *map, struct str key, uint32_t value)
{
    str_map_reserve(map, map->entries.len + 1);
    assert(map->entries.len < map->slot_count); /* or probing would never end */
    const uint32_t hash = (uint32_t)hash_str(key);
    struct str_map_slot *slot = find_slot(map, key, hash);
    if (!slot->entry_plus_one) {
        if (map->copies_keys && key.len)
            key.text = memcpy(arena_alloc(map->arena, key.len, 1), key.text, key.len);
        VEC_PUSH(map->arena, map->entries, (struct str_map_entry){key, value});
        *slot = (struct str_map_slot){hash, (uint32_t)map->entries.len};
    }
    return &map->entries.items[slot->entry_plus_one - 1];
}

uint32_t str_map_intern(struct str_map *map, struct str key, uint32_t value)
{
    return find_or_add(map, key, value)->value;
}

void str_map_set(struct str_map *map, struct str key, uint32_t value)
{
    find_or_add(map, key, value)->value = value;
}
