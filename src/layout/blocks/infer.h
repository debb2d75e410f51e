/* Makes a function's counts consistent, and works out those that were not measured. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_INFER_H
#define HOTCOLD_LAYOUT_BLOCKS_INFER_H

#include <stdbool.h>

#include "layout/blocks/flow_graph.h"

/*
 * A block's count is a measurement where `is_known` says so, and an edge's where it is not 0. All are replaced, so that
 * a block's count is the sum of the edges into it, and of those out of it. It may be more than the first at an entry,
 * and more than the second at an exit or at a block with no path to one. Every block that has a count is reached from
 * an entry along edges that have counts. Counts that sum to over 2^60 are scaled down.
 *
 * For n blocks and edges it takes O(n log n) time, and memory in `scratch` in proportion to n.
 */
void infer_counts(struct arena *scratch, struct flow_graph *graph, const bool *is_known);

#endif
