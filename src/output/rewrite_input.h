/* The new contents of one file on the command line, be it an object or an archive. */
#ifndef HOTCOLD_OUTPUT_REWRITE_INPUT_H
#define HOTCOLD_OUTPUT_REWRITE_INPUT_H

#include "output/rewrite_archive.h"

struct rewritten_input {
    struct pieces whole;
    struct pieces *members; /* like the input's */
};

/* `names` is as for rewrite_object. */
bool rewrite_input(struct rewritten_input *out, struct arena *arena, struct diag *diag, const struct program *program,
                   const struct input *input, const char *const *names, enum thin_handling thin);

#endif
