#include "profile/import/callgrind.h"
#include "profile/record/valgrind_log.h"
#include "trace.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct trace *trace = trace_new(arena, "input");
    is_callgrind(str_of_bytes(input));
    /* The same text serves as valgrind's log. */
    const struct valgrind_log log = parse_valgrind_log(arena, str_of_bytes(input));
    if (read_callgrind(trace, diag, "input", str_of_bytes(input), &log.files))
        fuzz_trace(arena, diag, trace, NULL);
    else
        REQUIRE(diag->held->len);
}
