/* The object that an instrumented link gains: the runtime, its own set of counters, and the description of them. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_OBJECT_H
#define HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_OBJECT_H

#include "rewrite/instrument/counters.h"

struct compiled_runtime {
    uint16_t machine;
    bool is_for_library;
    struct bytes object;
};

/* For the machines that there was a compiler for when hotcold was built. The last is empty. */
extern const struct compiled_runtime compiled_runtimes[];

/* NULL if there is none. */
const struct compiled_runtime *runtime_for(uint16_t machine, bool is_for_library);

/* For the snippets of one object, by enum snippet_target. */
const char *const *snippet_symbols(struct arena *arena, const struct machine *machine, size_t object,
                                   bool uses_segment);

/* `counters` is by object. Their descriptions are given back as they are copied. */
struct bytes runtime_object(struct arena *arena, struct diag *diag, const struct compiled_runtime *runtime,
                            const struct program_counters *shared, struct object_counters *counters);

#endif
