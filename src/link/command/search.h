/* Finds files as a linker does, and tells what kind they are. */
#ifndef HOTCOLD_LINK_COMMAND_SEARCH_H
#define HOTCOLD_LINK_COMMAND_SEARCH_H

#include "base/str_map.h"
#include "link/command/line.h"

struct search {
    struct arena *arena;
    const char *sysroot; /* or NULL */
    struct string_vec folders;
    const struct chosen_files *chosen; /* NULL until the linker has been asked */
    uint32_t target;                   /* the class and machine of the first object, or 0 */
    bool is_in_doubt;                  /* linkers differ on which file some name means */
};

/* The files that a linker has said it reads. */
struct chosen_files {
    struct string_vec paths;
    struct str_map by_identity;
};

/* From what it prints for --trace. */
struct chosen_files chosen_in_trace(struct arena *arena, struct str trace);
bool is_chosen(const struct chosen_files *chosen, const char *path);

/* Text that is the same for all the paths of one file. NULL if there is no such file. */
const char *file_identity(struct arena *arena, const char *path);
/* The same for a name as linkers print it: "a.o" or "liba.a(a.o)". `member` is empty for the first kind. */
const char *identify_printed(struct arena *arena, struct str name, struct str *member);

void search_add(struct search *search, const char *folder);

/* These return NULL if there is no such file. `name` is what follows -l. */
const char *search_library(struct search *search, const char *name, bool is_static);
/* What follows -T or INCLUDE. */
const char *search_script(const struct search *search, const char *name);
/* An input that the script at `script_path` names. */
const char *search_from_script(struct search *search, const char *script_path, const char *name);

/* A file that cannot be read is FILE_OTHER: that is the linker's to report. A script is not scanned. */
struct link_file inspect_file(struct arena *arena, const char *path);

#endif
