#include "input/names.h"

#include <pthread.h>

#include "base/guid.h"
#include "base/map.h"

/* With this many locks, threads seldom wait for each other. */
enum { SHARD_BITS = 6, SHARD_COUNT = 1 << SHARD_BITS };

struct shard {
    pthread_mutex_t lock;
    struct arena *arena;
    struct map index_by_hash;
    VEC(struct symbol_name *) names;
};

struct name_pool {
    struct shard shards[SHARD_COUNT];
};

struct name_pool *name_pool_new(struct arena *arena)
{
    struct name_pool *pool = ARENA_NEW(arena, struct name_pool);
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        struct shard *shard = &pool->shards[i];
        pthread_mutex_init(&shard->lock, NULL);
        shard->arena = arena_new_child(arena);
        shard->index_by_hash = map_in(shard->arena);
    }
    return pool;
}

/* `key` starts as the text's hash and moves on past any collision. */
static struct symbol_name *find_in_shard(const struct shard *shard, struct str text, uint64_t *key)
{
    for (;; ++*key) {
        const uint32_t index = map_get(&shard->index_by_hash, *key);
        if (index == NO_INDEX)
            return NULL;
        if (str_equal(name_str(shard->names.items[index]), text))
            return shard->names.items[index];
    }
}

struct symbol_name *name_intern(struct name_pool *pool, struct str text, bool *first_reference)
{
    uint64_t key = hash_str(text);
    struct shard *shard = &pool->shards[key >> (64 - SHARD_BITS)];
    pthread_mutex_lock(&shard->lock);
    struct symbol_name *name = find_in_shard(shard, text, &key);
    if (!name) {
        name = arena_alloc(shard->arena, 1, sizeof *name + text.len + 1);
        name->guid = guid_of(text);
        name->len = (uint32_t)text.len;
        name->definition = NO_INDEX;
        memcpy(name->text, text.text, text.len);
        map_set(&shard->index_by_hash, key, (uint32_t)shard->names.len);
        VEC_PUSH(shard->arena, shard->names, name);
    }
    if (first_reference) {
        *first_reference = !name->is_referenced;
        name->is_referenced = true;
    }
    pthread_mutex_unlock(&shard->lock);
    return name;
}

const struct symbol_name *name_find(const struct name_pool *pool, struct str text)
{
    uint64_t key = hash_str(text);
    return find_in_shard(&pool->shards[key >> (64 - SHARD_BITS)], text, &key);
}

bool is_fragment_name(struct str name)
{
    /* Other suffixes can follow: f.cold.1, f.cold.lto_priv.0. */
    for (size_t dot = str_find(name, '.'); dot < name.len; dot += 1 + str_find(str_from(name, dot + 1), '.')) {
        const struct str rest = str_from(name, dot);
        if (dot > 0 && name.text[dot - 1] != '.' && (str_is(rest, ".cold") || str_starts_with(rest, ".cold.")))
            return true;
    }
    return false;
}
