/* What the files that write a function's new code share. */
#ifndef HOTCOLD_REWRITE_CODE_EMITTER_H
#define HOTCOLD_REWRITE_CODE_EMITTER_H

#include "rewrite/code/moves.h"

struct emitter {
    const struct moves *moves;
    const struct machine *machine;
    const struct code_section *section;
    struct relocation_vec old_relocations;
    uint32_t index; /* of the section being written */
    uint32_t start; /* of the part, in that */
    struct buffer code;
    struct relocation_vec relocations;
    struct piece_vec *pieces;
    struct place *tables; /* the new ones of the function at hand, by its switches */
};

static inline uint32_t offset_in_part(const struct emitter *emitter)
{
    return (uint32_t)emitter->code.len - emitter->start;
}

/* Those of the old instructions, with `shift` added to their offsets. */
void copy_relocations(struct emitter *emitter, const struct code_instruction *first, const struct code_instruction *end,
                      uint64_t shift);
void copy_instructions(struct emitter *emitter, const struct code_function *function,
                       const struct code_instruction *first, const struct code_instruction *end, bool keeps_distances);
/* It ends where the code written so far does. */
void add_piece(struct emitter *emitter, struct piece piece, bool is_branch);

/* emit_calls.c */
void put_call_part(struct emitter *emitter, const struct cfg *cfg, const struct basic_block *block);

#endif
