/* Chooses the order of a function's blocks, and which of them to split off, from the best counts that there are. */
#ifndef HOTCOLD_BLOCKS_ARRANGE_H
#define HOTCOLD_BLOCKS_ARRANGE_H

#include "blocks/rewrite.h"
#include "profile/block_counts.h"
#include "profile/line_index.h"

/* What profiles may call one function. */
struct function_names {
    struct string_vec symbols;
    VEC(uint64_t) guids;
};

struct profile_arranger {
    struct diag *diag;
    const struct block_counts *counts;
    const struct line_index *lines;     /* or NULL */
    const struct function_names *names; /* by request */
};

/* An arranger, whose context is a struct profile_arranger. */
void arrange_by_profile(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

#endif
