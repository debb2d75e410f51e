/* What block layout did to a program. */
#ifndef HOTCOLD_LAYOUT_PASSES_OUTCOME_H
#define HOTCOLD_LAYOUT_PASSES_OUTCOME_H

#include "elf/read/program.h"
#include "rewrite/code/rewrite.h"

struct block_outcome {
    const struct program *program;
    const bool *is_wanted;                 /* by function: it was worth trying */
    const struct function_result *results; /* by function, for those */
    struct object_counters *counters;      /* by object, if it was instrumented */
    bool changes_calls;
};

#endif
