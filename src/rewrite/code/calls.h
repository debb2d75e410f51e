/* Changes a call or a tail call in a function's graph: guards it, makes it direct, or puts its callee's code there. */
#ifndef HOTCOLD_REWRITE_CODE_CALLS_H
#define HOTCOLD_REWRITE_CODE_CALLS_H

#include "rewrite/code/cfg.h"

enum { MAX_GUARDS = 4 };

/* For one object. */
struct call_changer {
    const struct survey *survey;
    const struct known_callees *known;
    bool is_described;    /* by debug information that reaches the output, and can be told of a copy */
    bool refuses_copies;  /* it has some that cannot */
    uint8_t *const *live; /* as in struct live_flags; found when first needed */
};

struct call_site_facts {
    const struct callee *callee; /* of a direct call that can be replaced by a copy */
    bool can_be_guarded;
};

/* Of any instruction in the block's body. */
struct call_site_facts judge_call(struct call_changer *changer, const struct cfg *cfg, uint32_t block, uint32_t index);

/* The old block now ends at the call, as the first guard. The others are new. */
struct changed_blocks {
    uint32_t guards[MAX_GUARDS];
    uint32_t bodies[MAX_GUARDS];
    uint32_t as_is;
    uint32_t rest; /* of the old block; NO_INDEX after a tail call */
};

/* Returns the block with the rest, as above. */
uint32_t inline_call(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index);

struct guarded_callee {
    const struct callee *callee; /* it has a name */
    bool may_inline;
};

struct changed_blocks guard_call(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index,
                                 const struct guarded_callee *callees, size_t count);

#endif
