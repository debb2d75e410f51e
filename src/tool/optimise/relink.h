/* Runs a build's links again, side by side, each in a process that has the link's own folder and environment. */
#ifndef HOTCOLD_TOOL_OPTIMISE_RELINK_H
#define HOTCOLD_TOOL_OPTIMISE_RELINK_H

#include "tool/optimise/outputs.h"

/* `hotcold --relink STORE FOLDER` is such a process. */
#define RELINK_WORD "--relink"

struct relink_request {
    enum version version;
    struct string_vec profiles; /* these paths are absolute */
    struct string_vec rules_files;
    bool spares_segment;
    bool changes_calls;
};

/*
 * Makes that version of each output that has no obstacle, and that `is_wanted` allows if it is given. The tree is left
 * unsettled. False after an error that is not one link's.
 */
bool relink_outputs(struct outputs *outputs, const struct relink_request *request, const bool *is_wanted);

int run_relink(const struct runtime *runtime, const struct string_vec *words);

#endif
