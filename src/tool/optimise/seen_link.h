/* A link of the build's. It runs plainly, and leaves in a folder of the store all that is needed to run it again. */
#ifndef HOTCOLD_TOOL_OPTIMISE_SEEN_LINK_H
#define HOTCOLD_TOOL_OPTIMISE_SEEN_LINK_H

#include "base/runtime.h"

enum version { VERSION_PLAIN, VERSION_COUNTING, VERSION_LAID_OUT, VERSION_COUNT };

/* All paths are absolute, with no symbolic link in them. */
struct seen_link {
    const char *folder; /* in the store */
    const char *output;
    const char *working_folder;
    const char *obstacle; /* why it is to stay plain, or NULL */
    const char *package;  /* the folder of cargo's package, or NULL */
    struct string_vec command;
    struct string_vec environment;
    struct string_vec inputs; /* but for shared libraries */
    struct string_vec libraries;
    struct string_vec side_files;
    struct string_vec stamps; /* by input: what it was at the link */
};

/* The words are those after SEEN_LINK_WORD. Returns the link's status. */
int run_seen_link(const struct runtime *runtime, const struct string_vec *words);

bool read_seen_link(struct seen_link *link, struct arena *arena, const char *folder);

/* Where that version of the output is kept. Its side files follow it, from 1. */
const char *version_path(struct arena *arena, const struct seen_link *link, enum version version, size_t file);
/* Where an input is kept, if the build made it. The libraries follow the other inputs. */
const char *kept_input_path(struct arena *arena, const struct seen_link *link, size_t input);

/* Copies the output and the side files there. */
bool keep_version(struct arena *arena, struct diag *diag, const struct seen_link *link, enum version version);

/* Changes when the file does. Empty if there is none. */
const char *file_stamp(struct arena *arena, const char *path);

#endif
