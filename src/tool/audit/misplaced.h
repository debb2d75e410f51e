/* Finds the functions to blame for a poor layout, and what each one costs. */
#ifndef HOTCOLD_TOOL_AUDIT_MISPLACED_H
#define HOTCOLD_TOOL_AUDIT_MISPLACED_H

#include "tool/audit/audit.h"

/*
 * Sets each extent's fault and cost, and the audit's `misplaced` and `excused`. The hot window is the stretch of
 * `window_size` bytes that holds the most of it, wherever that is: GNU ld puts cold code first, and gold puts ordered
 * code last.
 */
void find_misplaced(struct audit *audit, struct arena *arena, struct extent *extents, uint64_t window_size);

#endif
