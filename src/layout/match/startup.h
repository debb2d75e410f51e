/* Which functions a start-up profile saw run, and in what order. */
#ifndef HOTCOLD_LAYOUT_MATCH_STARTUP_H
#define HOTCOLD_LAYOUT_MATCH_STARTUP_H

#include "layout/match/credit.h"

/* It ran, and the profile does not say when. */
#define RANK_UNKNOWN (NO_INDEX - 1)

struct startup {
    const struct profile *profile;
    const uint32_t *ranks;               /* by body, lowest first; NO_INDEX if it did not run */
    size_t body_count;                   /* that ran */
    const struct amendments *amendments; /* or NULL */
    struct ownership ownership;
};

/* `credits` are those of the start-up profile. */
const struct startup *find_startup(struct arena *arena, const struct credits *credits);

/* `startup` may be NULL. */
static inline uint32_t startup_rank(const struct startup *startup, const struct function *function)
{
    return startup ? startup->ranks[function->body] : NO_INDEX;
}

#endif
