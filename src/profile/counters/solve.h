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

/* Its memory is reused, so a result lasts until the next. */
struct flow_solver {
    struct arena *arena;
    struct flow_links links;
    VEC(struct flow_node) nodes;
    VEC(struct block_flow) blocks;
};

struct function_flow solve_flow(struct flow_solver *solver, const struct described_function *function,
                                const uint64_t *counters);

#endif
