/*
 * What it is worth to lay two chains of nodes end to end. A join is good if the episodes that run the last page of one
 * also run the first page of the other: those that run only one of them drag the other's bytes along.
 */
#ifndef HOTCOLD_ORDER_SEAMS_H
#define HOTCOLD_ORDER_SEAMS_H

#include "order/episodes.h"

/* Where the page boundaries will fall is not known, so a seam is judged with one at each of a few depths. */
enum { DEPTH_COUNT = 2 };

enum side { HEAD, TAIL, SIDE_COUNT };

struct chain_end {
    const struct episode_set *within[DEPTH_COUNT]; /* the episodes that run code within each depth */
    uint64_t gap;                                  /* from this end to the nearest call */
    uint32_t count;                                /* summed over the depths */
    uint32_t node;
};

/* All that can be seen of a chain from outside. */
struct outline {
    struct chain_end ends[SIDE_COUNT];
    uint64_t size;
};

struct linked_nodes {
    const struct graph_node *nodes;
    const struct episode_set *sets;
    uint32_t *inward[SIDE_COUNT]; /* by node: the next one when going in from that side */
};

/* Fills in both ends from their nodes. `unions` is room for each end and depth; a lone node needs none. */
void survey_ends(struct outline *chain, const struct linked_nodes *linked, struct episode_set *unions);

/* Waiting for a chain's sets takes longer than comparing them. */
void fetch_ends(const struct outline *chain);

struct seam_worths {
    double at[SIDE_COUNT]; /* by the side of `chain` at which `other` would go */
};

struct seam_worths judge_seams(const struct outline *chain, const struct outline *other);

#endif
