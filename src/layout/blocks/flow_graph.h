/* A function's blocks and the edges between them, with their counts. It knows nothing of instructions. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_FLOW_GRAPH_H
#define HOTCOLD_LAYOUT_BLOCKS_FLOW_GRAPH_H

#include <stdbool.h>

#include "base/vec.h"

struct flow_block {
    uint32_t start; /* it was the bytes from `start` up to `end` of its function */
    uint32_t end;
    uint32_t size; /* without padding and the branches that end it */
    uint64_t count;
    bool is_entry; /* control can come from outside: block 0, a landing pad, or the target of another function's jump */
    bool is_exit;  /* control can leave the function here */
    bool is_landing_pad;
};

enum edge_kind {
    EDGE_NEXT,     /* the only successor, or that of a conditional branch that is not taken */
    EDGE_TAKEN,    /* of a conditional branch */
    EDGE_INDIRECT, /* through a table; it cannot become a fall-through */
};

struct flow_edge {
    uint32_t from;
    uint32_t to;
    enum edge_kind kind;
    uint64_t count;
};

struct flow_graph {
    VEC(struct flow_block) blocks; /* in their original order */
    VEC(struct flow_edge) edges;   /* by source */
};

#endif
