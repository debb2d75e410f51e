/* The walk of one rewritten function, for walk.c and for the steps that calls.c takes where a call has changed. */
#ifndef HOTCOLD_REWRITE_VERIFY_WALK_H
#define HOTCOLD_REWRITE_VERIFY_WALK_H

#include "rewrite/verify/listing.h"

struct walked_guard {
    uint32_t branch;
    unsigned destroys;
};

struct walk {
    struct listing old;
    struct listing new;
    struct index_vec pending; /* new steps that have a partner, and have not been compared with it */
    struct index_vec passing;
    struct map edge_rows; /* by an old step and the row of a branch or nop that leads to it */
    struct frame_state checked[2];
    VEC(struct walked_guard) guards;
};

/* Marks the new jumps and nops that lie between `index` and the next instruction that does some work. */
void walk_pass_through(struct comparison *c, struct walk *walk, uint32_t index);
/* False if the two cannot be partners. Whether they are the same instruction is seen later. */
bool walk_pair(struct comparison *c, struct walk *walk, uint32_t old, uint32_t new);
const char *walk_compare_frames(struct comparison *c, struct unit *unit, const struct located *old,
                                const struct located *new);

/* calls.c */
/* The lengths of the copies in the new object, by place. */
const struct map *find_copies(struct comparison *c);
bool is_changed_call(const struct walk *walk, uint32_t old, uint32_t new);
/* Both return NULL, or what is wrong. */
const char *compare_changed_call(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new);
const char *judge_guards(struct comparison *c, const struct unit *unit);

#endif
