/* Between a profile's counts, which are by offset, and the flow through a sketch of the same code. */
#ifndef HOTCOLD_LAYOUT_REFIT_FLOW_H
#define HOTCOLD_LAYOUT_REFIT_FLOW_H

#include "layout/refit/timed.h"
#include "profile/model/block_counts.h"

/* About how many bytes of code ran. It weighs counts of one basis against each other. */
double weight_of_counts(const struct function_counts *counts);

struct sketch_flow flow_of_runs(struct arena *arena, const struct sketch_graph *graph,
                                const struct function_counts *counts);
/* `*fit` is the share of the counts whose edges the code has. */
struct sketch_flow flow_of_edges(struct arena *arena, const struct sketch_graph *graph,
                                 const struct function_counts *counts, double *fit);
/* `*fit` is the share of them that lie in the code. */
struct block_samples samples_by_block(struct arena *arena, const struct sketch_graph *graph,
                                      const struct function_counts *counts, double *fit);

/* The ranges and jumps of a sketch that was made from the code at hand. */
struct function_counts counts_of_flow(struct arena *arena, const struct sketch_graph *graph, struct sketch_flow flow);

/* Saturates. */
uint64_t whole_count(double count);

#endif
