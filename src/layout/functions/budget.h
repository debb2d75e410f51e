/* Chooses the hot code by size instead of by threshold: the sections that cover the most samples within a budget. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_BUDGET_H
#define HOTCOLD_LAYOUT_FUNCTIONS_BUDGET_H

#include "layout/functions/constraints.h"
#include "layout/functions/plan.h"

struct budget {
    uint64_t size;
    uint64_t reserve;      /* the part of it to leave empty */
    bool is_reserve_given; /* by the user, who has then allowed for veneers */
};

struct budget_use {
    bool fits;          /* false if the sections that attributes and rules make hot are too much by themselves */
    uint64_t bytes;     /* the most that the sections take in any order, padding included */
    uint64_t samples;   /* that they cover */
    uint64_t shortfall; /* the best choice covers at most this many more; 0 if this is the best */
    size_t sections;
};

struct budget_outcome {
    struct budget budget;
    struct budget_use use; /* if it does not fit, that of the required sections alone */
    struct budget_use with_half;
    struct budget_use with_twice;
    struct index_vec required;        /* the sections that attributes and rules make hot, largest first */
    uint64_t veneers;                 /* the room that is left for them */
    const struct decision *decisions; /* revised so that just the chosen sections are hot */
};

struct budget_request {
    struct budget budget;
    const struct credits *credits;
    const struct decision *decisions;
    const struct constraints *constraints;
    const struct references *references; /* of every section */
};

const struct budget_outcome *apply_budget(struct arena *arena, const struct budget_request *request);

#endif
