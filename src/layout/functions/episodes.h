/* Estimates which code runs close together in time, by simulating short stretches of execution. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_EPISODES_H
#define HOTCOLD_LAYOUT_FUNCTIONS_EPISODES_H

#include "layout/functions/graph.h"

/* More episodes estimate better, but every comparison of two sets reads them all: 1,024 are two cache lines. */
enum { EPISODES_PER_WORD = 64, EPISODE_WORDS = 16, EPISODE_COUNT = EPISODES_PER_WORD * EPISODE_WORDS };

/* One bit for each episode. */
struct episode_set {
    uint64_t words[EPISODE_WORDS];
};

/* `both` may be `a`. */
static inline void episodes_unite(struct episode_set *both, const struct episode_set *a, const struct episode_set *b)
{
    for (size_t i = 0; i < EPISODE_WORDS; i++)
        both->words[i] = a->words[i] | b->words[i];
}

/* How many are in both. */
uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b);

static inline uint32_t episodes_count(const struct episode_set *set)
{
    return episodes_shared(set, set);
}

struct node_pair {
    uint32_t node;
    uint32_t other;
};

struct pair_vec {
    VEC_FIELDS(struct node_pair);
};

struct episodes {
    const struct episode_set *by_node; /* the episodes in which it runs */
    /* By word of those sets: `other` was the next new node that an episode reached after `node`. */
    struct pair_vec successions[EPISODE_WORDS];
};

/* The walks have fixed seeds, so the result depends on the graph alone. */
struct episodes simulate_episodes(struct arena *arena, struct diag *diag, const struct graph *graph, size_t jobs);

#endif
