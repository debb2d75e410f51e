/* Where the condition flags hold something that the program will read. */
#ifndef HOTCOLD_INSTRUMENT_FLAGS_H
#define HOTCOLD_INSTRUMENT_FLAGS_H

#include "blocks/survey.h"

/*
 * The flags that are live before each instruction, by function; and one more, for its end. `takes_flags` says, by
 * symbol, which functions of other objects read their caller's.
 */
uint8_t *const *find_live_flags(const struct survey *survey, const bool *takes_flags);

#endif
