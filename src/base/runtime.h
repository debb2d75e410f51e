/* The services that every step of a command uses. It holds no results. */
#ifndef HOTCOLD_BASE_RUNTIME_H
#define HOTCOLD_BASE_RUNTIME_H

#include "base/diag.h"
#include "base/stopwatch.h"

struct runtime {
    struct arena *arena; /* lasts until the command ends */
    struct diag *diag;
    struct stopwatch *stopwatch;
    size_t jobs;
};

#endif
