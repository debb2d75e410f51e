/* Chooses the edges to count, and gives each function its snippets. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_COUNTERS_H
#define HOTCOLD_REWRITE_INSTRUMENT_COUNTERS_H

#include "elf/read/program.h"
#include "rewrite/code/rewrite.h"

struct object_counters {
    const struct program *program;
    const struct object *object;
    const atomic_uchar *exposures; /* of the program's functions */
    /* Results. The functions' slots follow one another. */
    struct buffer description;
    uint32_t function_count;
    uint32_t slot_count;
    uint32_t indirect_count;
};

/* An arranger, whose context is a struct object_counters. Blocks keep their order. */
void arrange_with_counters(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

#endif
