/* A loop that spins while it waits can run more instructions than all the rest, and says nothing of layout. */
#ifndef HOTCOLD_PROFILE_MODEL_LOOPS_H
#define HOTCOLD_PROFILE_MODEL_LOOPS_H

#include "base/diag.h"
#include "profile/model/profile.h"

/* If a few small loops have nearly all the samples. It takes block counts to tell. */
void warn_of_swamping_loops(struct diag *diag, const struct profile *profile);

/* `profile` itself; or, if such loops have nine tenths of the samples, a copy in which they have half, with a note. */
const struct profile *without_swamping_loops(struct arena *arena, struct diag *diag, const struct profile *profile);

#endif
