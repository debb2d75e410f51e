/* The control-flow graph of a sketch, and what its form alone suggests of how it runs. */
#ifndef HOTCOLD_LAYOUT_REFIT_GRAPH_H
#define HOTCOLD_LAYOUT_REFIT_GRAPH_H

#include "arch/sketch.h"
#include "base/buckets.h"

struct sketch_edge {
    uint32_t from;
    uint32_t to; /* NO_INDEX if it leaves the function */
    float prior; /* its probability, for want of any count */
    bool is_taken;
    bool is_forward; /* it closes no loop, and the entry leads to it */
    bool is_sole;    /* no other forward edge has its target, so it dominates that */
};

/* A branch has two edges. The first is followed if the even one of its pair of relations holds. */
struct sketch_graph {
    const struct sketch *sketch;
    const struct sketch_block *blocks;
    uint32_t block_count;
    VEC(struct sketch_edge) edges; /* by source */
    uint32_t *first_edge;          /* by block, and one more */
    /* These are set by analyse_graph. */
    uint32_t *order;     /* a forward edge leads to a later block */
    uint32_t *dominator; /* the nearest; NO_INDEX for the entry, and for what it does not lead to */
    bool *starts_loop;
};

struct sketch_graph graph_of_sketch(struct arena *arena, const struct sketch *sketch);
void analyse_graph(struct sketch_graph *graph, struct arena *arena);

static inline uint32_t edge_count_of(const struct sketch_graph *graph, uint32_t block)
{
    return graph->first_edge[block + 1] - graph->first_edge[block];
}

/* How often each block and edge ran. Where that may be unknown, it is then negative. */
struct sketch_flow {
    double *blocks;
    double *edges;
};

struct sketch_flow new_flow(struct arena *arena, const struct sketch_graph *graph, double value);

#endif
