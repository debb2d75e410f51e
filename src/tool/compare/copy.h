/* A copy of a program that still finds the files around the original. */
#ifndef HOTCOLD_TOOL_COMPARE_COPY_H
#define HOTCOLD_TOOL_COMPARE_COPY_H

#include "base/diag.h"

struct program_copy {
    const char *label; /* as the user gave it */
    const char *original;
    const char *path;
    const char *command; /* that, or a link to it */
};

/* Makes `root` a tree of links that mirrors the folders above the program. The copy itself is not made yet. */
bool place_copy(struct program_copy *copy, struct arena *arena, struct diag *diag, const char *program,
                const char *root);

/* Writes it anew, so that it gets other pages of memory. */
bool renew_copy(const struct program_copy *copy, struct diag *diag);

/* Drops it from the page cache, which needs no privilege. An error if the file system cannot. */
bool evict_copy(const struct program_copy *copy, struct diag *diag);

#endif
