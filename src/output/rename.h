/* Writes renamed objects and archives. Either every file is replaced or, if any cannot be made, none is. */
#ifndef HOTCOLD_OUTPUT_RENAME_H
#define HOTCOLD_OUTPUT_RENAME_H

#include "output/rewrite_archive.h"

struct rename_request {
    const struct program *program;
    const char *const *names; /* by section, as choose_section_names gives them; NULL restores the original ones */
    /* By input: where to write it, or NULL to skip it. If the array itself is NULL, inputs are rewritten in place. */
    const char *const *destinations;
    size_t jobs;
};

bool rename_inputs(struct diag *diag, const struct rename_request *request);

/* The new contents of one file on the command line, be it an object or an archive. */
struct rewritten_input {
    struct pieces whole;
    struct pieces *members; /* like the input's */
};

/* `names` is as for rewrite_object. */
bool rewrite_input(struct rewritten_input *out, struct arena *arena, struct diag *diag, const struct program *program,
                   const struct input *input, const char *const *names, enum thin_handling thin);

#endif
