/* Makes a profile smaller by merging records. Every body count is kept, and stays with its function. */
#ifndef HOTCOLD_TOOL_CONVERT_RESHAPE_H
#define HOTCOLD_TOOL_CONVERT_RESHAPE_H

#include "profile/model/profile.h"

/* Zero leaves the profile as it is. The steps are taken in this order. */
struct reshaping {
    bool drop_checksums;
    uint64_t max_depth; /* a context keeps this many innermost frames; a deeper inlinee joins its function's record */
    uint64_t min_count; /* a context or inlinee with a smaller total joins its function's record */
};

const struct profile *profile_reshape(struct arena *arena, const struct profile *profile,
                                      const struct reshaping *reshaping);

#endif
