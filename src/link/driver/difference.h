/* Compares an ordered link with the plain one, in all that a layout must not change. */
#ifndef HOTCOLD_LINK_DRIVER_DIFFERENCE_H
#define HOTCOLD_LINK_DRIVER_DIFFERENCE_H

#include "layout/functions/plan.h"
#include "link/command/line.h"
#include "link/driver/image.h"

/* The first difference in words, or NULL. The hot functions of `offered`, if it is given, may lie anywhere. */
const char *find_difference(struct arena *arena, const struct link_line *line, const struct image *plain,
                            const struct image *ordered, const struct plan *offered);

#endif
