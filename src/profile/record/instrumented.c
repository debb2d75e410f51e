#include "profile/record/instrumented.h"

#include "elf/read/linked_file.h"
#include "profile/counters/interface.h"

bool is_instrumented(const char *path)
{
    struct arena *scratch = arena_new();
    struct diag quiet = diag_holding(&(struct diag){0}, scratch);
    const struct file *file = is_linked_file(path) ? file_open(scratch, &quiet, path) : NULL;
    struct elf_view view;
    const bool has_description = file && elf_view_open(&view, scratch, &quiet, path, file->bytes) &&
                                 elf_find_section(&view, DESCRIPTION_SECTION);
    arena_free(scratch);
    return has_description;
}
