/* The second half of the pipeline: fit the budget, assign regions, cluster. */
#ifndef HOTCOLD_LAYOUT_PASSES_LAYOUT_H
#define HOTCOLD_LAYOUT_PASSES_LAYOUT_H

#include "layout/functions/boot.h"
#include "layout/passes/analysis.h"

enum ordering { ORDERING_CALLS, ORDERING_INPUT };

struct layout_options {
    unsigned ordering; /* an enum ordering */
    struct optional budget;
    struct optional reserve; /* at most the budget */
    uint64_t overhead;       /* of the budget, that the link needs for itself */
    bool gathers_rare_code;  /* as in struct plan_request */
    struct constraint_request constraints;
    struct boot_hints boot;
};

struct layout {
    const struct findings *findings; /* with the decisions that the budget left */
    const struct plan *plan;         /* NULL if attributes and rules overflow the budget; findings->budget says how */
};

struct layout lay_out(const struct runtime *runtime, const struct layout_options *options,
                      const struct findings *findings);

#endif
