/* A profile may cover several programs and libraries. Decides which of its functions are this one's. */
#ifndef HOTCOLD_LAYOUT_MATCH_OWNERSHIP_H
#define HOTCOLD_LAYOUT_MATCH_OWNERSHIP_H

#include "layout/match/match.h"

enum ownership {
    OWNER_UNKNOWN, /* it had no symbol of its own, or the profile does not say */
    OWNER_THIS,
    OWNER_OTHER,
};

/* By name, an enum ownership. */
const uint8_t *find_ownership(struct arena *arena, const struct profile *profile, const struct matches *matches);

/* Whether nearly every program has a function of this name, so that it says nothing of which one this is. */
bool is_in_every_program(uint64_t guid);

#endif
