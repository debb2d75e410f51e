/* Turns counts in the order of reading into a table that can be looked up by node. */
#ifndef HOTCOLD_PROFILE_COUNTS_H
#define HOTCOLD_PROFILE_COUNTS_H

#include "profile/profile.h"

struct count_vec {
    VEC_FIELDS(struct profile_count);
};

/* Takes over `counts`. Needs only the profile's names and nodes. Sets `saturated` if a sum overflows. */
struct count_table counts_arrange(struct arena *arena, const struct profile *profile, struct count_vec *counts,
                                  bool *saturated);

#endif
