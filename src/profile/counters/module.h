/* What one counts file holds: the functions that have run, each with the sum of all its sets of counters. */
#ifndef HOTCOLD_PROFILE_COUNTERS_MODULE_H
#define HOTCOLD_PROFILE_COUNTERS_MODULE_H

#include "base/str_map.h"
#include "profile/counters/description.h"

struct counted_function {
    struct function_copy copy;
    struct bytes body;
    struct str name;
    uint64_t *counters;
    uint32_t plan;
    uint32_t number;
    uint32_t found_at;
};

/* A callee that is not instrumented. */
struct counted_name {
    struct str name;
    uint32_t number;
    uint32_t size;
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
    const char *label;    /* the counts file */
    const char *paths[2]; /* either may be that of the linked file */
    uint64_t birth;
    VEC(struct counted_function) functions; /* in the order in which they first ran */
    VEC(struct counted_name) others;
    VEC(struct counted_target) targets;
    struct str_map target_by_key;
    bool has_losses;
};

/* These return false if what they read is damaged. The module refers to `start`, which is the file up to its sets. */
bool read_copies(struct counted_module *module, struct bytes start);
bool add_set(struct counted_module *module, const uint8_t *set);

/* The counts so far, in a form that can later be taken away. */
void put_baseline(struct buffer *out, const struct counted_module *module);
bool subtract_baseline(struct counted_module *module, struct bytes baseline);

#endif
