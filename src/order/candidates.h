/* The sections that compete for a byte budget. */
#ifndef HOTCOLD_ORDER_CANDIDATES_H
#define HOTCOLD_ORDER_CANDIDATES_H

#include "order/plan.h"

/* The unit that attributes and rules make hot. It may be empty. */
enum { REQUIRED_UNIT = 0 };

struct candidate {
    uint32_t section;
    uint32_t unit; /* candidates that no linker can be told to separate share one */
    uint64_t size; /* this and the alignment are the largest among its COMDAT copies, as any of them may be linked */
    uint64_t alignment;
    uint64_t samples;
    uint64_t score;
};

struct candidates {
    VEC_FIELDS(struct candidate); /* highest score first, and units are numbered in that order */
    size_t unit_count;
};

/* Whether a budget may make this function hot. */
bool is_eligible(const struct credits *credits, const struct verdict *verdicts, size_t function);

struct candidates find_candidates(struct arena *arena, const struct credits *credits, const struct verdict *verdicts);

#endif
