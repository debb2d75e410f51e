/* A set of episodes, one bit each. */
#ifndef HOTCOLD_ORDER_EPISODE_SET_H
#define HOTCOLD_ORDER_EPISODE_SET_H

#include <stddef.h>
#include <stdint.h>

enum { EPISODES_PER_WORD = 64, EPISODE_WORDS = 16, EPISODE_COUNT = EPISODES_PER_WORD * EPISODE_WORDS };

struct episode_set {
    uint64_t words[EPISODE_WORDS];
};

static inline void episodes_add(struct episode_set *set, const struct episode_set *more)
{
    for (size_t i = 0; i < EPISODE_WORDS; i++)
        set->words[i] |= more->words[i];
}

/* Counts bits by bytes, which compilers vectorise; x86-64's baseline has no instruction for it. */
static inline uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b)
{
    _Static_assert(EPISODE_WORDS * 8 <= UINT8_MAX, "a byte must hold its column's count");
    uint64_t byte_counts = 0;
    for (size_t i = 0; i < EPISODE_WORDS; i++) {
        uint64_t bits = a->words[i] & b->words[i];
        bits -= bits >> 1 & UINT64_C(0x5555555555555555);
        bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
        byte_counts += (bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    }
    const uint64_t even_bytes = UINT64_C(0x00ff00ff00ff00ff);
    const uint64_t pair_counts = (byte_counts & even_bytes) + (byte_counts >> 8 & even_bytes);
    return (uint32_t)(pair_counts * UINT64_C(0x0001000100010001) >> 48);
}

static inline uint32_t episodes_count(const struct episode_set *set)
{
    return episodes_shared(set, set);
}

#endif
