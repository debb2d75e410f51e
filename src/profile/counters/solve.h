/* Turns the slots of one function into its counts. */
#ifndef HOTCOLD_PROFILE_COUNTERS_SOLVE_H
#define HOTCOLD_PROFILE_COUNTERS_SOLVE_H

#include "profile/counters/description.h"

struct block_flow {
    uint64_t by_link[LINK_KINDS];
    uint32_t first_slot; /* from the function's first */
};

struct function_flow {
    struct block_flow *blocks;
    bool is_exact; /* no count came out negative, as racing threads can make one */
};

struct function_flow solve_flow(struct arena *arena, const struct described_function *function, const uint64_t *slots);

#endif
