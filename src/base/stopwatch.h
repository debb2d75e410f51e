/* Times the stages of a run, and shows the current one on a terminal once the run is slow enough to wonder about. */
#ifndef HOTCOLD_BASE_STOPWATCH_H
#define HOTCOLD_BASE_STOPWATCH_H

#include "base/diag.h"

/* It stops when the arena is freed. */
struct stopwatch *stopwatch_start(struct arena *arena, bool show_progress);

/* Ends the last stage and begins another. `name` must be a lasting string. A NULL watch times nothing. */
void stopwatch_stage(struct stopwatch *watch, const char *name);
/* The same, for a stage during which the terminal is another program's, or is being written to. */
void stopwatch_silent_stage(struct stopwatch *watch, const char *name);

/* Prints each stage's time and the peak resident memory, even if `diag` is quiet. */
void stopwatch_report(struct stopwatch *watch, const struct diag *diag);

#endif
