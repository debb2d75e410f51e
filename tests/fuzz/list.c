#include "import/list.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct profile_builder *builder = builder_new(arena);
    REQUIRE(read_list(builder, diag, "input", str_of_bytes(input)) || diag->held->len);
    builder_finish(builder);
}
