/* Chooses the calls to make direct or to inline, and keeps the flow graph in step with the blocks. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_HOT_CALLS_H
#define HOTCOLD_LAYOUT_BLOCKS_HOT_CALLS_H

#include "layout/blocks/flow_graph.h"
#include "profile/model/block_counts.h"
#include "rewrite/code/rewrite.h"

struct call_policy {
    const struct map *callee_by_guid; /* among the known ones */
    uint64_t least_count;             /* of a call that is worth more code */
    uint64_t negligible_count;        /* of one that may be split off */
};

/* `calls` give the targets, by source. Returns `is_hot`, with the new blocks. */
bool *change_hot_calls(struct arena *arena, const struct call_policy *policy, const struct arrangement *arrangement,
                       struct flow_graph *graph, bool *is_hot, const struct counted_call *calls, size_t call_count);

#endif
