/* Samples a training lightly, to say how much of its work lies in libraries that the build did not link. */
#ifndef HOTCOLD_TOOL_OPTIMISE_ELSEWHERE_H
#define HOTCOLD_TOOL_OPTIMISE_ELSEWHERE_H

#include "base/diag.h"

struct foreign_library {
    const char *path;
    uint64_t samples;
};

/* Of the processes that had a counting build loaded, outside the kernel. */
struct work_elsewhere {
    const char *problem; /* why nothing is known, or NULL */
    uint64_t samples;
    uint64_t foreign_samples;
    VEC(struct foreign_library) libraries; /* the busiest first */
};

/* It follows the programs that this thread starts from now on. */
struct work_watcher *watch_work(struct arena *arena);
struct work_elsewhere end_watch(struct work_watcher *watcher);

#endif
