/* Fits a profile's block counts to the code of this build, whichever build they were taken from. */
#ifndef HOTCOLD_LAYOUT_REFIT_REFIT_H
#define HOTCOLD_LAYOUT_REFIT_REFIT_H

#include "base/runtime.h"
#include "layout/match/amendments.h"

struct refit_request {
    const struct program *program;
    const struct profile *profile;
    const struct matches *matches;
    const bool *is_discarded; /* by function, or NULL: the link will not use it */
};

/* NULL if the profile has no block counts. */
struct amendments *refit_counts(const struct runtime *runtime, const struct refit_request *request);

#endif
