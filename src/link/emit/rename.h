/* Writes renamed objects and archives. Either every file is replaced or, if any cannot be made, none is. */
#ifndef HOTCOLD_LINK_EMIT_RENAME_H
#define HOTCOLD_LINK_EMIT_RENAME_H

#include "elf/write/rewrite_archive.h"
#include "elf/write/rewrite_object.h"

struct rename_request {
    const struct program *program;
    struct new_names names; /* without any, the original ones are restored */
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

bool rewrite_input(struct rewritten_input *out, struct arena *arena, struct diag *diag, const struct program *program,
                   const struct input *input, struct new_names names, enum thin_handling thin);

#endif
