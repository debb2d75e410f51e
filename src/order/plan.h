/* Where each section goes. Sections move, functions do not. Every output format is written from this. */
#ifndef HOTCOLD_ORDER_PLAN_H
#define HOTCOLD_ORDER_PLAN_H

#include "classify/classify.h"

/* In address order. */
enum region {
    REGION_HOT,
    REGION_WARM,     /* neutral, but seen to run */
    REGION_ORDINARY, /* also whatever stays where it is */
    REGION_COLD,
    REGION_COUNT,
};

struct placement {
    enum heat heat; /* hot if any function in it is, cold only if all are */
    enum region region;
    bool is_kept; /* by a rule */
};

struct plan {
    const struct program *program;
    const struct placement *placements; /* by section; COMDAT copies agree */
    const uint32_t *order;              /* every section but later COMDAT copies, region by region */
    size_t region_starts[REGION_COUNT + 1];
    bool is_budgeted; /* the hot region must hold nothing but its listed sections */
};

/* Groups the sections by region, in input order. */
const struct plan *plan_regions(struct arena *arena, const struct credits *credits, const struct verdict *verdicts);

static inline struct index_span plan_region(const struct plan *plan, enum region region)
{
    return (struct index_span){plan->order + plan->region_starts[region],
                               plan->region_starts[region + 1] - plan->region_starts[region]};
}

#endif
