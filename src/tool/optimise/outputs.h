/* What the steps of `hotcold optimise` share: the build's links, and what has become of each. */
#ifndef HOTCOLD_TOOL_OPTIMISE_OUTPUTS_H
#define HOTCOLD_TOOL_OPTIMISE_OUTPUTS_H

#include "tool/optimise/history.h"
#include "tool/optimise/store.h"
#include "tool/optimise/tree.h"

struct output {
    const struct seen_link *link;
    const char *name; /* for the user: where the build left it */
    uint32_t family;
    const char *obstacle;               /* why it must stay plain, or NULL */
    bool has[VERSION_COUNT];            /* whether a relink made that version */
    const char *reasons[VERSION_COUNT]; /* why not */
    struct string_vec warnings;         /* of the last relink */
};

struct outputs {
    const struct runtime *runtime;
    const struct store *store;
    struct history history;
    struct tree tree;
    VEC_FIELDS(struct output);
    uint32_t *output_by_link; /* NO_INDEX for a link whose output the build did not keep */
    uint64_t *digests;        /* by action: of what a compiler read */
};

/* Reads what the build did, and guards its files. */
bool find_outputs(struct outputs *outputs, const struct runtime *runtime, const struct store *store);

/* Relative to the working folder, if it lies there. */
const char *shown_path(const struct outputs *outputs, const char *path);

#endif
