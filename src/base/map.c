#include "base/map.h"

#include <assert.h>

enum { MIN_SLOTS = 16 };

/* Split so that a slot takes 12 bytes. A zeroed one is empty. */
struct map_slot {
    uint32_t key_high;
    uint32_t key_low;
    uint32_t value_plus_one;
};

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
    const size_t mask = map->cap - 1;
    for (size_t i = (size_t)hash_combine(0, key) & mask;; i = (i + 1) & mask) {
        struct map_slot *slot = &map->slots[i];
        if (!slot->value_plus_one || pair_key(slot->key_high, slot->key_low) == key)
            return slot;
    }
}

void map_reserve(struct map *map, size_t len)
{
    /* Linear probing slows sharply once a table is more than three quarters full. */
    if (len <= map->cap / 4 * 3)
        return;
    const struct map old = *map;
    map->cap = old.cap ? old.cap : MIN_SLOTS;
    while (len > map->cap / 4 * 3)
        map->cap *= 2;
    map->slots = ARENA_ARRAY(map->arena, struct map_slot, map->cap);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].value_plus_one)
            *find_slot(map, pair_key(old.slots[i].key_high, old.slots[i].key_low)) = old.slots[i];
    arena_drop(old.slots, old.cap * sizeof *old.slots);
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->len ? find_slot(map, key)->value_plus_one - 1 : NO_INDEX;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->cap)
        prefetch(&map->slots[(size_t)hash_combine(0, key) & (map->cap - 1)]);
}

static struct map_slot *claim_slot(struct map *map, uint64_t key, uint32_t value)
{
    map_reserve(map, map->len + 1);
    assert(map->len < map->cap); /* or probing would never end */
    struct map_slot *slot = find_slot(map, key);
    if (!slot->value_plus_one) {
        *slot = (struct map_slot){(uint32_t)(key >> 32), (uint32_t)key, value + 1};
        map->len++;
    }
    return slot;
}

uint32_t map_intern(struct map *map, uint64_t key, uint32_t value)
{
    return claim_slot(map, key, value)->value_plus_one - 1;
}

void map_set(struct map *map, uint64_t key, uint32_t value)
{
    claim_slot(map, key, value)->value_plus_one = value + 1;
}

void map_clear(struct map *map)
{
    /* A large table that is nearly empty is dropped, or clearing it often would take quadratic time. */
    if (map->cap > 1024 && map->len < map->cap / 32) {
        arena_drop(map->slots, map->cap * sizeof *map->slots);
        *map = map_in(map->arena);
    } else if (map->len) {
        memset(map->slots, 0, map->cap * sizeof *map->slots);
        map->len = 0;
    }
}

static uint64_t absorb_word(uint64_t lane, const char *text)
{
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    lane = (lane ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return lane ^ lane >> 32;
}

uint64_t hash_str(struct str text)
{
    /* Two independent lanes keep the multiplier busy. The last step may overlap the one before. */
    enum { STEP = 16 };
    uint64_t lanes[2] = {hash_combine(1, text.len), UINT64_C(0x243f6a8885a308d3)};
    char padded[STEP] = {0};
    if (text.len && text.len < STEP)
        memcpy(padded, text.text, text.len);
    for (size_t i = 0; i + STEP < text.len; i += STEP) {
        lanes[0] = absorb_word(lanes[0], text.text + i);
        lanes[1] = absorb_word(lanes[1], text.text + i + STEP / 2);
    }
    const char *last = text.len < STEP ? padded : text.text + text.len - STEP;
    return hash_combine(absorb_word(lanes[0], last), absorb_word(lanes[1], last + STEP / 2) * 3);
}
