/* Compares an ordered link with the plain one, in all that a layout must not change. */
#ifndef HOTCOLD_LINK_DIFFERENCE_H
#define HOTCOLD_LINK_DIFFERENCE_H

#include "link/image.h"
#include "link/line.h"
#include "order/plan.h"

/* The first difference in words, or NULL. The hot functions of `offered`, if it is given, may lie anywhere. */
const char *find_difference(struct arena *arena, const struct link_line *line, const struct image *plain,
                            const struct image *ordered, const struct plan *offered);

#endif
