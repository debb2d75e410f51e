/* Writes renamed objects and archives. Either every file is replaced or, if any cannot be made, none is. */
#ifndef HOTCOLD_OUTPUT_RENAME_H
#define HOTCOLD_OUTPUT_RENAME_H

#include "input/program.h"

struct rename_request {
    const struct program *program;
    const char *const *names; /* by section, as choose_section_names gives them; NULL restores the original ones */
    /* By input: where to write it, or NULL to skip it. If the array itself is NULL, inputs are rewritten in place. */
    const char *const *destinations;
    size_t jobs;
};

bool rename_inputs(struct diag *diag, const struct rename_request *request);

#endif
