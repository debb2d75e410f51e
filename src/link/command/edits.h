/* Changes to the user's command, and the command that results. */
#ifndef HOTCOLD_LINK_COMMAND_EDITS_H
#define HOTCOLD_LINK_COMMAND_EDITS_H

#include "base/str_map.h"
#include "link/command/command.h"
#include "link/command/workspace.h"

/* Paths, as the command spells them, that are to be replaced by others. */
struct replacements {
    struct str_map index_by_path;
    struct string_vec paths;
};

struct edits {
    struct replacements replacements;
    struct string_vec search_first; /* folders */
    struct string_vec link_first;   /* objects */
    struct string_vec link_last;
    struct string_vec driver_flags; /* dropped for a bare linker */
    struct string_vec linker_flags;
    const char *last_script;       /* or NULL */
    const char *dropped_option;    /* the driver's options that start with this are left out; or NULL */
    const char *in_place_of_strip; /* if set, it makes an ELF file with its symbols, whatever was asked for */
};

static inline struct edits edits_in(struct arena *arena)
{
    return (struct edits){.replacements.index_by_path = str_map_in(arena)};
}

void edits_replace(struct edits *edits, const char *path, const char *replacement);

/* Appends the inputs and scripts that the command itself names to its linker, in whatever form. */
bool command_named_files(const struct user_command *command, struct workspace *workspace, struct string_vec *paths);

/* Appends the edited command to `argv`. Response files that it needs are written in the workspace. */
bool edits_apply(const struct edits *edits, const struct user_command *command, struct workspace *workspace,
                 struct string_vec *argv);

#endif
