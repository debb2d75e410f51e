/* Looks for an object's .dwo files where a debugger would, and says how its skeleton is to name the new ones. */
#ifndef HOTCOLD_LAYOUT_PASSES_DWO_SEARCH_H
#define HOTCOLD_LAYOUT_PASSES_DWO_SEARCH_H

#include "elf/read/program.h"
#include "rewrite/debuginfo/debug.h"

struct dwo_search {
    struct arena *arena;
    const struct program *program;
    const struct object *object;
    const char *new_folder; /* absolute, and through no symbolic link */
};

/* For a struct split_dwarf, with one of those as its context. */
bool find_dwo(void *context, const char *folder, const char *name, size_t attempt, struct dwo_candidate *found);

#endif
