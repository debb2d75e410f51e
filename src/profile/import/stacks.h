/* Call stacks that share their outer frames, each stored once. A frame is an index into a table of the caller's. */
#ifndef HOTCOLD_PROFILE_IMPORT_STACKS_H
#define HOTCOLD_PROFILE_IMPORT_STACKS_H

#include "base/map.h"

struct stack {
    uint32_t frame;  /* the innermost */
    uint32_t caller; /* a lower index, or NO_INDEX */
    uint64_t count;
};

/* Control passed `count` times from one stack's innermost frame to another's. `from` may be NO_INDEX. */
struct transfer {
    uint32_t from;
    uint32_t to;
    uint64_t count;
};

struct stack_table {
    struct map index_by_key;
    VEC_FIELDS(struct stack);
    VEC(struct transfer) calls;
};

static inline struct stack_table stack_table_in(struct arena *arena)
{
    return (struct stack_table){.index_by_key = map_in(arena)};
}

/* These two find or add a stack. `frames` start with the innermost; with none the result is NO_INDEX. */
uint32_t stack_push(struct stack_table *table, uint32_t caller, uint32_t frame);
uint32_t stack_of(struct stack_table *table, const uint32_t *frames, size_t depth);

/* These two ignore NO_INDEX for `stack` and `to`. */
void stack_add_count(struct stack_table *table, uint32_t stack, uint64_t count);
void stack_add_call(struct stack_table *table, uint32_t from, uint32_t to, uint64_t count);

#endif
