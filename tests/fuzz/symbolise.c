/* The input is perf's text, and then from its magic number on, the executable that the addresses belong to. */
#include "profile/import/perf_text.h"
#include "trace.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    const uint8_t *elf = memmem(input.data, input.len, ELFMAG, SELFMAG);
    if (!elf)
        return;
    const size_t text_len = (size_t)(elf - input.data);
    struct trace *trace = trace_new(arena, "input");
    if (read_perf_text(trace, diag, str_of_bytes(bytes_part(input, 0, text_len))))
        fuzz_trace(arena, diag, trace, fuzz_file(arena, bytes_part(input, text_len, input.len - text_len)));
}
