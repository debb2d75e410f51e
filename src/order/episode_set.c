#include "order/episode_set.h"

__attribute__((always_inline)) static inline uint32_t count_shared(const struct episode_set *a,
                                                                   const struct episode_set *b)
{
    int count = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < EPISODE_WORDS; i++)
        count += __builtin_popcountll(a->words[i] & b->words[i]);
    return (uint32_t)count;
}

/* x86-64's baseline has no instruction to count bits, though nearly every such processor does. */
#if defined(__x86_64__) && !defined(__POPCNT__)
__attribute__((target("popcnt"))) static uint32_t count_with_instruction(const struct episode_set *a,
                                                                         const struct episode_set *b)
{
    return count_shared(a, b);
}

uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b)
{
    return __builtin_cpu_supports("popcnt") ? count_with_instruction(a, b) : count_shared(a, b);
}
#else
uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b)
{
    return count_shared(a, b);
}
#endif
