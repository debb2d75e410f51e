/* Finds the code that runs before start-up code has copied the hot code to fast memory. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_BOOT_H
#define HOTCOLD_LAYOUT_FUNCTIONS_BOOT_H

#include "elf/read/references.h"

/* What a link knows. A zeroed one knows nothing. */
struct boot_hints {
    bool runs_where_loaded; /* so nothing has to copy it */
    const char *entry;
    struct string_vec bounds; /* the symbols that the script defines around the hot code */
};

/* By section. `references` are those of every section. */
const bool *find_boot_code(struct arena *arena, struct diag *diag, const struct program *program,
                           const struct references *references, const struct boot_hints *hints);

#endif
