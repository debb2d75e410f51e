/* The object that an instrumented link gains: the runtime, the room for the counts, and their description. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_OBJECT_H
#define HOTCOLD_REWRITE_INSTRUMENT_RUNTIME_OBJECT_H

#include "rewrite/instrument/counters.h"

/* runtime_x86_64.c, compiled; the size is 0 if hotcold was built on a machine that could not do that.
 */
extern const unsigned char compiled_runtime[];
extern const size_t compiled_runtime_size;

const char *slots_symbol(struct arena *arena, size_t object);

/* `counters` is by object. Their descriptions are given back as they are copied. */
struct bytes runtime_object(struct arena *arena, struct diag *diag, const struct program *program,
                            struct object_counters *counters);

#endif
