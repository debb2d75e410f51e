/* Gives each snippet of a function its cheapest safe form, and adds those that only find the slots. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_FORMS_H
#define HOTCOLD_REWRITE_INSTRUMENT_FORMS_H

#include "rewrite/code/cfg.h"

/* The first instruction of the block from `at` on that a snippet may come before. */
uint32_t after_marks(const struct cfg *cfg, const struct basic_block *block, uint32_t at);

/*
 * `live` holds the flags before each instruction. If it `has_own_tables`, no other function's jump leads to its labels.
 * Adds the snippets' sizes to their blocks.
 */
void choose_forms(struct cfg *cfg, const struct survey *survey, const uint8_t *live, bool has_own_tables);

#endif
