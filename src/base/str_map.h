/* A hash table from strings to indices. It cannot be walked, so no result depends on its order. */
#ifndef HOTCOLD_BASE_STR_MAP_H
#define HOTCOLD_BASE_STR_MAP_H

#include "base/map.h"

/*
 * Keys may hold any bytes, and are compared in full. For a key that is a string and a number, intern the string and
 * use pair_key(its index, the number) in a plain map.
 */
struct str_map {
    struct arena *arena;
    VEC(struct str_map_entry) entries;
    struct str_map_slot *slots;
    size_t slot_count;
    bool copies_keys;
};

/* A key made of an array of uint64_t, for a map that copies its keys. */
#define WORDS_KEY(words) ((struct str){(const char *)(words), sizeof(words)})

/* A map that borrows its keys: their text must stay unchanged for as long as the map is used. */
static inline struct str_map str_map_in(struct arena *arena)
{
    return (struct str_map){.arena = arena};
}

/* A map that copies each new key into its arena, for keys built in a buffer that is reused. */
static inline struct str_map str_map_copying_in(struct arena *arena)
{
    return (struct str_map){.arena = arena, .copies_keys = true};
}

/* Makes room for `len` keys in all, to save growing step by step. */
void str_map_reserve(struct str_map *map, size_t len);
/* NO_INDEX if the key is absent. */
uint32_t str_map_get(const struct str_map *map, struct str key);
/* Adds the key with `value` unless it is there already. Returns the value that it has now. */
uint32_t str_map_intern(struct str_map *map, struct str key, uint32_t value);
void str_map_set(struct str_map *map, struct str key, uint32_t value);

static inline size_t str_map_len(const struct str_map *map)
{
    return map->entries.len;
}

static inline bool str_map_has(const struct str_map *map, struct str key)
{
    return str_map_get(map, key) != NO_INDEX;
}

#endif
