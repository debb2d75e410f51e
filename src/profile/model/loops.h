/* A loop that spins while it waits can run more instructions than all the rest, and says nothing of layout. */
#ifndef HOTCOLD_PROFILE_MODEL_LOOPS_H
#define HOTCOLD_PROFILE_MODEL_LOOPS_H

#include "base/diag.h"
#include "profile/model/profile.h"

/* If a few small loops have nine tenths of the samples, warns of the first. It takes block counts to tell. */
void warn_of_swamping_loops(struct diag *diag, const struct profile *profile);

/* `profile` itself; or, with a note, a copy in which such loops have only half of the samples. */
const struct profile *without_swamping_loops(struct arena *arena, struct diag *diag, const struct profile *profile);

#endif
