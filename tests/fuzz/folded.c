#include "profile/import/folded.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct profile_builder *builder = builder_new(arena);
    is_folded(str_of_bytes(input));
    REQUIRE(read_folded(builder, diag, "input", str_of_bytes(input)) || diag->held->len);
    builder_finish(builder);
}
