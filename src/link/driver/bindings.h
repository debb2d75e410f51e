/* Asks a plain link what each name means, so that calls can be changed without second-guessing the linker. */
#ifndef HOTCOLD_LINK_DRIVER_BINDINGS_H
#define HOTCOLD_LINK_DRIVER_BINDINGS_H

#include "layout/passes/callees.h"
#include "link/driver/image.h"
#include "link/driver/stand_ins.h"

/* It links once more if `plain` is NULL. Returns NULL, or why calls cannot change. */
const char *ask_bindings(struct plain_bindings *bindings, struct arena *arena, const struct stand_ins *stand_ins,
                         const struct image *plain);

#endif
