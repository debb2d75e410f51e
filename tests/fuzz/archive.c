/* Archives: member headers, names and symbol indexes, then renaming and undoing it. */
#include "round_trip.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    const struct archive *archive =
        is_archive(input) ? archive_read(arena, diag, &(struct file){.path = "input", .bytes = input}) : NULL;
    /* A thin archive would have us open whichever files it names. */
    if (archive && !archive->is_thin)
        check_round_trip(arena, diag, input);
}
