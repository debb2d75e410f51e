/* Undo records: the seeds are renamed objects, some since changed by other tools. */
#include "elf/read/elf_view.h"
#include "elf/read/undo_record.h"
#include "round_trip.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct elf_view view;
    struct undo_record record;
    if (is_elf(input) && elf_view_open(&view, arena, diag, "input", input) &&
        undo_record_read(&record, arena, diag, &view) && record.is_present)
        check_round_trip(arena, diag, input);
}
