/*
 * Which code runs close together in time. A profile has lost that, so we act out short stretches of execution,
 * episodes, as random walks over the call graph. A layout is good if an episode touches few pages.
 */
#ifndef HOTCOLD_ORDER_EPISODES_H
#define HOTCOLD_ORDER_EPISODES_H

#include "order/episode_set.h"
#include "order/graph.h"

struct node_pair {
    uint32_t node;
    uint32_t other;
};

struct pair_vec {
    VEC_FIELDS(struct node_pair);
};

struct episodes {
    const struct episode_set *by_node; /* the episodes in which it runs */
    /* By word of those sets. `other` was the next code to run that its episode had not yet run. */
    struct pair_vec successions[EPISODE_WORDS];
};

/* The walks have fixed seeds, so the result depends on the graph alone. */
struct episodes act_out_episodes(struct arena *arena, struct diag *diag, const struct graph *graph, size_t jobs);

#endif
