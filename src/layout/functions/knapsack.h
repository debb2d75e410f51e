/* The 0-1 knapsack problem: which items are worth the most within a limit on their weight. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_KNAPSACK_H
#define HOTCOLD_LAYOUT_FUNCTIONS_KNAPSACK_H

#include <stdbool.h>

#include "base/vec.h"

struct knapsack_item {
    uint64_t weight;
    uint64_t value;
};

struct knapsack {
    const bool *is_taken; /* by item */
    uint64_t value;
    uint64_t shortfall; /* the best choice is worth at most this much more; 0 unless the search was cut short */
};

/* Enough for every profile tried, and about a tenth of a second's work for a set of items built to be hard. */
enum { KNAPSACK_EFFORT = 1 << 23 };

/*
 * Exact, unless that takes more than `effort` steps: the result is then within one item's value of the best. Capacity
 * left over goes to whatever still fits, worthless items too, in the order given. That order also breaks ties.
 */
struct knapsack knapsack_solve(struct arena *arena, const struct knapsack_item *items, size_t count, uint64_t capacity,
                               size_t effort);

#endif
