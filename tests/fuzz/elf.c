/* Objects and linked files: sections, symbols, relocations and references, then renaming and undoing it. */
#include "elf/read/elf_view.h"
#include "round_trip.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    if (is_elf(input))
        check_round_trip(arena, diag, input);
}
