/* A hash table from 64-bit keys to indices. It cannot be walked, so no result depends on its order. */
#ifndef HOTCOLD_BASE_MAP_H
#define HOTCOLD_BASE_MAP_H

#include "base/slice.h"
#include "base/vec.h"

/* Enough turns of a short loop to cover one cache miss. */
enum { MAP_LOOKAHEAD = 16 };

/* gcc deletes calls to a function that does nothing but prefetch. The empty asm prevents that. */
static inline void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

struct map {
    struct arena *arena;
    struct map_slot *slots;
    size_t len;
    size_t cap;
};

static inline struct map map_in(struct arena *arena)
{
    return (struct map){.arena = arena};
}

/* Makes room for `len` keys in all, to save growing step by step. */
void map_reserve(struct map *map, size_t len);
/* NO_INDEX if the key is absent. */
uint32_t map_get(const struct map *map, uint64_t key);
/* Starts to fetch the key's slot, for a loop that will reach it about MAP_LOOKAHEAD turns later. */
void map_prefetch(const struct map *map, uint64_t key);
/* Adds the key with `value` unless it is there already. Returns the value that it has now. */
uint32_t map_intern(struct map *map, uint64_t key, uint32_t value);
void map_set(struct map *map, uint64_t key, uint32_t value);
/* Empties the map in time proportional to what it held. */
void map_clear(struct map *map);

static inline bool map_has(const struct map *map, uint64_t key)
{
    return map_get(map, key) != NO_INDEX;
}

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 29;
}

/* Far cheaper than MD5. It differs between hosts, so it must never order anything. */
uint64_t hash_str(struct str text);

#endif
