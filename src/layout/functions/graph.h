/* The sections that ran, and how often each calls the others. Sections are what move, so they are the nodes. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_GRAPH_H
#define HOTCOLD_LAYOUT_FUNCTIONS_GRAPH_H

#include "layout/functions/plan.h"

struct graph_node {
    uint32_t section;      /* NO_INDEX for a synthetic caller of functions that have no known one */
    uint64_t size;         /* padded to its alignment */
    uint64_t before_calls; /* the bytes before the first call that it makes */
    uint64_t after_calls;  /* and those after the last */
    double samples;
    double entries;
};

#define UNKNOWN_PLACE UINT64_MAX

struct graph_edge {
    uint32_t caller;
    uint32_t callee;
    double count;
    /* These order one caller's calls. Either may be UNKNOWN_PLACE. */
    uint64_t line;   /* or probe, as the profile has it */
    uint64_t offset; /* of the first relocation */
};

struct graph {
    struct arena *arena;
    VEC(struct graph_node) nodes; /* in input order, then the synthetic callers */
    VEC(struct graph_edge) edges;
};

/* The finished graph has each pair once, by caller and then place, and no node has fewer entries than calls. */
const struct graph *graph_build(struct arena *arena, const struct plan *plan, const struct credits *credits);

#endif
