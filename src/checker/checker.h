/*
 * Proves that a rewritten object holds the same program as the original. It is told nothing but the two files, and
 * shares no logic with the rewriter beyond the instruction decoder.
 */
#ifndef HOTCOLD_CHECKER_CHECKER_H
#define HOTCOLD_CHECKER_CHECKER_H

#include "base/slice.h"
#include "base/vec.h"

struct difference {
    uint32_t symbol;  /* of the function, in the original's symbol table; 0 if no one function is to blame */
    const char *what; /* "the unwind row at offset 0x1c differs" */
};

struct differences {
    VEC_FIELDS(struct difference);
};

/* At most one difference for each function. If `debug_is_stripped`, debug sections need not be true or even there. */
struct differences check_rewrite(struct arena *arena, struct bytes original, struct bytes rewritten,
                                 bool debug_is_stripped);

#endif
