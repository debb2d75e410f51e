/* Describes a function's blocks and calls, before any counter has been chosen. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_DESCRIBE_H
#define HOTCOLD_REWRITE_INSTRUMENT_DESCRIBE_H

#include "elf/read/sketcher.h"
#include "profile/counters/description.h"
#include "rewrite/code/cfg.h"

/* Names are numbered by the program's functions. */
struct describer {
    const struct program *program;
    const struct object *object;
    const struct survey *survey;
    uint32_t *function_by_symbol; /* for global ones, once they have been looked up */
    struct sketcher *sketcher;
    struct sketch sketch; /* these two are reused */
    struct buffer packed;
};

struct describer describer_for(const struct program *program, const struct object *object, const struct survey *survey);

/* Replaces the blocks and sites of `function`. */
void describe_function(struct described_function *function, const struct describer *describer, const struct cfg *cfg);

/* Of a function of the program, packed. It is valid until the next is asked for. */
struct bytes describe_sketch(struct describer *describer, uint32_t function);

/* The function of the program that a call to this global symbol reaches, or NO_INDEX. */
uint32_t global_function(const struct describer *describer, uint32_t symbol);

#endif
