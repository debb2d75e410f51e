/* Where a function's condition flags hold something that it will read. */
#ifndef HOTCOLD_INSTRUMENT_FLAGS_H
#define HOTCOLD_INSTRUMENT_FLAGS_H

#include "blocks/cfg.h"

struct live_flags {
    const struct survey *survey;
    const struct cfg *cfg;
    bool cross_calls;  /* hand-written code may pass flags to a callee, and get them back */
    uint8_t *at_start; /* by block */
    uint8_t at_tables;
};

struct live_flags find_live_flags(struct arena *arena, const struct survey *survey, const struct cfg *cfg,
                                  bool cross_calls);

/* The block's first instruction from `from` to `to` before which FLAG_OTHERS is dead; or NO_INDEX. */
uint32_t first_dead_point(const struct live_flags *live, uint32_t index, uint32_t from, uint32_t to);

#endif
