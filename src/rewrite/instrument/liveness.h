/* Where the condition flags hold something that the program will read. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_LIVENESS_H
#define HOTCOLD_REWRITE_INSTRUMENT_LIVENESS_H

#include "rewrite/code/survey.h"

/*
 * The flags that are live before each instruction, by function; and one more, for its end. `takes_flags` says, by
 * symbol, which functions of other objects read their caller's.
 */
uint8_t *const *find_live_flags(const struct survey *survey, const bool *takes_flags);

#endif
