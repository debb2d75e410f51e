/* Linker scripts for GNU ld and lld. They use INSERT, so the linker's default layout stays as it is. */
#ifndef HOTCOLD_OUTPUT_SCRIPT_H
#define HOTCOLD_OUTPUT_SCRIPT_H

#include "output/namesakes.h"

struct script_options {
    uint64_t alignment; /* if not 0: of both ends of the hot region, which __hot_start and __hot_end then mark */
    bool is_fragment;   /* only the hot statements, for a script of the user's to INCLUDE */
};

struct layout_text script_for_plan(struct arena *arena, const struct plan *plan, const struct script_options *options);

/* The script that sorts sections with ranked names. It is the same for every program. */
struct buffer script_for_ranked_names(struct arena *arena, const struct script_options *options);

#endif
