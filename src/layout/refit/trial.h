/* Tries one set of a profile's block counts on one function's code. */
#ifndef HOTCOLD_LAYOUT_REFIT_TRIAL_H
#define HOTCOLD_LAYOUT_REFIT_TRIAL_H

#include "layout/refit/timed.h"
#include "profile/model/block_counts.h"

/* What all trials share. */
struct trial_context {
    const struct block_counts *counts;
    const struct callee_hint *hints; /* NULL unless some counts are a timer's */
};

struct fitted_call {
    uint32_t callee; /* a function */
    uint64_t count;
    uint64_t old_callee; /* the GUID of what was called from that place, or 0 */
};

/* One that was counted, and whose callee's blocks have been found in the caller. */
struct inlined_call {
    uint32_t entry; /* an index of the context's counts */
    float quality;
    uint64_t count;
};

struct trial_result {
    double quality;   /* the share of the counts that were used, from 0 to 1 */
    double likeness;  /* of the two functions as wholes, likewise */
    bool is_reshaped; /* it has other blocks than were counted */
    struct function_counts counts;
    const struct fitted_call *calls;
    size_t call_count;
    const struct inlined_call *inlined;
    size_t inlined_count;
};

/* The graph is of the code at hand, and has been analysed. Results lie in `arena`. */

/* `is_same_code` says that the counts have the function's shape. */
struct trial_result try_counts(struct arena *arena, const struct trial_context *context,
                               const struct sketch_graph *graph, const struct function_counts *counts,
                               bool is_same_code);

/* For a function that has no counts. It may once have been inlined into the one that `caller` counts, if that is set.
 */
struct trial_result try_as_callee(struct arena *arena, const struct trial_context *context,
                                  const struct sketch_graph *graph, const struct function_counts *caller,
                                  uint64_t entries);

#endif
