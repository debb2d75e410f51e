/* A set of episodes, one bit each. */
#ifndef HOTCOLD_ORDER_EPISODE_SET_H
#define HOTCOLD_ORDER_EPISODE_SET_H

#include <stddef.h>
#include <stdint.h>

enum { EPISODES_PER_WORD = 64, EPISODE_WORDS = 16, EPISODE_COUNT = EPISODES_PER_WORD * EPISODE_WORDS };

struct episode_set {
    uint64_t words[EPISODE_WORDS];
};

/* `both` may be `a`. */
static inline void episodes_unite(struct episode_set *both, const struct episode_set *a, const struct episode_set *b)
{
    for (size_t i = 0; i < EPISODE_WORDS; i++)
        both->words[i] = a->words[i] | b->words[i];
}

/* How many are in both. */
uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b);

static inline uint32_t episodes_count(const struct episode_set *set)
{
    return episodes_shared(set, set);
}

#endif
