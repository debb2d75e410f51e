/* Carries a budget's choice over to the linked file, in which relaxation and lost alignments would change it. */
#ifndef HOTCOLD_TOOL_AUDIT_BUDGETED_H
#define HOTCOLD_TOOL_AUDIT_BUDGETED_H

#include "layout/summary/findings.h"

/* The decisions of `linked`, with those functions hot that are hot in `objects`, and no others. */
const struct decision *decisions_within_budget(struct arena *arena, const struct findings *linked,
                                               const struct findings *objects);

#endif
