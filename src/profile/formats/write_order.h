/* The order in which a profile is written. It depends on GUIDs and locations alone, never on the order of reading. */
#ifndef HOTCOLD_PROFILE_FORMATS_WRITE_ORDER_H
#define HOTCOLD_PROFILE_FORMATS_WRITE_ORDER_H

#include "base/buckets.h"
#include "profile/model/profile.h"

struct write_order {
    const struct profile *profile;
    struct index_vec records; /* nodes; each is followed by the contexts that extend it */
    struct buckets inlinees;  /* by parent, in order of location and GUID */
};

const struct write_order *write_order_of(struct arena *arena, const struct profile *profile);

/* Whether a record is marked flat, and no merge has since given it inlinees. */
static inline bool is_flat_record(const struct write_order *write_order, uint32_t node)
{
    const struct profile_node *entry = &write_order->profile->nodes[node];
    return entry->is_flat && entry->kind != NODE_INLINEE && bucket(&write_order->inlinees, node).len == 0;
}

/* Fills `frames`, which has room for MAX_NESTING_DEPTH, with a record's context, outermost first. */
struct index_span context_frames(const struct profile *profile, uint32_t record, uint32_t *frames);

/* Takes the counts at `at` off the front of `counts`. */
struct count_span take_counts_at(struct count_span *counts, struct location at);

/* For each name, whether a record, frame, inlinee or target has it. The symbol list does not count. */
bool *names_in_use(struct arena *arena, const struct profile *profile);

#endif
