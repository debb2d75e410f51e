/* Turns call and vtable counts, in the order of reading, into a table that can be looked up by node. */
#ifndef HOTCOLD_PROFILE_MODEL_COUNTS_H
#define HOTCOLD_PROFILE_MODEL_COUNTS_H

#include "profile/model/profile.h"

struct count_vec {
    VEC_FIELDS(struct profile_count);
};

/* Brings each node's counts together and into order, and sums duplicates. Sets `saturated` if a sum overflows. */
void counts_merge(struct arena *arena, struct count_vec *counts, const struct profile_name *names, size_t node_count,
                  bool *saturated);

/* The table for counts that have been merged. */
struct count_table counts_index(struct arena *arena, const struct count_vec *counts, size_t node_count);

#endif
