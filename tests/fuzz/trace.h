/* What the harnesses for perf's and callgrind's text do with a trace. */
#ifndef HOTCOLD_TESTS_FUZZ_TRACE_H
#define HOTCOLD_TESTS_FUZZ_TRACE_H

#include "fuzz.h"
#include "profile/symbolise/symbolise.h"

/* `binary` may be NULL. */
static inline void fuzz_trace(struct arena *arena, struct diag *diag, const struct trace *trace, const char *binary)
{
    struct profile_builder *builder = builder_new(arena);
    const struct module_request request = {.origin = ORIGIN_TEXT, .binaries = {&binary, binary != NULL, 1}};
    struct trace_outcome outcome;
    REQUIRE(symbolise(builder, diag, trace, &request, 0, &outcome) || diag->held->len);
    REQUIRE(outcome.kept <= outcome.total);
    builder_finish(builder);
}

#endif
