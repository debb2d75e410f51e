/*
 * The build's files that `hotcold optimise` replaces. Each keeps its plain self's time, owner and mode, so the build
 * system sees no change. A journal in the store says how to put the plain ones back.
 */
#ifndef HOTCOLD_TOOL_OPTIMISE_TREE_H
#define HOTCOLD_TOOL_OPTIMISE_TREE_H

#include "base/str_map.h"
#include "tool/optimise/seen_link.h"

struct tree_file {
    const char *path;
    uint32_t twin;     /* the first of its hard links */
    bool is_temporary; /* the build did not leave it */
};

struct tree {
    struct arena *arena;
    struct diag *diag;
    const char *store;
    VEC(struct tree_file) files;
    struct str_map file_by_path;
    struct str_map file_by_inode;
};

bool tree_open(struct tree *tree, struct arena *arena, struct diag *diag, const char *store);

/* Call before anything writes there. It also makes the file's folder, if the build has removed that. */
bool tree_guard(struct tree *tree, const char *path);

/* For as long as the tree is unsettled. */
bool tree_make_folder(const struct tree *tree, const char *path);

/* Where the plain version of a guarded file is kept. NULL for a temporary one. */
const char *tree_plain_copy(const struct tree *tree, const char *path);

/* Keeps all the files as they are now, or puts those in place. */
bool tree_keep(const struct tree *tree, enum version version);
bool tree_put(const struct tree *tree, enum version version);

/* Between these two, the files may be in any state. The second removes the temporary ones. */
bool tree_unsettle(const struct tree *tree);
bool tree_settle(const struct tree *tree);

/* From the journal alone. If time has passed, files that were built again meanwhile are left. */
bool restore_tree(const char *store, bool time_has_passed);
/* Accepts the files as they are. */
void forget_tree(const char *store);

/* Copies of counting builds that a training has made under the working folder become what their originals now are. */
void replace_counting_copies(const struct tree *tree);

bool have_same_contents(const char *a, const char *b);

#endif
