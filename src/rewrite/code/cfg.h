/* A function as basic blocks, without its padding and without the blocks that only pass control on. */
#ifndef HOTCOLD_REWRITE_CODE_CFG_H
#define HOTCOLD_REWRITE_CODE_CFG_H

#include "elf/read/callee.h"
#include "rewrite/code/survey.h"

/* It goes before one instruction of its block, or after them all. */
struct snippet {
    uint32_t before;
    struct snippet_form form;
};

enum call_part_kind {
    CALL_GUARD, /* compares the target with the callee's address; its block's branch is taken if they differ */
    CALL_DIRECT,
    CALL_COPY,  /* of the callee's leaf */
    CALL_AS_IS, /* for any other target */
};

/* New code after a block's body, which does some of the work of the call or tail call that came next. */
struct call_part {
    enum call_part_kind kind;
    const struct callee *callee;
    struct bytes code; /* of a guard or a copy */
    const struct guard_code *guard;
    uint32_t size;
    uint32_t symbol; /* by which the object names the callee of a copy, if it does; else 0 */
    bool is_first;   /* control comes here when it came to the call */
    bool is_last;    /* it takes the call's place for what describes the return address */
};

/* Its members are indices of the function's instructions, or of other blocks. */
struct basic_block {
    uint32_t first; /* the body, which is copied, runs from here up to `end` */
    uint32_t end;
    uint32_t branch; /* the branch within the function that ended it, or NO_INDEX */
    uint32_t next;   /* the only successor, or that of a branch not taken; or NO_INDEX */
    uint32_t taken;  /* NO_INDEX unless the branch is conditional */
    uint32_t size;   /* of the body and the call part, in the new code */
    uint32_t first_snippet;
    uint32_t snippet_count;
    const struct call_part *call; /* or NULL */
    bool is_dead_end;             /* control could run on from it, but there is nothing there */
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
    uint32_t old_block_count;       /* nothing outside the function leads to those after them */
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

static inline uint16_t condition_of_block(const struct cfg *cfg, const struct basic_block *block)
{
    return block->call ? block->call->guard->if_unequal : cfg->function->instructions[block->branch].decoded.condition;
}

#endif
