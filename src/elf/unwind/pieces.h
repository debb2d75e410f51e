/* How new code relates to the old code that it was made from, and the unwind rows that follow from that. */
#ifndef HOTCOLD_ELF_UNWIND_PIECES_H
#define HOTCOLD_ELF_UNWIND_PIECES_H

#include "arch/machine.h"
#include "elf/unwind/cfi.h"

/* A stretch of a rewritten function's new code. */
struct piece {
    uint32_t offset;   /* in its part */
    uint32_t size;     /* 0 where a branch is gone */
    uint32_t old;      /* where the old code starts that it stands for */
    uint32_t old_size; /* 0 if it is new. If it is not `size`, the piece is one branch or a changed call */
    uint32_t like;     /* for a new one: the old instruction whose registers and frame it has; `old` gives its line */
    uint8_t depth;     /* how much lower a snippet has the stack pointer */
    bool spills_link;  /* it has put the link register in the stack's second word */
};

struct piece_vec {
    VEC_FIELDS(struct piece);
};

/* The call frame program for those pieces. */
struct bytes rows_for_pieces(struct arena *arena, const struct machine *machine, const struct cfi *cfi,
                             const struct piece_vec *pieces);

#endif
