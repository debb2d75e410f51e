/* Follows one address from the instruction that takes it, through the original's code, to see what becomes of it. */
#ifndef HOTCOLD_REWRITE_VERIFY_TRAILS_H
#define HOTCOLD_REWRITE_VERIFY_TRAILS_H

#include "rewrite/verify/comparison.h"

/* What the instruction takes the address of. */
enum trail_origin {
    FROM_LABELS,  /* an array of them */
    FROM_OFFSETS, /* an array of distances, which something must be added to */
    FROM_CODE,    /* a place, likewise */
};

struct trail_start {
    struct section_place instruction;
    size_t field_at; /* where that holds the address */
    enum trail_origin origin;
    uint64_t size; /* if not 0, a displacement outside this means some other variable, as from a section's anchor */
};

struct trail_ends {
    bool at_jump;
    bool elsewhere; /* in memory, in arithmetic, or in the hands of other code */
};

/*
 * A near search ends at calls and indirect jumps. A far one goes on, from such a jump to every block of the function,
 * and looks only for a jump.
 */
struct trail_ends follow_trail(struct comparison *c, struct trail_start start, bool is_far);

#endif
