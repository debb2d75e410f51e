/* A .pseudo_probe section. A tree that is written and read again has the same probes. */
#include "elf/read/pseudo_probes.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    struct cursor cursor = cursor_over(input);
    struct probe_tree tree = {0};
    struct probe_tree again = {0};
    while (next_probe_tree(&cursor, arena, &tree)) {
        struct buffer out = buffer_in(arena);
        put_probe_tree(&out, &tree);
        struct cursor written = cursor_over(buffer_bytes(&out));
        if (!tree.probes.len)
            continue;
        REQUIRE(next_probe_tree(&written, arena, &again) && !cursor_left(&written));
        REQUIRE(again.symbol == tree.symbol && again.probes.len == tree.probes.len);
        for (size_t i = 0; i < tree.probes.len; i++) {
            const struct pseudo_probe *a = &tree.probes.items[i];
            const struct pseudo_probe *b = &again.probes.items[i];
            REQUIRE(a->offset == b->offset && a->id == b->id && a->discriminator == b->discriminator &&
                    tree.frames.items[a->frame].guid == again.frames.items[b->frame].guid);
        }
    }
}
