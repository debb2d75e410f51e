/* The profile's calls between the functions that exist, from call targets, contexts and nested callees alike. */
#ifndef HOTCOLD_LAYOUT_MATCH_CALLS_H
#define HOTCOLD_LAYOUT_MATCH_CALLS_H

#include "layout/match/credit.h"

struct calls {
    const struct call *items; /* by caller, then callee; each pair once */
    size_t len;
};

struct calls profiled_calls(struct arena *arena, const struct credits *credits);

#endif
