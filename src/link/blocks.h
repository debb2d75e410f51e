/* Has a link read copies of its inputs in which the blocks have been laid out. */
#ifndef HOTCOLD_LINK_BLOCKS_H
#define HOTCOLD_LINK_BLOCKS_H

#include "link/stand_ins.h"
#include "pipeline/blocks.h"

struct rewritten_inputs {
    const struct block_outcome *outcome; /* NULL after an error */
    struct string_vec paths;             /* of the program's inputs, with each copy in place of its original */
};

/* `findings` are those of `program`, or NULL if there is no profile. */
struct rewritten_inputs rewrite_inputs(const struct runtime *runtime, struct stand_ins *stand_ins,
                                       const struct block_options *options, const struct program *program,
                                       const struct findings *findings, const uint8_t *holds, const bool *is_discarded);

#endif
