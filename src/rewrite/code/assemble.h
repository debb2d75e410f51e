/* Gives blocks their new offsets, and chooses the branches between them. */
#ifndef HOTCOLD_REWRITE_CODE_ASSEMBLE_H
#define HOTCOLD_REWRITE_CODE_ASSEMBLE_H

#include "rewrite/code/cfg.h"

enum part { PART_HOT, PART_COLD, PART_COUNT };

/* Every block once. The entry is first, and the landing pads all lie in one part. */
struct block_order {
    const uint32_t *blocks;
    size_t hot_count;
    const bool *prefers_taken; /* by block, or NULL: its branch is taken more often than not */
    uint32_t alignment;        /* that its entry should have at least, or 0 */
    uint32_t start;            /* of the hot part, in its section */
};

struct new_branch {
    uint32_t target;
    uint16_t condition;
    enum branch_form form;
};

struct placed_block {
    enum part part;
    uint32_t offset;
    uint32_t padded; /* the instruction before which nops keep its jumps off a boundary */
    uint8_t padding;
    uint8_t branch_count;
    struct new_branch branches[2];
};

struct assembly {
    const struct cfg *cfg;
    struct block_order order;
    struct placed_block *blocks;
    uint32_t sizes[PART_COUNT];
};

/* It may add blocks that only jump. */
struct block_order fit_order(struct arena *arena, struct cfg *cfg, struct block_order order);

struct assembly assemble(struct arena *arena, const struct machine *machine, const struct cfg *cfg,
                         struct block_order order);

/* Part of that, once the block has its offset. */
void pad_jumps(struct assembly *assembly, uint32_t index);

/* Whether a trap follows the block, so that a call at its end returns to this function and no further. */
bool needs_filler(const struct cfg *cfg, uint32_t block);

#endif
