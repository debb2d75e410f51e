/* A function as basic blocks, without its padding and without the blocks that only pass control on. */
#ifndef HOTCOLD_REWRITE_CODE_CFG_H
#define HOTCOLD_REWRITE_CODE_CFG_H

#include "rewrite/code/survey.h"

/* It goes before one instruction of its block, or after them all. */
struct snippet {
    uint32_t before;
    struct snippet_form form;
};

/* Its members are indices of the function's instructions, or of other blocks. */
struct basic_block {
    uint32_t first; /* the body, which is copied, runs from here up to `end` */
    uint32_t end;
    uint32_t branch; /* the branch within the function that ended it, or NO_INDEX */
    uint32_t next;   /* the only successor, or that of a branch not taken; or NO_INDEX */
    uint32_t taken;  /* NO_INDEX unless the branch is conditional */
    uint32_t size;   /* of the body in the new code */
    uint32_t first_snippet;
    uint32_t snippet_count;
    bool is_dead_end; /* control could run on from it, but there is nothing there */
};

/* Which of the instructions that do no work are dropped. Padding that never runs always is. */
enum tidying {
    TIDY_ALL,
    TIDY_PADDING, /* a block that only jumps stays, to be counted */
    TIDY_NOTHING, /* so a debugger can stop wherever it could before */
};

struct cfg {
    enum tidying tidying;
    const struct machine *machine;
    const struct code_function *function;
    uint32_t jump_boundary;
    VEC(struct basic_block) blocks; /* in their original order */
    uint32_t old_block_count;       /* those after them hold nothing but a snippet */
    VEC(struct snippet) snippets;
    uint32_t entry_offset; /* in bytes, of its entry in the directory and of its first slot, from the object's */
    uint32_t slots_offset;
    struct cfi cfi; /* if it has an FDE */
    uint64_t shape;
};

enum skip cfg_build(struct cfg *cfg, const struct survey *survey, const struct code_function *function,
                    enum tidying tidying);

/* The instruction that decides where control goes from the block. */
const struct code_instruction *last_instruction(const struct cfg *cfg, size_t index);

/* The last block that starts at or before `offset`. */
uint32_t block_at(const struct cfg *cfg, uint64_t offset);

static inline const struct code_instruction *block_leader(const struct cfg *cfg, size_t block)
{
    return &cfg->function->instructions[cfg->blocks.items[block].first];
}

#endif
