/* The few nodes that each node is worth trying beside. Trying all pairs would take quadratic time. */
#ifndef HOTCOLD_ORDER_PARTNERS_H
#define HOTCOLD_ORDER_PARTNERS_H

#include "order/episodes.h"

/* By node. Partners are mutual, may be listed twice, and have the same group; a group of NO_INDEX has none. */
struct index_vec *choose_partners(struct arena *arena, const struct graph *graph, const struct episodes *episodes,
                                  const uint32_t *group_by_node, size_t jobs);

#endif
