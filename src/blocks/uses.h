/* What a program's objects do with one another's functions, besides calling them. */
#ifndef HOTCOLD_BLOCKS_USES_H
#define HOTCOLD_BLOCKS_USES_H

#include "input/program.h"

struct function_uses {
    atomic_bool is_address_taken;
    atomic_bool is_pointed_into; /* at some distance from its entry, or to read its bytes */
};

/* By function, and set only for the definition that each global name reaches. */
const struct function_uses *find_uses(struct arena *arena, struct diag *diag, const struct program *program,
                                      size_t jobs);

#endif
