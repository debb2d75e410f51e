/* Joins nodes into chains, end to end and best join first, as Pettis and Hansen did. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_CHAINS_H
#define HOTCOLD_LAYOUT_FUNCTIONS_CHAINS_H

#include "layout/functions/partners.h"

/* All the nodes, chain by chain, densest chain first. */
const uint32_t *chain_nodes(struct arena *arena, const struct graph *graph, const struct episode_set *sets,
                            const struct partners *partners, size_t jobs);

#endif
