/* Finds the flow that is conserved at every node and lies nearest to what was measured. It knows nothing of code. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_CIRCULATION_H
#define HOTCOLD_LAYOUT_BLOCKS_CIRCULATION_H

#include <stdbool.h>

#include "base/vec.h"

/* All flow is joined to this node. Every node that it reaches must have a path back to it. */
enum { ROOT_NODE = 0 };

/* The measured flows may sum to this much. */
#define MAX_TOTAL_FLOW (UINT64_C(1) << 60)

struct arc {
    uint32_t from;
    uint32_t to;
    uint32_t raise_cost; /* of each unit above `measured` */
    uint32_t lower_cost; /* of each unit below it */
    int64_t measured;
    int64_t flow; /* the result */
};

struct network {
    VEC(struct arc) arcs;
    size_t node_count;
};

/*
 * Sets each arc's flow. The search for the cheapest one looks at each arc `effort` times, on average. If that is not
 * enough the result is false, and the flow is still conserved and joined to the root, but costs more than it might.
 */
bool find_circulation(struct arena *scratch, struct network *network, size_t effort);

#endif
