/* The description of an instrumented program, with counts that have nothing to do with it. */
#include "fuzz.h"
#include "profile/counters/import.h"
#include "profile/counters/interface.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    enum { MOST_SLOTS = 1 << 16 };
    (void)diag;
    if (input.len < sizeof(struct description_header))
        return;
    uint8_t *sealed = memcpy(arena_alloc(arena, input.len, 1), input.data, input.len);
    const struct bytes bytes = {sealed, input.len};
    store_uint(sealed + offsetof(struct description_header, size), sizeof(uint64_t), LITTLE_ENDIAN_ORDER, input.len);
    store_uint(sealed + offsetof(struct description_header, id), sizeof(uint64_t), LITTLE_ENDIAN_ORDER,
               description_id(bytes));
    struct counted_module module = {.label = "input"};
    if (read_description(&module, arena, bytes) || module.slot_count > MOST_SLOTS)
        return;
    module.slots = ARENA_ARRAY(arena, uint64_t, module.slot_count);
    for (size_t i = 0; i < module.slot_count; i++)
        module.slots[i] = input.data[i % input.len];
    struct counted_run run = {.processes = 1};
    VEC_PUSH(arena, run.modules, module);
    struct profile_builder *builder = builder_new(arena);
    builder_begin_file(builder, "input", 1);
    add_counted_run(builder, &run);
    builder_finish(builder);
}
