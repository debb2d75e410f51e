/* Finds files as a linker does, and tells what kind they are. */
#ifndef HOTCOLD_LINK_SEARCH_H
#define HOTCOLD_LINK_SEARCH_H

#include "link/line.h"

struct search {
    struct arena *arena;
    const char *sysroot; /* or NULL */
    struct string_vec folders;
};

void search_add(struct search *search, const char *folder);

/* These return NULL if there is no such file. `name` is what follows -l. */
const char *search_library(const struct search *search, const char *name, bool is_static);
/* A file that the script at `script_path` names; or, if that is NULL, a script that the command line names. */
const char *search_from_script(const struct search *search, const char *script_path, const char *name);

/* A file that cannot be read is FILE_OTHER: that is the linker's to report. */
struct link_file inspect_file(struct arena *arena, const char *path, bool *is_shared_library);

#endif
