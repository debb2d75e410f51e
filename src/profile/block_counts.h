/* How often each part of a function's code ran, and each branch was taken. Places are byte offsets from its entry. */
#ifndef HOTCOLD_PROFILE_BLOCK_COUNTS_H
#define HOTCOLD_PROFILE_BLOCK_COUNTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The target of a branch that left the function. */
#define OFFSET_OUTSIDE UINT32_MAX

/* Each instruction that starts at `start` or later, and before `end`, ran `count` times. */
struct counted_range {
    uint32_t start;
    uint32_t end;
    uint64_t count;
};

/* A jump, direct or not, or a conditional branch that was taken. Never a call or a return. */
struct counted_jump {
    uint32_t from; /* where the instruction starts */
    uint32_t to;
    uint64_t count;
};

struct function_counts {
    uint64_t guid;
    uint64_t shape;                     /* see machine/shape.h */
    const struct counted_range *ranges; /* in order and disjoint; what lies in none was not seen to run */
    size_t range_count;
    const struct counted_jump *jumps; /* by source, then target; each pair once */
    size_t jump_count;
    bool is_sampled; /* some of the counts are samples, so code may have run unseen */
};

struct block_counts {
    const struct function_counts *functions; /* by GUID, then shape; each pair once */
    size_t len;
};

#endif
