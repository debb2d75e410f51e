/* Takes from an object's DWARF what the copies of its leaves must say of themselves. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_LEAF_SOURCES_H
#define HOTCOLD_REWRITE_DEBUGINFO_LEAF_SOURCES_H

#include "base/diag.h"
#include "elf/read/callee.h"

struct placed_leaf {
    struct leaf *leaf;
    uint32_t section;
    uint64_t offset;
};

/* Fills in their sources, wholly in `arena`. */
void describe_leaves(struct arena *arena, struct diag *diag, const char *label, struct bytes object,
                     const struct placed_leaf *leaves, size_t count);

#endif
