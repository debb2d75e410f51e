/* The folder for a link's temporary files. Its path must not outlive it in messages, maps or dependency files. */
#ifndef HOTCOLD_LINK_COMMAND_WORKSPACE_H
#define HOTCOLD_LINK_COMMAND_WORKSPACE_H

#include "base/diag.h"
#include "base/vec.h"

struct workspace {
    struct arena *arena;
    struct diag *diag;
    const char *folder;          /* absolute */
    struct string_vec originals; /* the copy of the Nth is FOLDER/N/ and then its own base name */
    const char *draft_folder;    /* "NAME/", which stands before the output's base name while it is linked; or NULL */
};

/* Makes the folder. It goes when the arena is freed, unless `lasting_parent` says where to keep it. */
bool workspace_open(struct workspace *workspace, struct arena *arena, struct diag *diag, const char *lasting_parent);

const char *workspace_path(const struct workspace *workspace, const char *name);

/* Settings that make a program keep its temporary files in `subfolder`, so that they go even if it is killed. */
const struct string_vec *workspace_environment(const struct workspace *workspace, const char *subfolder);

/* The same, for a program whose messages are read here. */
const struct string_vec *workspace_untranslated(const struct workspace *workspace, const char *subfolder);

/* These return a path, or NULL with a message. */
const char *workspace_write(const struct workspace *workspace, const char *name, struct bytes contents);
/* Where to put a file that stands in for `original`. It keeps its base name, which linkers record and match. */
const char *workspace_stand_in(struct workspace *workspace, const char *original);
/* Gives their memory back on several threads, which is quicker than removing them. Nothing may read them again. */
void workspace_empty_stand_ins(const struct workspace *workspace, size_t jobs);

/*
 * `text` with each stand-in's path turned back into its original's, and the draft's into the output's. For a dependency
 * file, give `generated_from`: it replaces the paths of all other temporary files.
 */
struct buffer workspace_restore_paths(const struct workspace *workspace, struct str text, const char *generated_from);

#endif
