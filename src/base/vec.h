/* Growable arrays in an arena. A zeroed one is empty; growth moves the items. */
#ifndef HOTCOLD_BASE_VEC_H
#define HOTCOLD_BASE_VEC_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

/* Tables refer to each other by 32-bit index. This one refers to nothing. */
#define NO_INDEX UINT32_MAX

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define VEC_FIELDS(type) \
    type *items;         \
    size_t len;          \
    size_t cap
#define VEC(type)         \
    struct {              \
        VEC_FIELDS(type); \
    }

struct index_vec {
    VEC_FIELDS(uint32_t);
};

struct string_vec {
    VEC_FIELDS(const char *);
};

#define VEC_PUSH(arena, vec, ...)                                                                         \
    do {                                                                                                  \
        if ((vec).len == (vec).cap)                                                                       \
            (vec).items = vec_grow((arena), (vec).items, &(vec).cap, (vec).len + 1, sizeof *(vec).items); \
        (vec).items[(vec).len] = (__VA_ARGS__);                                                           \
        (vec).len++;                                                                                      \
    } while (0)

/* Where item `index` is, or would be. C allows no arithmetic on the null pointer of an empty array, not even + 0. */
#define VEC_AT(vec, index) ((vec).items ? (vec).items + (index) : (vec).items)
#define VEC_END(vec) VEC_AT(vec, (vec).len)

#define VEC_SORT(vec, compare) sort_items((vec).items, (vec).len, sizeof *(vec).items, (compare))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * Binary search: advances `index`, a size_t, towards `end` for as long as `is_before`, an expression in it, holds.
 * The number of turns does not depend on the answers, which no processor could predict.
 */
#define BISECT(index, end, is_before)                                           \
    do {                                                                        \
        size_t low_ = (index);                                                  \
        const size_t end_ = (end);                                              \
        for (size_t left_ = end_ > low_ ? end_ - low_ : 0; left_; left_ /= 2) { \
            const size_t half_ = left_ - left_ / 2;                             \
            (index) = low_ + half_ - 1;                                         \
            low_ += (is_before) ? half_ : 0;                                    \
        }                                                                       \
        (index) = low_;                                                         \
    } while (0)

/* Doubles `*cap` until it is at least `wanted`. */
static inline void *vec_grow(struct arena *arena, void *items, size_t *cap, size_t wanted, size_t item_size)
{
    const size_t old_cap = *cap;
    while (*cap < wanted) {
        if (*cap >= NO_INDEX / 2 || *cap > SIZE_MAX / 4 / item_size)
            out_of_memory();
        *cap = *cap ? 2 * *cap : 4;
    }
    return arena_grow(arena, items, old_cap * item_size, *cap * item_size);
}

/* Makes room for `extra` more items. */
#define VEC_RESERVE(arena, vec, extra)                                                                          \
    do {                                                                                                        \
        if ((vec).cap - (vec).len < (extra))                                                                    \
            (vec).items = vec_grow((arena), (vec).items, &(vec).cap, (vec).len + (extra), sizeof *(vec).items); \
    } while (0)

/* Of the items alone, in as much room as they need. */
#define VEC_COPY(arena, vec) copy_items((arena), (vec).items, (vec).len, sizeof *(vec).items)

static inline void *copy_items(struct arena *arena, const void *items, size_t len, size_t size)
{
    return len ? memcpy(arena_alloc_raw(arena, len, size), items, len * size) : NULL;
}

/* Gives the memory back early. The items must not be used again. */
#define VEC_DROP(vec) arena_drop((vec).items, (vec).cap * sizeof *(vec).items)

/* qsort, but quick if they are in order, and an empty array may be NULL. It is not stable: `compare` must break every
 * tie that matters. */
static inline void sort_items(void *items, size_t len, size_t size, int (*compare)(const void *, const void *))
{
    size_t sorted = 1;
    while (sorted < len && compare((char *)items + (sorted - 1) * size, (char *)items + sorted * size) <= 0)
        sorted++;
    if (sorted < len)
        qsort(items, len, size, compare);
}

/* An array of `len` indices that all refer to nothing. */
static inline uint32_t *new_index_array(struct arena *arena, size_t len)
{
    uint32_t *indices = ARENA_ARRAY(arena, uint32_t, len);
    for (size_t i = 0; i < len; i++)
        indices[i] = NO_INDEX;
    return indices;
}

#endif
