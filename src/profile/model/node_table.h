/* The nodes of a profile that is being built, each found by its parent, site and name. */
#ifndef HOTCOLD_PROFILE_MODEL_NODE_TABLE_H
#define HOTCOLD_PROFILE_MODEL_NODE_TABLE_H

#include "profile/model/profile.h"

enum { MAX_FETCHED_FRAMES = 16 };

struct node_table {
    struct arena *arena; /* for `items`, which the profile keeps */
    VEC_FIELDS(struct profile_node);
    struct index_vec root_by_name; /* NO_INDEX if it has none */
    /* A hash of all the frames down to each node. A context's keys are thus known before any of them is looked up. */
    VEC(uint64_t) keys;
    struct map child_by_key;
};

static inline struct node_table node_table_in(struct arena *arena, struct arena *scratch)
{
    return (struct node_table){.arena = arena, .child_by_key = map_in(scratch)};
}

/* These find or add a node. */
uint32_t node_table_root(struct node_table *table, uint32_t name);
uint32_t node_table_child(struct node_table *table, const struct profile_node *child);
/* NO_INDEX if it has not been added, or its parent is NO_INDEX. */
uint32_t node_table_find(const struct node_table *table, const struct profile_node *child);

/* These only bring into the cache what the look-ups above will need. `caller` is NO_INDEX if names[0] is a root. */
void node_table_fetch_frames(const struct node_table *table, uint32_t caller, const uint32_t *names,
                             const struct location *sites, size_t count);
/* For a pass that adds the nodes of `part` in turn, and has reached `index`. */
void node_table_fetch_ahead(const struct node_table *table, const struct node_table *part, size_t index);
/* Before such a pass: gives the part the keys that it has under another table's `names`. It can then find nothing. */
void node_table_rekey(struct node_table *part, const uint32_t *names);

#endif
