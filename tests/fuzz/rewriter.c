/*
 * The block rewriter, and the checker on what it writes. Where the code is damaged, the checker may well object, and a
 * link then keeps that code. So the two must agree only under FUZZ_STRICT, which scripts/fuzz sets for the corpus.
 */
#include <stdlib.h>

#include "../helpers/shuffle.h"
#include "elf/read/elf_view.h"
#include "fuzz.h"
#include "rewrite/verify/checker.h"

/* The checker refuses some damage that the rewriter never looks at. A link then keeps the object as it is. */
static bool can_be_checked(struct arena *arena, struct bytes object)
{
    uint8_t *longer = arena_alloc(arena, 1, object.len + 1);
    memcpy(longer, object.data, object.len);
    return check_rewrite(arena, object, (struct bytes){longer, object.len + 1}, &(struct check_options){0}).len == 0;
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    if (!is_elf(input))
        return;
    /* The last byte, which in most objects is unused, chooses the seed and the options. */
    const uint8_t choice = input.data[input.len - 1];
    const struct rewrite_options options = {
        .strips_debug = choice & 1, .folds_code = choice & 2, .links_tables = choice & 4};
    const struct bytes copy = shuffle_object(arena, diag, input, choice, options);
    if (!copy.len)
        return;
    const struct differences found = check_rewrite(arena, input, copy, &(struct check_options){.ignores_debug = true});
    if (found.len && getenv("FUZZ_STRICT") && can_be_checked(arena, input)) {
        fprintf(stderr, "symbol %u: %s\n", (unsigned)found.items[0].symbol, found.items[0].what);
        REQUIRE(found.len == 0);
    }
}
