/* Chooses the edges to count, and gives each function its snippets. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_COUNTERS_H
#define HOTCOLD_REWRITE_INSTRUMENT_COUNTERS_H

#include "elf/read/program.h"
#include "profile/counters/interface.h"
#include "rewrite/code/rewrite.h"

/* What the objects of one link share. The arrays are by the program's functions. */
struct program_counters {
    const struct program *program;
    const atomic_uchar *exposures;
    bool uses_segment;
    atomic_bool *is_called;    /* by an instrumented function, directly */
    atomic_bool *is_relied_on; /* these two as in struct live_flags */
    bool *would_keep_scratch;
};

struct planned_function {
    struct function_plan plan; /* counted from the object's first slot, description and function */
    uint32_t body;
    bool is_unannounced; /* no snippet at its entry readies its slots, and it is no function's companion */
};

struct object_counters {
    const struct program_counters *shared;
    const struct object *object;
    /* Results. */
    struct buffer description;
    VEC(struct planned_function) functions;
    uint32_t slot_count;
    uint32_t node_count;
};

/* An arranger, whose context is a struct object_counters. Blocks keep their order. */
void arrange_with_counters(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

#endif
