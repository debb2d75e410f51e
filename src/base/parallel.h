/* Runs independent tasks on several threads. Results and messages do not depend on how many. */
#ifndef HOTCOLD_BASE_PARALLEL_H
#define HOTCOLD_BASE_PARALLEL_H

#include "base/diag.h"

struct task {
    size_t index;
    struct arena *arena; /* this thread's; it lives as long as the arena given to parallel_for */
    struct diag *diag;   /* printed afterwards, in index order */
};

typedef bool task_function(void *context, const struct task *task);

/* Runs tasks 0 to count - 1 on up to `jobs` threads, the caller's among them. True if all returned true. */
bool parallel_for(struct arena *arena, struct diag *diag, size_t jobs, size_t count, task_function *run, void *context);

/* For a few unlike steps that neither fail nor print. Each takes its memory from the arena that it is given. */
typedef void step_function(void *context, struct arena *arena);
void parallel_steps(struct arena *arena, size_t jobs, step_function *const *steps, size_t count, void *context);

/* For a long loop that neither fails nor prints. A range should be enough work to be worth handing to a thread. */
struct ranges {
    size_t total;
    size_t per_range;
};

struct index_range {
    size_t index;
    size_t first;
    size_t end;
    struct arena *arena;
};

static inline size_t range_count(struct ranges ranges)
{
    return (ranges.total + ranges.per_range - 1) / ranges.per_range;
}

typedef void range_function(void *context, const struct index_range *range);
void parallel_ranges(struct arena *arena, size_t jobs, struct ranges ranges, range_function *run, void *context);

size_t available_cores(void);
/* As many as `wanted`, but few enough that each can have a file open. */
size_t affordable_jobs(uint64_t wanted);

#endif
