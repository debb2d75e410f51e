#include "profile/import/perf_text.h"
#include "trace.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct trace *trace = trace_new(arena, "input");
    is_perf_text(str_of_bytes(input));
    if (read_perf_text(trace, diag, str_of_bytes(input)))
        fuzz_trace(arena, diag, trace, NULL);
    else
        REQUIRE(diag->held->len);
}
