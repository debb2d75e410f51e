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

/* By source, then callee. */
int compare_counted_calls(const void *left, const void *right);

/* These numbers are stored. */
enum count_basis {
    BASIS_RUNS,
    BASIS_TIME,  /* each byte of a range had so many of a timer's samples, and so many were taken below each call */
    BASIS_EDGES, /* BOLT's: a range counts the entries, and the jumps are of every kind, taken or not */
    BASIS_COUNT,
};

static inline const char *basis_name(enum count_basis basis)
{
    return basis == BASIS_RUNS ? "runs" : basis == BASIS_TIME ? "time" : "edges";
}

/* No count is 0, and two ranges that touch have different counts. */
struct function_counts {
    uint64_t guid;
    uint64_t shape;                     /* see arch/shape.h */
    const struct counted_range *ranges; /* in order and disjoint; what lies in none was not seen to run */
    size_t range_count;
    const struct counted_jump *jumps; /* by source, then target; each pair once */
    size_t jump_count;
    const struct counted_call *calls; /* by source, then callee; each pair once */
    size_t call_count;
    bool is_sampled;     /* some of the counts are samples, so code may have run unseen */
    uint8_t basis;       /* enum count_basis */
    struct bytes sketch; /* packed, as in arch/sketch.h; or empty */
};

/* Otherwise only the offsets themselves can show whether the counts fit some code. */
static inline bool has_shape(const struct function_counts *counts)
{
    return counts->basis == BASIS_RUNS || counts->sketch.len;
}

/* By GUID, shape, basis and sketch. Counts that are equal in these are summed. */
int compare_function_counts(const struct function_counts *a, const struct function_counts *b);

/* `rank` other functions had run before this one first did, in the run where that was fewest. */
struct first_run {
    uint64_t guid;
    uint32_t rank;
};

struct block_counts {
    const struct function_counts *functions; /* in the order of compare_function_counts, with no two equal */
    size_t len;
    const struct first_run *first_runs; /* by GUID, each once; none unless the order was recorded */
    size_t first_run_count;
};

static inline bool has_block_counts(const struct block_counts *counts)
{
    return counts->len || counts->first_run_count;
}

/* All the shapes that have this name. */
struct block_counts block_counts_named(const struct block_counts *counts, uint64_t guid);

/*
 * `sum` plus `weight` times `more`, wholly in `arena`. The functions and first runs of `more` may be in any order and
 * may repeat, as may each function's jumps and calls. Sets `saturated` if a count overflows.
 */
struct block_counts block_counts_add(struct arena *arena, const struct block_counts *sum,
                                     const struct block_counts *more, uint64_t weight, bool *saturated);

#endif
