/* Disjoint sets of indices, in an array where each index starts as its own parent. A set's root is its lowest. */
#ifndef HOTCOLD_BASE_UNION_FIND_H
#define HOTCOLD_BASE_UNION_FIND_H

#include <stdbool.h>

#include "base/vec.h"

static inline uint32_t *new_sets(struct arena *arena, size_t count)
{
    uint32_t *parents = ARENA_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        parents[i] = i;
    return parents;
}

static inline uint32_t set_root(uint32_t *parents, uint32_t index)
{
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

/* False if they were in one set already. */
static inline bool join_sets(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = set_root(parents, a);
    b = set_root(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
    return a != b;
}

#endif
