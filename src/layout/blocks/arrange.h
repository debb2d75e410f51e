/* Chooses the order of a function's blocks, and which of them to split off, from the best counts that there are. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_ARRANGE_H
#define HOTCOLD_LAYOUT_BLOCKS_ARRANGE_H

#include "layout/blocks/hot_calls.h"
#include "layout/match/amendments.h"
#include "profile/model/line_index.h"
#include "rewrite/code/rewrite.h"

/* What the profiles have for one function. */
struct function_names {
    struct string_vec symbols;
    const struct body_fit *fit;   /* these two may be NULL */
    const struct body_fit *early; /* by the start-up profile */
    bool is_busy;                 /* so it is worth starting a cache line */
    bool is_sampled;              /* so counts from start-up alone would misjudge it */
};

struct profile_arranger {
    struct diag *diag;
    const struct line_index *lines;     /* or NULL */
    const struct function_names *names; /* by request */
    uint64_t negligible_count;          /* a block that ran no more often may be split off too */
    struct call_policy calls;
};

/* An arranger, whose context is a struct profile_arranger. */
void arrange_by_profile(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

#endif
