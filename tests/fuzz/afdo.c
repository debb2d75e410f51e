#include "profile/import/afdo.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct profile_builder *builder = builder_new(arena);
    is_afdo(input);
    REQUIRE(read_afdo(builder, diag, "input", input) || diag->held->len);
    builder_finish(builder);
}
