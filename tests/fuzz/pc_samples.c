#include "profile/import/pc_samples.h"
#include "trace.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    const struct str text = str_of_bytes(input);
    const struct images none = {0};
    struct trace *trace = trace_new(arena, "input");
    is_pc_table(text);
    const bool is_read = is_pc_log(text) ? read_pc_log(trace, diag, text) : read_pc_table(trace, diag, text, &none);
    if (is_read && assign_images(trace, diag, &none))
        fuzz_trace(arena, diag, trace, NULL);
    else
        REQUIRE(diag->held->len);
}
