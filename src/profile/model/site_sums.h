/* Adds up the body counts of several nodes, location by location. */
#ifndef HOTCOLD_PROFILE_MODEL_SITE_SUMS_H
#define HOTCOLD_PROFILE_MODEL_SITE_SUMS_H

#include "profile/model/profile.h"

struct site_sum {
    uint64_t path;
    struct location at;
    uint64_t count;
    bool has_calls;
};

enum { QUICK_SLOTS = 4096 };

struct site_sums {
    uint32_t quick_slots[QUICK_SLOTS]; /* by line, roughly; hashing every count would take most of the time */
    struct map slot_by_site;           /* for the sites whose quick slot was taken */
    VEC(struct site_sum) sums;
};

static inline struct site_sums site_sums_in(struct arena *arena)
{
    return (struct site_sums){.slot_by_site = map_in(arena)};
}

void site_sums_clear(struct site_sums *sums);
/* Starts to fetch a node's counts, for a caller that will add them a few nodes later. */
void site_sums_prefetch(const struct profile *profile, uint32_t node);
/* Nodes added with the same `path` share their locations. A function's own code has path 0. */
void site_sums_add(struct site_sums *sums, const struct profile *profile, uint32_t node, uint64_t path);
/* `path` extended by one inlined call: the one that leads to `node` from its parent. */
uint64_t inline_path(uint64_t path, const struct profile *profile, uint32_t node);

#endif
