/* Which objects a link loads, and in what order. Code that it will discard need not be rewritten. */
#ifndef HOTCOLD_LINK_DRIVER_LOAD_ORDER_H
#define HOTCOLD_LINK_DRIVER_LOAD_ORDER_H

#include "link/driver/stand_ins.h"

/* Both are NULL if the linker cannot say. */
struct load_order {
    const uint32_t *objects;  /* all the program's, with those that are not loaded last */
    const bool *is_discarded; /* by function: its object is not loaded, or an earlier one has a copy of it */
};

struct load_order ask_load_order(struct arena *arena, const struct stand_ins *stand_ins, const struct program *program);

#endif
