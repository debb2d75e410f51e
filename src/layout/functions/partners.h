/* The few nodes that each node is worth trying beside. Trying all pairs would take quadratic time. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_PARTNERS_H
#define HOTCOLD_LAYOUT_FUNCTIONS_PARTNERS_H

#include "layout/functions/episodes.h"

struct node_groups {
    const uint32_t *by_node; /* below `count`; a node with NO_INDEX gets no partners */
    size_t count;
};

/* Partners are mutual, may be listed twice, and have the same group. */
struct partners {
    struct buckets by_node;
    struct node_groups groups;
};

struct partners choose_partners(struct arena *arena, const struct graph *graph, const struct episodes *episodes,
                                struct node_groups groups, size_t jobs);

#endif
