/* The checker, on any two objects. The input is one object, and then edits to make in a shuffled copy of it. */
#include "rewrite/verify/checker.h"
#include "../helpers/shuffle.h"
#include "base/map.h"
#include "fuzz.h"

enum { EDITS = 8, EDIT_SIZE = 3 }; /* a 16-bit offset, and the bits to flip there */

static void require_one_for_each(struct arena *arena, struct differences found)
{
    struct map blamed = map_in(arena);
    for (uint32_t i = 0; i < found.len; i++)
        REQUIRE(map_intern(&blamed, found.items[i].symbol, i) == i && found.items[i].what[0]);
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    const size_t edits_size = (size_t)EDITS * EDIT_SIZE;
    if (input.len <= edits_size)
        return;
    const struct bytes object = bytes_part(input, 0, input.len - edits_size);
    struct bytes shuffled = shuffle_object(arena, diag, object, 1, (struct rewrite_options){0});
    if (!shuffled.len)
        shuffled = object;

    uint8_t *edited = arena_alloc(arena, 1, shuffled.len);
    memcpy(edited, shuffled.data, shuffled.len);
    for (const uint8_t *edit = input.data + object.len; edit < input.data + input.len; edit += EDIT_SIZE)
        edited[load_uint(edit, 2, LITTLE_ENDIAN_ORDER) % shuffled.len] ^= edit[2];
    const struct bytes copy = {edited, shuffled.len};
    require_one_for_each(arena, check_rewrite(arena, object, copy, &(struct check_options){0}));
    require_one_for_each(
        arena, check_rewrite(arena, copy, shuffled,
                             &(struct check_options){.ignores_debug = true,
                                                     .directory_symbol = "__hotcold_directory_0",
                                                     .slots_symbol = input.len % 2 ? "__hotcold_slots_0" : NULL,
                                                     .first_slots = (const uint32_t[]){0, 1024},
                                                     .entry_count = 1}));
}
