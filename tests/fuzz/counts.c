/* What follows the header of a counts file, for a small program: the table of copies, the copies, and one set. */
#include "fuzz.h"
#include "profile/counters/import.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    struct counted_module module = {
        arena, {.function_count = 15, .slot_count = 128, .node_count = 16, .uses_segment = 1}, "input"};
    /* Offsets in the table count from the start of the file. */
    const size_t size = sizeof(struct counts_header) + input.len + set_size(&module.description);
    uint8_t *file = arena_alloc(arena, size, 1);
    if (input.len)
        memcpy(file + sizeof(struct counts_header), input.data, input.len);
    if (!read_copies(&module, (struct bytes){file, size}) ||
        !add_set(&module, file + sizeof(struct counts_header) + input.len / 2))
        return;
    struct buffer baseline = buffer_in(arena);
    put_baseline(&baseline, &module);
    struct counted_run run = {.loads = 1};
    VEC_PUSH(arena, run.modules, module);
    struct profile_builder *builder = builder_new(arena);
    builder_begin_file(builder, "input", 1);
    add_counted_run(builder, &run, 1);
    builder_finish(builder);
    if (!subtract_baseline(&module, buffer_bytes(&baseline)))
        abort();
    subtract_baseline(&module, input);
}
