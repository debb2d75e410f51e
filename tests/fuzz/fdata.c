#include "profile/import/fdata.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct profile_builder *builder = builder_new(arena);
    is_fdata(str_of_bytes(input));
    REQUIRE(read_fdata(builder, diag, "input", str_of_bytes(input)) || diag->held->len);
    builder_finish(builder);
}
