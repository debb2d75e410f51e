/* The folder that instrumented programs write to: a description of each linked file, and counts for each process. */
#ifndef HOTCOLD_PROFILE_COUNTERS_FOLDER_H
#define HOTCOLD_PROFILE_COUNTERS_FOLDER_H

#include "base/diag.h"
#include "base/map.h"
#include "profile/counters/description.h"

struct counted_name {
    const char *text;
    uint32_t size;
    uint32_t body; /* the name that stands for this one */
};

struct counted_function {
    struct bytes body;
    uint32_t name;
    uint32_t first_slot;
    uint32_t slot_count;
    uint32_t rank; /* from 1; 0 if it has none */
    bool has_first_run;
};

/* Where an indirect branch went. */
struct counted_target {
    uint32_t slot;
    const char *name;    /* of the function whose entry it is; NULL for another place */
    uint32_t size;       /* of that function, if it is not instrumented; else 0 */
    uint32_t function;   /* for another place: the instrumented function of this module that holds it */
    uint32_t new_offset; /* and its place there, as in struct described_block */
    uint64_t count;
};

/* An instrumented program or library, with the sum of all its processes. */
struct counted_module {
    const char *label; /* the description's path */
    const char *path;  /* of the linked file, or NULL */
    uint64_t id;
    uint64_t slot_count;
    uint64_t table_size;
    VEC(struct counted_name) names;
    VEC(struct counted_function) functions; /* by first slot */
    struct index_vec branch_slots;          /* the first of each indirect branch's two */
    uint64_t *slots;
    VEC(struct counted_target) targets; /* by slot */
};

struct counted_run {
    VEC(struct counted_module) modules;
    size_t processes;
};

/* Its id, from all its bytes but the first two words. */
uint64_t description_id(struct bytes description);

/* Returns NULL, or what is wrong. The module refers to `bytes`. */
const char *read_description(struct counted_module *module, struct arena *arena, struct bytes bytes);

bool has_counts(const char *folder);
bool read_counts_folder(struct counted_run *run, struct arena *arena, struct diag *diag, const char *folder);

#endif
