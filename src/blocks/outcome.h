/* What block layout did to a program. */
#ifndef HOTCOLD_BLOCKS_OUTCOME_H
#define HOTCOLD_BLOCKS_OUTCOME_H

#include "blocks/rewrite.h"
#include "input/program.h"

struct block_outcome {
    const struct program *program;
    const bool *is_wanted;                 /* by function: it was worth trying */
    const struct function_result *results; /* by function, for those */
    struct object_counters *counters;      /* by object, if it was instrumented */
};

#endif
