/* How often each part of a function's code ran, and each branch was taken. Places are byte offsets from its entry. */
#ifndef HOTCOLD_PROFILE_MODEL_BLOCK_COUNTS_H
#define HOTCOLD_PROFILE_MODEL_BLOCK_COUNTS_H

#include "base/arena.h"
#include "base/slice.h"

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

/* A call, direct or not, or a jump to another function's entry. */
struct counted_call {
    uint32_t from;
    uint64_t callee; /* a GUID */
    uint64_t count;
};

/* No count is 0, and two ranges that touch have different counts. */
struct function_counts {
    uint64_t guid;
    uint64_t shape;                     /* see machine/shape.h */
    const struct counted_range *ranges; /* in order and disjoint; what lies in none was not seen to run */
    size_t range_count;
    const struct counted_jump *jumps; /* by source, then target; each pair once */
    size_t jump_count;
    const struct counted_call *calls; /* by source, then callee; each pair once */
    size_t call_count;
    bool is_sampled; /* some of the counts are samples, so code may have run unseen */
};

/* `rank` other functions had run before this one first did, in the run where that was fewest. */
struct first_run {
    uint64_t guid;
    uint32_t rank;
};

struct block_counts {
    const struct function_counts *functions; /* by GUID, then shape; each pair once */
    size_t len;
    const struct first_run *first_runs; /* by GUID, each once; none unless the order was recorded */
    size_t first_run_count;
};

static inline bool has_block_counts(const struct block_counts *counts)
{
    return counts->len || counts->first_run_count;
}

/* NULL if there are none. */
const struct function_counts *block_counts_find(const struct block_counts *counts, uint64_t guid, uint64_t shape);
/* All the shapes that have this name. */
struct block_counts block_counts_named(const struct block_counts *counts, uint64_t guid);

/* If so, and no shape fits, the counts are stale. */
static inline bool block_counts_have_name(const struct block_counts *counts, uint64_t guid)
{
    return block_counts_named(counts, guid).len > 0;
}

/*
 * `sum` plus `weight` times `more`, wholly in `arena`. The functions and first runs of `more` may be in any order and
 * may repeat, as may each function's jumps and calls. Sets `saturated` if a count overflows.
 */
struct block_counts block_counts_add(struct arena *arena, const struct block_counts *sum,
                                     const struct block_counts *more, uint64_t weight, bool *saturated);

#endif
