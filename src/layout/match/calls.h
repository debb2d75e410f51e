/* The profile's calls between the functions that exist, from call targets, contexts and nested callees alike. */
#ifndef HOTCOLD_LAYOUT_MATCH_CALLS_H
#define HOTCOLD_LAYOUT_MATCH_CALLS_H

#include "layout/match/credit.h"

struct call {
    uint32_t caller; /* a body */
    uint32_t callee; /* a body */
    uint64_t count;
    uint32_t line; /* of the first site, as the profile numbers the caller's lines or probes */
};

struct calls {
    const struct call *items; /* by caller, then callee; each pair once */
    size_t len;
};

struct calls profiled_calls(struct arena *arena, const struct credits *credits);

#endif
