/* What `hotcold optimise` ends with: whether it was worth it. */
#ifndef HOTCOLD_TOOL_OPTIMISE_SCREEN_H
#define HOTCOLD_TOOL_OPTIMISE_SCREEN_H

#include "tool/compare/compare.h"
#include "tool/optimise/elsewhere.h"
#include "tool/optimise/figures.h"

/* The last two may be NULL. */
void put_screen(struct buffer *out, const struct outputs *outputs, const struct output_figures *figures,
                const struct work_elsewhere *work, const struct comparison_result *comparison);

#endif
