/* Finds what a link's shared libraries, scripts and options do with the names of functions. */
#ifndef HOTCOLD_LINK_DRIVER_OUTSIDE_USES_H
#define HOTCOLD_LINK_DRIVER_OUTSIDE_USES_H

#include "link/driver/setup.h"
#include "rewrite/code/uses.h"

/* Returns false if some library cannot be read. It may then use any function that can be exported. */
bool find_outside_uses(struct outside_uses *uses, struct arena *arena, const struct link_setup *setup);

/* Part of that: the uses of scripts, --defsym and --wrap. */
void find_uses_in_line(struct outside_uses *uses, struct arena *arena, const struct link_line *line);

#endif
