/* Supplies the calls that a profile does not show: all of them, if it comes from a timer. */
#ifndef HOTCOLD_ORDER_ESTIMATE_H
#define HOTCOLD_ORDER_ESTIMATE_H

#include "order/graph.h"

/* The calls that the code could make. */
struct static_calls {
    const struct graph_edge *items;
    size_t len;
};

/*
 * Settles each node's entries, and gives callers to every node that has none. Unless the profile `counts_calls`, its
 * edges only say who calls whom, and their counts are estimated too.
 */
void estimate_missing_calls(struct graph *graph, const struct program *program, struct static_calls static_calls,
                            bool counts_calls);

#endif
