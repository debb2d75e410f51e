/* Pairs the blocks of a function as it is now with those of one that was profiled, and carries their counts over. */
#ifndef HOTCOLD_LAYOUT_REFIT_ALIGN_H
#define HOTCOLD_LAYOUT_REFIT_ALIGN_H

#include "layout/refit/graph.h"

struct alignment {
    const struct sketch_graph *graph;
    const struct sketch_graph *old;
    const uint32_t *partner;     /* by block, or NO_INDEX */
    const uint32_t *old_partner; /* by old block, or NO_INDEX */
    const uint32_t *target;      /* by edge: the first block after it that does something */
    const uint32_t *old_target;
};

/* Blocks whose count is `known` are left out. */
struct alignment align_blocks(struct arena *arena, const struct sketch_graph *graph, const double *known,
                              const struct sketch_graph *old);

/* Sets what the old flow, times `scale`, says of the blocks that have partners. */
void carry_flow(struct sketch_flow known, const struct alignment *alignment, struct sketch_flow old, double scale);

/* From 0 to 1: how much of the old flow's work is in blocks that are still there, and how alike they are. */
double fit_of(const struct alignment *alignment, struct sketch_flow old);

/* From 0 to 1: the share of the new blocks that have partners. It stays high if work has moved out to a callee. */
double coverage_of(const struct alignment *alignment);

/* Whether they have the same blocks, so that at most their order, registers and frames differ. */
bool are_alike(const struct alignment *alignment);

#endif
