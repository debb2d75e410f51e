/* The last passes of `hotcold link`: those that write the user's output, and judge it. */
#ifndef HOTCOLD_LINK_DRIVER_DELIVER_H
#define HOTCOLD_LINK_DRIVER_DELIVER_H

#include "link/driver/prepare.h"
#include "link/driver/state.h"

int print_command(const struct runtime *runtime, const struct string_vec *argv);

int run_as_given(const struct link *link);

/* Links with no layout, and says nothing of that. Returns the exit status. */
int link_unchanged(struct link *link);

/* After fall_back. Returns the exit status. */
int link_plainly(struct link *link, const char *reason);

/* Links with the stand-ins alone, and notes the command. */
struct ending deliver_repeatably(struct link *link, const struct stand_ins *stand_ins);

/* Links with the stand-ins and the layout. Without a profile, `layout` and `prepared` are NULL. */
struct ending deliver_link(struct link *link, const struct stand_ins *stand_ins, const struct link_code *code,
                           const struct layout *layout, const struct prepared_link *prepared);

#endif
