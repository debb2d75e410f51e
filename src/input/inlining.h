/* What debug information says was inlined where. */
#ifndef HOTCOLD_INPUT_INLINING_H
#define HOTCOLD_INPUT_INLINING_H

#include "input/program.h"

struct inlined_copy {
    uint32_t function; /* holds the copy, at any depth */
    uint64_t guid;     /* of the inlined function's linkage name */
};

/* A zeroed one knows nothing. */
struct inlining {
    const struct inlined_copy *copies; /* by function, then GUID, with no duplicates */
    size_t len;
    const bool *is_described; /* by function, or NULL: the list is known to be complete for it */
};

#endif
