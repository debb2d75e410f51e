/* The description of an instrumented program, and after it a pool of counters. */
#include "fuzz.h"
#include "profile/counters/import.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    if (input.len < sizeof(struct description_header))
        return;
    uint8_t *sealed = memcpy(arena_alloc(arena, input.len, 1), input.data, input.len);
    uint64_t size = load_uint(sealed + offsetof(struct description_header, size), sizeof size, LITTLE_ENDIAN_ORDER);
    size = size < sizeof(struct description_header) || size > input.len ? input.len : size;
    const struct bytes bytes = {sealed, size};
    store_uint(sealed + offsetof(struct description_header, size), sizeof size, LITTLE_ENDIAN_ORDER, size);
    store_uint(sealed + offsetof(struct description_header, id), sizeof size, LITTLE_ENDIAN_ORDER,
               description_id(bytes));
    struct counted_module module;
    if (read_description(&module, arena, bytes))
        return;
    struct counts_header *header = ARENA_NEW(arena, struct counts_header);
    header->sets[0].root = (uint32_t)pool_offset(&module.description);
    add_snapshot(&module, (struct counts_snapshot){header, bytes_part(input, size, input.len - size)}, false);
    struct counted_run run = {.loads = 1};
    VEC_PUSH(arena, run.modules, module);
    struct profile_builder *builder = builder_new(arena);
    builder_begin_file(builder, "input", 1);
    add_counted_run(builder, &run);
    builder_finish(builder);
}
