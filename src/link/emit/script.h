/* Linker scripts. They use INSERT, so the linker's default layout stays as it is. */
#ifndef HOTCOLD_LINK_EMIT_SCRIPT_H
#define HOTCOLD_LINK_EMIT_SCRIPT_H

#include "layout/functions/layout_text.h"
#include "layout/functions/plan.h"

struct script_options {
    uint64_t alignment; /* if not 0: of both ends of the hot region, which __hot_start and __hot_end then mark */
    bool is_fragment;   /* only the hot statements, for a script of the user's to INCLUDE */
    bool follows_text;  /* every region goes after .text, as it must when the user gives the address of .text */
};

struct layout_text script_for_plan(struct arena *arena, const struct plan *plan, const struct script_options *options);

/* The script that sorts sections with ranked names. It is the same for every program. */
struct buffer script_for_ranked_names(struct arena *arena, const struct script_options *options);

/* Appends statements for the whole plan, to stand at the start of the output section that takes ordinary code. */
void put_plan_statements(struct layout_text *out, const struct plan *plan);

#endif
