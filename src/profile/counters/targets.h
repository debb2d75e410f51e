/* Adds one process's counts to the sums, and names the addresses that its indirect branches went to. */
#ifndef HOTCOLD_PROFILE_COUNTERS_TARGETS_H
#define HOTCOLD_PROFILE_COUNTERS_TARGETS_H

#include "base/str_map.h"
#include "elf/read/linked_file.h"
#include "profile/counters/folder.h"
#include "profile/counters/interface.h"

struct loaded_module {
    uint32_t module;
    const struct counts_header *header;
    const uint64_t *words; /* its slots, and then its table */
};

/* A module's linked file, which has the names of the functions that are not instrumented. */
struct module_file {
    const struct linked_file *binary; /* NULL if it is gone, stripped or another build */
    uint64_t counts_address;
};

struct target_resolver {
    struct arena *arena;
    VEC(struct module_file) files; /* by module */
    struct str_map target_by_key;
};

static inline struct target_resolver target_resolver_in(struct arena *arena)
{
    return (struct target_resolver){.arena = arena, .target_by_key = str_map_copying_in(arena)};
}

bool add_process_counts(struct counted_run *run, struct target_resolver *resolver, struct arena *scratch,
                        struct diag *diag, const struct loaded_module *loaded, size_t count);

#endif
