/* Orders and splits blocks at random, to test the rewriter and the programs that it is used on. */
#ifndef HOTCOLD_REWRITE_CODE_SHUFFLE_H
#define HOTCOLD_REWRITE_CODE_SHUFFLE_H

#include "rewrite/code/rewrite.h"

/* An arranger, whose context is the seed, a uint64_t. A function's order depends only on that and on its shape. */
void arrange_at_random(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

#endif
