/* The folder that instrumented programs count in: a file for each linked file and user. */
#ifndef HOTCOLD_PROFILE_COUNTERS_FOLDER_H
#define HOTCOLD_PROFILE_COUNTERS_FOLDER_H

#include "base/diag.h"
#include "profile/counters/module.h"

struct counted_run {
    VEC(struct counted_module) modules;
    VEC(struct bytes) baselines; /* by module: what a reset now would keep */
    size_t loads;
};

bool has_counts(const char *folder);
/* How many threads the kernel knows to be counting there now. */
size_t count_borrowers(const char *folder);

/* A file that cannot be read costs only its own counts, with a warning. It is an error if none can be. */
bool read_counts_folder(struct counted_run *run, struct arena *arena, struct diag *diag, const char *folder);

/* Has later reads count from this one. */
bool reset_counts(const struct counted_run *run, struct diag *diag);

#endif
