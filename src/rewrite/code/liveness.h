/* Where the condition flags and the scratch register hold something that the program will read. */
#ifndef HOTCOLD_REWRITE_CODE_LIVENESS_H
#define HOTCOLD_REWRITE_CODE_LIVENESS_H

#include "rewrite/code/survey.h"

struct live_flags {
    uint8_t *const *before;         /* by function and instruction; and one more, for the function's end */
    const bool *is_relied_on;       /* by global symbol: the scratch register is live across a call to it */
    const bool *would_keep_scratch; /* by function: it would have to keep that register, were such a call its own */
};

/* `takes_flags` says, by symbol, which functions of other objects read their caller's. */
struct live_flags find_live_flags(const struct survey *survey, const bool *takes_flags, unsigned followed);

#endif
