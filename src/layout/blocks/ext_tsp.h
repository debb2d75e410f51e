/* Orders the blocks of a function so that its busy edges fall through, or jump only a little way. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_EXT_TSP_H
#define HOTCOLD_LAYOUT_BLOCKS_EXT_TSP_H

#include <stdbool.h>

#include "layout/blocks/flow_graph.h"

/*
 * Writes the blocks for which `is_included` is set to `order`, and returns how many they are. Block 0 comes first, if
 * it is one of them. Time and memory in `scratch` grow in proportion to the graph, but for a heap.
 */
size_t ext_tsp_order(uint32_t *order, struct arena *scratch, const struct flow_graph *graph, const bool *is_included);

#endif
