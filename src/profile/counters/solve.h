/* Turns the slots of one function into its counts. */
#ifndef HOTCOLD_PROFILE_COUNTERS_SOLVE_H
#define HOTCOLD_PROFILE_COUNTERS_SOLVE_H

#include "profile/counters/description.h"

struct block_flow {
    uint64_t by_link[LINK_KINDS];
};

struct function_flow {
    struct block_flow *blocks;
    bool is_exact; /* no count came out negative, as one can while the function is running */
};

struct function_flow solve_flow(struct arena *arena, const struct described_function *function,
                                const uint64_t *counters);

#endif
