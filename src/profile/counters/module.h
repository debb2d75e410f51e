/* An instrumented program or library, with the sum of all its sets of counters. */
#ifndef HOTCOLD_PROFILE_COUNTERS_MODULE_H
#define HOTCOLD_PROFILE_COUNTERS_MODULE_H

#include "base/str_map.h"
#include "profile/counters/description.h"

struct counted_name {
    const char *text;
    uint32_t size;
    uint32_t body; /* the name that stands for this one */
};

struct counted_function {
    struct bytes body;
    uint64_t *counters; /* NULL unless it has run */
    struct function_size size;
    uint32_t name;
    uint32_t found_at;
    uint32_t rank;  /* from 1; 0 if it has none */
    uint32_t place; /* of its entry, as in interface.h; or 0 */
};

/* Where an indirect branch went. */
struct counted_target {
    uint32_t function;
    uint32_t branch;
    uint32_t place;
    uint64_t count;
};

struct counted_module {
    struct arena *arena;
    struct description_header description;
    const char *paths[2]; /* either may be that of the linked file */
    VEC(struct counted_name) names;
    VEC(struct counted_function) functions;
    VEC(struct counted_target) targets;
    struct str_map target_by_key;
    bool has_losses;
};

/* A counts file at one moment. */
struct counts_snapshot {
    const struct counts_header *header;
    struct bytes pool; /* as much as was in use */
};

/* Returns NULL, or what is wrong. The module refers to `bytes`. */
const char *read_description(struct counted_module *module, struct arena *arena, struct bytes bytes);

/* False, with nothing changed, if it is damaged. */
bool add_snapshot(struct counted_module *module, struct counts_snapshot snapshot, bool subtracts);

#endif
