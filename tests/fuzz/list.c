#include "profile/import/list.h"
#include "fuzz.h"
#include "profile/import/reports.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct profile_builder *builder = builder_new(arena);
    if (is_perf_report(str_of_bytes(input)))
        read_perf_report(builder, diag, "input", str_of_bytes(input));
    if (is_gprof_report(str_of_bytes(input)))
        read_gprof_report(builder, diag, "input", str_of_bytes(input));
    REQUIRE(read_list(builder, diag, "input", str_of_bytes(input)) || diag->held->len);
    builder_finish(builder);
}
