/*
 * Joins nodes into chains, end to end and best join first, as Pettis and Hansen did. A join is good if the episodes
 * that run the last page of one chain also run the first page of the other: those that run only one of them drag the
 * other's bytes along.
 */
#ifndef HOTCOLD_ORDER_CHAINS_H
#define HOTCOLD_ORDER_CHAINS_H

#include "order/episodes.h"

/* All the nodes, chain by chain, densest chain first. It uses up `partners`. */
const uint32_t *chain_nodes(struct arena *arena, const struct graph *graph, const struct episode_set *sets,
                            struct index_vec *partners);

#endif
