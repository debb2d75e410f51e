/* Estimates a function's flow from a timer's samples. The graph must have been analysed. */
#ifndef HOTCOLD_LAYOUT_REFIT_TIMED_H
#define HOTCOLD_LAYOUT_REFIT_TIMED_H

#include "layout/refit/graph.h"

/* A sample stands for so much code run. The unit is arbitrary, but large enough for counts to be whole numbers. */
enum { BYTES_PER_SAMPLE = 1 << 14 };

/* Both are by block. */
struct block_samples {
    double *own;
    double *below; /* its call, if the samples have stacks */
};

/* What the whole profile says of the functions that have one anchor. */
struct callee_hint {
    float samples;
    float callers;     /* the calls to them from functions that have samples */
    bool is_elsewhere; /* so its samples are not in the profile */
};

enum { ANCHOR_COUNT = UINT16_MAX + 1 };

/* `hints` are by anchor. */
struct sketch_flow flow_of_samples(struct arena *arena, const struct sketch_graph *graph, struct block_samples samples,
                                   const struct callee_hint *hints);

#endif
