/* A profile may cover several programs and libraries. Decides which of its functions are this one's. */
#ifndef HOTCOLD_LAYOUT_MATCH_OWNERSHIP_H
#define HOTCOLD_LAYOUT_MATCH_OWNERSHIP_H

#include "layout/match/amendments.h"

enum owner {
    OWNER_UNKNOWN, /* it had no symbol of its own, or the profile does not say */
    OWNER_THIS,
    OWNER_OTHER,
};

struct ownership {
    const uint8_t *by_name; /* enum owner */
    bool is_untrained;      /* it is none of the files that were recorded, though it may share code with them */
};

/* `output` is the path of the file that is linked or audited, or NULL. `amendments` may be NULL too. */
struct ownership find_ownership(struct arena *arena, const struct profile *profile, const struct matches *matches,
                                const struct amendments *amendments, const char *output);

/* Drops the matches of names that are another file's, and the counts that their functions got. */
void disown_matches(struct arena *arena, struct amendments *amendments, const struct matches *matches,
                    const uint8_t *owners);

/* Whether nearly every program has a function of this name, so that it says nothing of which one this is. */
bool is_in_every_program(uint64_t guid);

#endif
