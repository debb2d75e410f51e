/* Makes a function's flow graph, and gives it the counts of a block profile. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_WEIGH_H
#define HOTCOLD_LAYOUT_BLOCKS_WEIGH_H

#include "layout/blocks/flow_graph.h"
#include "profile/model/block_counts.h"
#include "rewrite/code/cfg.h"

/* With no counts. Each indirect jump may lead to any block that a table names. */
struct flow_graph flow_graph_of(struct arena *arena, const struct cfg *cfg);

/* `counts` has the function's shape. Sampled counts are made consistent. */
struct flow_graph weighed_flow_graph(struct arena *arena, const struct cfg *cfg, const struct function_counts *counts);

#endif
