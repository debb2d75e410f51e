/* Has a link read copies of its inputs in which the blocks have been laid out. */
#ifndef HOTCOLD_LINK_DRIVER_BLOCKS_H
#define HOTCOLD_LINK_DRIVER_BLOCKS_H

#include "layout/passes/blocks.h"
#include "link/driver/dwo_folder.h"
#include "link/driver/stand_ins.h"

struct rewritten_inputs {
    const struct block_outcome *outcome; /* NULL after an error */
    struct string_vec paths;             /* of the program's inputs, with each copy in place of its original */
};

/* Fills in what the job needs to know of the link's command, and runs it. */
struct rewritten_inputs rewrite_inputs(const struct runtime *runtime, struct stand_ins *stand_ins,
                                       struct dwo_folder *dwo_folder, struct block_job job);

/* It must come before that. It only reads the setup, so another thread may meanwhile link. */
void find_exposures(struct block_job *job, const struct runtime *runtime, const struct link_setup *setup);

#endif
