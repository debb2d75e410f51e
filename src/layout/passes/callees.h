/* Finds the functions that calls may be made direct to or replaced by, and a name for each that is sure to reach it. */
#ifndef HOTCOLD_LAYOUT_PASSES_CALLEES_H
#define HOTCOLD_LAYOUT_PASSES_CALLEES_H

#include "layout/passes/analysis.h"
#include "rewrite/code/rewrite.h"

/* What the plain link made of a name. */
struct binding {
    struct bytes code;    /* empty unless it is that of one function, and no other symbol has it */
    bool is_exported;     /* from a shared library, so its address may be another module's */
    bool is_interposable; /* the dynamic loader decides what it means */
    bool is_redirected;   /* an option or a script says what it means */
};

/* Any thread may call it. */
typedef struct binding binding_finder(const void *context, const char *name);

struct plain_bindings {
    binding_finder *find;
    const void *context;
    bool have_small_addresses;
};

struct callee_search {
    const struct program *program;
    const struct findings *findings; /* NULL if all callees are wanted */
    uint64_t least_count;
    struct plain_bindings plain;
    const struct function_request *requests; /* by function */
    const bool *is_discarded;                /* likewise, or NULL */
    bool needs_sources;                      /* debug information reaches the output */
};

struct object_callees {
    struct map by_place;
    struct place_aliases aliases; /* that the object must be given */
    struct index_vec targets;     /* whose addresses it defines */
};

struct link_callees {
    VEC(struct callee) items;
    struct str_map by_name;
    struct map by_guid;
    struct index_vec targets;
    struct object_callees *by_object;
    bool have_small_addresses;
};

const struct link_callees *find_callees(const struct runtime *runtime, const struct callee_search *search);

/* With an odd seed, its targets are the object's own. */
struct known_callees callees_of_object(const struct link_callees *callees, size_t object, uint64_t seed);

#endif
