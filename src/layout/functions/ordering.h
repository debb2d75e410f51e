/* Orders the hot code, and the warm code, so that what runs together shares pages. docs/ordering.md has the method. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_ORDERING_H
#define HOTCOLD_LAYOUT_FUNCTIONS_ORDERING_H

#include "layout/functions/plan.h"

/* A copy of `plan` in which those two regions are permuted. */
const struct plan *plan_by_calls(struct arena *arena, struct diag *diag, const struct plan *plan,
                                 const struct credits *credits, size_t jobs);

#endif
