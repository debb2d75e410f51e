/* Runs commands whose instrumented programs count into a folder of ours. */
#ifndef HOTCOLD_PROFILE_RECORD_COUNTING_H
#define HOTCOLD_PROFILE_RECORD_COUNTING_H

#include "base/cleanup.h"

struct counting {
    const char *folder;
    struct string_vec environment; /* for the commands */
    struct temporary *temporary;
};

bool begin_counting(struct counting *counting, struct arena *arena, struct diag *diag);

/* Waits a little for what the commands have left running. Returns whether something still is. */
bool await_counting(const struct counting *counting, struct diag *diag);

/* Removes the folder; or, if something `is_running`, says how to read the rest into `output`. */
void end_counting(const struct counting *counting, struct diag *diag, bool is_running, const char *output);

#endif
