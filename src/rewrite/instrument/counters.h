/* Chooses the edges to count, and gives each function its snippets. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_COUNTERS_H
#define HOTCOLD_REWRITE_INSTRUMENT_COUNTERS_H

#include "elf/read/program.h"
#include "profile/counters/interface.h"
#include "rewrite/code/rewrite.h"

struct object_counters {
    const struct program *program;
    const struct object *object;
    const atomic_uchar *exposures; /* of the program's functions */
    /* Results. These two are by the program's functions too, and are shared: see struct live_flags. */
    atomic_bool *is_relied_on;
    bool *would_keep_scratch;
    struct buffer description;
    VEC(struct function_size) sizes; /* by entry in the directory */
};

/* An arranger, whose context is a struct object_counters. Blocks keep their order. */
void arrange_with_counters(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

#endif
