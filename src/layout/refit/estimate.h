/* Works out a whole flow from a part of one. The graph must have been analysed. */
#ifndef HOTCOLD_LAYOUT_REFIT_ESTIMATE_H
#define HOTCOLD_LAYOUT_REFIT_ESTIMATE_H

#include "layout/refit/graph.h"

/* `known` may be unknown anywhere. `entries` is used if nothing in it says how often the function was entered. */
struct sketch_flow complete_flow(struct arena *arena, const struct sketch_graph *graph, struct sketch_flow known,
                                 double entries);

#endif
